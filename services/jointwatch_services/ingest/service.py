"""Checks what an edge sends, and writes it to the log. An edge may write only its own robots."""

from collections.abc import Collection, Sequence

from prometheus_client import Counter

from jointwatch import codec
from jointwatch.errors import InputError
from jointwatch.findings import Finding
from jointwatch.log import FINDINGS, FRAMES, Message
from jointwatch.uplink import MAX_MESSAGE_BYTES, MAX_TEXT, TOPICS, Envelope, Receipt
from jointwatch_services.ingest.gathering import Append
from jointwatch_services.telemetry.writing import check_span

_LATER_VERSIONS = range(codec.VERSION + 1, 16)
_MESSAGES = Counter("jointwatch_edge_messages", "Messages that edges sent, by what became of them.", ["outcome"])


def admit(append: Append, own: Collection[str], envelopes: Sequence[Envelope]) -> Receipt:
    """Returns only when what it accepts is durable."""
    held = {envelope.key: reason for envelope in envelopes if (reason := _why_held(envelope, own))}
    rejected: dict[int, str] = {}
    by_topic: dict[str, list[Message]] = {}
    for index, envelope in enumerate(envelopes):
        if envelope.key in held:
            continue
        try:
            _check(envelope)
            by_topic.setdefault(envelope.topic, []).append(Message(envelope.key, envelope.value))
        except InputError as error:
            rejected[index] = str(error).replace("\0", "")[:MAX_TEXT]
    for topic, messages in by_topic.items():
        append(topic, messages)
    accepted = sum(map(len, by_topic.values()))
    counts = {"accepted": accepted, "rejected": len(rejected), "held": len(envelopes) - accepted - len(rejected)}
    for outcome, count in counts.items():
        _MESSAGES.labels(outcome).inc(count)
    return Receipt(accepted=accepted, held=held, rejected=rejected)


def _why_held(envelope: Envelope, own: Collection[str]) -> str:
    if envelope.key not in own:
        return "this robot does not belong to this edge: give it to the edge on the robot's page"
    if envelope.topic not in TOPICS or (
        envelope.topic == FRAMES and envelope.value and envelope.value[0] in _LATER_VERSIONS
    ):
        return "the agent is newer than the server: upgrade the server"
    return ""


def _check(envelope: Envelope) -> None:
    if len(envelope.value) > MAX_MESSAGE_BYTES:
        raise InputError(f"a message holds at most {MAX_MESSAGE_BYTES:,} bytes")
    robot = envelope.key  # a stage takes a handover's robot from its key
    if envelope.topic == FRAMES:
        header = codec.peek(envelope.value)
        check_span(header.start_ns, header.end_ns)
        robot = header.robot
    elif envelope.topic == FINDINGS:
        robot = Finding.decode(envelope.value).robot
    if robot != envelope.key:
        raise InputError(f"a message about {robot} was sent as one of {envelope.key}")
