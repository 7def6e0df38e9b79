"""From what is known of a robot to its status, figure and reasons. docs/alarms.md gives the rules as tables."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from jointwatch.states import ProgramState, RobotMode, SafetyMode
from jointwatch_services.alarms.causes import MEANINGS, Fit, Severity, Status, SystemCause
from jointwatch_services.health.schemas import Activity, JointHealth, Reason
from jointwatch_services.maintenance.schemas import Window
from jointwatch_services.store import AnyRow
from jointwatch_services.telemetry.presence import Presence
from jointwatch_services.times import DAY, MINUTE, in_words
from jointwatch_services.workflows.coverage import Coverage

PAUSE_NS = 10 * MINUTE
"""A robot that was scored this lately is between two moves, and keeps its status."""
REST_NS = 4 * DAY
"""One that has stood still for no longer is as fit as when it stopped."""
BEHIND = 4
"""Data that arrives so many times older than the limit of silence says nothing of the present."""

_COSTS = {Severity.HIGH: 0.6, Severity.MEDIUM: 0.3, Severity.LOW: 0.1}
_WATCH_COST = 0.05
_URGENCY = {Status.FAILURE: 9, Status.OFF_SPECIFICATION: 8, Status.MAINTENANCE_REQUIRED: 6, Status.NORMAL: 2}
_ACTIVITIES: dict[Activity, tuple[Status, Fit, int]] = {
    "silent": (Status.UNKNOWN, "unknown", 7),
    "behind": (Status.UNKNOWN, "unknown", 7),
    "unscored": (Status.UNKNOWN, "unknown", 5),
    "new": (Status.UNKNOWN, "unknown", 4),
    "maintenance": (Status.CHECK_FUNCTION, "no", 3),
    "learning": (Status.CHECK_FUNCTION, "unknown", 3),
    "idle": (Status.UNKNOWN, "yes", 1),
    "off": (Status.OFF, "unknown", 0),
}
_AUTOMATIC_MODE_SAFEGUARD_STOP = 12
# A light curtain can stop a robot in every cycle, and it goes on by itself.
_ROUTINE = (None, SafetyMode.NORMAL, SafetyMode.REDUCED, SafetyMode.SAFEGUARD_STOP, _AUTOMATIC_MODE_SAFEGUARD_STOP)
_FAULTED = (SafetyMode.VIOLATION, SafetyMode.FAULT)


@dataclass
class Facts:
    presence: Presence | None
    coverage: Coverage
    window: Window | None
    scored_ns: int | None
    alarms: list[AnyRow] = field(default_factory=list)
    """Those that are open, and active or unacknowledged."""
    watched: list[AnyRow] = field(default_factory=list)
    """Ongoing findings on the watch list."""


class _Point(NamedTuple):
    urgency: int
    cost: float
    reason: Reason


class Judgement(NamedTuple):
    status: Status
    activity: Activity
    health: int | None
    fit: Fit
    attention: int
    reasons: list[Reason]
    joints: list[JointHealth]
    unacknowledged: int
    watched: bool


def judge(facts: Facts, now: int, silent_ns: int) -> Judgement:
    activity, words = _activity(facts, now, silent_ns)
    paused = activity == "idle" and _scored_within(facts, now, PAUSE_NS)
    scored = activity == "scoring" or paused
    points = [*_faults(facts), *_controller(facts, activity)]
    serious = any(point.cost and point.reason.status in (Status.FAILURE, Status.OFF_SPECIFICATION) for point in points)
    if not scored:
        status, fit, urgency = _ACTIVITIES[activity]
        if activity == "idle" and not _scored_within(facts, now, REST_NS):
            fit = "unknown"
        alarm = next((alarm.id for alarm in facts.alarms if alarm.cause == SystemCause.SILENCE and alarm.active), None)
        points.append(_Point(urgency, 0, Reason(code=activity, text=words, status=status, fit=fit, alarm=alarm)))
    else:
        points += _reservations(facts.coverage)
    points.sort(key=lambda point: (point.reason.status == Status.NORMAL, -point.urgency, -point.cost))
    fits = {point.reason.fit for point in points}
    joints = sorted({point.reason.joint for point in points if point.reason.joint})
    waiting = sum(not (alarm.acknowledged or alarm.out_of_service or alarm.shelved_until_ns) for alarm in facts.alarms)
    urgency = max((point.urgency for point in points), default=1)
    return Judgement(
        status=points[0].reason.status if points else Status.NORMAL,
        activity=activity,
        health=_figure(points) if scored or serious else None,
        fit="no" if "no" in fits else "unknown" if "unknown" in fits else "yes",
        attention=1_000 * urgency + 500 * bool(waiting) + 100 - _figure(points),
        reasons=[point.reason for point in points],
        joints=[_joint(joint, [point for point in points if point.reason.joint == joint]) for joint in joints],
        unacknowledged=waiting,
        watched=activity in ("scoring", "idle", "off"),
    )


def _activity(facts: Facts, now: int, silent_ns: int) -> tuple[Activity, str]:
    presence, coverage, window = facts.presence, facts.coverage, facts.window
    why = f": {window.reason}" if window and window.reason else ""
    if window and window.kind == "maintenance":
        return "maintenance", f"In maintenance{why}"
    if window and (not presence or now - presence.received_ns > silent_ns):
        return "off", f"Switched off as planned{why}"
    if not presence:
        return "new", "It has sent no data yet"
    # An emergency stop or a fault cuts the power too, and nobody planned those.
    if presence.robot_mode == RobotMode.POWER_OFF and not _is_stopped(presence):
        return "off", "Switched off at its controller"
    if now - presence.received_ns > silent_ns:
        return "silent", f"No data for {in_words(now - presence.received_ns)}"
    if (age := now - presence.newest_ns) > BEHIND * silent_ns:
        return "behind", f"Its newest data is {in_words(age)} old: its edge is catching up, or a clock is wrong"
    why = f": {coverage.reason}" if coverage.reason else ""
    if coverage.state == "scoring":
        return "scoring", ""
    if coverage.state == "learning":
        return "learning", f"Learning its baseline ({coverage.progress or 0:.0%}){why}"
    working = presence.program_state == ProgramState.PLAYING and not _scored_within(facts, now, PAUSE_NS)
    if coverage.state == "idle" and facts.scored_ns and not working:
        return "idle", f"Last scored {in_words(now - facts.scored_ns)} ago{why}"
    return "unscored", f"Not being scored{why}"


def _scored_within(facts: Facts, now: int, span_ns: int) -> bool:
    return facts.scored_ns is not None and now - facts.scored_ns <= span_ns


def _is_stopped(presence: Presence) -> bool:
    return presence.safety_mode not in _ROUTINE


def _faults(facts: Facts) -> list[_Point]:
    points = []
    for alarm in facts.alarms:
        if alarm.out_of_service or (alarm.cause == SystemCause.SILENCE and alarm.active):
            continue
        meaning, named = MEANINGS[alarm.cause], {"code": alarm.cause, "joint": alarm.joint, "alarm": alarm.id}
        if meaning.status != Status.NORMAL and (alarm.active or (meaning.distinct and not alarm.acknowledged)):
            reason = Reason(text=alarm.message, status=meaning.status, fit=meaning.fit, **named)
            points.append(_Point(_URGENCY[meaning.status], _COSTS[meaning.severity], reason))
        elif not alarm.acknowledged:
            reason = Reason(
                text=f"Over, not yet acknowledged: {alarm.message}", status=Status.NORMAL, fit="yes", **named
            )
            points.append(_Point(_URGENCY[Status.NORMAL], 0, reason))
    for finding in facts.watched:
        text = f"{'Being watched' if finding.level == 'watch' else 'Still found, though closed'}: {finding.message}"
        reason = Reason(
            code="watch", text=text, status=Status.NORMAL, fit="yes", joint=finding.joint, finding=finding.id
        )
        points.append(_Point(_URGENCY[Status.NORMAL], _WATCH_COST, reason))
    return points


def _reservations(coverage: Coverage) -> list[_Point]:
    """About a robot that is being scored. It is no less fit for being given another workflow."""
    points = []
    if coverage.awaited:
        status, _, urgency = _ACTIVITIES["learning"]
        points.append(_Point(urgency, 0, Reason(code="learning", text=coverage.awaited, status=status, fit="yes")))
    if coverage.provisional:
        text = "Its baseline is provisional"
        points.append(_Point(1, 0, Reason(code="provisional", text=text, status=Status.NORMAL, fit="yes")))
    return points


def _controller(facts: Facts, activity: Activity) -> list[_Point]:
    """A protective or emergency stop says nothing of health, only of running now."""
    presence = facts.presence
    if not presence or not _is_stopped(presence) or activity in ("maintenance", "silent", "behind", "off"):
        return []
    if presence.safety_mode in _FAULTED:
        reason = Reason(code="safety_stop", text="Its controller reports a fault", status=Status.FAILURE, fit="no")
        return [_Point(_URGENCY[Status.FAILURE], _COSTS[Severity.HIGH], reason)]
    text = "In a protective stop" if presence.safety_mode == SafetyMode.PROTECTIVE_STOP else "In a safety stop"
    return [_Point(_URGENCY[Status.NORMAL], 0, Reason(code="safety_stop", text=text, status=Status.NORMAL, fit="no"))]


def _figure(points: Sequence[_Point]) -> int:
    return round(100 * math.prod(1 - point.cost for point in points))


def _joint(joint: int, points: Sequence[_Point]) -> JointHealth:
    return JointHealth(joint=joint, status=points[0].reason.status, health=_figure(points))
