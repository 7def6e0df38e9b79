"""What the reader of each format gives: cells under headings, not yet understood."""

from collections.abc import Callable
from dataclasses import dataclass, field

import polars as pl

from jointwatch.errors import InputError
from jointwatch.frames import MAX_CHANNELS

MAX_CELLS = 400_000_000
"""An hour of everything that Universal Robots' recorder writes at 500 Hz is 235 million."""

type Progress = Callable[[float], object]


@dataclass(slots=True)
class Unread:
    """The cells that should have held a number."""

    first: str = ""
    count: int = 0

    def add(self, first: str, count: int) -> None:
        self.first = self.first or first
        self.count += count


@dataclass(slots=True)
class Grid:
    columns: list[pl.Series]
    """Named by their headings, which may be empty or repeat. A row that was unreadable is null throughout."""
    numbers: pl.Series
    """Each row's number, as the user's editor shows it."""
    word: str = "row"
    has_header: bool = True
    decimal: str | None = None
    """The decimal mark, where the user or the file as a whole has settled it."""
    unread: Unread = field(default_factory=Unread)
    notes: list[str] = field(default_factory=list)
    is_ros1: bool = False

    def place(self, row: int) -> str:
        return f"{self.word} {self.numbers[int(row)]}"

    def cite(self, column: pl.Series, row: int) -> str:
        """Point a message at one cell."""
        heading = f" under {column.name[:60]!r}" if column.name else ""
        return f"{self.place(row)}: {str(column[int(row)])[:40]!r}{heading}"


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_CHANNELS:
        raise InputError(f"has over {MAX_CHANNELS:,} columns: save only those that are needed, one row a sample")
    if rows * columns > MAX_CELLS:
        raise InputError(f"has over {MAX_CELLS:,} values: split it into shorter files")


def some(names: list[str]) -> str:
    """The first few names, for a message."""
    return ", ".join(name[:60] for name in names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
