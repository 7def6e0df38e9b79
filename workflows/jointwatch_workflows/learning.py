"""Learns a baseline: each node that learns is fitted, in order, to what the nodes before it give."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Literal

import numpy as np

from jointwatch.arms import Arm
from jointwatch.errors import InputError
from jointwatch.frames import find_gaps
from jointwatch.tables import SECOND, Table, Times
from jointwatch_operators.contract import FAULT, Context, Item, Kind, Model, Run, Training
from jointwatch_workflows.baselines import Baseline
from jointwatch_workflows.compiler import Plan, Step
from jointwatch_workflows.graph import Graph, NodeError, Pass
from jointwatch_workflows.recordings import Recording
from jointwatch_workflows.spec import Workflow

_HOLD_OUT_EVERY = 4
_MANY_RECORDINGS = 8
_NEVER = 2**63 - 1

Share = Literal["all", "training", "held-out"]


@dataclass
class _Lesson:
    """One recording, and every output that the nodes so far have made of it."""

    label: str
    passes: list[Pass]
    times: list[Times]
    faulty: bool
    held_out_from: int = _NEVER


def learn(
    workflow: Workflow,
    recordings: Sequence[Recording],
    arm: Arm | None = None,
    seed: int = 0,
    progress: Callable[[float], None] = lambda share: None,
    known: Mapping[str, Model] | None = None,
) -> Baseline:
    """Nodes whose models are `known` do not learn again. `progress` is called with the share done."""
    plan = Plan(workflow)
    operators, models = plan.analysis.operators, dict(known or {})
    for name in plan.learners:
        if name not in models and operators[name].needs_torch and find_spec("torch") is None:
            remedy = "install Jointwatch's `deep` extra or, with Helm, set `worker.training=true`"
            raise NodeError(name, InputError(f"training a network needs torch: {remedy}"))
    lessons = [lesson for recording in recordings if (lesson := _read(recording, plan)).times]
    if not (healthy := [lesson for lesson in lessons if not lesson.faulty]):
        raise InputError(f"there is no {'healthy ' * bool(lessons)}data to learn from")
    _hold_out(healthy)
    context = Context(arm=arm)
    needed = plan.analysis.ancestors(plan.learners)
    before_held_out = plan.analysis.ancestors([n for n in plan.learners if operators[n].learns == "held-out"])
    after_training = set[str]()
    for step in plan.steps.values():
        if step.id in plan.learners and step.id not in models:
            operator = operators[step.id]
            share: Share = "training" if step.id in before_held_out else "all"
            if operator.learns == "held-out":
                share = "held-out" if plan.analysis.ancestors([step.id]) & after_training else "all"
            else:
                after_training.add(step.id)
            runs = [run for lesson in healthy for run in _runs(lesson, step, share, plan)]
            faults = [run for lesson in lessons if lesson.faulty for run in _runs(lesson, step, "all", plan)]
            training = Training(
                runs, context, seed, lambda done: progress((len(models) + done) / len(plan.learners)), faults
            )
            try:
                models[step.id] = operator.fit(operator.parameters.model_validate(step.params), training)
            except InputError as error:
                raise NodeError(step.id, error) from error
        if step.id in needed:
            for lesson in lessons:
                progress(len(models) / len(plan.learners))
                Graph([step], context, models).run(lesson.passes)
    progress(1.0)
    return Baseline(workflow, arm, models, sum(map(_seconds, healthy)))


def _read(recording: Recording, plan: Plan) -> _Lesson:
    frames = list(recording.frames)
    passes = [walk for _, walk in Recording(frames).passes(plan.streams)]
    faulty = recording.label.lower().startswith(FAULT)
    label = recording.label[len(FAULT) :].strip() if faulty else recording.label
    if faulty and not label:
        raise InputError(f"a fault's label needs its name, as in {FAULT}overload")
    return _Lesson(label, passes, [frame.table.times for frame in frames] if passes else [], faulty)


def _seconds(lesson: _Lesson) -> float:
    """The time covered, gaps left out."""
    times = np.unique(np.concatenate(lesson.times))
    after = find_gaps(times)
    return int(times[-1] - times[0] - (times[after] - times[after - 1]).sum()) / SECOND


def _hold_out(lessons: list[_Lesson]) -> None:
    """Of each label, every fourth recording if there are many, or else the last quarter of each."""
    by_label = defaultdict(list)
    for lesson in lessons:
        by_label[lesson.label].append(lesson)
    for group in by_label.values():
        if len(group) >= _MANY_RECORDINGS:
            for lesson in group[_HOLD_OUT_EVERY - 1 :: _HOLD_OUT_EVERY]:
                lesson.held_out_from = 0
            continue
        for lesson in group:
            times = np.sort(np.concatenate(lesson.times))
            lesson.held_out_from = int(times[len(times) * (_HOLD_OUT_EVERY - 1) // _HOLD_OUT_EVERY])


def _runs(lesson: _Lesson, step: Step, share: Share, plan: Plan) -> Iterator[Run]:
    wires = plan.analysis.feeds[step.id]
    whole = {wire.input for wire in wires if plan.analysis.kinds.get((wire.source, wire.output)) == Kind.SEGMENTS}
    items: dict[str, list[Item]] = {}
    for walk in lesson.passes:
        for port, key in step.inputs:
            for item in walk.items.get(key, ()):
                if (part := _share_of(item, port in whole, share, lesson.held_out_from)) is not None:
                    items.setdefault(port, []).append(part)
        if items and walk.interrupts and walk.stream in step.streams:
            yield Run(items, lesson.label)
            items = {}


def _share_of(item: Item, whole: bool, share: Share, held_out_from: int) -> Item | None:
    """What begins before the line belongs to training, so nothing held out shares a sample with it."""
    if share == "all":
        return item
    if not isinstance(item, Table) or whole:
        start_ns = int(item.span_starts[0]) if isinstance(item, Table) else item.start_ns
        return item if (start_ns >= held_out_from) == (share == "held-out") else None
    rows = (item.span_starts >= held_out_from) == (share == "held-out")
    return item if rows.all() else item.rows(rows) if rows.any() else None
