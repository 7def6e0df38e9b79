"""What a process that runs one stage needs around its runner."""

import gc
import logging
import os
import signal
import threading
import time
import traceback
from types import FrameType

from jointwatch_workflows.graph import Graph
from jointwatch_workflows.runner import Hung, StageRunner

HUNG_S = 90.0
STUCK_S = 300.0

_logger = logging.getLogger(__name__)


def host(runner: StageRunner, stop: threading.Event) -> None:
    """Run in the main thread until told to stop.

    An operator that does not return is interrupted, which fails only its robot. If that does not help, as within
    compiled code, the process ends, for its supervisor to start again.
    """

    def interrupt(_: int, frame: FrameType | None) -> None:
        if any(caller.f_code is Graph.run.__code__ for caller, _ in traceback.walk_stack(frame)):
            raise Hung(f"it took over {HUNG_S:g} s for one frame")

    def watch() -> None:
        while not stop.wait(HUNG_S / 10):
            if (waited_s := time.monotonic() - runner.stepped_at) > STUCK_S:
                _logger.critical("the stage has been stuck for %.0f s, and ends", STUCK_S)
                os._exit(1)
            elif waited_s > HUNG_S:
                signal.pthread_kill(runs_in, signal.SIGUSR1)

    runs_in = threading.get_ident()
    signal.signal(signal.SIGUSR1, interrupt)
    threading.Thread(target=watch, name="watchdog", daemon=True).start()
    gc.freeze()  # or each full collection walks every module again, while frames wait
    runner.run(stop)
