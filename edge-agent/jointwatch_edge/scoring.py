"""Runs the stages that workflows place at this edge, on the spool.

Assignments, baselines and checkpoints are kept on disk, and no runner ever waits for the network, so scoring goes
on while the server is away, across restarts too. Findings wait in the spool with the frames.
"""

import logging
import shutil
import threading
import time
from contextlib import suppress
from itertools import product
from pathlib import Path

import httpx
from pydantic import TypeAdapter, ValidationError

from jointwatch.disk import write_whole
from jointwatch.log.sqlite import SqliteLog
from jointwatch_edge.slices import Slices
from jointwatch_workflows.control import Assignment, ControlError, Report
from jointwatch_workflows.remote import RemoteControl
from jointwatch_workflows.runner import StageRunner
from jointwatch_workflows.spec import Slug

ROUTE = "/api/v1/edge/stages"
SYNC_S = 3.0
FRESH_S = 15.0
"""A runner that has said nothing for longer hangs or keeps failing, and its last report is no longer true."""

_ASSIGNMENTS = TypeAdapter(dict[Slug, Assignment])
_REPORTS = TypeAdapter(dict[str, Report])

logger = logging.getLogger(__name__)


class EdgeStage:
    """One workflow's runner, and the `Control` that serves it from a folder."""

    def __init__(self, spool_path: Path, folder: Path, assignment: Assignment, slices: Slices) -> None:
        self.assignment = assignment
        self.report = Report()
        self.reported_at = time.monotonic()
        self._spool_path, self._folder, self._slices = spool_path, folder, slices
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"score {folder.name}", daemon=True)
        self._thread.start()

    def _run(self) -> None:
        while not self._stop.is_set():
            try:
                with SqliteLog(self._spool_path) as log:
                    StageRunner(log, self, self._slices.newest).run(self._stop)
            except Exception:
                logger.exception("scoring %s failed, and will start again", self._folder.name)
                self._stop.wait(SYNC_S)

    def stop(self) -> None:
        self._stop.set()
        self._thread.join(5)

    def sync(self, report: Report) -> Assignment:
        self.report = report.model_copy(update={"lost": self.report.lost + report.lost})
        self.reported_at = time.monotonic()
        return self.assignment.model_copy(update={"partitions": dict.fromkeys(range(SqliteLog.partitions), 1)})

    def baseline(self, model: int) -> bytes:
        try:
            return (self._folder / f"{model}.model").read_bytes()
        except OSError as error:
            raise ControlError(str(error)) from error

    def load(self, partition: int) -> bytes | None:
        with suppress(FileNotFoundError):
            return (self._folder / f"{partition}.checkpoint").read_bytes()
        return None

    def save(self, partition: int, fence: int, checkpoint: bytes) -> bool:
        try:
            write_whole(self._folder / f"{partition}.checkpoint", checkpoint)
        except OSError as error:
            raise ControlError(str(error)) from error
        return True

    def leave(self) -> None:
        """An edge shares its robots with nobody."""


class Scoring:
    def __init__(self, spool_path: Path, cache_dir: Path, client: httpx.Client, slices: Slices) -> None:
        self._spool_path, self._cache_dir, self._client, self._slices = spool_path, cache_dir, client, slices
        self._kept = cache_dir / "assignments.json"
        self._stages: dict[str, EdgeStage] = {}
        self._fetched: set[Path] = set()
        self._problem = ""

    def resume(self) -> None:
        with suppress(FileNotFoundError, ValidationError):
            self._run(_ASSIGNMENTS.validate_json(self._kept.read_bytes()))

    def sync(self) -> None:
        """An assignment takes effect only once every baseline that it names is on disk."""
        try:
            since = time.monotonic() - FRESH_S
            alive = {name: stage for name, stage in self._stages.items() if stage.reported_at > since}
            reports = {name: stage.report for name, stage in alive.items()}
            reply = self._client.post(ROUTE, json=_REPORTS.dump_python(reports, mode="json"), timeout=15)
            assignments = _ASSIGNMENTS.validate_json(reply.raise_for_status().content)
            for stage in alive.values():
                stage.report = stage.report.model_copy(update={"lost": 0})
            if assignments != {name: stage.assignment for name, stage in self._stages.items()}:
                for name, assignment in assignments.items():
                    self._fetch(name, assignment)
                write_whole(self._kept, _ASSIGNMENTS.dump_json(assignments))
                self._run(assignments)
            self._problem = ""
        except (httpx.HTTPError, ValidationError, OSError) as error:
            if self._stages and not self._problem:
                logger.warning("scoring goes on without the server: %s", error)
            self._problem = str(error)

    def close(self) -> None:
        for stage in self._stages.values():
            stage.stop()

    def _fetch(self, name: str, assignment: Assignment) -> None:
        (self._cache_dir / name).mkdir(parents=True, exist_ok=True)
        remote = RemoteControl(self._client, name, assignment.stage.name, "edge")
        for model in {subject.model for subject in assignment.robots.values()}:
            if model is not None and (path := self._cache_dir / name / f"{model}.model") not in self._fetched:
                write_whole(path, remote.baseline(model))
                self._fetched.add(path)

    def _run(self, assignments: dict[str, Assignment]) -> None:
        for name in self._stages.keys() - assignments.keys():
            stage = self._stages.pop(name)
            stage.stop()
            with SqliteLog(self._spool_path) as log:
                log.forget(stage.assignment.stage.reader)
            shutil.rmtree(self._cache_dir / name, ignore_errors=True)
        for name, assignment in assignments.items():
            if name in self._stages:
                self._stages[name].assignment = assignment
            else:
                self._stages[name] = EdgeStage(self._spool_path, self._cache_dir / name, assignment, self._slices)
        self._slices.wanted = frozenset(
            pair
            for each in assignments.values()
            if each.stage.takes_slices
            for pair in product(each.robots, each.stage.streams)
        )
        wanted = {
            self._cache_dir / name / f"{subject.model}.model"
            for name, assignment in assignments.items()
            for subject in assignment.robots.values()
        }
        for path in set(self._cache_dir.glob("*/*.model")) - wanted:
            path.unlink()
        self._fetched &= wanted


def score(spool_path: Path, cache_dir: Path, client: httpx.Client, slices: Slices, stop: threading.Event) -> None:
    scoring = Scoring(spool_path, cache_dir, client, slices)
    scoring.resume()
    try:
        while not stop.is_set():
            scoring.sync()
            stop.wait(SYNC_S)
    finally:
        scoring.close()
