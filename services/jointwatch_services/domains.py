"""Finds what the domains offer, so that adding one changes no list.

A domain is a sub-package with some of these files:

    tables.py      its tables, on `store.metadata`
    schemas.py     the API's bodies
    service.py     its logic, as functions that take a connection
    endpoints.py   `router`, served under /api/v1
    loops.py       `LOOPS`, by name; those named in `NOT_SERVED` run only under `jointwatch service`
    hooks.py       functions that other domains call by name, within their own transaction:
                   `frames_stored(db, stored)` for `Prepared` frames from an edge or a push that were new to the store
                   `messages_lost(db, reader, cursor)` when the log dropped messages before they were read
                   `work_logged(db, robot)` when its maintenance log has changed
"""

import pkgutil
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

_HERE = Path(__file__).parent


@cache
def modules(name: str) -> tuple[ModuleType, ...]:
    """Every domain's module of this name."""
    return tuple(
        import_module(f"{__package__}.{domain.name}.{name}")
        for domain in pkgutil.iter_modules([str(_HERE)])
        if domain.ispkg and (_HERE / domain.name / f"{name}.py").exists()
    )


def call_hooks(name: str, *arguments: object) -> None:
    for module in modules("hooks"):
        if hook := getattr(module, name, None):
            hook(*arguments)
