"""What is known of each tick and joint, in one array, which is cheap to cut, join and save."""

import numpy as np
from numpy.typing import NDArray

type Ticks = NDArray[np.float32]
"""Tick, joint, column. Efforts are in the unit of the measured channels."""


class Column:
    # The effort that one unit of each kind of change would add.
    LOAD = 0
    """Four columns: a mass at the tool, and three that shift its centre."""
    FRICTION = 4
    VISCOUS = 5
    RIGID = 6
    OFFSET = 7

    RESIDUAL = 8
    """Measured less expected effort."""
    WEIGHT = 9
    """What the tick counts for in a sum over many; 0 where it is not judged."""
    VARIANCE = 10
    """Of a healthy residual."""
    LIMIT = 11
    """What no healthy residual exceeds; infinite where the tick is not judged."""
    STICTION = 12
    """The most that friction may be hiding."""
    USUAL_LOAD = 13
    """Which of the baseline's loads was always carried here, or -1."""

    # As in `Motion`.
    EFFORT = 14
    VELOCITY = 15
    SLIP = 16
    ACCELERATION = 17
    CURVATURE = 18
    TEMPERATURE = 19
    DECLARED = 20
    RUNNING = 21
    """1 where judged, -1 in a protective stop, and 0 otherwise."""


COLUMNS = 22
LOADS = slice(Column.LOAD, Column.FRICTION)
SIGNATURES = slice(Column.LOAD, Column.RESIDUAL)
