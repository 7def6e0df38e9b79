"""Each operator in the registry, with the parameters and the made-up motion of its first example in the tests."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from benchmarks.scaling.timing import Timing, cpu_s
from jointwatch.tables import SECOND, concatenate
from jointwatch_operators.registry import operator_names
from tests.operators.harness import Example, Subject, examples


@cache
def _longer(signal, times, seed, faulty):
    """So many of the example's signals end to end, each with its own noise."""
    parts = [signal(seed + 10 * number, faulty) for number in range(times)]
    span = round((parts[0].times[-1] - parts[0].times[0]) / SECOND) * SECOND
    return concatenate([replace(part, times=part.times + number * span) for number, part in enumerate(parts)])


def _measure(name, times):
    example = examples().get(name, [Example()])[0]
    subject = Subject(name, replace(example, signal=partial(_longer, example.signal, times)))
    signal, model = subject.signal(4, True), subject.model()
    ways = {"whole": (), "by the second": np.arange(signal.times[0], signal.times[-1], SECOND)[1:]}

    def process(calls):
        operator = subject.make(model)
        for call in calls:
            list(operator.process(*call))
        list(operator.interrupt())

    spent = {way: cpu_s(process, subject.calls(signal, cuts)) for way, cuts in ways.items()}
    return spent if model is None else spent | {"learning": cpu_s(subject.fit)}


def measure(quick):
    for name in operator_names():
        _measure(name, 1)  # loads what it imports and compiles
        small, large = (_measure(name, times) for times in ((1, 10) if quick else (2, 20)))
        yield from (Timing(f"{name}, {way}", small[way], large[way]) for way in small)
