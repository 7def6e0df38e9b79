"""One subscription, kept whole: sized to hold every sample, watched for silence, and with each node retried alone."""

# asyncua exports no names, and annotates plain numbers with types of its own.
# mypy: disable-error-code="attr-defined, arg-type"

import asyncio
import time
from collections.abc import Sequence
from urllib.parse import unquote

import numpy as np
from asyncua import Client, ua

from jointwatch.channels import JOINT_UNITS
from jointwatch.errors import InputError
from jointwatch_edge.connectors.mapping import element
from jointwatch_edge.connectors.opcua.browsing import AT_ONCE, numbers_in, read, units_of
from jointwatch_edge.connectors.opcua.changes import Changes, Item
from jointwatch_edge.connectors.opcua.options import OpcUaOptions
from jointwatch_edge.reasons import SourceError
from jointwatch_edge.stream import Stream

_KEEP_ALIVE_S = 0.5
_LIFETIME_S = 60


class Subscription:
    def __init__(self, client: Client, items: Sequence[Item], options: OpcUaOptions, stream: Stream) -> None:
        self._client, self._items, self._options, self._stream = client, items, options, stream
        self._changes = Changes(items, options, stream)
        self._messages: asyncio.Queue[ua.NotificationMessage | None] = asyncio.Queue()
        self._slowest_s = 0.0
        self._warning = ""
        self._suspect = False

    async def run(self) -> None:
        await self._create()
        for item in self._items:
            item.node, item.monitored_as = None, 0
        await self._monitor_the_missing()
        if not any(item.node for item in self._items):
            raise SourceError(self._problems())
        for item in self._items:
            if not item.node:
                self._changes.lose(item)
        expected, checked_at = None, time.monotonic()
        while (message := await self._messages.get()) is not None:
            for notification in message.NotificationData or ():
                if isinstance(notification, ua.StatusChangeNotification):
                    raise SourceError(f"the server ended the subscription ({notification.Status.name})")
            # A keep-alive bears the number of the next message.
            if expected and message.SequenceNumber > expected:
                self._stream.gap("a message from the server was lost")
            expected = message.SequenceNumber + bool(message.NotificationData)
            self._changes.take(message)
            self._stream.note = "; ".join(filter(None, (self._problems(), self._warning)))
            if time.monotonic() - checked_at > max(self._options.silence_s / 3, 2 * self._slowest_s):
                await self._check_for_life()
                await self._monitor_the_missing()
                checked_at = time.monotonic()
        raise SourceError("the server closed the connection")

    def _problems(self) -> str:
        return "; ".join(f"{item.name}: {item.problem}" for item in self._items if item.problem)

    async def _create(self) -> None:
        async def lost(_: Exception) -> None:
            self._messages.put_nowait(None)

        publish_s = self._options.publish_s
        wishes = ua.CreateSubscriptionParameters(
            RequestedPublishingInterval=1_000 * publish_s,
            RequestedLifetimeCount=round(_LIFETIME_S / publish_s),
            RequestedMaxKeepAliveCount=max(1, round(_KEEP_ALIVE_S / publish_s)),
            MaxNotificationsPerPublish=10_000,
            PublishingEnabled=True,
        )
        self._client.connection_lost_callback = lost
        self._granted = await self._client.uaclient.create_subscription(
            wishes, lambda result: self._messages.put_nowait(result.NotificationMessage)
        )

    async def _monitor_the_missing(self) -> None:
        if not (missing := [item for item in self._items if not item.node]):
            return
        if removed := [item.monitored_as for item in missing if item.monitored_as]:
            await self._client.uaclient.delete_monitored_items(
                ua.DeleteMonitoredItemsParameters(self._granted.SubscriptionId, removed)
            )
        namespaces = await self._client.get_namespace_array()
        for item in missing:
            item.node, item.monitored_as, item.newest = _resolve(item.source, namespaces), 0, None
            item.problem = "" if item.node else "the server has no such namespace"
        found = [item for item in missing if item.node]
        for start in range(0, len(found), AT_ONCE):
            some = found[start : start + AT_ONCE]
            for item, unit in zip(some, await units_of(self._client, _nodes(some)), strict=True):
                self._take_unit(item, unit)
            if some := [item for item in some if item.node]:
                await self._monitor(some)

    def _take_unit(self, item: Item, unit: str) -> None:
        item.unit = "%" if item.name == "speed_scaling" and item.needs_unit else unit
        channel = element(item.name, 0) if item.name in JOINT_UNITS else item.name
        try:
            if not self._options.signal(item.source, channel, item.unit).declared and item.needs_unit:
                raise InputError("the server gives no unit")
            self._changes.describe(item)
        except InputError as error:
            item.node, item.problem = None, f"{error}; give it under `units`"

    async def _monitor(self, items: Sequence[Item]) -> None:
        sampling_ms = 1_000 / self._options.rate_hz if self._options.rate_hz else 0
        requests = [
            ua.MonitoredItemCreateRequest(
                ua.ReadValueId(item.node, ua.AttributeIds.Value),
                ua.MonitoringMode.Reporting,
                ua.MonitoringParameters(
                    self._items.index(item), sampling_ms, QueueSize=self._options.queue_size, DiscardOldest=True
                ),
            )
            for item in items
        ]
        results = await self._client.uaclient.create_monitored_items(
            ua.CreateMonitoredItemsParameters(self._granted.SubscriptionId, ua.TimestampsToReturn.Both, requests)
        )
        for item, result in zip(items, results, strict=True):
            if not result.StatusCode.is_good():
                item.node, item.problem = None, result.StatusCode.name
                continue
            item.monitored_as = result.MonitoredItemId
            self._slowest_s = max(self._slowest_s, result.RevisedSamplingInterval / 1_000)
            held_ms = result.RevisedQueueSize * max(1, result.RevisedSamplingInterval)
            if held_ms < self._granted.RevisedPublishingInterval:
                # A queue of one overflows without a word.
                self._warning = f"the server queues only {result.RevisedQueueSize} value(s) a node: lower `publish_s`"

    async def _check_for_life(self) -> None:
        """Keep-alives alone may mean a robot at rest. If values have moved and twice nothing came, they do not."""
        heard, self._changes.heard = self._changes.heard, False
        moved = False
        if not heard:
            items = [item for item in self._items if item.node]
            for item, value in zip(items, await read(self._client, _nodes(items)), strict=True):
                moved |= item.newest is None or not np.array_equal(numbers_in(value), item.newest, equal_nan=True)
        if moved and self._suspect:
            raise SourceError("the subscription had stopped reporting changes")
        self._suspect = moved


def _nodes(items: Sequence[Item]) -> list[ua.NodeId]:
    return [item.node for item in items if item.node]


def _resolve(source: str, namespaces: Sequence[str]) -> ua.NodeId | None:
    node = ua.ExpandedNodeId.from_string(source)
    if not (uri := node.NamespaceUri):
        return ua.NodeId(node.Identifier, node.NamespaceIndex)
    # Parsing unquotes the URI, also where someone copied a namespace's own % signs as they are.
    index = next((index for index, known in enumerate(namespaces) if uri in (known, unquote(known))), None)
    return None if index is None else ua.NodeId(node.Identifier, index)
