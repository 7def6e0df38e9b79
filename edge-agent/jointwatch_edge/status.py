"""The local status page, with the same facts as JSON and as Prometheus metrics. It changes nothing."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from jointwatch.tables import SECOND
from jointwatch.uplink import Heartbeat

if TYPE_CHECKING:
    from jinja2 import Template

logger = logging.getLogger(__name__)

_STREAM_COUNTS = ("samples", "gaps", "missed", "duplicates", "late", "bad_values")


@cache
def _template() -> Template:
    from jinja2 import Environment

    environment = Environment(autoescape=True)
    environment.filters["utc"] = lambda ns: f"{datetime.fromtimestamp(ns / SECOND, UTC):%Y-%m-%d %H:%M:%S} UTC"
    return environment.from_string(files("jointwatch_edge").joinpath("status.html").read_text(encoding="utf-8"))


def _metrics(report: Heartbeat) -> str:
    # A robot's or stream's name has no character that would need escaping.
    spool, streams = report.spool, {f'{{robot="{s.robot}",stream="{s.stream}"}}': s for s in report.streams}
    families: dict[str, dict[str, Any]] = {
        "uplink_up": {"": not report.uplink_problem},
        "clock_skew_seconds": {"": report.clock_skew_s},
        "spool_writable": {"": not spool.problem},
        "spool_used_bytes": {"": spool.used_bytes},
        "spool_limit_bytes": {"": spool.limit_bytes},
        "spool_waiting_messages": {"": spool.waiting},
        "spool_left_seconds": {"": spool.hours_left and spool.hours_left * 3600},
        "spool_dropped_total": {"": spool.dropped},
        "spool_rejected_total": {"": spool.rejected},
        "stream_live": {labels: stream.state == "live" for labels, stream in streams.items()},
        "stream_skew_seconds": {labels: stream.skew_s for labels, stream in streams.items()},
    }
    for count in _STREAM_COUNTS:
        families[f"stream_{count}_total"] = {labels: getattr(stream, count) for labels, stream in streams.items()}
    lines = []
    for name, samples in families.items():
        lines.append(f"# TYPE jointwatch_edge_{name} {'counter' if name.endswith('_total') else 'gauge'}\n")
        lines += (f"jointwatch_edge_{name}{at} {float(value)}\n" for at, value in samples.items() if value is not None)
    return "".join(lines)


_PAGES: dict[str, tuple[str, Callable[[Heartbeat], str]]] = {
    "/": ("text/html; charset=utf-8", lambda report: _template().render(dict(report))),
    "/status.json": ("application/json", lambda report: report.model_dump_json(exclude={"robots"})),
    "/metrics": ("text/plain; version=0.0.4", _metrics),
    "/healthz": ("text/plain; charset=utf-8", lambda report: report.spool.problem or "ok"),
}


@contextmanager
def status_page(host: str, port: int | None, report: Callable[[], Heartbeat]) -> Iterator[None]:
    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            if (path := self.path.partition("?")[0]) not in _PAGES:
                self.send_error(404)
                return
            (kind, render), now = _PAGES[path], report()
            body = render(now).encode()
            self.send_response(503 if path == "/healthz" and now.spool.problem else 200)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            logger.debug(format, *args)

    server = None
    try:
        server = ThreadingHTTPServer((host, port), Handler) if port else None
    except OSError as error:  # collecting matters more than the page
        logger.warning("no status page on %s:%s (%s): set another `status_port`", host, port, error.strerror)
    if server is None:
        yield
        return
    with server:
        threading.Thread(target=server.serve_forever, name="status", daemon=True).start()
        logger.info("status page: http://%s:%s/", host, port)
        try:
            yield
        finally:
            server.shutdown()
