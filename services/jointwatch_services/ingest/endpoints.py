from fastapi import APIRouter
from fastapi.concurrency import run_in_threadpool

from jointwatch import uplink
from jointwatch_services.access.scopes import Edge
from jointwatch_services.api import PREFIX, RawBody, ThePlatform, raw_body
from jointwatch_services.ingest.service import admit
from jointwatch_services.robots.service import robots_of

router = APIRouter(tags=["edges"])


@router.post(
    uplink.INGEST.removeprefix(PREFIX), openapi_extra=raw_body(uplink.MAX_BATCH_BYTES, uplink.BATCH_MEDIA_TYPE)
)
async def send_batch(caller: Edge, platform: ThePlatform, body: RawBody) -> uplink.Receipt:
    def take() -> uplink.Receipt:
        envelopes = uplink.decode_batch(body)
        with platform.store.peek() as db:
            own = robots_of(db, caller.subject)
        return admit(platform.gatherer.append, own, envelopes)

    # A plain route would go to a thread a second time, to write its reply.
    return await run_in_threadpool(take)
