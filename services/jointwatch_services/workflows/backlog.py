"""Bounds what the embedded log keeps for a stage that is down or too slow. Kafka's retention does that by itself.

Only stages are moved on, never ingest, so what they miss is still stored and can be back-tested.
"""

from collections import deque

from jointwatch.log import Cursor, Log
from jointwatch_services.alarms.causes import SystemCause
from jointwatch_services.alarms.system import raise_alarm
from jointwatch_services.platform import Platform
from jointwatch_services.times import HOUR, MINUTE, format_minute, in_words
from jointwatch_services.workflows.service import deployed_workflows
from jointwatch_workflows.compiler import Stage

LONGEST_NS = 2 * HOUR
STEP_NS = 10 * MINUTE


class Backlog:
    """It counts in steps that it has seen, so time in which the whole platform was off is not held against a stage."""

    def __init__(self) -> None:
        self._marks: deque[tuple[int, dict[str, dict[Cursor, int]]]] = deque(maxlen=LONGEST_NS // STEP_NS + 1)
        """At each step: the time, and by reader where its topic ended."""
        self._missed_since: dict[str, int] = {}

    def bound(self, platform: Platform, now: int) -> None:
        if not platform.settings.log_is_embedded or (self._marks and 0 <= now - self._marks[-1][0] < STEP_NS):
            return
        with platform.store.read() as db:
            stages = [stage for found in deployed_workflows(db) for stage in found.stages if stage.placement == "cloud"]
        with platform.open_log() as log:
            self._marks.append((now, {stage.reader: log.ends(stage.reads) for stage in stages}))
            if len(self._marks) == self._marks.maxlen:
                until_ns, ends = self._marks[0]
                for stage in stages:
                    self._move_on(platform, log, stage, ends.get(stage.reader, {}), until_ns)

    def _move_on(self, platform: Platform, log: Log, stage: Stage, ends: dict[Cursor, int], until_ns: int) -> None:
        starts, committed = log.starts(stage.reads), log.committed(stage.reader, stage.reads)
        behind = {cursor: max(starts[cursor], at) for cursor, at in committed.items() if at < ends.get(cursor, 0)}
        if missed := [record for record in log.read(behind, limit=1) if record.offset < ends[record.cursor]]:
            since_ns = self._missed_since.setdefault(stage.reader, missed[0].appended_ns)
            with platform.store.write() as db:
                raise_alarm(
                    db,
                    SystemCause.DATA_LOSS,
                    f"Workflow {stage.workflow} did not score data that arrived from {format_minute(since_ns)} to"
                    f" {format_minute(until_ns)}: its stage {stage.name} was over {in_words(LONGEST_NS)} behind",
                    source=f"backlog {stage.reader}",
                    advice="That data is stored, so a back-test can score it. The workflow's status says what fails.",
                    start_ns=since_ns,
                )
        else:
            self._missed_since.pop(stage.reader, None)
        log.commit(stage.reader, {cursor: ends[cursor] for cursor in behind})
