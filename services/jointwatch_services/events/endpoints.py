import asyncio
import time
from functools import lru_cache
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.concurrency import run_in_threadpool

from jointwatch.names import Name
from jointwatch_services.access.scopes import Viewer
from jointwatch_services.api import Line, ThePlatform
from jointwatch_services.api.pages import MAX_PAGE
from jointwatch_services.events import service
from jointwatch_services.events.schemas import Feed
from jointwatch_services.store import Store

router = APIRouter(tags=["events"])

_POLL_S = 0.05


@lru_cache(maxsize=1)
def _newest(store: Store, tick: float) -> int:
    """However many callers wait, the store is asked once a tick."""
    with store.peek() as db:
        return service.newest(db)


@router.get("/events")
async def list_events(
    _: Viewer,
    platform: ThePlatform,
    cursor: Annotated[
        str | None,
        Query(pattern=r"^([0-9]{1,16}|now)$", description="The last `next`, or `now`. With none: the oldest kept."),
    ] = None,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 100,
    type: Annotated[
        tuple[Line, ...], Query(max_length=16, description="A type or its beginning, such as `jointwatch.alarm.`.")
    ] = (),
    robot: Name | None = None,
    wait: Annotated[float, Query(ge=0, le=25, description="Seconds to wait for an event if there is none yet.")] = 0,
) -> Feed:
    """Every event, oldest first, each once. With `wait`, call it in a loop for live updates."""

    def read(position: str | None) -> Feed:
        with platform.store.read() as db:
            after = service.newest(db) if position == "now" else int(position) if position else None
            return service.read(db, after, limit, type, robot)

    deadline = time.monotonic() + wait
    feed = await run_in_threadpool(read, cursor)
    while not feed.items and time.monotonic() < deadline and not platform.stopping.is_set():
        await asyncio.sleep(_POLL_S)
        if await run_in_threadpool(_newest, platform.store, time.monotonic() // _POLL_S) != int(feed.next):
            feed = await run_in_threadpool(read, feed.next)
    return feed
