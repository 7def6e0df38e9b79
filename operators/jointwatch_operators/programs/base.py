"""Grouping healthy cycles into programs, and matching each new cycle to a few kept from each."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from jointwatch.errors import InputError
from jointwatch.tables import Floats, Table
from jointwatch_operators.contract import Input, Kind, Model, Operator, Output, Parameters, Training, parameter
from jointwatch_operators.parts.carry import elapsed
from jointwatch_operators.parts.choosing import Patterns
from jointwatch_operators.parts.clustering import optics_groups
from jointwatch_operators.parts.episodes import Episodes, FindingParameters, Level, mostly_in
from jointwatch_operators.parts.learning import UNKNOWN, spaced, tables_to_learn
from jointwatch_operators.parts.poses import pose_parameter, pose_rows
from jointwatch_operators.parts.scaling import joint_scaling, stretched
from jointwatch_operators.parts.scores import segment_score

_POINTS = 100
_MOST_CYCLES = 500
_SCATTER_TO_REACH = 3.0
_VAGUE_REACH = 0.5
_NAMING_SHARE = 0.8


class ProgramParameters(Parameters):
    channels: Patterns = pose_parameter("The channels that show the path")
    tolerance: float = parameter(
        0.1,
        "Cycles this near each other always belong to one program, in units of each channel's usual spread. It "
        "is widened if healthy cycles scatter more. Too small splits a program; too large merges two.",
        gt=0,
        le=10,
    )
    pace_weight: float = parameter(
        1.0,
        "How much a cycle's duration counts. At 1, a tenth longer is about 0.1 away, so another speed is another "
        "program; at 0 only the path counts.",
        ge=0,
        le=100,
    )
    least_cycles: int = parameter(3, "A program needs this many cycles to be learnt.", ge=2, le=100)
    kept: int = parameter(
        10, "How many cycles to keep of each program. More follow a varied one better, and cost more.", ge=1, le=100
    )
    level: Level = parameter("watch", "How an unknown program is reported. A `watch` notifies nobody.")


class Recogniser[P: ProgramParameters](Operator[P]):
    family = "Programs and stages"
    inputs = {"in": Input(Kind.SEGMENTS)}
    outputs = {"out": Kind.SEGMENTS, "findings": Kind.FINDINGS, "scores": Kind.SCORES}
    learns = "training"
    remembers = ("episodes", "idle")

    @classmethod
    def describe(cls, path: Floats) -> Floats:
        """What stands for a (rows, channels) path, again with a column a channel."""
        raise NotImplementedError

    @classmethod
    def distances(cls, one: Floats, others: Floats) -> Floats:
        """From one description to several, on the scale of a root mean square difference."""
        raise NotImplementedError

    @classmethod
    def fit(cls, params: P, training: Training) -> Model:
        tables = tables_to_learn(training, least_tables=params.least_cycles)
        channels, values = pose_rows(tables, params.channels, least=2)
        centre, spread = joint_scaling(values, channels)
        model: Model = {"channels": channels, "centre": centre, "spread": spread}
        cycles = [(table, run.label) for run in training.runs for table in run.tables() if _is_whole(table, channels)]
        if len(cycles) < params.least_cycles:
            raise InputError(f"learning needs {params.least_cycles} cycles of several good rows, not {len(cycles)}")
        cycles = [cycles[index] for index in spaced(len(cycles), _MOST_CYCLES)]
        shapes = np.array([cls._shape(model, table) for table, _ in cycles])
        seconds = np.array([elapsed(table.times)[-1] for table, _ in cycles])
        apart = np.zeros((len(cycles), len(cycles)))
        for index in range(1, len(cycles)):
            training.progress((index / len(cycles)) ** 2)
            apart[index, :index] = cls._apart(params, shapes[index], seconds[index], shapes[:index], seconds[:index])
        apart += apart.T

        reach, groups = _group(apart, params)
        names = _name(groups, [label for _, label in cycles])
        kept, reaches, labels = [], [], []
        for name, members in zip(names, groups, strict=True):
            cores, covered = _cover(apart[np.ix_(members, members)], params.kept)
            kept += members[cores].tolist()
            reaches += [max(reach, 1.5 * covered)] * len(cores)
            labels += [name] * len(cores)
        notes = [
            f"{n}: {len(g)} cycles of about {np.median(seconds[g]):.3g} s." for n, g in zip(names, groups, strict=True)
        ]
        if reach > max(_VAGUE_REACH, params.tolerance):
            notes.append("These cycles differ widely, so few others will count as an unknown program.")
        kept_cycles = {"shapes": shapes[kept], "seconds": seconds[kept], "reach": np.array(reaches), "labels": labels}
        return {**model, **kept_cycles, "notes": notes}

    @classmethod
    def _shape(cls, model: Model, cycle: Table) -> Floats:
        return cls.describe((stretched(cycle, model["channels"], _POINTS) - model["centre"]) / model["spread"])

    @classmethod
    def _apart(cls, params: P, shape: Floats, duration: float, shapes: Floats, durations: Floats) -> Floats:
        return np.hypot(cls.distances(shape, shapes), params.pace_weight * np.log(duration / durations))

    def start(self) -> None:
        self.episodes = _UnknownRuns(FindingParameters(delay=0, release=60, level=self.params.level))
        self.idle = ""

    def process(self, port: str, item: Table) -> Iterable[Output]:
        model = self.model
        if not _is_whole(item, model["channels"]):
            return
        shape = self._shape(model, item)
        apart = self._apart(self.params, shape, elapsed(item.times)[-1], model["shapes"], model["seconds"])
        nearest = int(np.argmin(apart / model["reach"]))
        score = apart[nearest] / model["reach"][nearest]
        cycle = replace(item, label=model["labels"][nearest] if score <= 1 else UNKNOWN)
        self.idle = "" if score <= 1 else "it is running a program that the baseline does not know"
        scores = segment_score(cycle, score, ((shape - model["shapes"][nearest]) ** 2).sum(axis=0), model["channels"])
        yield "out", cycle
        yield "scores", scores
        yield from (("findings", finding) for finding in self.episodes.push(scores))

    def interrupt(self) -> Iterable[Output]:
        findings = self.episodes.flush()
        self.start()
        return [("findings", finding) for finding in findings]


class _UnknownRuns(Episodes):
    names_joint = False

    def wording(self, channels: tuple[str, ...]) -> dict[str, Any]:
        return {
            "message": f"An unknown program, whose health cannot be judged; it differs{mostly_in(channels)[1:]}",
            "advice": "If the program is meant, adopt it: learn again from the earlier data and this stretch.",
        }


def _is_whole(cycle: Table, channels: Sequence[str]) -> bool:
    lasts = len(cycle) > 1 and cycle.times[-1] > cycle.times[0]
    return bool(lasts and np.isfinite(cycle.columns(channels)).any(axis=0).all())


def _group(apart: Floats, params: ProgramParameters) -> tuple[float, list[np.typing.NDArray[np.intp]]]:
    """The reachability that the data's own scatter sets, and the groups that OPTICS finds within it."""
    scatter = float(np.median(np.sort(apart)[:, params.least_cycles - 1]))
    reach = max(params.tolerance, _SCATTER_TO_REACH * scatter)
    return reach, optics_groups(apart, reach, params.least_cycles)


def _name(groups: Sequence[np.typing.NDArray[np.intp]], labels: Sequence[str]) -> list[str]:
    numbered = (name for number in count(1) if (name := f"program {number}") not in labels)
    tallies = [Counter(labels[index] for index in group).most_common(1)[0] for group in groups]
    # A program that ran under several labels, as when they are classes, is named by none of them.
    given = [name * (votes >= _NAMING_SHARE * len(group)) for (name, votes), group in zip(tallies, groups, strict=True)]
    return [name if name not in ("", UNKNOWN) else next(numbered) for name in given]


def _cover(apart: Floats, most: int) -> tuple[list[int], float]:
    """The most central cycle, then each time the one furthest from those chosen; and how far the rest then are."""
    chosen = [int(apart.sum(axis=1).argmin())]
    while len(chosen) < most and (left := apart[chosen].min(axis=0)).any():
        chosen.append(int(left.argmax()))
    return chosen, float(apart[chosen].min(axis=0).max())
