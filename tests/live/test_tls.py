"""Consumers behind SASL_SSL, on connections that were open before the probe came."""

from dataclasses import replace

import pytest
from harness import churn
from harness.cases import thorough
from harness.outcome import holds
from harness.stage import Scenario
from pytest import approx

CLIENTS = ["confluent-kafka", "kafka-python", "kafkajs", "franz-go", "java-4"]
EXACT = ["confluent-kafka", "franz-go", "java-4"]
STALLS = Scenario(each="call 20", rate=10, faults=["call 1500"] * 2, partitions=2, seconds=8)


def play(stage, scenario, client, flags=("--tls", "--jvm-attach")):
    """Kafka 4 refuses the SCRAM of the librdkafka that Debian's kcat has."""
    login = stage.broker.login | ({"mechanism": "PLAIN"} if client == "kcat" else {})
    return stage.play(replace(scenario, client=client, arguments=scenario.arguments | login, flags=flags))


def check_wire(stage, outcome):
    assert outcome.consumer["coverage"]["transport"] == "tls"
    assert "tls" not in outcome.notes
    assert {each["topic"] for each in outcome.consumer["partitions"] if each["end"] is not None} == {stage.topic}
    outcome.check_time_adds_up()


@pytest.mark.parametrize("client", [*CLIENTS, *thorough("aiokafka")])
def test_a_lookup_that_now_and_then_stalls(stage, client):
    outcome = play(stage, STALLS, client)
    assert outcome.verdict == ("slow", "call", stage.redis)
    (outcome.check_faults if client in EXACT else outcome.check_ranges)("call", stage.redis)
    check_wire(stage, outcome)


@pytest.mark.thorough
def test_kcat_whose_reader_now_and_then_stalls(stage):
    outcome = play(stage, STALLS, "kcat")
    assert outcome.verdict == ("slow", "pipe", "stdout")
    outcome.check_faults("pipe", "stdout")
    check_wire(stage, outcome)


@pytest.mark.parametrize(
    "client", ["java-4", *thorough("confluent-kafka", "kafka-python", "kafkajs", "franz-go", "kcat")]
)
def test_a_second_member_keeps_dying_and_coming_back(stage, client):
    scenario = Scenario(arguments=churn.QUICK_SESSIONS, each="call 2", rate=20, partitions=4, seconds=None)
    outcome = play(stage, replace(scenario, meanwhile=churn.die_for_good(2)), client)
    assert outcome.verdict == ("rebalancing", "rebalance", None)
    assert {each["trigger"] for each in outcome.consumer["rebalances"]} == {"other_member"}
    check_wire(stage, outcome)


@pytest.mark.parametrize(("client", "flags"), [("franz-go", []), ("java-4", ["--jvm-attach"])])
def test_without_the_flag_hooks_still_give_exact_records(stage, client, flags):
    outcome = play(stage, replace(STALLS, faults=["call 1500"], seconds=6), client, flags)
    outcome.group = outcome.report["consumers"][0]["group"]
    assert outcome.verdict == ("slow", "call", stage.redis)
    outcome.check_faults("call", stage.redis)
    assert outcome.share("call", stage.broker.login["brokers"]) == 0
    assert "--tls" in outcome.note("tls")


@pytest.mark.parametrize("client", ["aiokafka", *thorough("kafka-python")])
def test_without_the_flag_pythons_memory_gives_ranges(stage, client):
    outcome = play(stage, STALLS, client, [])
    assert outcome.verdict == ("slow", "call", stage.redis)
    assert outcome.consumer["records"] == approx(len(outcome.works()), abs=4)
    for fault in outcome.faults:
        assert any(holds(work, stage.topic, fault.partition, fault.offset) for work in outcome.consumer["slow_work"])


@pytest.mark.parametrize("client", ["java-4", "kafkajs", *thorough("kafka-python")])
def test_without_the_flag_the_long_poll_is_idle(stage, client):
    """KafkaJS's memory is not read, so nothing shows its group and its records."""
    outcome = play(stage, Scenario(each="call 50", rate=4, seconds=7), client, [])
    outcome.group = None if client == "kafkajs" else stage.group
    assert outcome.verdict == ("unknown" if client == "kafkajs" else "healthy", None, None)
    assert outcome.share("call") == outcome.share("call", stage.redis) > 0.1
    assert outcome.share("idle") > 0.5
    assert "--tls" in outcome.note("tls")
