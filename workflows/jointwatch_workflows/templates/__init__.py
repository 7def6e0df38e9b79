"""Ready workflows, one YAML file each, and the reading of users' own."""

from pathlib import Path
from typing import TYPE_CHECKING

from jointwatch.errors import InputError

if TYPE_CHECKING:
    from jointwatch_workflows.spec import Workflow

DEFAULT = "diagnosis"

_FOLDER = Path(__file__).parent


def template_names() -> list[str]:
    return sorted((path.stem for path in _FOLDER.glob("*.yaml")), key=lambda name: (name != DEFAULT, name))


def load_workflow(name: str | Path = DEFAULT) -> Workflow:
    """A template by its name, or a YAML file."""
    from jointwatch_workflows.documents import read_document  # not above, since `learn --help` lists the names

    path = _FOLDER / f"{name}.yaml" if name in template_names() else Path(name)
    if not path.suffix and not path.is_file():
        raise InputError(f"there is no template called {name}: use a YAML file or one of {', '.join(template_names())}")
    try:
        return read_document(path.read_bytes())
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
