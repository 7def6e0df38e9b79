import threading
import time
from contextlib import suppress

from sqlalchemy import delete, select, update

from jointwatch.log import FRAMES, HANDOVER
from jointwatch_services.alarms.abandoned import end_abandoned
from jointwatch_services.leases import every
from jointwatch_services.platform import Platform
from jointwatch_services.processes import Children
from jointwatch_services.settings import Environment
from jointwatch_services.store import STORE_ERRORS, lock, upsert
from jointwatch_services.times import MINUTE
from jointwatch_services.workflows import service
from jointwatch_services.workflows.backlog import Backlog
from jointwatch_services.workflows.tables import installed, readers, reports, workflows
from jointwatch_workflows.templates import DEFAULT, load_workflow

UNUSED_NS = MINUTE
"""How long a stage's place in the log outlasts it: long enough for its last replica to have stopped."""


class WorkflowSettings(Environment):
    default_workflow: str = DEFAULT
    """A template's name, a YAML file, or `none`."""


def install_default(platform: Platform) -> None:
    """Once in a store's life, so that it stays away if someone deletes it."""
    if (choice := WorkflowSettings.load().default_workflow) == "none":
        return
    with platform.store.write() as db:
        lock(db, "default workflow")
        if db.scalar(select(installed.c.name)) is None:
            spec = load_workflow(choice)
            upsert(db, installed, {"name": spec.name})
            if db.scalar(select(workflows.c.name).filter_by(name=spec.name)) is None:
                service.apply(platform, db, spec, "jointwatch")


def tidy(platform: Platform) -> None:
    """Let the log forget the stages that no longer run, which would otherwise keep it from being trimmed."""
    now = time.time_ns()
    with platform.store.write() as db:
        lock(db, service.READERS_LOCK)
        stages = (stage for deployed in service.deployed_workflows(db) for stage in deployed.stages)
        needed = [stage.reader for stage in stages if stage.placement == "cloud"]
        unused = update(readers).where(readers.c.reader.not_in(needed), readers.c.unused_ns.is_(None))
        db.execute(unused.values(unused_ns=now))
        db.execute(delete(reports).where(reports.c.seen_ns < now - 10 * MINUTE))
        expired = delete(readers).where(readers.c.reader.not_in(needed), readers.c.unused_ns <= now - UNUSED_NS)
        for row in db.execute(expired.returning(readers)).all():
            with platform.open_log() as log:
                log.forget(row.reader)
                if row.topic not in (FRAMES, HANDOVER):
                    log.delete(row.topic)


def keep_house(platform: Platform, stop: threading.Event) -> None:
    install_default(platform)
    # After a restore, or a move to another log, the stages have no place in it yet.
    with platform.open_log() as log, platform.store.write() as db:
        service.reserve_readers(db, log, [stage for found in service.deployed_workflows(db) for stage in found.stages])
    backlog = Backlog()

    def look_after(platform: Platform) -> None:
        tidy(platform)
        end_abandoned(platform.store, time.time_ns())
        backlog.bound(platform, time.time_ns())

    every(15, "workflows", look_after)(platform, stop)


def run_stages(platform: Platform, stop: threading.Event) -> None:
    if platform.settings.stages_url != "local":
        return
    commands = []
    with Children(platform.settings) as children:
        while not stop.wait(0.5):
            # Without the store, the stages that run should go on doing so.
            with suppress(*STORE_ERRORS), platform.store.read() as db:
                commands = [
                    ("jointwatch_services.workflows.local", deployed.name, stage.name, str(replica))
                    for deployed in service.deployed_workflows(db)
                    for stage in deployed.stages
                    if stage.placement == "cloud"
                    for replica in range(stage.replicas)
                ]
            children.keep(commands)


LOOPS = {"workflows": keep_house, "stages": run_stages}
