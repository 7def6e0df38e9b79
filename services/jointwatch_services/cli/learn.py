"""`jointwatch learn`: a baseline from healthy recordings."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from jointwatch.disk import write_whole
from jointwatch.errors import InputError
from jointwatch_services.cli.output import check_writable
from jointwatch_services.cli.progress import progress_bar
from jointwatch_services.cli.reading import add_read_options, read_options, read_with_progress
from jointwatch_workflows.templates import DEFAULT, load_workflow, template_names

if TYPE_CHECKING:
    from jointwatch_workflows.spec import Workflow


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="recordings of one healthy robot")
    parser.add_argument("--out", required=True, type=Path, metavar="MODEL", help="the model file to write")
    parser.add_argument("--arm", help="the arm's name, such as ur10e, or a URDF or YAML file that describes it")
    parser.add_argument(
        "--workflow",
        default=DEFAULT,
        metavar="TEMPLATE|FILE.yaml",
        help=f"what to learn (default: %(default)s); the templates are {', '.join(template_names())}",
    )
    parser.add_argument(
        "--set", action="append", default=[], metavar="NODE.PARAMETER=VALUE", help="change a node's parameter"
    )
    parser.add_argument(
        "--label",
        action="append",
        nargs="+",
        default=[],
        metavar=("NAME", "FILE"),
        help="recordings of a named program or class; with fault:NAME, of a fault to recognise",
    )
    parser.add_argument("--seed", type=int, default=0, help="for workflows that learn with random numbers")
    add_read_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from jointwatch.arms import load_arm
    from jointwatch_workflows.compiler import Plan
    from jointwatch_workflows.learning import learn
    from jointwatch_workflows.recordings import Recording

    if empty := [label for label, *files in arguments.label if not files]:
        raise InputError(f"--label {empty[0]} needs files after the label's name")
    files = [("", file) for file in arguments.files] + [(name, f) for name, *group in arguments.label for f in group]
    if not files:
        raise InputError("name at least one recording to learn from")
    check_writable(arguments.out, [file for _, file in files])
    workflow = _with_settings(load_workflow(arguments.workflow), arguments.set)
    Plan(workflow)
    arm = load_arm(arguments.arm) if arguments.arm else None
    options = read_options(arguments)
    recordings = [Recording.of(read_with_progress(file, options).table, label) for label, file in files]
    with progress_bar("learning") as progress:
        baseline = learn(workflow, recordings, arm, arguments.seed % 2**32, progress)
    write_whole(arguments.out, baseline.encode())
    print(f"Learnt {workflow.name} from {baseline.seconds:,.0f} s of data; wrote {arguments.out}")
    for note in (*baseline.notes, *baseline.provisional):
        print(f"  {note}")
    for cause, reason in baseline.reveals.items():
        if reason:
            print(f"  Cannot reveal {cause}: {reason}")
    return 0


def _with_settings(workflow: Workflow, settings: list[str]) -> Workflow:
    import yaml

    from jointwatch_workflows.validator import parse

    document = workflow.model_dump(mode="json")
    nodes = {node["id"]: node for node in document["nodes"]}
    for setting in settings:
        place, equals, value = setting.partition("=")
        node, _, name = place.partition(".")
        if not equals or not name or node not in nodes:
            raise InputError(f"--set takes NODE.PARAMETER=VALUE, where NODE is one of {', '.join(nodes)}")
        try:
            nodes[node]["params"][name] = yaml.safe_load(value)
        except yaml.YAMLError as error:
            raise InputError(f"--set {place}: {value!r} is not a YAML value; try quotes around it") from error
    return parse(document)
