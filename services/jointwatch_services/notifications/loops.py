import logging
import threading
import time

from jointwatch_services.leases import every
from jointwatch_services.notifications import outbox
from jointwatch_services.platform import Platform

_logger = logging.getLogger(__name__)


def _dispatch(platform: Platform, stop: threading.Event) -> None:
    """Each busy target has a thread, so a slow one holds up no other."""
    workers: dict[int, threading.Thread] = {}
    ended = threading.Event()

    def deliver(target: int) -> None:
        try:
            outbox.deliver(platform, target, time.time_ns(), ended.is_set)
        except Exception:
            _logger.exception("delivery to target %d failed, and will be tried again", target)
            ended.wait(5)

    def start_workers(_: Platform) -> None:
        outbox.route(platform)
        with platform.store.peek() as db:
            due = outbox.targets_due(db, time.time_ns())
        for target in due:
            if target not in workers or not workers[target].is_alive():
                workers[target] = threading.Thread(target=deliver, args=(target,), name="delivery", daemon=True)
                workers[target].start()

    try:
        every(0.25, "notifications", start_workers)(platform, stop)
    finally:
        ended.set()
        for worker in workers.values():
            worker.join(2)


LOOPS = {"notifications": _dispatch}
