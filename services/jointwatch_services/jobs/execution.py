"""Runs one job, the same way in a local worker and under Celery.

A domain's `jobs.py` has `JOBS`, a `Work` for each kind. The work only reads. It returns a function that writes
its outcome, which is called in the transaction that ends the job: so a job has its effect once, or not at all.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection

from jointwatch.errors import InputError
from jointwatch_services import domains
from jointwatch_services.jobs import service
from jointwatch_services.platform import Platform
from jointwatch_services.store import STORE_ERRORS

type Progress = Callable[[float], None]
type Finish = Callable[[Connection], dict[str, Any]]
type Work = Callable[[Platform, dict[str, Any], Progress], Finish]

_BEAT_S = 1.0
_logger = logging.getLogger(__name__)


class Abandoned(BaseException):
    """The job was cancelled, or its worker is stopping. No `Exception`, so that operators let it through."""


class _Attempt:
    def __init__(self, platform: Platform, job: int, number: int, stop: threading.Event) -> None:
        self.platform, self.job, self.number, self.stop = platform, job, number, stop
        self.share = 0.0
        self.ours = True
        self.over = threading.Event()

    def progress(self, share: float) -> None:
        if not self.ours or self.stop.is_set():
            raise Abandoned
        self.share = min(1.0, max(self.share, float(share)))

    def beat(self) -> None:
        while self.ours and not self.over.wait(_BEAT_S):
            with suppress(*STORE_ERRORS):
                self.ours = self.note(progress=self.share)

    def note(self, **values: Any) -> bool:
        with self.platform.store.write() as db:
            return service.note(db, self.job, self.number, **values)


def execute(platform: Platform, job: int, stop: threading.Event) -> None:
    """If the store goes away, the job is left to fall silent, and is tried again."""
    with platform.store.write() as db:
        row = service.claim(db, job)
    if row is None:
        return
    attempt = _Attempt(platform, job, row.attempt, stop)
    threading.Thread(target=attempt.beat, name=f"job {job}", daemon=True).start()
    try:
        finish = _work(row.kind)(platform, row.arguments, attempt.progress)
        with platform.store.write() as db:
            if service.note(db, job, row.attempt, progress=1.0):
                service.note(db, job, row.attempt, result=finish(db), state="succeeded", ended_ns=time.time_ns())
    except Abandoned:
        attempt.note(state="queued", alive_ns=0)
    except STORE_ERRORS:
        raise
    except InputError as error:
        attempt.note(state="failed", error=str(error)[:2_000], ended_ns=time.time_ns())
    except Exception as error:
        _logger.exception("job %s failed", job)
        reason = f"{type(error).__name__}: the worker's log has the details"
        attempt.note(state="failed", error=reason, ended_ns=time.time_ns())
    finally:
        attempt.over.set()


def _work(kind: str) -> Work:
    known: dict[str, Work] = {name: work for module in domains.modules("jobs") for name, work in module.JOBS.items()}
    return known[kind]
