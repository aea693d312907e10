"""The consumer's place in its group: rebalances, and having no partitions."""

import time
from collections import Counter

from harness import churn
from harness.outcome import seconds_of
from harness.processes import wait_until
from harness.stage import Scenario
from pytest import approx

from .answers import expect, said, summary, triggers
from .catalogue import JAVA, LIBRDKAFKA, incident
from .programs import MISBEHAVING
from .timing import When, ordinary


@incident(5)
def a_second_member_joins_and_leaves(stage, client):
    scenario = Scenario(client, churn.QUICK_SESSIONS, each="call 2", rate=20, partitions=4, seconds=None)
    scenario.meanwhile = churn.die_for_good(2)
    return stage.play(scenario)


@a_second_member_joins_and_leaves.answer
def _(outcome):
    assert triggers(expect(outcome, ("rebalancing", "rebalance"))) == {"other_member"}


@incident(11)
def retry_sleeps_overrun_the_poll_interval(stage, client):
    arguments = churn.QUICK_SESSIONS | {"max.poll.interval.ms": 2000}
    retries = ";".join(["call 2;sleep 700"] * 5)
    scenario = Scenario(client, arguments, each="call 2", rate=10, faults=[retries], fault_span=(0.1, 0.2), seconds=8)
    return stage.play(scenario)


@retry_sleeps_overrun_the_poll_interval.answer
def _(outcome):
    expect(outcome, ("slow", "sleep"), ("stuck", "sleep"))
    assert "poll_timeout" in triggers(outcome)
    assert "symptom" in said(outcome)


@incident(17, ["kafkajs"])
def no_heartbeat_during_a_long_batch(stage, client):
    scenario = Scenario(client, churn.QUICK_SESSIONS, each="call 2", rate=10, seconds=9)
    scenario.faults, scenario.fault_span = ["call 3500"], (0.1, 0.2)
    return stage.play(scenario)


@no_heartbeat_during_a_long_batch.answer
def _(outcome, redis):
    assert "session_timeout" in triggers(expect(outcome, ("slow", "call", redis)))


@incident(42, [JAVA])
def each_batch_overruns_the_poll_interval(stage, client, when):
    def burst(stage):
        for _ in range(stage.random.randrange(200, 300)):
            stage.traffic.send("call 100")

    arguments = {"max.poll.interval.ms": 3000, "max.poll.records": 40}
    outcome = stage.play(when.plant(burst, ordinary(client, arguments, each="call 100", rate=5, seconds=30)))
    times_handled = Counter(tuple(work["records"][0]) for work in outcome.works())
    assert max(times_handled.values()) >= 2
    return outcome


@each_batch_overruns_the_poll_interval.answer
def _(outcome):
    assert "repeats" in summary(expect(outcome, ("stuck",)))
    assert outcome.consumer["verdict"]["catch_up_seconds"] is None


def second_member_joins(stage):
    churn.join(stage, 0, stage.scenario.arguments)


def check_what_took_the_time(outcome, first_event, last_event, *causes):
    """The workload's two events enclose it. Returns the rebalance's largest cause."""
    expect(outcome, ("rebalancing", "rebalance"))
    began, ended = (next(e["time"] for e in outcome.truth if e["event"] == name) for name in (first_event, last_event))
    rebalance = max(outcome.consumer["rebalances"], key=lambda each: each["seconds"])
    assert sum(seconds_of(rebalance["causes"], cause) for cause in causes) == approx(ended - began, rel=0.1)
    assert rebalance["paused_seconds"] > 0.95 * (ended - began)
    return rebalance["causes"][0]


@incident(43, [JAVA])
def an_assignor_burns_6_s(stage, client):
    arguments = {"partition.assignment.strategy": "BurningAssignor", "burn": 6}
    return stage.play(When.AFTER.plant(second_member_joins, ordinary(client, arguments, seconds=24)))


@an_assignor_burns_6_s.answer
def _(outcome):
    """It burns by the wall clock, so on a busy machine part of that is a wait for a CPU."""
    causes = ("cpu", "cpu_wait")
    assert check_what_took_the_time(outcome, "burn", "burnt", *causes)["cause"] in causes
    assert "cpu" in summary(outcome).lower()


@incident(43, [LIBRDKAFKA])
def a_revoke_callback_makes_a_7_s_call(stage):
    return stage.play(When.AFTER.plant(second_member_joins, ordinary(MISBEHAVING, {"on_revoke": "call 7000"})))


@a_revoke_callback_makes_a_7_s_call.answer
def _(outcome, redis):
    largest = check_what_took_the_time(outcome, "revoke", "revoked", "call")
    assert (largest["cause"], largest["target"]) == ("call", redis)
    assert redis in summary(outcome)


def check_no_partitions(outcome):
    assert "no_partitions" in outcome.notes
    assert outcome.consumer["partitions"] == []
    assert "for longer" not in said(outcome)
    assert outcome.verdict[0] not in ("stuck", "slow", "starved")


@incident(44, [LIBRDKAFKA])
def a_spare_member(stage, when):
    def three_more_join(stage):
        """The range assignor serves members in the order of their client IDs."""
        stage.start(stage.command(LIBRDKAFKA, {"members": 3, "client.id": "a"}, "others"))
        wait_until(lambda: stage.truth("assign")[-1]["partitions"] == 0, "the consumer to lose its partitions")

    return stage.play(when.plant(three_more_join, ordinary(MISBEHAVING, {"client.id": "b"})))


@a_spare_member.answer
def _(outcome):
    check_no_partitions(outcome)


@incident(44, [LIBRDKAFKA])
def a_mistyped_topic(stage, client, when):
    stage.traffic = stage.open_topic(stage.topic, 3)
    dropped = stage.random.randrange(len("orders"))
    typo = stage.planted["typo"] = stage.topic[:dropped] + stage.topic[dropped + 1 :]
    command = stage.command(client, {"topic": typo})
    with stage.traffic.flowing(10, "call 5"):
        scope = ["--", *command]
        if when is When.BEFORE:
            scope = ["--pid", stage.start(command).pid]
            time.sleep(stage.random.uniform(3, 5))
        return stage.outcome(stage.watch(scope, 20).report())


@a_mistyped_topic.answer
def _(outcome, typo):
    check_no_partitions(outcome)
    assert typo in said(outcome) + outcome.note("no_partitions")
