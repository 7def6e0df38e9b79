"""Runs the platform's parts in this process until a signal comes, or `platform.stopping` is set."""

import asyncio
import errno
import fcntl
import gc
import signal
import socket
import ssl
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager

import uvicorn

from jointwatch.errors import InputError
from jointwatch.hosts import is_loopback
from jointwatch.log import open_log
from jointwatch_services.access.first import ensure_admin, link_for, new_link
from jointwatch_services.access.openid import OpenIdSettings
from jointwatch_services.app import create_app
from jointwatch_services.leases.service import release_all
from jointwatch_services.monitoring import monitored
from jointwatch_services.platform import Platform
from jointwatch_services.running import Loop, find_loops, running
from jointwatch_services.settings import Settings

_SHORTEST_ADMIN_TOKEN = 16
_GRACE_S = 2
_TURN_S = 0.0005
"""How long a busy thread keeps another waiting. Raising an alarm waits so after each of some twenty queries."""


def serve(platform: Platform, on_ready: Callable[[str | None], object], *, always_link: bool = False) -> None:
    """The API and every loop. `on_ready` must not block. It gets a sign-in link at the first start, or always."""

    def announce() -> None:
        token = ensure_admin(platform)
        on_ready(link_for(platform, token) if token else new_link(platform) if always_link else None)

    with _alone(platform):
        run_parts(platform, find_loops(served_only=True), api=True, on_ready=announce)


def run_parts(
    platform: Platform,
    loops: Mapping[str, Loop],
    *,
    api: bool,
    on_ready: Callable[[], object] = lambda: None,
) -> None:
    """With port 0 a free one is chosen, and `platform.settings` names it by the time of `on_ready`."""
    settings = platform.settings
    # A mistake in these settings shows now, not at their first use. None of them connects yet.
    OpenIdSettings.load()
    open_log(settings.log_address).close()
    platform.live.publish(())
    with ExitStack() as stack:
        stack.enter_context(_stopped_by_signals(platform.stopping))
        if api:
            listener = stack.enter_context(_listen(settings))
            platform.settings = settings.model_copy(update={"port": listener.getsockname()[1]})
            server = _Server(platform)
        if settings.metrics_port or not api:
            stack.enter_context(monitored(platform, settings.metrics_port or settings.port))
        gc.freeze()  # or each full collection walks every module and route again
        sys.setswitchinterval(_TURN_S)
        stack.enter_context(running(platform, loops))
        stack.callback(platform.stopping.set)
        on_ready()  # connections queue from here on
        if api:
            server.run([listener])
        else:
            while not platform.stopping.wait(1):
                pass


class _Server(uvicorn.Server):
    def __init__(self, platform: Platform) -> None:
        settings, self._stopping = platform.settings, platform.stopping
        config = uvicorn.Config(
            create_app(platform),
            ssl_certfile=settings.tls_cert,
            ssl_keyfile=settings.tls_key,
            forwarded_allow_ips=settings.trusted_proxies,
            log_config=None,
            log_level="warning",
            access_log=False,
            server_header=False,
            ws="none",
            timeout_keep_alive=75,
            timeout_graceful_shutdown=2 * _GRACE_S,
        )
        try:
            config.load()
        except (ssl.SSLError, OSError) as error:
            raise InputError(
                f"{settings.tls_cert} and {settings.tls_key} are no PEM certificate and key: {error}"
            ) from error
        super().__init__(config)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Uvicorn would send the signal again when it is done, and end the process before the loops have stopped."""
        yield

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Downloads that go on are cut off, which their handlers take more calmly than being cancelled."""

        def cut_off() -> None:
            for connection in list(self.server_state.connections):
                connection.transport.abort()

        asyncio.get_running_loop().call_later(_GRACE_S, cut_off)
        await super().shutdown(sockets)

    async def on_tick(self, counter: int) -> bool:
        return await super().on_tick(counter) or self._stopping.is_set()


def _listen(settings: Settings) -> socket.socket:
    if not is_loopback(settings.host):
        if not (settings.tls_cert or settings.allow_cleartext):
            raise InputError(
                f"tokens would cross the network unencrypted on {settings.host}: set JOINTWATCH_TLS_CERT and"
                " JOINTWATCH_TLS_KEY, or JOINTWATCH_ALLOW_CLEARTEXT=true if a proxy in front does the encrypting"
            )
        if settings.admin_token and len(settings.admin_token.get_secret_value()) < _SHORTEST_ADMIN_TOKEN:
            raise InputError(f"on a network, JOINTWATCH_ADMIN_TOKEN needs at least {_SHORTEST_ADMIN_TOKEN} characters")
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(f"port {settings.port} is in use: choose another with --port") from error
        raise InputError(f"cannot listen on {settings.host}:{settings.port}: {error.strerror}") from error


@contextmanager
def _stopped_by_signals(stopping: threading.Event) -> Iterator[None]:
    def stop(*_: object) -> None:
        # Not from the handler itself: it may have interrupted this thread while that held the event's lock.
        threading.Thread(target=stopping.set).start()

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, stop) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def _alone(platform: Platform) -> Iterator[None]:
    """An embedded store has one server, so after a crash nobody has to wait for the old one's leases to expire."""
    if platform.store.path is None:
        yield
        return
    with platform.store.path.with_suffix(".lock").open("w") as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            raise InputError(f"another Jointwatch is serving {platform.store.path.parent}") from None
        with platform.store.write() as db:
            release_all(db)
        yield
