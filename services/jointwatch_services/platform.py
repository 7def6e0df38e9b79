"""What every part of the platform works with."""

import threading
from functools import cached_property
from typing import TYPE_CHECKING, Self

from jointwatch.log import FINDINGS, FRAMES, HANDOVER, Log, open_log
from jointwatch_services import domains
from jointwatch_services.ingest.gathering import Gatherer
from jointwatch_services.settings import Settings
from jointwatch_services.store import Store

if TYPE_CHECKING:
    from jointwatch_services.live.base import Live


class Platform:
    """One for each process, shared by its threads. Nothing is connected to until it is used."""

    def __init__(self, settings: Settings) -> None:
        domains.modules("tables")
        self.settings = settings
        self.store = Store(settings.store_address)
        self.stopping = threading.Event()
        """Set when the process is to end. Responses that stream for ever must watch it."""
        self.demo = False
        """Whether its robots are the simulated ones of `jointwatch demo`."""
        self.gatherer = Gatherer(lambda topic, messages: self.log.append(topic, messages))
        """For appending what edges send."""
        self._lock = threading.Lock()
        self._log: Log | None = None

    @classmethod
    def open(cls, settings: Settings) -> Self:
        """A platform whose store is up to date."""
        platform = cls(settings)
        platform.store.migrate()
        return platform

    @property
    def log(self) -> Log:
        """For appending, from any thread."""
        with self._lock:
            self._log = self._log or self.open_log()
            return self._log

    def open_log(self) -> Log:
        """A log for one thread to read, and to close. The platform's own topics exist in it."""
        log = open_log(self.settings.log_address)
        try:
            for topic in (FRAMES, FINDINGS, HANDOVER):
                log.create(topic)
        except BaseException:
            log.close()
            raise
        return log

    @cached_property
    def live(self) -> Live:
        from jointwatch_services.live import open_live

        return open_live(self)

    def close(self) -> None:
        self.stopping.set()
        if "live" in vars(self):
            self.live.close()
        if self._log:
            self._log.close()
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
