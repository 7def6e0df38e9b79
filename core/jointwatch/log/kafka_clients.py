"""Opens kafka-python's clients with settings that lose nothing, and gets rid of them without waiting."""

import logging
from contextlib import ExitStack, suppress
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import KafkaError
from kafka.net.compat import KafkaNetClient

from jointwatch.log.base import MAX_VALUE_BYTES
from jointwatch.log.kafka_url import KafkaUrl

MAX_BATCH_BYTES = MAX_VALUE_BYTES + 10_000

# At DEBUG the library logs its settings and every byte that it sends, passwords included. Its warnings come with
# each connection and each busy moment, and what matters in them reaches the caller as an error.
logging.getLogger("kafka").setLevel(logging.ERROR)


def open_admin(url: KafkaUrl) -> KafkaAdminClient:
    return _open(KafkaAdminClient, url)


def open_producer(url: KafkaUrl) -> KafkaProducer:
    return _open(
        KafkaProducer,
        url,
        acks="all",
        enable_idempotence=True,
        allow_auto_create_topics=False,
        metrics_enabled=False,
        max_request_size=MAX_BATCH_BYTES,
        batch_size=2**18,
        linger_ms=1_000,  # `append` flushes, so this only keeps its messages together
        max_block_ms=_milliseconds(url),
        # `append` gives up first, on everything at once. If batches expired singly, a later one could still arrive.
        delivery_timeout_ms=10 * _milliseconds(url),
    )


def open_consumer(url: KafkaUrl) -> KafkaConsumer:
    return _open(
        KafkaConsumer,
        url,
        group_id=None,
        enable_auto_commit=False,
        auto_offset_reset="none",
        allow_auto_create_topics=False,
        metrics_enabled=False,
        fetch_max_wait_ms=250,  # a reader that changes its position waits for the fetch in flight
    )


def abandon(producer: KafkaProducer) -> None:
    """Drop what is unsent. `close(timeout=0)` alone raises from its flush, and leaves the sender retrying."""
    producer._sender.force_close()
    with suppress(KafkaError):
        producer.close(timeout=0)


def _open(kind: Any, url: KafkaUrl, **settings: Any) -> Any:
    if url.user:
        login = {"sasl_plain_username": url.user, "sasl_plain_password": url.secret()}
        settings.update(login, sasl_mechanism=url.sasl.upper())
    with ExitStack() as on_failure:

        def network(**config: Any) -> KafkaNetClient:
            """A client that fails to start would otherwise leave its thread and sockets behind."""
            client = KafkaNetClient(**config)
            on_failure.callback(client.close)
            _fail_with_the_cause(client._manager, url)
            return client

        opened = kind(
            bootstrap_servers=url.addresses,
            client_id="jointwatch",
            security_protocol=("SASL_" if url.user else "") + ("SSL" if url.tls else "PLAINTEXT"),
            ssl_context=url.ssl_context(),
            bootstrap_timeout_ms=_milliseconds(url),
            request_timeout_ms=_milliseconds(url),
            reconnect_backoff_max_ms=2_000,
            kafka_client=network,
            **settings,
        )
        on_failure.pop_all()
    return opened


def _fail_with_the_cause(manager: Any, url: KafkaUrl) -> None:
    """Give up once every broker in the URL has failed, and say why.

    Left alone, the library tries until its time is up, and reports a closed port, an untrusted certificate and
    a wrong password alike as that time-out.
    """
    connect = manager.get_connection
    failures: dict[object, Exception] = {}

    def watched(node: Any, **options: Any) -> Any:
        if manager.bootstrapped:
            return connect(node, **options)
        if len(failures) >= len(manager.cluster.bootstrap_brokers()):
            causes = "; ".join(dict.fromkeys(map(str, failures.values())))
            hint = " (a broker hangs up on a wrong login, or if it wants TLS)" if "disconnected" in causes else ""
            raise KafkaError(f"cannot connect {'with' if url.tls else 'without'} TLS: {causes}{hint}")
        connection = connect(node, **options)
        connection.init_future.add_errback(failures.__setitem__, node)
        return connection

    manager.get_connection = watched


def _milliseconds(url: KafkaUrl) -> int:
    return round(url.timeout_s * 1000)
