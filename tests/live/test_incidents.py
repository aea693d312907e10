"""Incidents on librdkafka, with the probe attached to a consumer that is already running."""

import pytest
from harness import cgroups, churn
from harness.cases import thorough
from harness.files import write_json
from harness.outcome import seconds_of, total
from harness.stage import Scenario
from pytest import approx

each_client = pytest.mark.parametrize("client", ["c++", *thorough("confluent-kafka")])
# A callback can lose the CPU between its start and its look at the clock.
PREEMPTION = 0.01


@pytest.mark.thorough
@each_client
def test_idle_on_an_empty_topic_is_healthy(stage, client):
    outcome = stage.play(Scenario(client, partitions=2, seconds=3))
    assert outcome.verdict == ("healthy", None, None)
    assert outcome.share("idle") > 0.97
    assert outcome.consumer["records"] == 0
    assert outcome.consumer["latency"] is None
    lags = [(each["topic"], each["lag_records"], each["lag_seconds"]) for each in outcome.consumer["partitions"]]
    assert lags == [(stage.topic, 0, 0)] * 2
    outcome.check_time_adds_up()


@each_client
def test_busy_and_keeping_up_is_healthy(stage, client):
    outcome = stage.play(Scenario(client, each="call 5", rate=80, partitions=3, seconds=4))
    assert outcome.verdict == ("healthy", None, None)
    assert outcome.consumer["verdict"]["advice"] is None
    assert outcome.consumer["verdict"]["trend"] == "steady"
    assert outcome.consumer["records"] == approx(len(outcome.works()), abs=2)
    assert outcome.consumer["rebalances"] == []
    outcome.check_nothing_quick_is_listed()
    outcome.check_time_adds_up()


@each_client
@pytest.mark.parametrize("wait", ["poll", *thorough("recv")])
def test_a_lookup_that_now_and_then_stalls(stage, client, wait):
    scenario = Scenario(
        client, {"wait": wait}, each="call 20", rate=20, faults=["call 2000"] * 2, partitions=2, seconds=9
    )
    outcome = stage.play(scenario)
    assert outcome.verdict == ("slow", "call", stage.redis)
    outcome.check_faults("call", stage.redis)
    outcome.check_time_adds_up()

    assert all(outcome.listed(fault)["delayed_records"] >= 30 for fault in outcome.faults)
    latency = outcome.consumer["latency"]
    assert latency["max"] > 2
    assert latency["stages"]["queued"] > 5 * latency["stages"]["processing"]
    assert seconds_of(latency["causes"], "call", stage.redis) > 0.9 * total(latency["causes"])
    assert next(entry for entry in outcome.consumer["handler_time"] if entry["cause"] == "call")["kind"] == "redis"


@pytest.mark.thorough
@each_client
def test_each_record_parses_a_file_from_a_slow_disk(stage, client):
    path = write_json(stage.directory / "rates.json", 2 << 20)
    prefix = cgroups.inside(stage.enter_context(cgroups.slow_disk(stage.directory, 8 << 20)))
    outcome = stage.play(Scenario(client, prefix=prefix, each=f"parse {path}", rate=6, seconds=5))
    assert outcome.verdict in [("slow", "disk", path), ("slow", "parse", path)]
    assert outcome.share("disk", path) > 0.3
    assert outcome.share("parse", path) > 0.02
    assert outcome.share("cpu") < outcome.share("parse", path)
    outcome.check_time_adds_up()


def test_a_few_records_parse_a_file_from_a_slow_disk(stage):
    path = write_json(stage.directory / "rates.json", 2 << 20)
    prefix = cgroups.inside(stage.enter_context(cgroups.slow_disk(stage.directory, 2 << 20)))
    outcome = stage.play(Scenario(prefix=prefix, each="call 5", rate=20, faults=[f"parse {path}"] * 2))
    assert outcome.verdict == ("slow", "disk", path)
    outcome.check_faults("disk", path)
    outcome.check_time_adds_up()


def check_rebalances(outcome, at_least):
    assert outcome.verdict == ("rebalancing", "rebalance", None)
    finished = [each for each in outcome.consumer["rebalances"] if not each["in_progress"]]
    for each, true_pause in zip(finished, outcome.true_pauses(), strict=True):
        print(f"measured: pause of {true_pause:.4f}s {each['paused_seconds'] / true_pause - 1:+.4%}")
        assert each["paused_seconds"] == approx(true_pause, rel=0.1, abs=PREEMPTION)
        assert each["seconds"] >= each["paused_seconds"]
        assert (each["trigger"], each["protocol"]) == ("other_member", "classic")
    assert len(finished) >= at_least
    outcome.check_nothing_quick_is_listed()
    outcome.check_time_adds_up()


@pytest.mark.thorough
@each_client
def test_a_second_member_keeps_dying_and_coming_back(stage, client):
    scenario = Scenario(
        client, churn.QUICK_SESSIONS, each="call 2", rate=40, partitions=4, seconds=None, meanwhile=churn.die(3)
    )
    outcome = stage.play(scenario)
    check_rebalances(outcome, at_least=3)
    assert seconds_of(outcome.consumer["handler_time"], "rebalance") == approx(sum(outcome.true_pauses()), rel=0.1)


def test_a_second_member_keeps_joining_and_leaving(stage):
    heartbeats = {"heartbeat.interval.ms": 2000}
    scenario = Scenario(
        arguments=heartbeats, each="call 2", rate=40, partitions=4, seconds=None, meanwhile=churn.leave_politely(2)
    )
    check_rebalances(stage.play(scenario), at_least=4)


@pytest.mark.thorough
@each_client
def test_one_fast_call_a_record_with_a_growing_backlog(stage, client):
    outcome = stage.play(Scenario(client, each="call 10", rate=160, seconds=5))
    assert outcome.verdict == ("slow", "call", stage.redis)
    assert outcome.consumer["verdict"]["trend"] == "growing"
    assert outcome.consumer["handler_time"][0]["count"] == approx(outcome.consumer["records"], abs=2)
    (partition,) = outcome.consumer["partitions"]
    assert partition["position"] == approx(outcome.works()[-1]["records"][0][2] + 1, abs=1)
    assert partition["lag_records"] == partition["end"] - partition["position"]
    assert partition["lag_seconds"] == approx(partition["lag_records"] / 160, rel=0.15)
    outcome.check_nothing_quick_is_listed()
    outcome.check_time_adds_up()


@pytest.mark.parametrize(
    ("client", "codec"),
    [
        ("confluent-kafka", "zstd"),
        ("c++", "lz4"),
        ("c++", "gzip"),
        ("c++", "snappy"),
        *thorough(("confluent-kafka", "none")),
    ],
)
def test_the_whole_backlog_is_already_in_memory(stage, client, codec):
    producer = {"compression.type": codec, "linger.ms": 50}
    faults = ["call 300", "call 500"]
    scenario = Scenario(
        client, producer=producer, each="call 10", backlog=2000, faults=faults, fault_span=(0.15, 0.18), seconds=6
    )
    outcome = stage.play(scenario)
    assert outcome.verdict == ("slow", "call", stage.redis)
    outcome.check_faults("call", stage.redis)
    outcome.check_time_adds_up()
    assert outcome.consumer["latency"]["stages"]["queued"] is None
    assert seconds_of(outcome.consumer["latency"]["causes"], "unknown", "before_window") > 0.4
