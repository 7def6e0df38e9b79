"""Commands as a user runs them, Python's start included, and the file readers."""

import resource
import tempfile
from pathlib import Path

from benchmarks import files
from benchmarks.scaling.timing import Timing
from jointwatch_services.cli import COMMANDS
from tests.support import jointwatch


def _command_s(*words):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = jointwatch(*words)
    assert done.returncode == 0, done.stdout + done.stderr
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def helps(quick):
    """These have no input, so both times are the same."""
    for words in ([], *([name] for name in COMMANDS)):
        spent = min(_command_s(*words, "--help") for _ in range(1 if quick else 3))
        yield Timing(" ".join(["jointwatch", *words, "--help"]), spent, spent)


def log_seconds(quick):
    return 600 if quick else 3_600


def check(quick):
    """A simulated UR10e's CSV at 100 Hz, on a program that was not learnt."""
    with tempfile.TemporaryDirectory() as folder:
        learnt, log, model = (Path(folder, name) for name in ("learnt.csv", "log.csv", "model"))
        _command_s("simulate", "--out", learnt, "--program", "sweep", "--seconds", 240)
        _command_s("learn", learnt, "--arm", "ur10e", "--out", model)
        _command_s("check", learnt, "--model", model)  # compiles its kernels
        spent = []
        for seconds in (log_seconds(quick) // 10, log_seconds(quick)):
            _command_s("simulate", "--out", log, "--program", "welding", "--seconds", seconds)
            spent.append(_command_s("check", log, "--model", model))
    yield Timing("check", *spent)


def readers(quick):
    for kind, (_, longest) in files.KINDS.items():
        large = longest // (20 if quick else 5)
        yield Timing(kind, *(files.read(kind, seconds)["seconds"] for seconds in (large / 10, large)))
