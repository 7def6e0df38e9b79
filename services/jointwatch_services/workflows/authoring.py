"""The routes that an editor needs and that store nothing."""

from functools import cache

from fastapi import APIRouter

from jointwatch_operators.descriptions import OperatorDescription, describe_operators
from jointwatch_services.access.scopes import Viewer
from jointwatch_services.api import Page, ThePlatform
from jointwatch_services.workflows.schemas import Document, Draft, Export, StageLayout, Validation
from jointwatch_workflows.compiler import Plan
from jointwatch_workflows.documents import read_document, write_document
from jointwatch_workflows.spec import Workflow
from jointwatch_workflows.templates import load_workflow, template_names
from jointwatch_workflows.validator import InvalidWorkflow, analyse, parse

router = APIRouter()


@router.get("/operators")
def list_operators(_: Viewer) -> Page[OperatorDescription]:
    return Page(items=describe_operators(), next=None)


@router.get("/operator-images")
def list_operator_images(_: Viewer, platform: ThePlatform) -> Page[str]:
    """The images that an admin allows nodes to run in."""
    return Page(items=platform.settings.images, next=None)


@router.get("/templates")
def list_templates(_: Viewer) -> Page[Workflow]:
    return _templates()


@cache
def _templates() -> Page[Workflow]:
    return Page(items=[load_workflow(name) for name in template_names()], next=None)


@router.post("/drafts/validate")
def validate_draft(_: Viewer, platform: ThePlatform, body: Draft) -> Validation:
    """The same check that deploying and the controller make."""
    try:
        spec = parse(body.spec)
    except InvalidWorkflow as error:
        return Validation(problems=error.problems, kinds={}, stages=[], learns=False, signature=None)
    analysis = analyse(spec, platform.settings.images)
    plan = None if analysis.problems else Plan(spec)
    return Validation(
        problems=analysis.problems,
        kinds={f"{node}.{port}": kind for (node, port), kind in analysis.kinds.items()},
        stages=[StageLayout.model_validate(stage) for stage in plan.stages()] if plan else [],
        signature=plan.signature if plan else None,
        learns=any(operator.learns != "nothing" for operator in analysis.operators.values()),
    )


@router.post("/drafts/import")
def import_draft(_: Viewer, body: Document) -> Workflow:
    return read_document(body.text)


@router.post("/drafts/export")
def export_draft(_: Viewer, body: Export) -> Document:
    return Document.model_construct(text=write_document(body.spec, body.resource))
