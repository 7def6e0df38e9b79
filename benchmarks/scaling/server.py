"""The first page of each list in the OpenAPI document, and starting `jointwatch serve`, at the embedded size."""

import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.scaling.plant import ROBOT, plant
from benchmarks.scaling.timing import Timing, cpu_s
from jointwatch_services.api import PREFIX
from jointwatch_services.app import openapi_document
from jointwatch_services.times import DAY
from tests.services.support import MONDAY, Served, ok, span

_SUBJECTS = {
    "/robots/{name}": f"/robots/{ROBOT}",
    "/alarms/{id}": "/alarms/1",
    "/workflows/{name}": "/workflows/diagnosis",
}
_ALWAYS_EMPTY = {"/operator-images"}


def _lists():
    """Each one's path, and whether it takes a range of time."""
    document = openapi_document()
    for path, operations in document["paths"].items():
        get = operations.get("get", {})
        body = get.get("responses", {}).get("200", {}).get("content", {}).get("application/json", {})
        schema = document["components"]["schemas"].get(body.get("schema", {}).get("$ref", "").rpartition("/")[2], {})
        if "items" in schema.get("properties", {}):
            yield path.removeprefix(PREFIX), any(one["name"] == "start" for one in get.get("parameters", ()))


def _page_s(client, path, takes_range):
    for template, subject in _SUBJECTS.items():
        path = path.replace(template, subject)
    params = span(MONDAY, time.time_ns() + DAY - MONDAY) if takes_range else {}
    assert ok(client.get(path, params=params))["items"] or path in _ALWAYS_EMPTY, f"plant.py leaves {path} empty"
    return cpu_s(lambda: client.get(path, params=params))


def routes(quick):
    lists, spent = list(_lists()), []
    for robots in (20, 200) if quick else (100, 1_000):
        with tempfile.TemporaryDirectory() as folder, plant(Path(folder), robots) as client:
            spent.append([_page_s(client, *one) for one in lists])
    return map(Timing, (path for path, _ in lists), *spent, strict=True)


def _start_s(folder):
    with Served(folder) as served:
        return sum(psutil.Process(served.process.pid).cpu_times()[:2])


def start(quick):
    spent = []
    for robots in (20, 200) if quick else (50, 500):
        with tempfile.TemporaryDirectory() as folder:
            with plant(Path(folder, "data"), robots):
                pass
            spent.append(_start_s(Path(folder, "data")))
    yield Timing("serve", *spent)
