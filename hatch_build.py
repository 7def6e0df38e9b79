"""Builds the web app into the package, unless it is there already, as it is in an sdist."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_PAGE = "services/jointwatch_services/static/index.html"
_NEEDS = "Node.js 26 or later, with npm"


class WebBuild(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if Path(self.root, _PAGE).exists():
            return
        if not (npm := shutil.which("npm")):
            raise SystemExit(
                f"Building Jointwatch from its source needs {_NEEDS}, for the web app. A wheel needs none."
            )
        # The build tools are development dependencies, which NODE_ENV=production would leave out.
        for step in (["ci", "--include=dev", "--no-audit", "--no-fund"], ["run", "build"]):
            if subprocess.run([npm, *step], cwd=Path(self.root, "web")).returncode:
                raise SystemExit(f"`npm {' '.join(step)}` failed in web/, as shown above. It needs {_NEEDS}.")
