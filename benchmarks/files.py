"""How fast each kind of file is read, at two sizes, beside pandas on the same text. The motion is calculated."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import polars as pl

from tests.files.recordings import START_NS, joint_states, motion, write_bag

RATE = 500
NAMES = [f"joint_{joint}" for joint in range(1, 7)]

# Each read has a process of its own, so that its peak memory is its own too.
_MEASURE = """
import re, sys, time
{prepare}
started = time.process_time()
{read}
print(time.process_time() - started, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
_OURS = _MEASURE.format(prepare="import jointwatch.files.pipeline", read="jointwatch.files.read_file(sys.argv[1])")
_PANDAS = _MEASURE.format(prepare="import pandas", read="pandas.read_csv(sys.argv[1])")


def _european(frame: pl.DataFrame, path: Path) -> None:
    dated = frame.with_columns(time=(pl.col("time") * 1e9).round().cast(pl.Int64).add(START_NS).cast(pl.Datetime("ns")))
    dated.write_csv(path, separator=";", decimal_comma=True, datetime_format="%d.%m.%Y %H:%M:%S%.3f")


def _damaged(frame: pl.DataFrame, path: Path) -> None:
    lines = frame.write_csv().split("\n")
    lines[5_000::5_000] = [line[:40] for line in lines[5_000::5_000]]
    path.write_text("\n".join(lines))


# Each kind's writer, and the longer of its two recordings in seconds.
KINDS: dict[str, tuple[Callable[[pl.DataFrame, Path], object], int]] = {
    "csv": (pl.DataFrame.write_csv, 3_600),
    "csv_dates": (_european, 3_600),
    "csv_damaged": (_damaged, 3_600),
    "parquet": (pl.DataFrame.write_parquet, 3_600),
    "xlsx": (pl.DataFrame.write_excel, 200),
    "ros1": (lambda frame, path: write_bag(path, joint_states(frame, NAMES)), 600),
    "sqlite3": (lambda frame, path: write_bag(path, joint_states(frame, NAMES), "sqlite3"), 600),
    "mcap": (lambda frame, path: write_bag(path, joint_states(frame, NAMES), "mcap"), 600),
}


def _measure(code: str, path: Path) -> tuple[float, float]:
    seconds, kilobytes = subprocess.check_output([sys.executable, "-c", code, path], text=True).split()
    return float(seconds), int(kilobytes) / 1024


def read(kind: str, length_s: float, beside_pandas: bool = False) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"recording.{kind}")
        KINDS[kind][0](motion(round(length_s * RATE), RATE, joints=6), path)
        seconds, megabytes = _measure(_OURS, path)
        peer = {"pandas_seconds": _measure(_PANDAS, path)[0]} if beside_pandas else {}
    return {"seconds": seconds, "mb": megabytes, **peer}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a tenth of the lengths")
    parser.add_argument("kinds", nargs="*", default=list(KINDS))
    arguments = parser.parse_args()
    figures = {}
    for kind in arguments.kinds:
        _, longest = KINDS[kind]
        for length in [longest // 10] if arguments.quick else [longest // 10, longest]:
            spent = read(kind, length, beside_pandas=kind == "csv")
            print(f"{kind:12}{length:6} s read in {spent['seconds']:6.2f} CPU-s and {spent['mb']:5.0f} MB", flush=True)
            figures[f"{kind}_times_real_time"] = round(length / spent["seconds"])
            figures[f"{kind}_memory_mb"] = round(spent["mb"])
            if kind == "csv":
                figures["pandas_ratio"] = round(spent["pandas_seconds"] / spent["seconds"], 2)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
