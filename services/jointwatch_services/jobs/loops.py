import threading

from pydantic import Field

from jointwatch_services.jobs import service
from jointwatch_services.jobs.queues import open_queue
from jointwatch_services.leases import Member, every
from jointwatch_services.platform import Platform
from jointwatch_services.processes import Children
from jointwatch_services.settings import Environment

_POLL_S = 0.2


class JobSettings(Environment):
    workers: int = Field(default=2, ge=1, le=256)


def recover(platform: Platform) -> None:
    with platform.store.write() as db:
        service.recover(db)


def dispatch(platform: Platform, stop: threading.Event) -> None:
    queue = open_queue(platform)
    with Member(platform.store, "job-dispatch", 1) as member:
        while not stop.wait(_POLL_S):
            if not member.fences():
                continue
            with platform.store.peek() as db:
                waiting = service.to_offer(db)
            if waiting and queue.offer(waiting):
                with platform.store.write() as db:
                    service.offered(db, waiting)
            elif waiting:
                stop.wait(2.0)


def run_workers(platform: Platform, stop: threading.Event) -> None:
    queue = open_queue(platform)
    commands = [("jointwatch_services.jobs.worker", str(number)) for number in range(JobSettings.load().workers)]
    with Children(platform.settings) as children:
        while not stop.wait(_POLL_S):
            children.keep(commands, start=queue.needs_workers())


LOOPS = {"job-recovery": every(5, "job-recovery", recover), "job-dispatch": dispatch, "worker": run_workers}
