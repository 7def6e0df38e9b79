"""Whether each robot is really being scored, which its health must not claim otherwise."""

from collections import defaultdict
from typing import Literal, NamedTuple

from sqlalchemy import Connection, select

from jointwatch_services.models.schemas import is_provisional
from jointwatch_services.models.service import active_models
from jointwatch_services.models.tables import learners
from jointwatch_services.robots.tables import robots
from jointwatch_services.workflows.service import Deployed, deployed_workflows
from jointwatch_services.workflows.status import fresh_reports, is_starting
from jointwatch_workflows.control import Report, RobotReport

MAX_LAG_S = 120.0

_FIRST_TO_TELL = ("failed", "scoring", "idle", "learning")


class Coverage(NamedTuple):
    state: Literal["scoring", "idle", "learning", "failed", "unwatched"]
    reason: str = ""
    progress: float | None = None
    """Of learning, from 0 to 1."""
    provisional: bool = False
    """Whether it is scored against a baseline that is not yet to be fully trusted."""
    workflow: str = ""
    awaited: str = ""
    """In words, a further workflow that is still learning the robot."""


def coverage(db: Connection, robot: str | None = None) -> dict[str, Coverage]:
    """For every robot, or for one. Fixed limits alone do not make up for a first baseline that is still to come."""
    learning = {found.name for found in deployed_workflows(db) if found.compiled.plan and found.compiled.plan.learners}

    def overall(found: list[Coverage]) -> Coverage:
        awaited = ""
        if late := next((one for one in found if one.state == "learning"), None):
            found = [one for one in found if one.workflow in learning or one.state == "failed"]
            awaited = f"Workflow {late.workflow} is still learning it ({late.progress or 0:.0%}): {late.reason}"
        unwatched = Coverage("unwatched", "no workflow watches it")
        first = min(found, key=lambda one: (_FIRST_TO_TELL.index(one.state), one.provisional), default=unwatched)
        return first._replace(awaited=awaited) if awaited else first

    return {name: overall(found) for name, found in coverage_by_workflow(db, robot).items()}


def coverage_by_workflow(db: Connection, robot: str | None = None) -> dict[str, list[Coverage]]:
    query = select(robots.c.name, robots.c.labels).where(*[robots.c.name == robot] * bool(robot))
    labels = {row.name: row.labels for row in db.execute(query)}
    found: dict[str, list[Coverage]] = {name: [] for name in labels}
    for deployed in deployed_workflows(db):
        if not deployed.suspended:
            watched = [name for name in labels if deployed.compiled.spec.robots.include(name, labels[name])]
            for name, one in _cover(db, deployed, watched).items():
                found[name].append(one._replace(workflow=deployed.name))
    return found


def _cover(db: Connection, deployed: Deployed, watched: list[str]) -> dict[str, Coverage]:
    if (plan := deployed.compiled.plan) is None:
        return dict.fromkeys(watched, Coverage("failed", f"workflow {deployed.name}: {deployed.compiled.problem}"))
    models = active_models(db, deployed.name, plan.signature)
    learning = {row.robot: row for row in db.execute(select(learners).filter_by(workflow=deployed.name))}
    heard = fresh_reports(db, deployed)
    said: defaultdict[str, dict[str, tuple[Report, RobotReport]]] = defaultdict(dict)
    for stage, replicas in heard.items():
        for report in replicas:
            for name, word in report.robots.items():
                said[name][stage] = report, word
    found = {}
    for name in watched:
        if name in models or not plan.learners:
            provisional = name in models and is_provisional(models[name])
            found[name] = _judge(deployed, heard, said[name])._replace(provisional=provisional)
        elif name in learning:
            found[name] = Coverage("learning", learning[name].reason, learning[name].progress)
        else:
            found[name] = Coverage("learning", "waiting for its first data", 0.0)
    return found


def _judge(deployed: Deployed, heard: dict[str, list[Report]], said: dict[str, tuple[Report, RobotReport]]) -> Coverage:
    idle = ""
    for stage in deployed.stages:
        if not heard.get(stage.name):
            if is_starting(deployed):
                return Coverage("idle", f"workflow {deployed.name} is starting")
            return Coverage("failed", f"stage {stage.name} of workflow {deployed.name} is not running")
        if stage.name not in said:
            return Coverage("idle", f"workflow {deployed.name} has had none of its data yet")
        report, word = said[stage.name]
        if word.state == "failed":
            return Coverage("failed", f"workflow {deployed.name}: {word.reason}")
        if report.lag_s > MAX_LAG_S:
            return Coverage("failed", f"workflow {deployed.name} is {report.lag_s / 60:.0f} min behind")
        idle = idle or word.reason
    if not any(output.port == "findings" for stage in deployed.stages for output in stage.reported):
        return Coverage("idle", f"workflow {deployed.name} reports no findings, so it cannot tell of a fault")
    return Coverage("idle" if idle else "scoring", idle)
