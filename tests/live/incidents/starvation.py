"""The handler is free, and records reach it late."""

from harness.stage import Scenario
from harness.transactions import READ_COMMITTED, leave_transaction_open
from pytest import approx

from .answers import STALE_RECORDS, expect, said
from .catalogue import JAVA, LIBRDKAFKA, incident
from .programs import MISBEHAVING
from .timing import ordinary, stamps


@incident(18)
def a_large_fetch_min_bytes_on_a_quiet_topic(stage, client):
    arguments = {"fetch.min.bytes": 1_000_000, "fetch.max.wait.ms" if client == JAVA else "fetch.wait.max.ms": 1500}
    return stage.play(Scenario(client, arguments, each="call 2", rate=5, seconds=7))


@a_large_fetch_min_bytes_on_a_quiet_topic.answer
def _(outcome):
    assert "fetch.min.bytes" in said(expect(outcome, ("starved", "delivery", "fetch_min_bytes")))


@incident(19, [LIBRDKAFKA])
def a_small_queue_backs_off_despite_a_backlog(stage, client):
    arguments = {"queued.min.messages": 5, "max.partition.fetch.bytes": 4000}
    return stage.play(Scenario(client, arguments, producer={"batch.num.messages": 10}, each="call 2", backlog=3000))


@a_small_queue_backs_off_despite_a_backlog.answer
def _(outcome):
    expect(outcome, ("starved", "delivery", "fetch_backoff"))


@incident(20)
def a_broker_quota(stage, client):
    stage.broker.limit_rate(stage.group, 20_000)
    arguments = {"client.id": stage.group, "max.partition.fetch.bytes": 20_000}
    return stage.play(Scenario(client, arguments, each=f"call 2;pad {'x' * 2000}", rate=30, seconds=8))


@a_broker_quota.answer
def _(outcome):
    expect(outcome, ("starved", "delivery", "quota"))


@incident(21)
def an_open_transaction(stage, client):
    return stage.play(Scenario(client, READ_COMMITTED, each="call 2", rate=10, before=leave_transaction_open(stage)))


@an_open_transaction.answer
def _(outcome):
    assert "Restarting the consumer will not help" in said(expect(outcome, ("starved", "delivery", "open_transaction")))


@incident(22)
def the_producer_lingers_2_s(stage, client):
    return stage.play(Scenario(client, producer={"linger.ms": 2000}, each="call 2", rate=10, seconds=7))


@the_producer_lingers_2_s.answer
def _(outcome):
    expect(outcome, ("starved", "delivery", "producer"))


@incident(38, [LIBRDKAFKA])
def a_pause_around_each_record_throws_the_prefetch_away(stage, when):
    def begin_pausing(stage):
        """Only a burst leaves the client a prefetch to throw away."""
        stage.traffic.send("pause_around_each", is_fault=True)
        for _ in range(20):
            stage.traffic.send("call 5")

    return stage.play(when.plant(begin_pausing, ordinary(MISBEHAVING)))


@a_pause_around_each_record_throws_the_prefetch_away.answer
def _(outcome):
    partitions = expect(outcome, ("starved", "delivery", "refetch")).consumer["partitions"]
    assert sum(each["lag_records"] for each in partitions) == approx(len(outcome.waiting()), abs=STALE_RECORDS)


@incident(40, [LIBRDKAFKA])
def records_reach_the_broker_30_s_after_their_timestamps(stage, client, when):
    return stage.play(when.plant(stamps(-30), ordinary(client, each="call 60")))


@records_reach_the_broker_30_s_after_their_timestamps.answer
def _(outcome):
    expect(outcome, ("starved", "delivery", "producer"))
    assert outcome.consumer["latency"]["max"] == approx(30 + max(outcome.true_latencies()), rel=0.05)
