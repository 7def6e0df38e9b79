"""Findings for the tests of alarms and what builds on them. Times are seconds after `MONDAY`."""

import time

from sqlalchemy import update

from jointwatch.findings import Finding
from jointwatch.tables import SECOND
from jointwatch_services.alarms.intake import receive
from jointwatch_services.alarms.sweep import sweep
from jointwatch_services.robots.service import ensure_robots
from jointwatch_services.store import upsert
from jointwatch_services.telemetry.tables import streams
from jointwatch_services.times import format_time
from jointwatch_services.workflows.control import record
from jointwatch_services.workflows.service import deployed_workflows
from jointwatch_services.workflows.tables import reports
from jointwatch_workflows.control import Report, RobotReport
from tests.services.support import MONDAY, ok
from tests.workflows.samples import chain


def finding(start=0, end=None, *, base=MONDAY, **fields):
    usual = {"cause": "payload", "robot": "r1", "ongoing": True, "size": 2.8, "unit": "kg", "message": "Too heavy"}
    times = {"start_ns": base + round(start * SECOND), "end_ns": base + round((end or start + 1) * SECOND)}
    return Finding(**{**usual, "workflow": "diagnosis", "node": "detect", **times, **fields})


def collision(at, **fields):
    return finding(at, **{"cause": "collision", "ongoing": False, "message": "Hit something", **fields})


def later(seconds):
    """The server's clock, so far ahead."""
    return time.time_ns() + round(seconds * SECOND)


def text_later(seconds):
    return format_time(later(seconds))


def found(store, *findings, after=0):
    with store.write() as db:
        receive(db, findings, later(after))


def wait(store, seconds):
    with store.write() as db:
        sweep(db, later(seconds))


def heard(store, robots, after=0, base=None):
    """Their last frames came at this time."""
    at = (base or time.time_ns()) + round(after * SECOND)
    rows = [{"robot": name, "name": "controller", "received_ns": at, "newest_ns": at} for name in robots]
    with store.write() as db:
        ensure_robots(db, robots)
        upsert(db, streams, rows, key=("robot", "name"))


def scoring(store, client, robots):
    """They are live, and a workflow that learns nothing says that it scores them. Needs `sample_operators`."""
    heard(store, robots, 600)
    if not ok(client.get("/workflows"))["items"]:
        ok(client.post("/workflows", json={"spec": chain("peak", "over").model_dump(mode="json"), "deploy": True}))
    with store.write() as db:
        (deployed,) = deployed_workflows(db, "sample")
        words = dict.fromkeys(robots, RobotReport(state="scoring", data_ns=later(0)))
        record(db, deployed.stages[0], "test", Report(revision=deployed.generation, robots=words))
        # So that it stays fresh however slow the machine is.
        db.execute(update(reports).values(seen_ns=later(3600)))


def alarms(client, **filters):
    """Oldest first."""
    return ok(client.get("/alarms", params={"limit": 1000, **filters}))["items"][::-1]


def states(client):
    return [alarm["state"] for alarm in alarms(client)]


def events(client, **filters):
    return ok(client.get("/events", params={"limit": 1000, **filters}))["items"]


def announced(client):
    """The types of the events that people are told of."""
    return [event["type"].removeprefix("jointwatch.") for event in events(client) if event["data"]["announce"]]
