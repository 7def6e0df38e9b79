"""`jointwatch inspect`: what a recording holds, as the other commands will read it."""

import argparse
import json
from datetime import UTC, datetime
from typing import Any

from jointwatch.files import RecordedFile
from jointwatch_services.cli.reading import add_read_options, read_options, read_with_progress

_FIGURES = ("min", "mean", "max")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="delimited text, a workbook, Parquet, a ROS bag or MCAP")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_read_options(parser)


def run(arguments: argparse.Namespace) -> int:
    summary = _summarise(read_with_progress(arguments.file, read_options(arguments)))
    print(json.dumps(summary, allow_nan=False) if arguments.json else _as_text(summary))
    return 0


def _summarise(recording: RecordedFile) -> dict[str, Any]:
    import numpy as np

    from jointwatch.tables import SECOND

    table = recording.table
    channels = []
    for channel, column in zip(recording.channels, table.values.T, strict=True):
        good = column[np.isfinite(column)]
        figures = {name: float(getattr(good, name)()) if len(good) else None for name in _FIGURES}
        names = {"name": channel.name, "source": channel.source, "unit": channel.unit}
        channels.append(names | figures | {"missing": len(column) - len(good)})
    start = datetime.fromtimestamp(table.times[0] / SECOND, UTC).isoformat(timespec="milliseconds")
    return {
        "rows": len(table),
        "dropped_rows": recording.dropped_rows,
        "rate_hz": recording.rate_hz,
        "duration_s": int(table.times[-1] - table.times[0]) / SECOND,
        "start": start.replace("+00:00", "Z") if recording.utc else None,
        "channels": channels,
        "notes": recording.notes,
    }


def _as_text(summary: dict[str, Any]) -> str:
    start = f"from {summary['start']}" if summary["start"] else "with no UTC time"
    title = (
        f"{summary['rows']:,} rows at {summary['rate_hz']:.4g} Hz over {summary['duration_s']:,.1f} s, {start}; "
        f"{summary['dropped_rows']:,} dropped"
    )
    rows = [["channel", "source", "unit", *_FIGURES, "missing"]]
    for channel in summary["channels"]:
        texts = ["".join(filter(str.isprintable, channel[key])) for key in ("name", "source", "unit")]
        figures = ["" if channel[name] is None else f"{channel[name]:.5g}" for name in _FIGURES]
        rows.append([*texts, *figures, f"{channel['missing']:,}" if channel["missing"] else ""])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, "<<<>>>>", widths, strict=True)).rstrip()
        for row in rows
    ]
    return "\n\n".join(filter(None, (title, "\n".join(lines), "\n".join(summary["notes"]))))
