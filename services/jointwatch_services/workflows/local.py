"""A stage's process at the embedded size, which the `stages` loop starts: `WORKFLOW STAGE REPLICA`."""

import sys

from jointwatch.hosts import member_name
from jointwatch_services.platform import Platform
from jointwatch_services.processes import as_child
from jointwatch_services.workflows.control import LocalControl
from jointwatch_workflows.hosting import host
from jointwatch_workflows.runner import StageRunner

if __name__ == "__main__":
    workflow, stage, _ = sys.argv[1:]
    with as_child() as (settings, stop), Platform(settings) as platform, platform.open_log() as log:
        host(StageRunner(log, LocalControl(platform, workflow, stage, member_name())), stop)
