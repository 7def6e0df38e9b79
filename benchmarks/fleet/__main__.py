"""Simulated robots at 100 Hz with 18 channels, through the API and the log into the store, each scored by the default
workflow, with the servers and the load generator on the same machine. Every robot collides once.

The last line has the `fleet` part's figures at its top level, and each other part's under its name.
"""

import argparse
import json
from itertools import count
from typing import Any

from benchmarks.fleet.at_edge import at_edge
from benchmarks.fleet.trial import trial

_SHORT_S, _STEP = 90, 100
_LAG_S = 2.0


def growth(arguments: argparse.Namespace) -> list[dict[str, Any]]:
    """What a tenth and a half of the fleet cost."""
    runs = [trial(arguments.size, arguments.robots // share, _SHORT_S) for share in (10, 2)]
    return [{name: run[name] for name in ("robots", "p99_s", "memory_mb", "cores")} for run in runs]


def most(arguments: argparse.Namespace) -> dict[str, int]:
    """More robots, a hundred at a time from `--robots`, until something is lost or it ends over two seconds behind."""
    held = 0
    for robots in count(arguments.robots, _STEP):
        print(json.dumps(run := trial(arguments.size, robots, _SHORT_S)), flush=True)
        if run["lost"] or run["collisions_missed"] or run["lag_s_last_third"] > _LAG_S:
            break
        held = robots
    return {"held": held, "not_held": robots}


PARTS = {
    "fleet": lambda arguments: trial(arguments.size, arguments.robots, arguments.seconds),
    "growth": growth,
    "edge": lambda arguments: at_edge(2 if arguments.quick else 10),
    "most": most,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; by default fleet and edge")
    parser.add_argument("--size", choices=["plant", "embedded"], default="plant")
    parser.add_argument("--robots", type=int, default=500)
    parser.add_argument("--seconds", type=int, default=600, help="3600 makes it a soak test")
    parser.add_argument("--quick", action="store_true", help="40 seconds")
    arguments, figures = parser.parse_args(), {}
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part called {unknown.pop()}")
    arguments.seconds = 40 if arguments.quick else arguments.seconds
    for name in arguments.parts or ("fleet", "edge"):
        figures[name] = PARTS[name](arguments)
        print(f"{name}: {json.dumps(figures[name])}", flush=True)
    print(json.dumps(figures.pop("fleet", {}) | figures))


main()
