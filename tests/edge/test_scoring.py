import json

import httpx

from jointwatch_edge import scoring
from jointwatch_edge.slices import Slices
from jointwatch_workflows.compiler import Plan
from jointwatch_workflows.control import Assignment, Report, RobotReport, Subject
from tests.workflows.conftest import sample_operators  # noqa: F401
from tests.workflows.samples import chain


def test_a_stage_that_hangs_at_the_edge_is_not_reported_as_scoring(tmp_path, monkeypatch):
    monkeypatch.setattr(scoring.EdgeStage, "_run", lambda stage: stage._stop.wait())
    assignment = Assignment(revision=1, stage=Plan(chain("peak", "over")).whole(), robots={"r1": Subject()})
    told = []

    def server(request):
        told.append(json.loads(request.content))
        return httpx.Response(200, json={"sample": assignment.model_dump(mode="json")})

    with httpx.Client(transport=httpx.MockTransport(server), base_url="http://localhost") as client:
        edge = scoring.Scoring(tmp_path / "spool", tmp_path, client, Slices())
        edge.sync()
        stage = edge._stages["sample"]
        stage.sync(Report(revision=1, robots={"r1": RobotReport(state="scoring", data_ns=1)}))
        edge.sync()
        stage.reported_at -= 2 * scoring.FRESH_S
        edge.sync()
        edge.close()
    assert [list(reports) for reports in told] == [[], ["sample"], []]
