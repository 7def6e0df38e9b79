"""How quick the web app is, in Chromium against `jointwatch serve`. Times are wall-clock: use a quiet machine."""

import argparse
import json
import statistics
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from playwright.sync_api import Browser, Page
from sqlalchemy import update

from jointwatch.channels import joint_channels
from jointwatch.frames import cut
from jointwatch.tables import SECOND
from jointwatch_services.robots.tables import robots
from jointwatch_services.store import Store
from jointwatch_services.telemetry.writing import import_frames
from jointwatch_services.times import DAY
from tests.services.alarm_support import finding, found, heard
from tests.services.support import Served, ok, signals
from tests.web.browser import Visit, chromium
from tests.web.editing import middle, node

_LINES = 20
_CHANNELS = [name for kind in ("position", "velocity", "current", "temperature") for name in joint_channels(kind, 6)]

# Resolves just after the frame in which something matches the selector, with the time since navigation began.
_WHEN_SHOWN = """selector => new Promise(done => {
  const look = () => document.querySelector(selector) ? setTimeout(() => done(performance.now())) : next();
  const next = () => requestAnimationFrame(look);
  next();
})"""
_FRAMES_WHILE_SCROLLING = """seconds => new Promise(done => {
  const times = [];
  const frame = now => {
    times.push(now);
    const room = document.documentElement.scrollHeight - innerHeight;
    scrollTo(0, (2 * (now - times[0])) % room);
    now - times[0] < 1000 * seconds ? requestAnimationFrame(frame) : done(times.slice(1).map((t, i) => t - times[i]));
  };
  requestAnimationFrame(frame);
})"""
_NOTE_FRAMES = (
    "window.frameTimes = []; (function note(now) { now && frameTimes.push(now); requestAnimationFrame(note) })()"
)


def fill(server: Served, count: int, hz: int) -> None:
    """Robots on lines, one in 25 of them with an alarm, and for the first a day of signals."""
    store, now = Store(f"sqlite:///{server.data_dir / 'store.db'}"), time.time_ns()
    names = [f"robot-{number}" for number in range(count)]
    for hour in range(24):
        table = signals(now - DAY + hour * 3_600 * SECOND, 3_600, hz, _CHANNELS, seed=hour)
        import_frames(store, cut(table, names[0], "controller", epoch=hour + 1, seconds=10))
    heard(store, names, after=3_600)
    for line in range(_LINES):
        ok(server.client.post("/lines", json={"name": f"line-{line}"}))
        with store.write() as db:
            db.execute(update(robots).where(robots.c.name.in_(names[line::_LINES])).values(line=f"line-{line}"))
    # Received an hour ahead, or they would be ended as findings that no workflow follows.
    found(store, *(finding(-60, -1, base=now, robot=name) for name in names[::25]), after=3_600)
    store.close()


def fleet_ready_ms(browser: Browser, server: Served) -> float:
    """From the start of navigation, with an empty cache, until the robots are on the screen."""
    visit = Visit(browser, server.url, server.token)
    visit.page.goto("/", wait_until="commit")
    shown = visit.page.evaluate(_WHEN_SHOWN, "[data-robot]")
    visit.close()
    return shown


def day_plot_ms(page: Page) -> float:
    """From the click on "Day" until its four plots of six joints are drawn."""
    page.goto("/robots/robot-0?last=10+min")
    page.wait_for_selector("[aria-busy=false] canvas")
    drawn = "[aria-busy=false][data-step='120'] canvas"
    script = f"""async () => {{
      const start = performance.now();
      document.querySelector('input[value=Day]').click();
      return await ({_WHEN_SHOWN})({json.dumps(drawn)}) - start;
    }}"""
    return page.evaluate(script)


def editor_drag_frames_ms(page: Page, server: Served) -> list[float]:
    """While the mouse drags one of 100 nodes, all of them in view, to and fro."""
    nodes, links = [{"id": "robot", "operator": "source"}], []
    for index in range(99):
        nodes.append({"id": f"smooth-{index}", "operator": "smooth"})
        links.append({"from": f"smooth-{index - 1}" if index % 9 else "robot", "to": f"smooth-{index}"})
    ok(server.client.post("/workflows", json={"spec": {"name": "large", "nodes": nodes, "links": links}}))
    page.goto("/workflows/large")
    page.get_by_role("tab", name="No problems").wait_for()
    x, y = middle(node(page, "smooth-49"))
    page.mouse.move(x, y)
    page.mouse.down()
    page.evaluate(_NOTE_FRAMES)
    for side in (-1, 1, -1, 1):
        page.mouse.move(x + 250 * side, y + 150 * side, steps=75)
    times = page.evaluate("frameTimes")
    page.mouse.up()
    assert middle(node(page, "smooth-49"))[0] > x + 200
    return [later - earlier for earlier, later in pairwise(times)]


def frame_figures(name: str, frames_ms: list[float]) -> dict[str, float]:
    return {
        f"{name}_fps": round(1_000 / statistics.mean(frames_ms), 1),
        f"{name}_frame_p95_ms": round(statistics.quantiles(frames_ms, n=20)[-1], 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer repeats and less data, to develop with")
    repeats, hz = (2, 1) if parser.parse_args().quick else (7, 25)
    figures: dict[str, float] = {"robots": 500}
    with tempfile.TemporaryDirectory() as folder, Served(Path(folder, "data")) as server, chromium() as browser:
        fill(server, 500, hz)
        figures["fleet_ready_ms"] = round(statistics.median(fleet_ready_ms(browser, server) for _ in range(repeats)))
        visit = Visit(browser, server.url, server.token)
        visit.page.goto("/")
        visit.page.wait_for_selector("[data-robot]")
        figures |= frame_figures("fleet_scroll", visit.page.evaluate(_FRAMES_WHILE_SCROLLING, 10))
        figures["day_plot_ms"] = round(statistics.median(day_plot_ms(visit.page) for _ in range(repeats)))
        figures |= frame_figures("editor_drag", editor_drag_frames_ms(visit.page, server))
        visit.close()
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
