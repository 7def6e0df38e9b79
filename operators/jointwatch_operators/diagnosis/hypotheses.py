"""The lasting faults that the dynamics can show, and the choice of the fewest that explain a residual.

Each is a direction among the signatures: the load's four, then four for each joint. Hypotheses are numbered alike:
the load's mass (0) and its three moments, then `KINDS` for each joint in turn.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jointwatch.tables import Floats
from jointwatch_operators.diagnosis.ticks import Column

LOAD = 0
KINDS = ("friction", "motor", "offset")
PER_JOINT = Column.RESIDUAL - Column.FRICTION

_PRICES = (0, 2, 7)
"""In χ². Where a joint bears little but its own friction, a weak motor looks the same, and friction is far commoner."""
_WORTH_A_LOOK, _CLEARLY_BETTER = 7.0, 6.0
_MOST_FAULTS = 3


class Structure(NamedTuple):
    spread: Floats
    """Joint, its signature, all signatures: which are whose."""
    directions: Floats
    """All signatures, hypothesis: what each moves."""
    owners: NDArray[np.intp]
    """Hypotheses with the same owner are no rivals: sooner or later, the likelier is named."""
    prices: Floats


class Verdict(NamedTuple):
    sizes: Floats
    """Of every hypothesis, given those that were chosen."""
    spreads: Floats
    chosen: dict[int, bool]
    """Each with whether a rival would explain the same about as well."""
    torn: set[int]
    """The chosen for which another with the same owner would."""


def number_of(joint: int, kind: str) -> int:
    return 4 + len(KINDS) * joint + KINDS.index(kind)


def joint_and_kind(hypothesis: int) -> tuple[int, str]:
    joint, kind = divmod(hypothesis - 4, len(KINDS))
    return joint, KINDS[kind]


def parts_of(*hypotheses: int) -> list[int]:
    return [part for each in hypotheses for part in (range(4) if each == LOAD else [each])]


@lru_cache(maxsize=16)
def structure(joints: int) -> Structure:
    spread = np.zeros((joints, Column.RESIDUAL, 4 + PER_JOINT * joints))
    directions = np.zeros((4 + PER_JOINT * joints, 4 + len(KINDS) * joints))
    spread[:, :4, :4] = directions[:4, :4] = np.eye(4)
    for joint in range(joints):
        first = PER_JOINT * joint
        spread[joint, 4:, 4 + first : 4 + first + PER_JOINT] = np.eye(PER_JOINT)
        directions[first + Column.FRICTION, number_of(joint, "friction")] = 1
        directions[[first + Column.FRICTION, first + Column.RIGID], number_of(joint, "motor")] = 1
        directions[first + Column.OFFSET, number_of(joint, "offset")] = 1
    owners = np.concatenate(
        [[-1] * 4, np.add.outer(2 * np.arange(joints), [kind == "offset" for kind in KINDS]).ravel()]
    )
    return Structure(spread, directions, owners, np.array([0, *[np.inf] * 3, *_PRICES * joints]))


def choose(information: Floats, score: Floats, known: Structure, sensitivity: float) -> Verdict:
    """Add the fault that explains most, while it explains enough; then let each be replaced, given the others."""
    chosen: dict[int, bool] = {}
    torn = set()
    enough = _WORTH_A_LOOK / max(sensitivity, 1) ** 2
    gains, sizes, spreads = first = _weigh(information, score, [], known)
    while gains.max() > enough and len(chosen) < _MOST_FAULTS:
        chosen[int(gains.argmax())] = False
        gains, sizes, spreads = _weigh(information, score, list(chosen), known)
    for pick in list(chosen):
        del chosen[pick]
        gains = (_weigh(information, score, list(chosen), known) if chosen else first)[0]
        if gains[best := int(gains.argmax())] > enough:
            rival = gains[known.owners != known.owners[best]].max()
            close = max(gains[best] - _CLEARLY_BETTER, 0.6 * gains[best])
            chosen[best] = bool(rival > close)
            if (gains[known.owners == known.owners[best]] > close).sum() > 1:
                torn.add(best)
    if parts := parts_of(*chosen):
        covariance = np.linalg.inv(information[np.ix_(parts, parts)])
        sizes[parts], spreads[parts] = covariance @ score[parts], np.sqrt(np.abs(covariance.diagonal()))
    return Verdict(sizes, spreads, chosen, torn)


def _weigh(information: Floats, score: Floats, given: list[int], known: Structure) -> tuple[Floats, Floats, Floats]:
    """For each further fault: by how much it would lower χ² less its price, its size, and that size's spread."""
    if parts := parts_of(*given):
        through = np.linalg.solve(information[np.ix_(parts, parts)], information[parts]).T
        information, score = information - through @ information[parts], score - through @ score[parts]
    precision = np.abs(information.diagonal()) + 1e-9
    sizes, spreads = score / precision, precision**-0.5
    gains = score * sizes - known.prices
    if LOAD not in given:
        covariance = np.linalg.inv(information[:4, :4])
        load = covariance @ score[:4]
        gains[LOAD], sizes[LOAD], spreads[LOAD] = load @ score[:4] - 2, load[0], abs(covariance[0, 0]) ** 0.5
    gains[given] = 0
    return gains, sizes, spreads
