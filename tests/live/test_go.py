"""Exact records from hooks in stripped Go executables."""

import pytest
from harness.stage import Scenario
from pytest import approx

each_client = pytest.mark.parametrize("client", ["franz-go", "kafka-go"])


@pytest.mark.parametrize("client", ["franz-go", "kafka-go", "sarama"])
@pytest.mark.parametrize(("fault", "cause"), [("call 1500", "call"), ("sleep 1500", "sleep")])
def test_a_slow_record_is_named(stage, client, fault, cause):
    outcome = stage.play(Scenario(client, each="call 20", rate=10, faults=[fault], partitions=2, seconds=5))
    target = stage.redis if cause == "call" else None
    assert outcome.verdict == ("slow", cause, target)
    assert outcome.consumer["coverage"]["precision"] == "record"
    assert {each["topic"] for each in outcome.consumer["partitions"]} == {stage.topic}
    outcome.check_faults(cause, target)


@each_client
def test_a_dispatchers_marks_name_no_record(stage, client):
    outcome = stage.play(Scenario(client, {"workers": 4}, each="call 200", rate=40, seconds=5))
    assert outcome.verdict == ("slow", "call", stage.redis)
    assert {work["precision"] for work in outcome.consumer["slow_work"]} == {"range"}


@each_client
def test_what_is_fetched_ahead_is_not_taken_for_done(stage, client):
    outcome = stage.play(Scenario(client, each="call 10", rate=130, seconds=5))
    assert outcome.verdict == ("slow", "call", stage.redis)
    assert outcome.consumer["records"] == approx(len(outcome.works()), rel=0.03)
    assert outcome.consumer["partitions"][0]["position"] == approx(outcome.works()[-1]["records"][0][2] + 1, abs=1)
