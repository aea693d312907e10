"""What only a process's memory shows: a hang or a pause from before whylag came, and Java behind TLS."""

import pytest
from harness.captures import inflated
from harness.cases import thorough
from harness.paths import WORKLOADS
from harness.stage import Scenario
from incidents.programs import MISBEHAVING
from incidents.timing import SOON_STUCK, When, sends
from pytest import approx

# The file in which each waits for Redis, and text that only that line has. The C++ workload has no lines.
WAITS = {
    "java-4": ("java/Steps.java", "getInputStream().read"),
    "java-4-consumer": ("java/Steps.java", "getInputStream().read"),
    "confluent-kafka": ("steps.py", "self.redis.recv(64)"),
    "kafka-python": ("steps.py", "self.redis.recv(64)"),
    "aiokafka": ("pure_python.py", "await replies.read(64)"),
    **dict.fromkeys(["sarama", "franz-go", "kafka-go"], ("go/steps.go", "redis.Read(")),
}


def check_line(code, client):
    file, text = WAITS[client]
    assert code["file"] == (WORKLOADS / file).name
    assert text in (WORKLOADS / file).read_text().splitlines()[code["line"] - 1]


@pytest.mark.parametrize(
    "client",
    [
        "java-4",
        "sarama",
        "aiokafka",
        "c++",
        *thorough("java-4-consumer", "confluent-kafka", "kafka-python", "franz-go", "kafka-go"),
    ],
)
def test_a_hang_from_before_whylag_came_has_its_age_peer_and_line_and_no_record_gets_out(stage, client):
    stage.capture = stage.directory / "capture"
    outcome = stage.play(
        When.BEFORE.plant(sends("call 600000"), Scenario(client, each="call 2", rate=10, seconds=4, flags=SOON_STUCK))
    )
    assert outcome.verdict == ("stuck", "call", stage.redis)
    (task,) = (each for each in outcome.consumer["tasks"] if each["last_poll_seconds"])
    assert task["last_poll_seconds"] == approx(outcome.end - outcome.faults[0].time, abs=0.3)
    assert outcome.partition(0)["state"] == "blocked"
    stack = outcome.consumer["slow_work"][0]["stack"]
    assert not stack["cut_short"]
    if client in WAITS:
        check_line(outcome.consumer["verdict"]["code"], client)
    else:
        assert "main" in stack["frames"]
    assert b"call 600000" not in inflated(stage.capture)


def test_a_partition_that_was_paused_before_whylag_came(stage):
    scenario = Scenario(MISBEHAVING, each="call 2", rate=10, partitions=3, seconds=4)
    outcome = stage.play(When.BEFORE.plant(sends("pause"), scenario))
    assert outcome.verdict[0] == "unknown"
    paused = [each["partition"] for each in outcome.consumer["partitions"] if each["state"] == "paused"]
    assert paused == [outcome.faults[0].partition]


@pytest.mark.parametrize("client", ["java-4", *thorough("java-4-consumer")])
def test_java_behind_tls_with_no_flag(stage, client):
    stage.is_encrypted = True
    outcome = stage.play(Scenario(client, each="call 20", rate=10, faults=["call 1500"], partitions=2))
    assert outcome.verdict == ("slow", "call", stage.redis)
    check_line(outcome.consumer["verdict"]["code"], client)
    assert {each["topic"] for each in outcome.consumer["partitions"]} == {stage.topic}
    assert outcome.listed(outcome.faults[0])["seconds"] == approx(outcome.true_seconds(outcome.faults[0]), rel=0.05)
