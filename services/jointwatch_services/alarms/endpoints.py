import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Path, Query
from sqlalchemy import ColumnElement, Connection, Table, select

from jointwatch.findings import Cause
from jointwatch.names import Name
from jointwatch_services.access.scopes import Technician, Viewer
from jointwatch_services.alarms import actions, service
from jointwatch_services.alarms.causes import Severity, SystemCause
from jointwatch_services.alarms.lifecycle import State
from jointwatch_services.alarms.records import IS_OPEN, Record
from jointwatch_services.alarms.schemas import (
    Acknowledged,
    Acknowledgements,
    Alarm,
    AlarmCounts,
    AlarmDetail,
    AlarmSummary,
    Assignment,
    Closing,
    Comment,
    FindingDetail,
    FindingSummary,
    HistoryEntry,
    Remark,
    Shelving,
    Verdict,
)
from jointwatch_services.alarms.tables import alarm_findings, alarm_history, alarms, findings
from jointwatch_services.api import ETags, Id, Line, Once, Page, Paging, ThePlatform, TimeIn
from jointwatch_services.assets.service import matching
from jointwatch_services.errors import NotFound
from jointwatch_services.robots.tables import robots

router = APIRouter(tags=["alarms"])


@dataclass
class _Where:
    """The filters that alarms and findings share."""

    robot: Name | None = None
    line: Name | None = None
    cause: Cause | SystemCause | None = None
    joint: Annotated[int | None, Query(ge=1, le=64)] = None
    start: Annotated[TimeIn | None, Query(description="Only faults that lasted to this time or beyond.")] = None
    end: Annotated[TimeIn | None, Query(description="Only faults that began before this time.")] = None

    def on(self, db: Connection, table: Table) -> list[ColumnElement[bool]]:
        conditions = matching(db, table, (), robot=self.robot, cause=self.cause, joint=self.joint)
        if self.line:
            conditions.append(table.c.robot.in_(select(robots.c.name).where(robots.c.line == self.line)))
        if self.start is not None:
            conditions.append(table.c.end_ns >= self.start)
        if self.end is not None:
            conditions.append(table.c.start_ns < self.end)
        return conditions


@dataclass
class _Actor:
    """Does a person's action once, on the alarm as they last saw it."""

    caller: Technician
    platform: ThePlatform
    once: Once
    tags: ETags
    id: Id

    def __call__[Body: Remark](
        self, action: Callable[[Connection, Record, Body, str, int], None], body: Body
    ) -> AlarmSummary:
        def work() -> AlarmSummary:
            alarm = actions.take(db, self.id)
            self.tags.check(alarm.revision)
            action(db, alarm, body, self.caller.name, time.time_ns())
            return self.tags.send(AlarmSummary.model_validate(alarm), alarm.revision)

        with self.platform.store.write() as db:
            return self.once(db, AlarmSummary, work)


Where = Annotated[_Where, Depends()]
Act = Annotated[_Actor, Depends()]


@router.get("/alarms")
def list_alarms(
    _: Viewer,
    platform: ThePlatform,
    paging: Paging,
    where: Where,
    open: Annotated[bool | None, Query(description="Whether it is not yet closed.")] = None,
    active: bool | None = None,
    state: Annotated[tuple[State, ...], Query(max_length=8, description="Repeat it for any of several.")] = (),
    severity: Severity | None = None,
    assignee: Line | None = None,
    verdict: Verdict | None = None,
) -> Page[Alarm]:
    """Newest first."""
    with platform.store.read() as db:
        equal = matching(db, alarms, (), active=active, severity=severity, assignee=assignee, verdict=verdict)
        query = select(alarms).where(*where.on(db, alarms), *equal)
        if open is not None:
            query = query.where(IS_OPEN if open else ~IS_OPEN)
        if state:
            query = query.where(alarms.c.state.in_(state))
        rows, following = paging.rows(db, query, alarms.c.id, descending=True)
        return Page(items=service.with_findings(db, rows), next=following)


@router.get("/alarms/counts")
def count_alarms(_: Viewer, platform: ThePlatform) -> AlarmCounts:
    with platform.store.read() as db:
        return service.count_alarms(db)


@router.post("/alarms/acknowledge")
def acknowledge_alarms(caller: Technician, platform: ThePlatform, body: Acknowledgements) -> Acknowledged:
    with platform.store.write() as db:
        return Acknowledged(ids=actions.acknowledge_all(db, body.ids, body, caller.name, time.time_ns()))


@router.get("/alarms/{id}")
def get_alarm(_: Viewer, platform: ThePlatform, tags: ETags, id: Id) -> AlarmDetail:
    """With the evidence to plot. The `ETag` changes with its history, not as evidence grows."""
    with platform.store.read() as db:
        revision = db.scalar(select(alarms.c.revision).where(alarms.c.id == id))
        return tags.send(service.get_alarm(db, id), revision)


@router.get("/alarms/{id}/history")
def list_alarm_history(_: Viewer, platform: ThePlatform, paging: Paging, id: Id) -> Page[HistoryEntry]:
    """Who did what, oldest first."""
    with platform.store.read() as db:
        if not db.scalar(select(alarms.c.id).where(alarms.c.id == id)):
            raise NotFound(f"there is no alarm {id}")
        query = select(alarm_history).where(alarm_history.c.alarm == id)
        return paging.page(db, query, alarm_history.c.id, item=HistoryEntry.model_validate)


@router.post("/alarms/{id}/acknowledge")
def acknowledge_alarm(act: Act, body: Remark | None = None) -> AlarmSummary:
    return act(actions.acknowledge, body or Remark())


@router.post("/alarms/{id}/shelve")
def shelve_alarm(act: Act, body: Shelving) -> AlarmSummary:
    """It notifies nobody until then, and still counts against the robot's health."""
    return act(actions.shelve, body)


@router.post("/alarms/{id}/unshelve")
def unshelve_alarm(act: Act, body: Remark | None = None) -> AlarmSummary:
    return act(actions.unshelve, body or Remark())


@router.post("/alarms/{id}/comment")
def comment_on_alarm(act: Act, body: Comment) -> AlarmSummary:
    return act(actions.comment, body)


@router.post("/alarms/{id}/assign")
def assign_alarm(act: Act, body: Assignment) -> AlarmSummary:
    return act(actions.assign, body)


@router.post("/alarms/{id}/close")
def close_alarm(act: Act, body: Closing) -> AlarmSummary:
    """A fault that goes on raises a new alarm. On an alarm that is closed already, this changes the verdict."""
    return act(actions.close, body)


@router.get("/findings")
def list_findings(
    _: Viewer,
    platform: ThePlatform,
    paging: Paging,
    where: Where,
    alarm: Id | None = None,
    workflow: Line | None = None,
    level: Literal["watch", "alarm"] | None = None,
    watched: Annotated[bool | None, Query(description="True gives the watch list.")] = None,
    ongoing: bool | None = None,
) -> Page[FindingSummary]:
    """Newest onset first."""
    with platform.store.read() as db:
        equal = matching(db, findings, (), workflow=workflow, level=level, watched=watched, ongoing=ongoing)
        query = service.FINDINGS.where(*where.on(db, findings), *equal)
        if alarm is not None:
            query = query.join(alarm_findings).where(alarm_findings.c.alarm == alarm)
        keys = findings.c.start_ns, findings.c.id
        return paging.page(db, query, *keys, item=FindingSummary.model_validate, descending=True)


@router.get("/findings/{id}")
def get_finding(_: Viewer, platform: ThePlatform, id: Annotated[str, Path(pattern="^[0-9a-f]{24}$")]) -> FindingDetail:
    with platform.store.read() as db:
        if row := db.execute(select(findings).where(findings.c.id == id)).first():
            return FindingDetail.model_validate(row)
    raise NotFound(f"there is no finding {id}")
