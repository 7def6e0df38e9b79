"""One replica of a stage in a pod: `python -m jointwatch_workflows WORKFLOW STAGE`.

It holds a token for its one workflow and the log's address, and no database credentials.
"""

import signal
import ssl
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

import httpx
from prometheus_client import REGISTRY, start_http_server
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from jointwatch.errors import explain
from jointwatch.hosts import member_name
from jointwatch.log import open_log
from jointwatch.logs import configure_logging
from jointwatch_workflows.hosting import host
from jointwatch_workflows.remote import RemoteControl
from jointwatch_workflows.runner import StageRunner


class PodSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="JOINTWATCH_", env_ignore_empty=True)

    api_url: str
    stage_token: SecretStr
    log_url: str = Field(repr=False)
    ca_file: Path | None = None
    metrics_port: int | None = None
    """Serves the metrics on every path, `/metrics` and `/healthz` among them. A stuck stage ends itself."""
    log_level: str = "info"
    log_format: str | None = None


class StageMetrics(Collector):
    def __init__(self, runner: StageRunner) -> None:
        self._runner = runner

    def collect(self) -> Iterator[Metric]:
        report = self._runner.report
        yield GaugeMetricFamily("jointwatch_stage_lag_seconds", "How long the data last taken waited.", report.lag_s)
        yield GaugeMetricFamily("jointwatch_stage_partitions", "Partitions that this replica has.", len(report.holding))
        rates = GaugeMetricFamily("jointwatch_node_rows_per_second", "Rows that a node takes in.", labels=["node"])
        for node, status in report.nodes.items():
            rates.add_metric([node], status.rate)
        yield rates
        robots = GaugeMetricFamily("jointwatch_stage_robots", "This replica's robots.", labels=["state"])
        for state in ("scoring", "idle", "failed"):
            robots.add_metric([state], sum(robot.state == state for robot in report.robots.values()))
        yield robots


def main(workflow: str, stage: str, settings: PodSettings) -> None:
    configure_logging(settings.log_level, settings.log_format)
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    client = httpx.Client(
        base_url=settings.api_url,
        headers={"Authorization": f"Bearer {settings.stage_token.get_secret_value()}"},
        verify=ssl.create_default_context(cafile=settings.ca_file),
        timeout=httpx.Timeout(20, connect=2),
        trust_env=False,
    )
    with client, open_log(settings.log_url) as log:
        runner = StageRunner(log, RemoteControl(client, workflow, stage, member_name()))
        if settings.metrics_port:
            REGISTRY.register(StageMetrics(runner))
            start_http_server(settings.metrics_port)
        host(runner, stop)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("usage: python -m jointwatch_workflows WORKFLOW STAGE")
    try:
        given = PodSettings()
    except ValidationError as error:
        sys.exit(f"JOINTWATCH_ settings: {explain(error)}")
    main(sys.argv[1], sys.argv[2], given)
