"""What the decisions on scores share."""

from collections.abc import Iterable
from typing import ClassVar

import numpy as np

from jointwatch.errors import InputError
from jointwatch.tables import Floats, Table
from jointwatch_operators.contract import Input, Kind, Operator, Output, Training, parameter
from jointwatch_operators.parts.episodes import Episodes, FindingParameters
from jointwatch_operators.parts.learning import UNKNOWN

_LEAST_SCORES = 3
_ENOUGH_FOR_A_LABEL = 5


class DecisionParameters(FindingParameters):
    hysteresis: float = parameter(
        0.2,
        "A fault counts as gone only once its score is this share below the limit. Too little, and a score near "
        "the limit comes and goes; too much, and a finding never ends.",
        ge=0,
        lt=1,
    )


class Decision[P: DecisionParameters](Operator[P]):
    """Rescales scores so that 1 is the limit, and reports when they stay over it."""

    family = "Decisions"
    inputs = {"in": Input(Kind.SCORES)}
    outputs = {"findings": Kind.FINDINGS, "scores": Kind.SCORES}
    remembers: ClassVar[tuple[str, ...]] = ("episodes",)

    def start(self) -> None:
        self.episodes = Episodes(self.params, 1.0, 1 - self.params.hysteresis)

    def decide(self, scores: Table) -> Iterable[Output]:
        yield "scores", scores
        for finding in self.episodes.push(scores, judged=scores.label != UNKNOWN):
            yield "findings", finding

    def interrupt(self) -> Iterable[Output]:
        findings = self.episodes.flush()
        self.start()
        return [("findings", finding) for finding in findings]


def held_out_scores(training: Training) -> list[Table]:
    tables = [table for table in training.tables() if np.isfinite(table.values[:, 0]).any()]
    if (count := len(good_scores(tables)) if tables else 0) < _LEAST_SCORES:
        raise InputError(
            f"setting a limit needs at least {_LEAST_SCORES} scores from the quarter of the data that is kept back, "
            f"and there were {count}: learn from a longer recording"
        )
    return tables


def good_scores(tables: Iterable[Table]) -> Floats:
    scores: Floats = np.concatenate([table.values[:, 0] for table in tables])
    return scores[np.isfinite(scores)]


def enough_scores(tables: list[Table]) -> bool:
    return len(good_scores(tables)) >= _ENOUGH_FOR_A_LABEL
