"""Consumers that are not late, however they may look."""

import statistics
import time

from harness.outcome import seconds_of
from harness.processes import wait_until
from harness.stage import Scenario
from harness.watches import end_of
from pytest import approx

from .answers import expect
from .catalogue import LIBRDKAFKA, incident
from .programs import MISBEHAVING
from .timing import ordinary, stamps


@incident(1)
def idle_on_an_empty_topic(stage, client):
    return stage.play(Scenario(client))


@idle_on_an_empty_topic.answer
def _(outcome):
    assert expect(outcome, ("healthy",)).share("idle") > 0.85


@incident(2)
def busy_and_keeping_up(stage, client):
    return stage.play(Scenario(client, each="call 5", rate=40, partitions=3))


@busy_and_keeping_up.answer
def _(outcome):
    assert expect(outcome, ("healthy",)).consumer["verdict"]["advice"] is None


@incident(25)
def the_producers_clock_is_60_s_ahead(stage, client):
    return stage.play(Scenario(client, each="call 10", rate=20, before=stamps(60)))


@the_producers_clock_is_60_s_ahead.answer
def _(outcome):
    assert "clock_skew" in outcome.notes
    assert outcome.consumer["latency"]["p50"] is not None
    assert 0 < outcome.consumer["latency"]["p50"] < 1
    worked = sum(work["end"] - work["start"] for work in outcome.works())
    assert 0.6 * worked < seconds_of(outcome.consumer["handler_time"], "call") < 1.05 * worked
    outcome.check_time_adds_up()


@incident(39)
def records_are_stamped_an_hour_ago(stage, client, when):
    return stage.play(when.plant(stamps(-3600), ordinary(client)))


@records_are_stamped_an_hour_ago.answer
def _(outcome):
    assert "old_timestamps" in expect(outcome, ("healthy",)).notes
    assert outcome.consumer["latency"]["p50"] == approx(statistics.median(outcome.true_latencies()), abs=0.1)


def play_batches_15_s_apart(stage, arguments):
    """The window ends in the third wait, when that has outlasted --stuck-after."""

    def dawdle(stage):
        time.sleep(stage.random.uniform(0, 3))

    def watch_two_batches(stage):
        so_far = len(stage.truth("work"))
        wait_until(lambda: len(stage.truth("work")) >= so_far + 2, "two batches")
        time.sleep(stage.random.uniform(10.5, 12))

    scenario = ordinary(MISBEHAVING, arguments, each="call 1", seconds=None, flags=["--budget", "60s"])
    scenario.before, scenario.meanwhile = dawdle, watch_two_batches
    return stage.play(scenario)


@incident(41, [LIBRDKAFKA])
def consume_waits_15_s_for_a_batch(stage):
    return play_batches_15_s_apart(stage, {"gather": 15})


@incident(41, [LIBRDKAFKA])
def a_15_s_sleep_between_batches(stage):
    return play_batches_15_s_apart(stage, {"gather": 0.2, "after_work": "sleep 15000"})


@consume_waits_15_s_for_a_batch.answer
@a_15_s_sleep_between_batches.answer
def _(outcome):
    """Until its first batch is over, whylag may not know."""
    latency, true_latencies = expect(outcome, ("healthy",)).consumer["latency"], outcome.true_latencies()
    assert latency["p50"] == approx(statistics.median(true_latencies), rel=0.1)
    assert latency["max"] == approx(max(true_latencies), rel=0.1)
    assert outcome.consumer["records"] <= 1.1 * len(true_latencies)
    first_batch_over = outcome.works()[0]["end"] + 1
    for report in outcome.earlier_reports:
        states = {each["verdict"]["state"] for each in report["consumers"]}
        assert states <= ({"healthy"} if end_of(report) > first_batch_over else {"healthy", "unknown"})
