"""Ends the findings that no stage is left to end, so that their alarms do not stay active for ever."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, select, true, update

from jointwatch_services.alarms import records
from jointwatch_services.alarms.intake import still_found
from jointwatch_services.alarms.records import IS_OPEN
from jointwatch_services.alarms.tables import alarm_findings, alarms, findings
from jointwatch_services.events.service import lock_feed
from jointwatch_services.robots.tables import robots
from jointwatch_services.store import AnyRow, Store
from jointwatch_services.times import MINUTE
from jointwatch_services.workflows.coverage import coverage_by_workflow
from jointwatch_services.workflows.service import deployed_workflows
from jointwatch_services.workflows.status import fresh_reports

QUIET_NS = MINUTE
"""A finding is left alone this long after it last came, for a stopping stage's last words to arrive."""


def end_abandoned(store: Store, now: int) -> None:
    quiet = (findings.c.ongoing == true(), findings.c.received_ns <= now - QUIET_NS)
    with store.read() as db:
        query = select(*findings.c["id", "robot", "workflow", "node", "end_ns"]).where(*quiet)
        lasting = db.execute(query.where(findings.c.robot.in_(select(robots.c.name)))).all()  # by the index
        abandoned = list(_abandoned(db, lasting)) if lasting else []
    if not abandoned:
        return
    with store.write() as db:
        lock_feed(db)
        for finding, why in abandoned:
            db.execute(update(findings).where(findings.c.id == finding, *quiet).values(ongoing=False))
            owners = select(alarm_findings.c.alarm).where(alarm_findings.c.finding == finding)
            for alarm in records.load(db, alarms.c.id.in_(owners), IS_OPEN, alarms.c.present):
                if not still_found(db, alarm):
                    alarm.cease(now)
                    note = f"{why}, so whether the fault is still there is not known."
                    records.save(db, alarm, now, "updated" if alarm.active else "returned", note=note)


def _abandoned(db: Connection, lasting: Sequence[AnyRow]) -> Iterator[tuple[str, str]]:
    """Their ids, each with the reason. A stage that is merely down keeps its findings, since it may come back."""
    coverage = coverage_by_workflow(db)
    running = {deployed.name: deployed for deployed in deployed_workflows(db) if not deployed.suspended}
    heard = {name: fresh_reports(db, deployed) for name, deployed in running.items()}
    for finding in lasting:
        name = finding.workflow
        state = next((one.state for one in coverage.get(finding.robot, ()) if one.workflow == name), None)
        if name not in running or state in (None, "learning"):
            yield finding.id, f"Workflow {name} no longer scores this robot"
        elif stages := running[name].stages:
            stage = next((stage for stage in stages if finding.node in stage.nodes), None)
            words = (report.robots.get(finding.robot) for report in heard[name][stage.name]) if stage else ()
            if stage is None:
                yield finding.id, f"Workflow {name} no longer has the node {finding.node}"
            elif any(
                word and word.ongoing is not None and finding.id not in word.ongoing and word.data_ns > finding.end_ns
                for word in words
            ):
                yield finding.id, f"Node {finding.node} of workflow {name} has started afresh"
