from jointwatch_services.leases import every
from jointwatch_services.platform import Platform
from jointwatch_services.running import paced
from jointwatch_services.telemetry.summaries import settle_group, unsettled

LONGEST_PAUSE_S = 300
"""Only SQL readers see the delay: the API settles a stream before it reads its summaries."""

_CHANNELS_A_STEP = 300


def _settle_all(platform: Platform) -> None:
    for group in paced(unsettled(platform.store, width=_CHANNELS_A_STEP), platform.stopping):
        settle_group(platform.store, group)


LOOPS = {"summaries": every(15, "summaries", _settle_all, longest_s=LONGEST_PAUSE_S)}
