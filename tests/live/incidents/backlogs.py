"""A consumer with much to read: how fast it goes, and what it passes over."""

import math
import time
from itertools import pairwise

from harness.processes import favour, wait_until
from harness.stage import Scenario
from pytest import approx

from .answers import expect, is_exact
from .catalogue import JAVA, LIBRDKAFKA, incident
from .programs import REWINDING
from .timing import When, ordinary

STRIDE = 48


@incident(26)
def the_whole_backlog_is_already_in_memory(stage, client):
    return stage.play(Scenario(client, each="call 10", backlog=2000, faults=["call 500"], fault_span=(0.1, 0.12)))


@the_whole_backlog_is_already_in_memory.answer
def _(outcome, redis):
    if is_exact(expect(outcome, ("slow", "call", redis))):
        outcome.check_faults("call", redis)


@incident(37, [LIBRDKAFKA])
def the_log_is_trimmed_past_a_slow_consumer(stage, client):
    def trim(stage):
        stage.broker.trim(stage.topic, stage.random.randrange(3), stage.random.randrange(1500, 1900))

    little_prefetch = {"queued.min.messages": 10, "max.partition.fetch.bytes": 1000, "fetch.queue.backoff.ms": 10}
    scenario = ordinary(client, little_prefetch, producer={"batch.num.messages": 5}, each="call 65", rate=20)
    scenario.backlog = 6000
    return stage.play(When.AFTER.plant(trim, scenario))


@the_log_is_trimmed_past_a_slow_consumer.answer
def _(outcome, redis):
    in_order = pairwise(sorted(outcome.finished()))
    (skipped,) = (b[1] - a[1] - 1 for a, b in in_order if a[0] == b[0] and b[1] > a[1] + 1)
    assert "records_skipped" in outcome.notes
    assert f"{skipped:,}" in outcome.note("records_skipped").replace(outcome.topic, "")
    true_rate = len(outcome.works()) / outcome.report["window"]["seconds"]
    assert outcome.consumer["rates"]["consumed_per_second"] == approx(true_rate, rel=0.1)
    verdict = expect(outcome, ("slow", "call", redis)).consumer["verdict"]
    assert verdict["trend"] != "shrinking" and verdict["catch_up_seconds"] is None


def replay_an_hour_old_backlog(stage, client, partitions, steps, padding):
    """One record in STRIDE takes the steps, and only those are kept in the truth."""
    stage.traffic = stage.open_topic(stage.topic, partitions, {"linger.ms": 50})
    backlog = stage.planted["backlog"] = stage.random.randrange(150_000, 200_000)
    values = [padding if number // partitions % STRIDE else steps for number in range(backlog)]
    stage.traffic.load(values, seconds_ago=3600)
    consumer = stage.start(stage.command(client))
    wait_until(lambda: stage.truth("work"), "the consumer's first record")
    favour(consumer.pid)
    with stage.traffic.flowing(10, ""):
        time.sleep(stage.random.uniform(1, 3))
        outcome = stage.outcome(stage.watch(["--pid", consumer.pid], 20).report())
    outcome.truth = [work for work in stage.truth("work") if work["records"][0][2] % STRIDE == 0]
    return outcome


def true_time_to_catch_up(outcome, backlog):
    rate = STRIDE * len(outcome.works()) / outcome.report["window"]["seconds"]
    return approx((backlog - STRIDE * len(outcome.finished())) / rate, rel=0.25)


@incident(46, [JAVA])
def an_hour_old_backlog_is_replayed_at_2400_a_second(stage, client):
    return replay_an_hour_old_backlog(stage, client, 3, "call 17", f"pad {'x' * 200}")


@an_hour_old_backlog_is_replayed_at_2400_a_second.answer
def _(outcome, redis, backlog):
    verdict = expect(outcome, ("slow", "call", redis)).consumer["verdict"]
    assert verdict["trend"] == "shrinking"
    assert verdict["catch_up_seconds"] == true_time_to_catch_up(outcome, backlog)


@incident(46, [JAVA])
def one_fetch_of_that_backlog_outlasts_the_window(stage, client):
    return replay_an_hour_old_backlog(stage, client, 1, "sleep 18", "")


@one_fetch_of_that_backlog_outlasts_the_window.answer
def _(outcome, backlog):
    """Only a fetch shows how the partition's end moves."""
    verdict = expect(outcome, ("slow", "sleep")).consumer["verdict"]
    if outcome.consumer["partitions"][0]["end_age_seconds"] is None:
        assert verdict["catch_up_seconds"] is None
    else:
        assert verdict["catch_up_seconds"] == true_time_to_catch_up(outcome, backlog)


@incident(47, [LIBRDKAFKA])
def a_consumer_seeks_back_and_handles_2_million_records(stage):
    stage.traffic = stage.open_topic(stage.topic, properties={"linger.ms": 50})
    lap = stage.random.randrange(150_000, 250_000)
    laps = math.ceil(2_000_000 / lap)
    consumer = stage.start(stage.command(REWINDING, {"fetch.queue.backoff.ms": 10}))
    stage.traffic.load(["rewind 0"])
    wait_until(lambda: stage.truth("lap"), "the consumer's first record")
    watch = stage.watch(["--pid", consumer.pid], 120)
    time.sleep(stage.random.uniform(1, 2))
    stage.traffic.load(["x"] * lap + [f"rewind {laps}"])
    wait_until(lambda: len(stage.truth("lap")) == 2 + laps, "the last lap", 100)
    return stage.outcome(watch.interrupt(after=2))


@a_consumer_seeks_back_and_handles_2_million_records.answer
def _(outcome):
    handled = sum(each["records"] for each in outcome.truth if each["time"] > outcome.start)
    assert handled >= 2_000_000
    assert outcome.consumer["records"] == approx(handled, rel=0.02)
    assert "records_skipped" not in outcome.notes
    assert outcome.verdict[0] != "stuck"
