"""Only a robot's first baseline promotes itself. Then a person does, so a lasting fault is not learnt as normal."""

import hashlib
import time
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, Row, Text, cast, delete, func, insert, select, update

from jointwatch_services.errors import Conflict, NotFound
from jointwatch_services.events.service import publish
from jointwatch_services.models.schemas import Model, Origin, Range
from jointwatch_services.models.tables import model_files, models
from jointwatch_services.retention.holds import hold, release_hold
from jointwatch_services.robots.tables import robots
from jointwatch_services.store import lock
from jointwatch_workflows.baselines import Baseline
from jointwatch_workflows.compiler import Plan

ARM_TEXT = cast(robots.c.arm, Text).label("arm")

_BRIEF = select(models.c.id, models.c.robot, models.c.arm, models.c.confirmed_by, models.c.shortcomings)


def arm_hash(description: str | None) -> str:
    return hashlib.sha256(description.encode()).hexdigest()[:16] if description else ""


def active_models(db: Connection, workflow: str, signature: str) -> dict[str, Row[*tuple[Any, ...]]]:
    """A few columns of each robot's."""
    return {row.robot: row for row in db.execute(_BRIEF.filter_by(workflow=workflow, signature=signature, active=True))}


def get_model(db: Connection, model: int) -> Model:
    if row := db.execute(select(models).filter_by(id=model)).first():
        return Model.model_validate(row)
    raise NotFound(f"there is no model {model}")


def latest_active(db: Connection, robot: str, workflow: str | None = None, signature: str = "") -> Model | None:
    """The one of this signature, or else the one promoted last."""
    query = select(models).filter_by(robot=robot, active=True).where(*[models.c.workflow == workflow] * bool(workflow))
    row = db.execute(query.order_by(models.c.signature != signature, models.c.promoted_ns.desc()).limit(1)).first()
    return Model.model_validate(row) if row else None


def model_data(db: Connection, model: int, workflow: str | None = None, robots: Collection[str] | None = None) -> bytes:
    """The model's file, if it is of that workflow and one of those robots."""
    query = select(models.c.workflow, models.c.robot, model_files.c.data).join(model_files).where(models.c.id == model)
    row = db.execute(query).first()
    if row is None or workflow not in (None, row.workflow) or (robots is not None and row.robot not in robots):
        raise NotFound(f"there is no model {model}")
    return bytes(row.data)


def add_model(
    db: Connection,
    robot: str,
    baseline: Baseline,
    ranges: Sequence[Range],
    origin: Origin,
    by: str,
    arm: str,
    replaces: int | None = None,
) -> int:
    """It becomes active if it is the first for its signature, or was learnt from the data of the one it `replaces`."""
    workflow, signature = baseline.workflow.name, Plan(baseline.workflow).signature
    _lock(db, workflow, robot)
    newest = db.scalar(select(func.max(models.c.version)).filter_by(workflow=workflow, robot=robot)) or 0
    row = insert(models).values(
        workflow=workflow,
        robot=robot,
        version=newest + 1,
        signature=signature,
        origin=origin,
        ranges=[span.model_dump(mode="json") for span in ranges],
        seconds=baseline.seconds,
        arm=arm,
        notes=baseline.notes,
        reveals=baseline.reveals,
        shortcomings=baseline.provisional,
        created_by=by,
        created_ns=time.time_ns(),
    )
    model: int = db.execute(row.returning(models.c.id)).scalar_one()
    db.execute(insert(model_files).values(model=model, data=baseline.encode()))
    for index, span in enumerate(ranges):
        hold(db, robot, span.start, span.end, f"model:{model}:{index}")
    active = db.scalar(select(models.c.id).filter_by(workflow=workflow, robot=robot, signature=signature, active=True))
    if origin != "proposed" and active in (None, replaces):
        confirmer = by if origin in ("requested", "uploaded") else None
        promote(db, model, confirmer)
        if earlier := db.execute(select(models.c.confirmed_by, models.c.confirmed_ns).filter_by(id=replaces)).first():
            db.execute(update(models).filter_by(id=model).values(earlier._asdict()))
    return model


def promote(db: Connection, model: int, by: str | None) -> None:
    """Score its robot against this model. A person who does so also confirms it."""
    found, now = get_model(db, model), time.time_ns()
    _lock(db, found.workflow, found.robot)
    db.execute(update(models).where(*_siblings(found)).values(active=models.c.id == model))
    db.execute(update(models).filter_by(id=model).values(promoted_ns=now))
    if not found.active:
        summary = f"now scored against version {found.version} of its {found.workflow} baseline"
        publish(db, "baseline.promoted", summary, robot=found.robot, model=model, by=by)
    if by:
        db.execute(update(models).filter_by(id=model, confirmed_by=None).values(confirmed_by=by, confirmed_ns=now))


def roll_back(db: Connection, model: int) -> int:
    """Go back from this model to the one that was active before it."""
    found = get_model(db, model)
    _lock(db, found.workflow, found.robot)
    if not get_model(db, model).active:
        raise Conflict(f"model {model} is not the active one")
    earlier = select(models.c.id).where(*_siblings(found), models.c.promoted_ns.is_not(None), models.c.id != model)
    previous: int | None = db.scalar(earlier.order_by(models.c.promoted_ns.desc()).limit(1))
    if previous is None:
        raise Conflict(f"no other baseline of {found.robot} was active before this one")
    promote(db, previous, None)
    # The person has gone back on purpose: it is not to be learnt again for the robot's present arm.
    db.execute(
        update(models).filter_by(id=previous).values(arm=select(models.c.arm).filter_by(id=model).scalar_subquery())
    )
    db.execute(update(models).filter_by(id=model).values(promoted_ns=None))
    return previous


def remove(db: Connection, model: int) -> None:
    found = get_model(db, model)
    if not db.execute(delete(models).filter_by(id=model, active=False)).rowcount:
        raise Conflict(f"model {model} is active: promote another first")
    for index in range(len(found.ranges)):
        release_hold(db, f"model:{model}:{index}")


def _siblings(model: Model) -> list[Any]:
    return [models.c[name] == getattr(model, name) for name in ("workflow", "robot", "signature")]


def _lock(db: Connection, workflow: str, robot: str) -> None:
    lock(db, f"models {workflow} {robot}")
