"""`jointwatch check`: faults in recordings. Exits 0 with no finding, 1 with one, 2 on bad input."""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from jointwatch.disk import write_whole
from jointwatch.errors import InputError
from jointwatch.files import ReadOptions
from jointwatch_services.cli.output import check_writable
from jointwatch_services.cli.progress import progress_bar
from jointwatch_services.cli.reading import add_read_options, read_options, read_with_progress

if TYPE_CHECKING:
    from jointwatch_services.reports.checked import Checked
    from jointwatch_workflows.baselines import Baseline


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The exit status is 0 with no finding, 1 with one, and 2 on bad input."
    parser.add_argument("files", nargs="+", metavar="FILE", help="recordings of the robot that the model is for")
    parser.add_argument("--model", required=True, type=Path, help="what `jointwatch learn` wrote")
    parser.add_argument("--json", action="store_true", help="print the findings and scores as JSON")
    parser.add_argument("--report", type=Path, metavar="OUT.html", help="also write a page with plots")
    add_read_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from jointwatch_workflows.baselines import Baseline

    if arguments.report:
        from jointwatch_services.reports import page

        check_writable(arguments.report, [*arguments.files, arguments.model])
    try:
        baseline = Baseline.decode(arguments.model.read_bytes())
    except InputError as error:
        raise InputError(f"{arguments.model}: {error}") from error
    options = read_options(arguments)
    documents, sections = [], []
    for file in arguments.files:
        checked = _check(file, baseline, options, plots=bool(arguments.report))
        documents.append(checked.document())
        if checked.error:
            print("jointwatch:", checked.error, file=sys.stderr)
        elif not arguments.json:
            print("\n".join(checked.lines()), flush=True)
        if arguments.report:
            sections.append(page.section(checked))
    if arguments.json:
        print(json.dumps({"files": documents}))
    if arguments.report:
        write_whole(arguments.report, page.render(baseline, sections).encode())
    statuses = {document["status"] for document in documents}
    return 2 if "error" in statuses else 1 if "fault" in statuses else 0


def _check(file: str, baseline: Baseline, options: ReadOptions, plots: bool) -> Checked:
    from jointwatch_services.reports.checked import Checked
    from jointwatch_workflows.recordings import Recording
    from jointwatch_workflows.replay import replay

    try:
        recorded = read_with_progress(file, options)
    except InputError as error:
        return Checked(file, error=str(error))
    table = recorded.table
    start_ns, span_ns = int(table.times[0]), max(1, int(table.times[-1] - table.times[0]))
    try:
        with progress_bar(f"checking {Path(file).name}") as progress:
            outcome = replay(
                baseline,
                Recording.of(table),
                keep=("scores", "expected") if plots else ("scores",),
                progress=lambda time_ns: progress((time_ns - start_ns) / span_ns),
            )
    except InputError as error:
        return Checked(file, error=f"{file}: {error}")
    return Checked(file, table, outcome, recorded.notes)
