"""Clients with no function to hook, explained from the wire. The probe attaches after they have started."""

import time
from dataclasses import replace

import pytest
from harness import churn
from harness.cases import thorough
from harness.stage import Scenario
from harness.transactions import READ_COMMITTED, leave_transaction_open

CAPTURED = "java-4"
CLIENTS = ["java-4-consumer", "franz-go", "kafkajs"]
LIKE_THOSE = ["java-3", "sarama", "kafka-go", "kafka-python", "aiokafka"]
each_client = pytest.mark.parametrize(
    "client", [*CLIENTS, "sarama", "aiokafka", *thorough(CAPTURED, "java-3", "kafka-go", "kafka-python")]
)
each_kind_of_client = pytest.mark.parametrize("client", [*CLIENTS, *thorough(CAPTURED, *LIKE_THOSE)])
java_and_go = pytest.mark.parametrize("client", ["franz-go", *thorough(CAPTURED)])


def play(stage, scenario):
    """Two of the clients have hooks."""
    return stage.play(replace(scenario, flags=["--no-uprobes"]))


def topics_of(consumer):
    return {each["topic"] for each in consumer["partitions"]}


@each_kind_of_client
def test_idle_on_an_empty_topic_is_healthy(stage, client):
    """The window holds the longest default fetch, of 10 s, only where it must."""
    outcome = play(stage, Scenario(client, seconds=12 if client == "kafka-go" else 7))
    assert outcome.verdict == ("healthy", None, None)
    assert topics_of(outcome.consumer) == {stage.topic}
    assert outcome.share("idle") + outcome.share("cpu_wait") > 0.85
    assert outcome.consumer["slow_work"] == []
    outcome.check_time_adds_up()


@each_client
def test_a_lookup_that_now_and_then_stalls(stage, client):
    scenario = Scenario(client, each="call 20", rate=10, faults=["call 2000"] * 2, partitions=2, seconds=10)
    outcome = play(stage, scenario)
    assert outcome.verdict == ("slow", "call", stage.redis)
    assert topics_of(outcome.consumer) == {stage.topic}
    assert outcome.consumer["coverage"]["precision"] == "range"
    outcome.check_ranges("call", stage.redis)
    outcome.check_time_adds_up()


@pytest.mark.parametrize("client", ["java-4-consumer", "franz-go", *thorough("kafkajs", CAPTURED, *LIKE_THOSE)])
def test_a_second_member_keeps_dying_and_coming_back(stage, client):
    arguments = {} if client == "java-4-consumer" else churn.QUICK_SESSIONS
    scenario = Scenario(client, arguments, each="call 2", rate=20, partitions=4, seconds=None)
    outcome = play(stage, replace(scenario, meanwhile=churn.die_for_good(2)))
    assert outcome.verdict == ("rebalancing", "rebalance", None)
    assert topics_of(outcome.consumer) == {stage.topic}
    rebalances = outcome.consumer["rebalances"]
    assert len(rebalances) >= 2
    protocol = {"java-4-consumer": "consumer", "franz-go": "cooperative"}.get(client, "classic")
    assert {(each["trigger"], each["protocol"]) for each in rebalances} == {("other_member", protocol)}
    outcome.check_time_adds_up()


@java_and_go
def test_a_pool_whose_calls_are_slow(stage, client):
    outcome = play(stage, Scenario(client, {"workers": 4}, each="call 200", rate=40, seconds=7))
    assert outcome.verdict == ("slow", "call", stage.redis)
    assert outcome.consumer["attribution"] == "process"


@java_and_go
def test_two_groups_in_one_process_and_one_is_slow(stage, client):
    audit, auditors = f"audit-{stage.topic}", f"audit-{stage.group}"
    with stage.open_topic(audit).flowing(10, "call 2"):
        outcome = play(stage, Scenario(client, {"also": f"{auditors}:{audit}"}, each="call 80", rate=20, seconds=8))
    (other,) = (each for each in outcome.report["consumers"] if each["group"] != stage.group)
    assert outcome.verdict == ("slow", "call", stage.redis)
    assert (other["group"], other["verdict"]["state"]) == (auditors, "healthy")
    assert (topics_of(outcome.consumer), topics_of(other)) == ({stage.topic}, {audit})


@pytest.mark.parametrize("client", ["java-4-consumer", *thorough("java-4")])
def test_a_sleeping_java_handler(stage, client):
    assert stage.play(Scenario(client, each="sleep 80", rate=20)).verdict == ("slow", "sleep", None)


def test_a_transaction_that_was_already_open_on_a_quiet_topic_is_never_healthy(stage):
    leave_open = leave_transaction_open(stage)

    def outlast_the_fetch(stage):
        leave_open(stage)
        time.sleep(1.5)

    outcome = play(stage, Scenario("java-4", READ_COMMITTED, before=outlast_the_fetch))
    assert outcome.verdict[0] == "unknown"
    assert "transaction" in outcome.consumer["verdict"]["summary"]


@pytest.mark.thorough
def test_the_whole_backlog_was_fetched_before_the_probe_came(stage):
    outcome = stage.play(Scenario("java-3", each="call 10", backlog=2000))
    assert outcome.verdict == ("slow", "call", stage.redis)


@java_and_go
def test_a_hang_on_the_last_record_is_never_healthy(stage, client):
    """The record comes in the fetch that is in flight at attach, which is not seen. Go goes on fetching."""
    hang = Scenario(
        client, meanwhile=lambda _: stage.traffic.send("call 60000"), flags=["--stuck-after", "3s", "--no-uprobes"]
    )
    outcome = stage.play(replace(hang, seconds=5))
    assert outcome.verdict == ("stuck", "call", stage.redis)
    assert outcome.consumer["slow_work"][0]["in_progress"]
