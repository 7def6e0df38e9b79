"""From findings to alarms. Findings come at least once and again as their evidence grows, so all here is idempotent."""

import re
from collections.abc import Sequence

from sqlalchemy import Connection, select, true, update

from jointwatch.errors import InputError
from jointwatch.findings import Finding
from jointwatch.log import Record as Message
from jointwatch.names import NAME_PATTERN
from jointwatch_services.alarms import records
from jointwatch_services.alarms.records import IS_OPEN, Record
from jointwatch_services.alarms.tables import alarm_findings, alarms, findings
from jointwatch_services.events.service import lock_feed
from jointwatch_services.retention.holds import hold
from jointwatch_services.robots.service import deleted_among, ensure_robots
from jointwatch_services.store import upsert
from jointwatch_services.times import END_OF_TIME, HOUR, MINUTE

_MARGIN_NS = MINUTE
_HELD_NS = 12 * HOUR
"""Of a fault that lasts for days, so much of the raw data is kept from each end."""
_WORSENED = 2.0

_DESCRIPTION = ("size", "unit", "interval", "frequency_hz", "message", "advice")


def decode(message: Message) -> Finding:
    finding = Finding.decode(message.value)
    # The key is what the uplink checked against the sender's robots.
    if finding.robot != message.key or not re.fullmatch(NAME_PATTERN, finding.robot):
        raise InputError("the finding does not name the robot that it was sent for")
    if not finding.start_ns <= finding.end_ns <= END_OF_TIME:
        raise InputError("the finding's times are impossible")
    return finding


def receive(db: Connection, received: Sequence[Finding], now: int) -> None:
    deleted = deleted_among(db, {finding.robot for finding in received})
    received = [finding for finding in received if finding.robot not in deleted]
    ensure_robots(db, {finding.robot for finding in received})
    lock_feed(db)
    for finding in received:
        _receive(db, finding, now)


def _receive(db: Connection, finding: Finding, now: int) -> None:
    query = select(findings.c.end_ns, findings.c.ongoing, findings.c.level).where(findings.c.id == finding.id)
    row = db.execute(query).first()
    before = finding.model_copy(update=row._asdict()) if row else None
    if before and not _is_news(finding, before):
        return
    key = records.key_of(finding.robot, finding.cause, finding.joint)
    owner = _owner(db, finding, key) if before or finding.level == "alarm" else None
    closed = owner is not None and owner.closed_ns is not None
    if owner and closed:
        raising = _is_raising(finding) and finding.end_ns >= owner.end_ns + owner.grace_ns
    else:
        raising = finding.level == "alarm"
    watched = not raising and (finding.ongoing or not owner)
    upsert(db, findings, {**finding.model_dump(mode="json"), "id": finding.id, "watched": watched, "received_ns": now})
    overtook = before is None and _end_earlier(db, finding)

    alarm = owner if owner and not closed else None
    if not alarm and (raising or overtook):
        alarm = records.newest(db, alarms.c.key == key, IS_OPEN)
    if raising:
        alarm = alarm or _new_alarm(finding, key, now)
        began = alarm is not owner or (before and finding.ongoing and not _is_raising(before))
        if began and (alarm.meaning.distinct or not alarm.present):
            records.begin(db, alarm, finding.start_ns, now)
        _describe(alarm, finding)
    if alarm:
        if not (_is_raising(finding) and raising) and not still_found(db, alarm):
            alarm.cease(now)
        records.save(db, alarm, now)
    if gatherer := alarm if raising else owner:
        upsert(db, alarm_findings, {"alarm": gatherer.id, "finding": finding.id})
        _hold_data(db, finding)


def _is_raising(finding: Finding) -> bool:
    return finding.ongoing and finding.level == "alarm"


def _is_news(finding: Finding, before: Finding) -> bool:
    promoted = (before.level, finding.level) == ("watch", "alarm")
    return finding.supersedes(before) or (promoted and not before.supersedes(finding))


def _owner(db: Connection, finding: Finding, key: str) -> Record | None:
    """The alarm that has this finding or, as when old data is scored by another model, one closed over its time."""
    linked = select(alarm_findings.c.alarm).where(alarm_findings.c.finding == finding.id)
    if (owner := records.newest(db, alarms.c.id.in_(linked))) or finding.level == "watch":
        return owner
    overlaps = (alarms.c.start_ns <= finding.end_ns) & (alarms.c.end_ns >= finding.start_ns)
    return records.newest(db, alarms.c.key == key, ~IS_OPEN, overlaps)


def _end_earlier(db: Connection, finding: Finding) -> bool:
    """A node that starts afresh never ends the finding that it had open. Its next one does."""
    earlier = (findings.c[name] == getattr(finding, name) for name in ("robot", "workflow", "node", "cause", "joint"))
    ending = update(findings).where(*earlier, findings.c.ongoing == true(), findings.c.end_ns < finding.start_ns)
    return db.execute(ending.values(ongoing=False)).rowcount > 0


def _new_alarm(finding: Finding, key: str, now: int) -> Record:
    fault = finding.model_dump(include={"robot", "cause", "joint", "start_ns", "end_ns"})
    return Record(key=key, raised_ns=now, **fault)


def _describe(alarm: Record, finding: Finding) -> None:
    alarm.start_ns = min(alarm.start_ns, finding.start_ns)
    if finding.end_ns < alarm.end_ns:
        return
    alarm.end_ns = finding.end_ns
    if finding.unit != alarm.unit:
        alarm.acknowledged_size = None
    for name in _DESCRIPTION:
        setattr(alarm, name, getattr(finding, name))
    known = alarm.acknowledged_size
    if alarm.acknowledged and finding.ongoing and known and abs(alarm.size or 0) >= _WORSENED * abs(known):
        alarm.demand_attention()


def still_found(db: Connection, alarm: Record) -> bool:
    lasting = select(findings.c.id).where(findings.c.robot == alarm.robot, findings.c.ongoing == true())
    linked = lasting.join(alarm_findings).where(alarm_findings.c.alarm == alarm.id, findings.c.level == "alarm")
    return db.scalar(linked.limit(1)) is not None


def _hold_data(db: Connection, finding: Finding) -> None:
    start, end = finding.start_ns - _MARGIN_NS, finding.end_ns + _MARGIN_NS
    hold(db, finding.robot, start, min(end, start + _HELD_NS), f"finding:{finding.id}")
    if end > start + _HELD_NS:
        hold(db, finding.robot, end - _HELD_NS, end, f"finding:{finding.id}:end")
