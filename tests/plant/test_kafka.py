"""What is particular to Kafka: its URL, logins, topic settings and outages."""

import logging
import signal
import threading

import pytest
from kafka import KafkaAdminClient, KafkaProducer
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ACLResourcePatternType,
    ConfigResource,
    ResourcePattern,
    ResourceType,
)

from jointwatch.errors import InputError
from jointwatch.log import Cursor, LogError, Message, Trimmed, open_log
from jointwatch.log.base import MAX_VALUE_BYTES
from jointwatch.log.kafka_url import KafkaUrl
from tests.core.test_log import numbered, read_all, values
from tests.servers.kafka import Kafka
from tests.servers.process import HOST
from tests.support import eventually, free_port


def topic_settings(url, topic):
    parsed = KafkaUrl.parse(url)
    name = f"{parsed.prefix}.{topic}"
    with KafkaAdminClient(bootstrap_servers=parsed.addresses) as admin:
        described = admin.describe_configs([ConfigResource("topic", name)])
    return {key: setting["value"] for key, setting in described["topic"][name].items()}


@pytest.mark.parametrize(
    ("url", "tls"),
    [
        ("kafka://127.0.0.1:9092", False),
        ("kafka://localhost:9092,[::1]:9093/", False),
        ("kafka://localhost:9092,broker:9092", True),
        ("kafka://broker:9092?tls=off", False),
    ],
)
def test_cleartext_beyond_loopback_has_to_be_asked_for(url, tls):
    assert KafkaUrl.parse(url).tls is tls


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("kafka://me:hunter2@broker", "HOST:PORT"),
        ("kafka://me:hun/ter2@broker:9092", "percent-encoded"),
        ("kafka://me:22?hunter2@broker:9092", "percent-encoded"),
        ("kafka://me:hunter2@broker:99999", "65535"),
        ("kafka://me@broker:9092", "go together"),
        ("kafka://me:hunter2@broker:9092?partition=3", "partition: Extra inputs"),
        ("kafka://me:hunter2@broker:9092?partitions=0", "partitions: "),
        ("kafka://me:hunter2@broker:9092?sasl=kerberos", "scram-sha-512"),
        ("kafka://me:hunter2@broker:9092?ca_file=/no/such.pem", "ca_file: "),
    ],
)
def test_a_bad_url_names_its_fault_and_hides_its_password(url, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        open_log(url)
    assert "ter2" not in str(refusal.value)


@pytest.mark.parametrize("sasl", ["scram-sha-512", "plain"])
def test_sasl_over_tls_works_and_logs_no_password(kafka_server, sasl, caplog):
    caplog.set_level(logging.DEBUG)
    with open_log(kafka_server.fresh_secure_url(sasl=sasl)) as log:
        log.create("frames")
        log.append("frames", numbered(1))
        log.commit("ingest", log.starts("frames"))
        assert len(read_all(log, log.committed("ingest", "frames"))) == 12
    assert kafka_server.password not in caplog.text


def allow(kafka_server, user, kind, name, *operations):
    pattern = ResourcePattern(ResourceType[kind], name, ACLResourcePatternType.PREFIXED)
    rules = [ACL(f"User:{user}", "*", ACLOperation[it], ACLPermissionType.ALLOW, pattern) for it in operations]
    with KafkaAdminClient(bootstrap_servers=f"{HOST}:{kafka_server.port}") as admin:
        assert not admin.create_acls(rules)["failed"]


def succeeds(attempt):
    try:
        return attempt() or True
    except LogError:
        return False


def test_the_rights_that_the_docs_list_are_enough_and_an_edge_has_only_its_topic(kafka_server):
    allow(kafka_server, "guest", "TOPIC", "own.", "CREATE", "DELETE", "READ", "WRITE", "ALTER_CONFIGS")
    allow(kafka_server, "guest", "GROUP", "own.", "READ", "DELETE")
    allow(kafka_server, "guest", "TOPIC", "other.edge.cell", "WRITE")

    def as_guest(**options):
        return open_log(kafka_server.fresh_secure_url(user="guest", sasl="plain", **options))

    with open_log(kafka_server.fresh_url(prefix="other")) as platform, as_guest(prefix="other") as edge:
        platform.create("edge.cell")
        platform.create("frames")
        eventually(lambda: succeeds(lambda: edge.append("edge.cell", numbered(1))))
        with pytest.raises(LogError, match="TopicAuthorizationFailed"):
            edge.append("frames", numbered(1))
    with as_guest(prefix="own", retention_days=3) as log:
        log.create("frames")
        log.append("frames", numbered(1))
        log.commit("ingest", log.starts("frames"))
        assert len(read_all(log, log.committed("ingest", "frames"))) == 12
        log.forget("ingest")
        log.delete("frames")


def test_the_password_may_lie_in_a_file(kafka_server, tmp_path):
    (tmp_path / "password").write_text(f"{kafka_server.password}\n")
    with open_log(kafka_server.fresh_secure_url(password="", password_file=tmp_path / "password")) as log:
        log.create("frames")
        assert len(log.ends("frames")) == 4


def test_a_wrong_password_is_named_and_leaves_no_thread(kafka_server):
    threads = set(threading.enumerate())
    with open_log(kafka_server.fresh_secure_url(password="hunter2")) as log:
        for attempt in (lambda: log.create("frames"), lambda: log.append("frames", numbered(1))):
            with pytest.raises(LogError, match=r"wrong login|AuthenticationFailed") as refusal:
                attempt()
            assert "hunter2" not in str(refusal.value)
    eventually(lambda: set(threading.enumerate()) <= threads)


def test_a_broker_signed_by_another_authority_is_refused(kafka_server, private_ca):
    url = kafka_server.fresh_secure_url(ca_file=private_ca.ca_file)
    with open_log(url) as log, pytest.raises(LogError, match="certificate verify failed"):
        log.create("frames")


def test_an_absent_broker_is_named_and_a_second_one_is_enough(kafka_server):
    absent = f"127.0.0.1:{free_port()}"
    with open_log(f"kafka://{absent}") as log, pytest.raises(LogError, match=f"{absent}: .*(refused|ECONNREFUSED)"):
        log.create("frames")
    with open_log(kafka_server.fresh_url().replace("//", f"//{absent},")) as log:
        log.create("frames")
        assert len(log.ends("frames")) == 4


def test_topics_are_made_to_lose_nothing_and_follow_the_urls_retention(kafka_url):
    with open_log(kafka_url) as log:
        log.create("frames")
    made = topic_settings(kafka_url, "frames")
    assert made["message.timestamp.type"] == "LogAppendTime"
    assert (made["retention.ms"], made["flush.messages"]) == (str(7 * 86_400_000), "1")
    with open_log(f"{kafka_url}&retention_days=30") as log:
        log.create("frames")
    eventually(lambda: topic_settings(kafka_url, "frames")["retention.ms"] == str(30 * 86_400_000))


def test_another_number_of_partitions_is_refused(kafka_url):
    with open_log(kafka_url) as log:
        log.create("frames")
    other = kafka_url.replace("partitions=4", "partitions=6")
    with open_log(other) as log:
        for attempt in (lambda: log.create("frames"), lambda: log.append("frames", numbered(1))):
            with pytest.raises(InputError, match="partitions=4"):
                attempt()


def test_more_copies_than_brokers_is_refused_with_the_reason(kafka_server):
    with open_log(kafka_server.fresh_url(replication=3)) as log, pytest.raises(LogError, match="only 1 broker"):
        log.create("frames")


def test_the_largest_message_passes_and_a_larger_is_refused_before_any_is_sent(kafka_url):
    with open_log(kafka_url) as log:
        log.create("frames")
        with pytest.raises(InputError, match="at most"):
            log.append("frames", [Message("a", b"first"), Message("a", bytes(MAX_VALUE_BYTES + 1))])
        log.append("frames", [Message("a", bytes(MAX_VALUE_BYTES))])
        assert [len(value) for value in values(read_all(log, log.starts("frames")))] == [MAX_VALUE_BYTES]


def test_another_clients_messages_are_read_whatever_their_clock_or_key(kafka_url):
    parsed = KafkaUrl.parse(kafka_url)
    with open_log(kafka_url) as log, KafkaProducer(bootstrap_servers=parsed.addresses) as other:
        log.create("frames")
        for key, value in [(b"robot-7", b"next year"), (None, b"no key"), (b"\xff", None)]:
            other.send(f"{parsed.prefix}.frames", value, key, timestamp_ms=4_000_000_000_000).get(60)
        records = {record.value: record for record in read_all(log, log.starts("frames"))}
        assert records.keys() == {b"next year", b"no key", b""}
        assert records[b"next year"].cursor.partition == log.partition_of("robot-7")


def test_a_position_past_the_end_of_a_topic_made_anew_is_a_loss(kafka_url):
    with open_log(kafka_url) as log:
        log.create("frames")
        with pytest.raises(Trimmed) as loss:
            log.read({Cursor("frames", 0): 1_000})
        assert loss.value.resume == 0


def test_an_outage_is_an_error_and_the_same_log_carries_on_after_it():
    with Kafka(quick=True) as kafka:
        url = kafka.fresh_url(timeout_s=2)
        with open_log(url) as log:
            eventually(lambda: succeeds(lambda: log.create("frames")))
            eventually(lambda: succeeds(lambda: log.append("frames", [Message("a", b"before")])))
            start = {Cursor("frames", log.partition_of("a")): 0}
            eventually(lambda: succeeds(lambda: log.read(start)))

            kafka.process.send_signal(signal.SIGSTOP)
            with pytest.raises(LogError):
                log.append("frames", [Message("a", b"given up")])
            kafka.kill()
            with pytest.raises(LogError):
                read_all(log, start)

            kafka.start()
            eventually(lambda: succeeds(lambda: log.append("frames", [Message("a", b"after")])))
            found = values(eventually(lambda: succeeds(lambda: read_all(log, start))))
            assert list(dict.fromkeys(found)) == [b"before", b"after"]
