"""A made-up store with something in every list, whose size goes by the number of robots."""

import time
from contextlib import contextmanager

from fastapi.testclient import TestClient
from sqlalchemy import Integer, insert, select, update

from jointwatch.frames import Frame
from jointwatch.tables import SECOND
from jointwatch_services.access.tokens import mint_token
from jointwatch_services.api import PREFIX
from jointwatch_services.app import create_app
from jointwatch_services.health.history import check_fleet
from jointwatch_services.notifications import outbox
from jointwatch_services.platform import Platform
from jointwatch_services.settings import Settings
from jointwatch_services.store import metadata
from jointwatch_services.times import HOUR, format_time
from jointwatch_services.workflows.loops import install_default
from tests.services.alarm_support import finding, found
from tests.services.support import MONDAY, ok, put, signals
from tests.services.wear_support import live

ROBOT = "r0"
"""The one whose own history grows too."""

_FIRST_OF_EACH = [
    ("/sites", {"name": "site"}),
    ("/lines", {"name": "line", "site": "site"}),
    ("/edges", {"name": "edge", "site": "site"}),
    ("/robots", {"name": ROBOT, "line": "line", "edge": "edge", "arm": "ur10e"}),
    ("/tools", {"name": "tool", "robot": ROBOT}),
    ("/sensors", {"name": "sensor", "robot": ROBOT}),
    ("/users", {"name": "user", "password": "long enough to be taken"}),
    ("/notifications/targets", {"name": "MES", "url": "http://127.0.0.1:9/never-called"}),
    ("/maintenance/windows", {"robot": ROBOT, "end": format_time(time.time_ns() + HOUR)}),
    ("/maintenance/log", {"robot": ROBOT, "kind": "note", "text": "Greased"}),
    ("/maintenance/intervals", {"task": "Grease", "robot": ROBOT, "days": 1}),
    ("/production/runs", {"order": "A1", "robots": [ROBOT]}),
]


def _copy(db, name, changes):
    """Add the table's first row again, once with each of these changes."""
    table = metadata.tables[name]
    row = db.execute(select(table).limit(1)).one()._asdict()
    if "id" in row and isinstance(table.c.id.type.dialect_impl(db.dialect), Integer):
        del row["id"]
    db.execute(insert(table), [row | change for change in changes])


def _first_of_each(platform, client):
    install_default(platform)
    for path, body in _FIRST_OF_EACH:
        ok(client.post(path, json=body))
    ok(client.put(f"/robots/{ROBOT}/sources/controller", json={"url": "rtde://127.0.0.1:9"}))
    live(platform, range(0, 60, 2), ROBOT)
    job = {"kind": "learn", "state": "succeeded", "arguments": {}, "priority": 0, "created_by": "a"}
    test = {"cases": [], "recent": None, "harmless": 1, "quieted": 1, "real": 0, "still_found": 0, "recommended": True}
    proposal = {
        "workflow": "diagnosis",
        "kind": "wider",
        "state": "rejected",
        "summary": "",
        "replaces": 1,
        "basis": "",
    }
    with platform.store.write() as db:
        for name, row in (("jobs", job), ("proposals", proposal | {"backtest": test})):
            db.execute(insert(metadata.tables[name]), row | {"robot": ROBOT, "created_ns": MONDAY})
        aside = {"reader": "ingest", "key": ROBOT, "reason": "damaged", "at_ns": MONDAY, "message": b"?"}
        db.execute(insert(metadata.tables["set_aside"]), aside)


def _multiply(platform, robots):
    store, others = platform.store, [f"r{number}" for number in range(1, robots)]
    with store.write() as db:
        for name in ("sites", "lines", "edges", "robots", "tools", "sensors", "users"):
            _copy(db, name, [{"name": other} for other in others])
        _copy(db, "tokens", [{"id": other, "hash": other} for other in others])
        for name in ("models", "maintenance_windows", "service_intervals", "wear_standings", "service_standings"):
            _copy(db, name, [{"robot": other} for other in others])
        for name in ("jobs", "proposals", "maintenance_entries", "production_runs"):
            _copy(db, name, [{"robot": other} for other in others] * 10)
        _copy(db, "workflows", [{"name": other, "deployed": None} for other in others[::10]])
        _copy(db, "workflow_revisions", [{"workflow": other} for other in others[::10]])
        _copy(db, "workflow_revisions", [{"revision": number} for number in range(2, robots)])
        _copy(db, "set_aside", [{"key": other} for other in others])
    names, second = [ROBOT, *others], signals(time.time_ns(), 1)
    put(store, [Frame(name, "controller", 1, 0, second) for name in names])
    put(store, [Frame(ROBOT, "controller", 2, 2 * n, signals(MONDAY + 9 * n * SECOND, 1)) for n in range(robots)])
    for start in range(0, 40, 10):
        found(store, *(finding(start, robot=name) for name in names))
    check_fleet(store, time.time_ns())
    outbox.route(platform)
    with store.write() as db:
        _copy(db, "alarm_history", [{}] * robots)
        _copy(db, "health_changes", [{"time_ns": MONDAY + n * SECOND} for n in range(10 * robots)])
        _copy(db, "holds", [{"owner": f"import:{n}"} for n in range(robots)])
        db.execute(update(metadata.tables["notification_targets"]).values(enabled=False))  # so that none is called
        _copy(db, "notification_targets", [{"name": other} for other in others[::10]])


@contextmanager
def plant(folder, robots):
    """Gives an admin's client of an API in this process."""
    with Platform.open(Settings(data_dir=folder, requests_per_second=1e6)) as platform:
        client = TestClient(create_app(platform), base_url=f"http://localhost{PREFIX}")
        with platform.store.write() as db:
            client.headers["Authorization"] = f"Bearer {mint_token(db, 'bench', 'admin').secret}"
        _first_of_each(platform, client)
        _multiply(platform, robots)
        with client:
            yield client
