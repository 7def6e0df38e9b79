"""CPU time of operators, file readers, list routes, `check`, starting and `--help`, each on a small input and on one
ten times as large. A growth of 10 is in step with the input."""

import argparse
import json
from operator import attrgetter

from benchmarks.scaling import commands, operators, server

PARTS = {
    "help": commands.helps,
    "start": server.start,
    "check": commands.check,
    "readers": commands.readers,
    "routes": server.routes,
    "operators": operators.measure,
}
_SHORTEST_S = 0.005
"""The growth of anything quicker than this on the large input is mostly noise."""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="smaller inputs")
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    arguments = parser.parse_args()
    figures = {}
    for part in arguments.parts:
        print(f"{part:44}{'small, ms':>10}{'large, ms':>11}{'growth':>8}")
        timings = []
        for one in PARTS[part](arguments.quick):
            print(f"  {one.name:42}{1e3 * one.small_s:10.1f}{1e3 * one.large_s:11.1f}{one.growth:8.1f}", flush=True)
            timings.append(one)
        slowest = max(timings, key=attrgetter("large_s"))
        steepest = max((one for one in timings if one.large_s > _SHORTEST_S), key=attrgetter("growth"))
        figures[f"{part}_s"] = round(slowest.large_s, 3)
        if part != "help":
            figures[f"{part}_growth"] = round(steepest.growth, 1)
        if len(timings) > 1:
            figures[f"{part}_slowest"] = slowest.name
        if len(timings) > 1 and part != "help":
            figures[f"{part}_steepest"] = steepest.name
        if part == "check":
            figures["check_times_real_time"] = round(commands.log_seconds(arguments.quick) / slowest.large_s)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
