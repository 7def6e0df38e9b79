"""What reading a file gives."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jointwatch.tables import Table


@dataclass(frozen=True, slots=True)
class Channel:
    name: str
    source: str
    """The file's heading."""
    unit: str


@dataclass(frozen=True, slots=True)
class RecordedFile:
    table: Table
    """Times rise strictly. They are UTC where `utc` is set, and otherwise count from 0."""
    channels: tuple[Channel, ...]
    """In the table's order."""
    dropped_rows: int
    rate_hz: float
    """The usual rate, pauses aside; 0 for a single row."""
    utc: bool
    epoch: int
    """A 63-bit number hashed from what was read, which gives its frames the same identity at every import."""
    restarts: tuple[int, ...]
    """The rows at which the file's clock started again, as it does with each cycle in some logs."""
    notes: tuple[str, ...]
    """What was dropped, derived or assumed, a sentence each."""
