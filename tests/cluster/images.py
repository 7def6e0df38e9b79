"""Builds the images from their real Dockerfiles, on stand-ins for the public images, which may not be reachable."""

import hashlib
import json
import shutil
import ssl
import subprocess
from functools import cache
from pathlib import Path

import yaml

from tests.servers.process import HOME, installed
from tests.support import ROOT, program

CHART = ROOT / "helm" / "jointwatch"
REGISTRY = "localhost"
VERSION = yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"]
NEXT = "next"
"""A second tag on each image, to upgrade to."""
PLATFORM, OPERATOR, EDGE, TRAINING = (
    f"{REGISTRY}/jointwatch/{name}:{VERSION}" for name in ("platform", "operator", "edge", "training")
)
EXAMPLE = f"{REGISTRY}/motor-load:1.0.0"
SANDBOX, SERVERS = f"{REGISTRY}/sandbox:1", f"{REGISTRY}/servers:1"

_TRUSTED = "/etc/ssl/certs/ca-certificates.crt"
_PATH = "--env=PATH=/usr/local/bin:/usr/sbin:/usr/bin"


def next_of(image):
    return f"{image.rpartition(':')[0]}:{NEXT}"


def build_images():
    """Gives a folder with all but the training image, as `docker save` would. Unchanged layers are kept."""
    for target, image in {"platform": PLATFORM, "operator": OPERATOR, "edge": EDGE}.items():
        _build_target(target, image)
    _build(EXAMPLE, ROOT / "examples" / "motor-load", {"OPERATOR_IMAGE": OPERATOR})

    busybox = program("busybox", "run .ci/install-servers")
    sandbox = _stand_in(f"cp {busybox} sleep", '--entrypoint=["/sleep", "2147483647"]')
    # One image for all three servers, with their programs where the public images have them.
    servers = _stand_in(
        f"cp -a {installed('servers', 'the servers')}/. . && mkdir opt/kafka"
        f" && cp -a {installed('kafka', 'Kafka')}/libs opt/kafka/"
        " && echo 'postgres-of-alpine:x:70:70::/tmp:/bin/sh' >>etc/passwd",
        f"{_PATH}:/usr/lib/postgresql/17/bin",
    )
    built = {image: image for image in (EXAMPLE, OPERATOR, PLATFORM, EDGE)}
    _buildah("rm", "--all")  # what a failed build left
    if stale := set(_stand_ins()) - {*_bases().values(), sandbox, servers}:
        _buildah("rmi", *stale)
    _buildah("rmi", "--prune")
    return _export("export", built | {SANDBOX: sandbox, SERVERS: servers})


def build_training_image():
    """Gives another such folder. It is apart because it takes minutes, in which a cluster can do other work."""
    _build_target("training", TRAINING)
    return _export("training", {TRAINING: TRAINING})


def _build_target(target, image):
    _build(image, ROOT, _bases() | {"WEB": "prebuilt"}, f"--file={ROOT}/docker/Dockerfile", f"--target={target}")


@cache
def _bases():
    node, npm = (Path(program(name, "install Node.js 26 or later")).resolve() for name in ("node", "npm"))
    trusted = ssl.get_default_verify_paths().cafile  # the machine may reach its package index through a private CA
    return {
        "PYTHON_IMAGE": _stand_in(
            f"cp -a {installed('debian', 'a Debian root')}/. . && cp {trusted} .{_TRUSTED}"
            f" && cp -a {installed('python', 'a Python')}/. usr/local/ && rm -r usr/local/conda-meta",
            *(_PATH, f"--env=PIP_CERT={_TRUSTED}", f"--env=NODE_EXTRA_CA_CERTS={_TRUSTED}"),
        ),
        "NODE_IMAGE": _stand_in(
            f"mkdir -p usr/local/bin && cd usr/local && cp {node} bin/node && cp -a {npm.parents[1]} npm"
            " && ln -s ../npm/bin/npm-cli.js bin/npm"
        ),
    }


def _export(folder_name, images):
    """Buildah's own archives hold one image each, which would copy the gigabyte that they share four times."""
    folder, draft = HOME / "images" / folder_name, HOME / "images" / "draft"
    folder.mkdir(exist_ok=True)
    manifest = []
    for name, image in images.items():
        config = json.loads(_buildah("inspect", "--type=image", image))["Config"]
        layers = [digest.removeprefix("sha256:") for digest in json.loads(config)["rootfs"]["diff_ids"]]
        if missing := [layer for layer in layers if not (folder / layer).exists()]:
            _buildah("push", "--quiet", "--disable-compression", image, f"dir:{draft}")
            for layer in set(missing):
                (draft / layer).rename(folder / layer)
            shutil.rmtree(draft)
        manifest.append({"Config": f"{len(manifest)}.json", "RepoTags": [name, next_of(name)], "Layers": layers})
        (folder / manifest[-1]["Config"]).write_text(config)
    used = {file for entry in manifest for file in (entry["Config"], *entry["Layers"])}
    for file in folder.iterdir():
        if file.name not in used:
            file.unlink()
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


def _stand_in(fill, *config):
    """An image of what a shell command puts in an empty folder. It is made again only when the recipe changes."""
    sources = [marker.read_text() for marker in sorted(HOME.glob("*.installed")) if str(HOME / marker.stem) in fill]
    recipe = repr((fill, config, sources))
    image = f"{REGISTRY}/stand-in:{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"
    if image not in _stand_ins():
        container = _buildah("from", "scratch")
        subprocess.run(["sh", "-ec", fill], cwd=_buildah("mount", container), check=True)
        if config:
            _buildah("config", *config, container)
        _buildah("commit", "--quiet", "--rm", container, image)
    return image


def _stand_ins():
    return [name for name in _buildah("images", "--format={{.Name}}:{{.Tag}}").split() if "/stand-in:" in name]


def _build(image, context, arguments, *options):
    settings = [f"--build-arg={name}={value}" for name, value in arguments.items()]
    for secret, files in {"pip": ["~/.config/pip/pip.conf", "/etc/pip.conf"], "npm": ["~/.npmrc"]}.items():
        found = [path for file in files if (path := Path(file).expanduser()).exists()]
        settings += [f"--secret=id={secret},src={path}" for path in found[:1]]
    _buildah("build", "--layers", "--pull=never", "--network=host", f"--tag={image}", *settings, *options, context)


def _buildah(*arguments):
    storage = [f"--root={HOME}/images/root", f"--runroot={HOME}/images/run", "--storage-driver=overlay"]
    command = [program("buildah", "run .ci/install-servers"), *storage, *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, f"buildah {arguments}:\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
    return done.stdout.strip()
