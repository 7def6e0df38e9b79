"""Makes the baselines that might be proposed, and tests each."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from jointwatch.errors import InputError
from jointwatch.tables import SECOND
from jointwatch_services.models.schemas import Model, Range
from jointwatch_services.models.stored import load_recordings
from jointwatch_services.proposals.backtesting import Trial
from jointwatch_services.proposals.schemas import Ground, ProposalKind, ProposalTest
from jointwatch_services.proposals.spans import Span, alarmed, without
from jointwatch_services.proposals.widening import varied_minutes
from jointwatch_services.times import MINUTE, in_words
from jointwatch_workflows.baselines import Baseline
from jointwatch_workflows.compiler import Plan
from jointwatch_workflows.learning import learn

_SENSITIVITY = "sensitivity"
"""In a node's model: a factor on its parameter of that name, for this robot alone."""
_NOTE = "This robot's sensitivity is"
_STEPS, _LEAST_SENSITIVITY = (0.8, 0.65, 0.5, 0.35), 0.2
_MOST_OCCURRENCES, _AROUND_NS, _LONGEST_NS = 20, 15 * SECOND, 3 * MINUTE


class Candidate(NamedTuple):
    kind: ProposalKind
    baseline: Baseline
    ranges: list[Range]
    summary: str
    test: ProposalTest


Results = Iterator[Candidate | str]
"""Candidates, and the reasons why others are none."""


def from_verdicts(trial: Trial, model: Model) -> Results:
    if not (wrong := [each.span for each in trial.occurrences if each.harmless and each.raised]):
        yield "The present baseline raises no alarm that was judged false or expected, or its data is gone."
        return
    spans = [(start - _AROUND_NS, min(end, start + _LONGEST_NS)) for start, end in wrong[-_MOST_OCCURRENCES:]]
    taught = _relearn(trial, model, spans, "baseline", "Also learn from {} of alarms judged false or expected.")
    useless = isinstance(taught, Candidate) and not taught.test.quieted
    yield "A baseline that learnt from those alarms would still raise them." if useless else taught
    yield _less_sensitive(trial, model)


def from_coverage(trial: Trial, model: Model) -> Results:
    if not model.shortcomings:
        yield "The present baseline lacks nothing."
        return
    with trial.store.read() as db:
        chosen = varied_minutes(db, trial.robot, learnt_until(model))
    # Replaying them vouches for minutes that nothing scored at the time, and drops those whose samples are gone.
    if not (quiet := [span for span in chosen if trial.faults(trial.present, span, 0) == set()]):
        yield "The store does not hold alarm-free cold and warm motion since this baseline yet."
        return
    wider = _relearn(trial, model, quiet, "wider", "Also learn from {} of alarm-free cold and warm motion.")
    useless = isinstance(wider, Candidate) and len(wider.baseline.provisional) >= len(model.shortcomings)
    yield "A wider baseline would lack as much as the present one." if useless else wider


SEARCHES: Mapping[Ground, Callable[[Trial, Model], Results]] = {"verdicts": from_verdicts, "coverage": from_coverage}


def learnt_until(model: Model) -> int:
    return max((span.end for span in model.ranges), default=model.created_at)


def can_grow(model: Model) -> bool:
    return bool(model.ranges) and not any(span.label for span in model.ranges)


def _relearn(trial: Trial, model: Model, spans: list[Span], kind: ProposalKind, summary: str) -> Candidate | str:
    if not can_grow(model):
        return "No data can be added to a baseline that was uploaded, or learnt from labels."
    with trial.store.read() as db:
        added = without(spans, alarmed(db, trial.robot))
        kept = without(
            [*((span.start, span.end) for span in model.ranges), *added], alarmed(db, trial.robot, only_real=True)
        )
    if not added:
        return "That data also holds an alarm that is real or has no verdict, so it is not learnt from."
    present, ranges = trial.present, [Range.between(*span) for span in kept]
    try:
        streams = Plan(present.workflow).streams
        recordings = load_recordings(trial.store, trial.robot, streams, ranges, lambda _: trial.progress(0.2))
        baseline = learn(
            present.workflow, recordings, present.arm, progress=lambda done: trial.progress(0.2 + done / 2)
        )
    except InputError as error:
        return f"A new baseline could not be learnt: {error}."
    baseline = _with_sensitivity(baseline, _sensitivity(present) or 1.0)
    amount = in_words(sum(end - start for start, end in added))
    test = trial.with_recent(baseline, trial.on_verdicts(baseline, added))
    return Candidate(kind, baseline, ranges, summary.format(amount), test)


def _less_sensitive(trial: Trial, model: Model) -> Candidate | str:
    """The smallest step that quiets the most, without losing a real alarm if that can be done."""
    if (present := _sensitivity(trial.present)) is None:
        return "This workflow keeps no sensitivity with its baselines."
    tried = []
    for factor in (factor for step in _STEPS if (factor := round(present * step, 2)) >= _LEAST_SENSITIVITY):
        baseline = _with_sensitivity(trial.present, factor)
        if (test := trial.on_verdicts(baseline)).quieted:
            summary = (
                f"Lower this robot's sensitivity from {present:g} to {factor:g} times the workflow's. "
                f"A fault must then be about {present / factor - 1:.0%} larger to raise an alarm."
            )
            tried.append(Candidate("sensitivity", baseline, model.ranges, summary, test))
            if test.quieted == test.harmless or not test.recommended:
                break
    if not tried:
        return "A lower sensitivity would still raise them."
    best = max(tried, key=lambda each: (each.test.recommended, each.test.quieted))
    return best._replace(test=trial.with_recent(best.baseline, best.test))


def _sensitivity(baseline: Baseline) -> float | None:
    return next((float(model[_SENSITIVITY]) for model in baseline.models.values() if _SENSITIVITY in model), None)


def _with_sensitivity(baseline: Baseline, factor: float) -> Baseline:
    def changed(model: Mapping[str, Any]) -> dict[str, Any]:
        if _SENSITIVITY not in model or model[_SENSITIVITY] == factor:
            return dict(model)
        notes = [note for note in model.get("notes", ()) if not note.startswith(_NOTE)]
        return {**model, _SENSITIVITY: factor, "notes": [*notes, f"{_NOTE} {factor:g} times the workflow's."]}

    return replace(baseline, models={node: changed(model) for node, model in baseline.models.items()})
