"""Past data, from a file or the store, as a workflow takes it."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from jointwatch.frames import Frame, cut
from jointwatch.tables import Table
from jointwatch_workflows.graph import Order, Parcel, Pass

_ANY_STREAM = ""
# No output depends on where frames are cut, so a file's are long, to save calls.
_FILE_FRAME_S = 30.0


@dataclass(frozen=True)
class Recording:
    frames: Iterable[Frame]
    """Of one robot, in time order."""
    label: str = ""
    """Its program or class; or `fault:NAME` if it shows a fault."""

    @classmethod
    def of(cls, table: Table, label: str = "") -> Recording:
        """A file's samples, which feed every source of a workflow."""
        return cls(list(cut(table, "", _ANY_STREAM, 0, _FILE_FRAME_S)), label)

    def passes(self, streams: Collection[str]) -> Iterator[tuple[int, Pass]]:
        """The walks through the graph, each with the time that it reaches, closing with an interruption."""
        order, end_ns = Order(), 0
        for frame in self.frames:
            end_ns = frame.end_ns
            for stream in sorted(streams):
                if frame.stream in (stream, _ANY_STREAM):
                    yield from ((end_ns, walk) for walk in order.admit(Parcel.of(replace(frame, stream=stream))))
        for stream in order.seen:
            yield end_ns, Pass(stream, True, {})
