"""Turns what each second of data claims into findings: one for each fault, however long it lasts."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from jointwatch.findings import Cause, Evidence, Finding
from jointwatch.tables import SECOND, Floats
from jointwatch_operators.contract import Stateful
from jointwatch_operators.diagnosis.wording import TOPICS, describe

WATCH = 0.7
"""The strength from which a claim is worth watching. At 1 it is worth an alarm."""

_DENIALS_TO_CLOSE = 30
_TWINS = {Cause.FRICTION: Cause.MOTOR, Cause.MOTOR: Cause.FRICTION}
_TORN_PATIENCE = 40
_FORGET_NS = 120 * SECOND
_UNREPORTED, _WATCHED, _ALARMED = range(3)

type Case = dict[str, Any]


@dataclass(frozen=True)
class Claim:
    topic: str
    """A key of `wording.TOPICS`."""
    joint: int | None
    strength: float
    channels: tuple[str, ...]
    size: float | None = None
    margin: float = 0.0
    """Half the width of the size's interval."""
    unit: str | None = None
    frequency_hz: float | None = None
    patience: int = 4
    """How many windows must bear it out."""
    torn: bool = False
    """Whether it may yet prove to be its twin, so that its alarm should wait for more motion."""

    @property
    def cause(self) -> Cause:
        return TOPICS[self.topic][0]


type Plotter = Callable[[Claim, int], tuple[Evidence, ...]]
"""Gives the evidence for a claim, with times counted from the onset."""


def damp(strengths: Floats) -> Floats:
    """For scores. A healthy robot comes halfway to these alarms far more often than to a payload's."""
    scores: Floats = strengths * np.minimum(np.maximum(strengths, 0), 1) ** 2
    return np.abs(scores)


def finding_of(
    claim: Claim, start_ns: int, end_ns: int, evidence: tuple[Evidence, ...], *, ongoing: bool, alarm: bool = True
) -> Finding:
    size = claim.size
    message, advice = describe(claim.topic, claim.joint, size, claim.unit, claim.frequency_hz, claim.channels[0])
    return Finding(
        cause=claim.cause,
        joint=claim.joint,
        start_ns=max(start_ns, 0),
        end_ns=max(end_ns, 0),
        ongoing=ongoing,
        level="alarm" if alarm else "watch",
        size=None if size is None else _round(size),
        unit=claim.unit,
        interval=None if size is None else (_round(size - claim.margin), _round(size + claim.margin)),
        frequency_hz=claim.frequency_hz and _round(claim.frequency_hz),
        message=message,
        advice=advice,
        channels=claim.channels,
        evidence=evidence,
    )


class Casebook(Stateful):
    """A case opens with a claim, is reported once enough windows bear it out, and closes only when many deny it.

    Windows that say nothing either way, as at a standstill or across a gap, leave it as it is.
    """

    remembers = ("cases",)

    def __init__(self) -> None:
        self.cases: dict[tuple[str, int | None], Case] = {}

    def file(self, claims: Iterable[Claim], start_ns: int, end_ns: int, plot: Plotter) -> Iterator[Finding]:
        """Take one window's claims. `start_ns` is the onset of any that turns out to be the first of a finding."""
        for key, case in list(self.cases.items()):
            # After the clock has stepped back, no later copy could supersede those already sent.
            over = case["denials"] >= _DENIALS_TO_CLOSE or end_ns < case["end_ns"]
            if over or (not case["level"] and (case["weak"] <= 0 or end_ns - case["end_ns"] > _FORGET_NS)):
                del self.cases[key]
                if case["level"]:
                    yield _finding(case, ongoing=False)
        for claim in claims:
            if claim.strength >= WATCH:
                yield from _support(self._case_of(claim, start_ns), claim, end_ns, plot)

    def _case_of(self, claim: Claim, start_ns: int) -> Case:
        """A case that nobody has been told of can still change its name."""
        key, twin = (claim.cause.value, claim.joint), (str(_TWINS.get(claim.cause)), claim.joint)
        if key not in self.cases and twin in self.cases and not self.cases[twin]["level"]:
            self.cases[key] = self.cases.pop(twin)
        fresh = {"start_ns": start_ns, "sent_ns": 0, "weak": 0.0, "strong": 0.0, "level": _UNREPORTED}
        return self.cases.setdefault(key, fresh)

    def deny(self, cause: Cause, joint: int | None, most: float = 0.0, weight: int = 1) -> None:
        """A window shows that the fault, if there is one, is no larger than `most`."""
        case = self.cases.get((cause.value, joint))
        if case and most <= 0.6 * abs(case["claim"]["size"] or 0):
            case["denials"] += weight
            case["weak"], case["strong"] = case["weak"] - 0.3 * weight, max(case["strong"] - 0.3 * weight, 0)

    def flush(self) -> Iterator[Finding]:
        """The newest word on each open finding. No more motion may come, so none waits for it any longer."""
        for case in self.cases.values():
            if case["level"] < _ALARMED and case["strong"] >= case["claim"]["patience"]:
                case |= {"level": _ALARMED, "sent_ns": 0}
            if case["level"] and case["end_ns"] > case["sent_ns"]:
                case["sent_ns"] = case["end_ns"]
                yield _finding(case, ongoing=True)

    def blames(self, *quantities: str) -> bool:
        """Whether a sensor of one of these quantities is under suspicion."""
        sensors = (case for (cause, _), case in self.cases.items() if cause == Cause.SENSOR and case["denials"] < 3)
        return any(case["claim"]["channels"][0].startswith(quantities) for case in sensors)

    def reported(self, joint: int, *causes: Cause) -> bool:
        return any(self.cases.get((cause.value, joint), {}).get("level") for cause in causes)

    def explains(self) -> bool:
        """Whether there is an alarm with a cause."""
        return any(case["level"] == _ALARMED and cause != Cause.UNKNOWN for (cause, _), case in self.cases.items())


def _support(case: Case, claim: Claim, end_ns: int, plot: Plotter) -> Iterator[Finding]:
    case |= {"claim": asdict(claim), "end_ns": end_ns, "denials": 0, "weak": case["weak"] + 1}
    case["strong"] = case["strong"] + 1 if claim.strength >= 1 else max(case["strong"] - 0.5, 0)
    proven = case["strong"] >= claim.patience
    patience = _TORN_PATIENCE if claim.torn and case["strong"] else claim.patience
    level = _ALARMED if case["strong"] >= patience else _WATCHED * (case["weak"] >= 2 * patience)
    every_ns = (10 if end_ns - case["start_ns"] < 60 * SECOND else 60) * SECOND
    due = level > case["level"] or (case["level"] and end_ns - case["sent_ns"] >= every_ns)
    if due or (proven and "evidence" not in case):
        case["evidence"] = [plotted.model_dump() for plotted in plot(claim, case["start_ns"])]
    if due:
        case |= {"level": max(level, case["level"]), "sent_ns": end_ns}
        yield _finding(case, ongoing=True)


def _finding(case: Case, ongoing: bool) -> Finding:
    claim, evidence = Claim(**case["claim"]), tuple(Evidence(**each) for each in case["evidence"])
    return finding_of(
        claim, case["start_ns"], case["end_ns"], evidence, ongoing=ongoing, alarm=case["level"] == _ALARMED
    )


def _round(value: float) -> float:
    return float(f"{value:.4g}")
