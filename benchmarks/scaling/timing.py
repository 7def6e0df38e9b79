import time
import timeit
from typing import NamedTuple


class Timing(NamedTuple):
    name: str
    small_s: float
    large_s: float

    @property
    def growth(self):
        """In step with the input is 10."""
        return self.large_s / self.small_s


def cpu_s(work, *arguments):
    """The least of several runs, unless the first has taken long enough to trust."""
    timer, spent = timeit.Timer(lambda: work(*arguments), timer=time.process_time), []
    while len(spent) < 5 and sum(spent) < 0.1:
        spent.append(timer.timeit(1))
    return min(spent)
