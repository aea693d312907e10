"""The consumer, or its group, leaves records where they are."""

import http
import signal
import subprocess
import time

from harness import cgroups, servers
from harness.outcome import holds
from harness.stage import Scenario

from .answers import check_lag, check_only_these_are_behind, expect, partitions_named, said, summary
from .catalogue import JAVA, LIBRDKAFKA, incident
from .programs import MISBEHAVING, SARAMA_SINK
from .timing import SOON_STUCK, ordinary, sends, soon


@incident(9, undecided_on=[JAVA])
def stdout_is_a_pipe_that_nobody_drains(stage, client):
    def block(stage):
        stage.traffic.send("shout 1000000")
        time.sleep(1)

    return stage.play(Scenario(client, stdout=subprocess.PIPE, each="call 2", rate=10, before=block, flags=SOON_STUCK))


@stdout_is_a_pipe_that_nobody_drains.answer
def _(outcome):
    expect(outcome, ("stuck", "pipe", "stdout"))


def check_stuck_at_the_fault(outcome):
    (partition,) = outcome.consumer["partitions"]
    assert partition["position"] == outcome.faults[0].offset
    assert f"offset {outcome.faults[0].offset}" in said(outcome)


@incident(24)
def a_bad_record_is_retried_for_ever(stage, client):
    bad_record = soon(sends("call 20;fail always"))
    return stage.play(Scenario(client, each="call 2", rate=10, meanwhile=bad_record, flags=SOON_STUCK))


@a_bad_record_is_retried_for_ever.answer
def _(outcome):
    check_stuck_at_the_fault(expect(outcome, ("stuck",)))
    assert "retried" in said(outcome)


@incident(28)
def the_handler_hangs_on_the_last_record(stage, client):
    return stage.play(Scenario(client, meanwhile=soon(sends("call 60000")), flags=SOON_STUCK))


@the_handler_hangs_on_the_last_record.answer
def _(outcome, redis):
    check_stuck_at_the_fault(expect(outcome, ("stuck", "call", redis)))
    (partition,) = outcome.consumer["partitions"]
    assert partition["lag_records"] == 1
    assert holds(outcome.consumer["slow_work"][0], partition["topic"], 0, outcome.faults[0].offset)


@incident(30, [LIBRDKAFKA])
def one_partition_of_three_is_paused_for_good(stage, when):
    return stage.play(when.plant(sends("pause"), ordinary(MISBEHAVING, flags=["--brokers", stage.broker.address])))


@one_partition_of_three_is_paused_for_good.answer
def _(outcome):
    paused = expect(outcome, ("stuck", "delivery", "paused")).faults[0].partition
    check_only_these_are_behind(outcome, [paused], ["paused"])
    check_lag(outcome, paused)


@incident(30, [LIBRDKAFKA])
def no_member_has_picked_up_a_new_partition(stage, client, when):
    """Members learn of it with their next metadata, in five minutes."""

    def grow(stage):
        stage.broker.grow_topic(stage.topic, stage.traffic.partitions + 1)
        stage.traffic.use_all_partitions()

    partitions = stage.planted["new_partition"] = stage.random.randrange(2, 5)
    scenario = ordinary(client, partitions=partitions, flags=["--brokers", stage.broker.address])
    outcome = stage.play(when.plant(grow, scenario))
    assert len(stage.truth("assign")) == 1
    return outcome


@no_member_has_picked_up_a_new_partition.answer
def _(outcome, new_partition):
    assert partitions_named(expect(outcome, ("stuck", "delivery", "unowned"))) == {new_partition}
    check_lag(outcome, new_partition)


@incident(31)
def the_consumer_gets_sigstop(stage, client, when):
    return stage.play(when.plant(lambda stage: stage.consumer.send_signal(signal.SIGSTOP), ordinary(client)))


@incident(31)
def the_consumers_cgroup_is_frozen(stage, client, when):
    group = stage.enter_context(cgroups.plain())
    scenario = ordinary(client, prefix=cgroups.inside(group))
    return stage.play(when.plant(lambda _: (group / "cgroup.freeze").write_text("1"), scenario))


@the_consumer_gets_sigstop.answer
@the_consumers_cgroup_is_frozen.answer
def _(outcome, client):
    """A JVM that stops before its next heartbeat has shown no group."""
    (consumer,) = outcome.report["consumers"]
    if client == JAVA and consumer["group"] is None:
        outcome.group = None
    expect(outcome, ("stuck", "stopped"))
    assert 0 not in [each["lag_records"] for each in consumer["partitions"]]


@incident(36, ["sarama"])
def a_sink_gets_503_for_every_write_and_commits_nothing(stage, when):
    sink = stage.enter_context(servers.http_sink())

    def break_down(_):
        sink.status = http.HTTPStatus.SERVICE_UNAVAILABLE

    outcome = stage.play(
        when.plant(break_down, ordinary(SARAMA_SINK, {"sink": f"http://127.0.0.1:{sink.server_port}"}))
    )
    assert set(sink.answers[-10:]) == {http.HTTPStatus.SERVICE_UNAVAILABLE}
    return outcome


@a_sink_gets_503_for_every_write_and_commits_nothing.answer
def _(outcome):
    assert outcome.verdict[0] != "healthy", summary(outcome)
