"""The default workflow on the real UR10e, with faults added by calculation, and in simulation, beside other detectors.

Each part is a function that gives a dict, which the last line has under the part's name. `_HEADLINES` are repeated
at its top level.
"""

import argparse
import json
import time
from functools import partial

from benchmarks.diagnosis import real, simulated, speed, wear
from benchmarks.diagnosis.detectors import PAPERS, PYOD, PyOD, Template
from jointwatch.errors import InputError

FIRST_SEED, FIRST_TUNING_SEED = 100_000, 0
"""Work on the detector with --tuning, so that the published figures come from robots that it was not fitted to."""

_HEADLINES = ("hours", "false_alarms", "right_cause")

say = partial(print, flush=True)


def seeds(arguments, count, quick):
    first = (FIRST_TUNING_SEED if arguments.tuning else FIRST_SEED) + arguments.skip
    return range(first, first + (quick if arguments.quick else count))


def peers(arguments):
    detectors = [Template(), *map(PyOD, PYOD), *map(Template, PAPERS[-2:] if arguments.quick else PAPERS)]
    figures = {}
    for detector in detectors:
        figures[detector.name] = own = {}
        for part in (lambda d: real.compare(real.learnt(d)), lambda d: simulated.compare(d, seeds(arguments, 2, 1))):
            try:
                own |= part(detector)
            except InputError as error:
                own["refused"] = str(error)
        say(detector.name, json.dumps(rounded(own)))
    return figures


PARTS = {
    "real": lambda arguments: real.real_figures(),
    "calculated": lambda arguments: real.calculated_figures(),
    "normal_life": lambda arguments: simulated.normal_life(
        seeds(arguments, 200, 8), 0.25 if arguments.quick else 1, say
    ),
    "faults": lambda arguments: simulated.fault_figures(seeds(arguments, 40, 3), say),
    "wear": lambda arguments: wear.wear_figures(seeds(arguments, 32, 4), say),
    "speed": lambda arguments: speed.speed_figures(300 if arguments.quick else 3600),
    "peers": peers,
}


def rounded(value):
    if isinstance(value, dict):
        return {name: rounded(each) for name, each in value.items()}
    return round(float(value), 4) if isinstance(value, float) else value


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--quick", action="store_true", help="a few simulated robots, and no networks")
    parser.add_argument("--tuning", action="store_true", help="use the seeds that are meant for development")
    parser.add_argument("--skip", type=int, default=0, help="start this many seeds further on")
    arguments, figures = parser.parse_args(), {}
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part called {unknown.pop()}")
    for name in arguments.parts or PARTS:
        started = time.process_time()
        figures[name] = rounded(PARTS[name](arguments))
        say(f"{name} ({time.process_time() - started:.0f} CPU-s): {json.dumps(figures[name])}")
    headlines = {name: part[name] for part in figures.values() for name in _HEADLINES if name in part}
    say(json.dumps(headlines | figures))


if __name__ == "__main__":
    main()
