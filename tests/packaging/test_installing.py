"""Installs the project as its users do, away from the checkout and without torch."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tarfile
import zipfile

import httpx
import pytest

from tests.support import ROOT, program

STATIC = "services/jointwatch_services/static"

pytestmark = pytest.mark.timeout(900)


def run(*command, status=0, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def without_node(folder):
    return os.environ | {"PATH": str(folder)}


@pytest.fixture(scope="module")
def uv():
    return program("uv", "pip install uv")


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """What a fresh clone would hold, were the working tree committed."""
    git, folder = program("git", "apt install git"), tmp_path_factory.mktemp("clone")
    run(git, "init", folder)
    run(git, "--work-tree", ROOT, "add", "--all", cwd=folder)
    run(git, "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--message", "All", cwd=folder)
    run(git, "checkout", "--", ".", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def install(uv, tmp_path_factory):
    """Both ways share one environment, so that the dependencies are installed and compiled once."""
    folder = tmp_path_factory.mktemp("environment")
    run(uv, "venv", "--python", sys.executable, folder)

    def from_source(source):
        pinned = ("--constraints", ROOT / "constraints.txt", "--reinstall-package", "jointwatch")
        run(uv, "pip", "install", "--python", folder, *pinned, source)
        return folder / "bin"

    return from_source


def assert_works(programs, folder):
    command = programs / "jointwatch"
    where = run(programs / "python", "-c", "import jointwatch_services as s; print(s.__file__)", cwd=folder).stdout
    assert where.startswith(str(programs.parent))
    assert "No module named 'torch'" in run(programs / "python", "-c", "import torch", status=1).stderr

    simulate = (command, "simulate", "--arm", "ur10e")
    run(*simulate, "--seconds", 120, "--out", "healthy.parquet", cwd=folder)
    run(*simulate, "--seconds", 20, "--fault", "payload,size=3", "--out", "loaded.parquet", cwd=folder)
    run(command, "learn", "healthy.parquet", "--arm", "ur10e", "--out", "model", cwd=folder)
    checked = run(command, "check", "loaded.parquet", "--model", "model", "--json", status=1, cwd=folder)
    assert [one["cause"] for one in json.loads(checked.stdout)["files"][0]["findings"]] == ["payload"]

    starting = (command, "demo", "--port", "0", "--data-dir", "data")
    with subprocess.Popen(starting, cwd=folder, stdout=subprocess.PIPE, text=True) as demo:
        try:
            link = re.search(r"http\S+", demo.stdout.readline())[0]
            page = httpx.get(link, headers={"Accept": "text/html"}, timeout=60)
            script = httpx.get(page.url.join(re.search(r'<script[^>]* src="([^"]+)"', page.text)[1]), timeout=60)
        finally:
            demo.send_signal(signal.SIGINT)
            demo.communicate()
    assert (script.status_code, "javascript" in script.headers["Content-Type"], demo.returncode) == (200, True, 0)


def test_a_git_url_builds_the_web_app_and_works(clone, install, tmp_path):
    program("npm", "install Node.js 26 or later")
    assert not (clone / STATIC).exists()
    assert_works(install(f"jointwatch @ git+{clone.as_uri()}"), tmp_path)


def test_a_wheel_built_through_the_sdist_needs_no_node_and_works(uv, clone, install, tmp_path):
    if not (ROOT / STATIC).exists():
        pytest.skip("needs the web app: run `npm ci && npm run build` in web/")
    source = shutil.copytree(clone, tmp_path / "source")
    built = {str(path.relative_to(source)) for path in shutil.copytree(ROOT / STATIC, source / STATIC).rglob("*.*")}
    run(uv, "build", "--python", sys.executable, "--out-dir", tmp_path, source, env=without_node(tmp_path))
    (sdist,), (wheel,) = tmp_path.glob("*.tar.gz"), tmp_path.glob("*.whl")
    with tarfile.open(sdist) as packed, zipfile.ZipFile(wheel) as zipped:
        assert built <= {name.partition("/")[2] for name in packed.getnames()}
        assert built <= {f"services/{name}" for name in zipped.namelist()}
    assert_works(install(wheel), tmp_path)


def test_building_without_node_says_what_to_install(uv, clone, tmp_path):
    command = (uv, "build", "--wheel", "--python", sys.executable, "--out-dir", tmp_path, clone)
    failed = subprocess.run(command, capture_output=True, text=True, env=without_node(tmp_path))
    assert (failed.returncode != 0, list(tmp_path.glob("*.whl"))) == (True, [])
    assert "needs Node.js 26 or later" in failed.stderr


def test_the_lock_file_names_no_download_address():
    packages = json.loads((ROOT / "web" / "package-lock.json").read_text())["packages"]
    assert len(packages) > 1
    assert not [name for name, package in packages.items() if "resolved" in package]
