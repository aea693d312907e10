"""--brokers and --kafka-config."""

import ctypes
import json
import subprocess

import pytest
from harness.cases import thorough
from harness.clients import java
from harness.paths import WHYLAG
from harness.processes import free_ports
from harness.stage import Scenario


def by_id(flags=(), seconds=4):
    """This client names a topic by its ID alone, and under ZGC its memory is not read."""
    client = [*java("kafka4", options=["-XX:+UseZGC"]), "group.protocol=consumer", "auto.commit.interval.ms=500"]
    return Scenario(client, each="call 2", rate=20, seconds=seconds, flags=flags)


def topic_of(outcome):
    (partition,) = outcome.consumer["partitions"]
    return partition["topic"]


def test_without_a_lookup_a_topic_is_shown_by_its_id(stage):
    outcome = stage.play(by_id())
    assert topic_of(outcome).startswith("id:")
    assert "topic_name_unknown" in outcome.notes
    assert outcome.verdict[0] == "healthy"


def test_a_lookup_over_tls_gives_the_name_and_joins_no_group(stage):
    config = stage.directory / "kafka.properties"
    lines = ["\ufeffsecurity.protocol = SSL", f"ssl.ca.location={stage.broker.certificate}", f"group.id=x{stage.group}"]
    config.write_bytes("\r\n".join(lines).encode())
    # The group shows in a heartbeat, within 3 s, and a round of look-ups must follow that.
    outcome = stage.play(by_id(["--brokers", stage.broker.tls_address, "--kafka-config", config], seconds=7))
    assert topic_of(outcome) == stage.topic
    assert outcome.notes == {"no_hooks", "no_client_state"}
    assert outcome.consumer["rebalances"] == []
    groups = stage.broker.admin.list_consumer_groups().result(30).valid
    assert [each.group_id for each in groups if stage.group in each.group_id] == [stage.group]


def java_properties(stage, module, store_type):
    login, store = stage.broker.login, stage.directory / "trust store"
    if store_type == "PEM":
        store.write_text(stage.broker.certificate.read_text())
    else:
        keytool = ["keytool", "-importcert", "-noprompt", "-storepass", "changeit", "-storetype", store_type]
        subprocess.run(
            [*keytool, "-file", stage.broker.certificate, "-keystore", store], check=True, capture_output=True
        )
    config = stage.directory / "client.properties"
    config.write_text(f"""bootstrap.servers=elsewhere:9092
key.deserializer=org.apache.kafka.common.serialization.StringDeserializer
auto.offset.reset=none
security.protocol: SASL_SSL
sasl.mechanism={"PLAIN" if "Plain" in module else "SCRAM-SHA-256"}
sasl.jaas.config=org.apache.kafka.common.security.{module} required \\
    username="{login["user"]}" \\
    password='{login["password"]}';
ssl.truststore.location={store}
ssl.truststore.type={store_type}
ssl.truststore.password=changeit
ssl.endpoint.identification.algorithm=
""")
    return ["--brokers", login["brokers"], "--kafka-config", config]


def no_longer_fetching(flags):
    full = {"queued.min.messages": 1, "fetch.queue.backoff.ms": 60000}
    return Scenario(arguments=full, each="call 10", backlog=1500, seconds=4, flags=flags)


@pytest.mark.parametrize("store_type", ["PKCS12", *thorough("PEM")])
def test_with_a_java_clients_properties_it_learns_the_end_of_a_client_that_has_stopped_fetching(stage, store_type):
    outcome = stage.play(no_longer_fetching(java_properties(stage, "plain.PlainLoginModule", store_type)))
    assert "lookup_failed" not in outcome.notes
    assert outcome.consumer["partitions"][0]["end"] == 1500


def test_scram_logs_in_or_else_the_library_that_cannot_is_named(stage):
    outcome = stage.play(no_longer_fetching(java_properties(stage, "scram.ScramLoginModule", "PKCS12")))
    if ctypes.CDLL("librdkafka.so.1").rd_kafka_version() >= 0x02060100:
        assert "lookup_failed" not in outcome.notes
        assert outcome.consumer["partitions"][0]["end"] == 1500
    else:
        assert "lookup_failed" in outcome.notes
        assert "a build with 2.6.1 or later" in json.dumps(outcome.report)


def test_for_a_jks_store_it_gives_a_command_that_works(stage):
    command = [WHYLAG, "report", *java_properties(stage, "plain.PlainLoginModule", "JKS"), "--", "true"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2
    conversion = result.stderr[result.stderr.index("keytool") :].strip()
    subprocess.run(f"{conversion} -srcstorepass changeit -deststorepass changeit", shell=True, check=True)
    (stage.directory / "trust store.p12").rename(stage.directory / "trust store")
    assert subprocess.run(command).returncode == 4


def test_a_broker_that_is_not_there_costs_only_the_lookup(stage):
    outcome = stage.play(by_id(["--brokers", f"127.0.0.1:{free_ports(1)[0]}"]))
    assert "lookup_failed" in outcome.notes
    assert outcome.verdict[0] == "healthy"


@pytest.mark.parametrize(
    ("text", "words"), [("no.such=1\n", "line 1"), ("\nsasl.password hunter2\n", "line 2"), (None, "cannot be read")]
)
def test_a_bad_config_stops_before_any_watching(tmp_path, text, words):
    config = tmp_path / "kafka.properties"
    if text:
        config.write_text(text)
    command = [WHYLAG, "report", "--brokers", f"127.0.0.1:{free_ports(1)[0]}", "--kafka-config", config, "--", "true"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2
    assert words in result.stderr
    assert "watching" not in result.stderr and "hunter2" not in result.stderr
