import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, program

WEB = ROOT / "web"


def test_the_generated_client_matches_the_api():
    npm = program("npm", "install Node.js 26 or later")
    if not (WEB / "node_modules").exists():
        pytest.skip("needs the web app's packages: run `npm ci` in web/")
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run([npm, "run", "api", "--", "--check"], cwd=WEB, env=os.environ | path, capture_output=True)
    assert done.returncode == 0, f"run `npm run api` in web/, and commit the result: {done.stderr.decode()[-500:]}"
