"""The incidents that whylag must get right. Each plays a scenario on a client, and asserts the right answer."""

import subprocess
import time

from harness import cgroups, churn, network
from harness.clients import java
from harness.files import kept_out_of_the_cache, write_json
from harness.outcome import holds, seconds_of, total
from harness.processes import wait_until
from harness.stage import Scenario
from harness.transactions import READ_COMMITTED, leave_transaction_open
from pytest import approx

LIBRDKAFKA, JAVA = "confluent-kafka", "java-4"
SOON_STUCK = ["--stuck-after", "3s"]
INCIDENTS = {}


class UndecidedError(Exception):
    """whylag said that it does not know."""


def incident(number, clients=(LIBRDKAFKA, JAVA)):
    def register(play):
        INCIDENTS[number] = play, clients
        return play

    return register


def expect(outcome, *verdicts):
    """Each verdict is a state, a cause and a target; or only the first of those."""
    if any(outcome.verdict[: len(verdict)] == verdict for verdict in verdicts):
        return outcome
    state, cause, target = outcome.verdict
    if state == "unknown" or (target is None and any((state, cause) == verdict[:2] for verdict in verdicts)):
        raise UndecidedError(outcome.consumer["verdict"]["summary"])
    raise AssertionError(f"{outcome.verdict} is not among {verdicts}")


def is_exact(outcome):
    return outcome.consumer["coverage"]["precision"] != "range"


def said(outcome):
    return f"{outcome.consumer['verdict']['summary']} {outcome.consumer['verdict']['advice']}"


def triggers(outcome):
    return {each["trigger"] for each in outcome.consumer["rebalances"]}


def on_slow_disk(stage, bytes_per_second):
    return cgroups.inside(stage.enter_context(cgroups.slow_disk(stage.directory, bytes_per_second)))


def sends(steps, after=1.0):
    def send(stage):
        time.sleep(after + stage.random.random() / 3)
        stage.traffic.send(steps, is_fault=True)

    return send


@incident(1)
def idle_on_an_empty_topic(stage, client):
    outcome = expect(stage.play(Scenario(client)), ("healthy",))
    assert outcome.share("idle") > 0.85


@incident(2)
def busy_and_keeping_up(stage, client):
    outcome = expect(stage.play(Scenario(client, each="call 5", rate=40, partitions=3)), ("healthy",))
    assert outcome.consumer["verdict"]["advice"] is None


@incident(3)
def a_lookup_now_and_then_takes_2_s(stage, client):
    outcome = stage.play(Scenario(client, each="call 20", rate=10, faults=["call 2000"] * 2, seconds=9))
    expect(outcome, ("slow", "call", stage.redis))
    (outcome.check_faults if is_exact(outcome) else outcome.check_ranges)("call", stage.redis)
    causes = outcome.consumer["latency"]["causes"]
    assert seconds_of(causes, "call") > 0.8 * total(causes)


@incident(4)
def each_record_parses_a_file_from_a_slow_disk(stage, client):
    path = write_json(stage.directory / "rates.json", 2 << 20)
    if client == JAVA:
        stage.enter_context(kept_out_of_the_cache(path))
    outcome = stage.play(Scenario(client, prefix=on_slow_disk(stage, 6 << 20), each=f"parse {path}", rate=6))
    expect(outcome, ("slow", "disk", path), ("slow", "parse", path))
    assert min(outcome.share("disk", path), outcome.share("parse", path)) > 0.02


@incident(5)
def a_second_member_joins_and_leaves(stage, client):
    scenario = Scenario(
        client,
        churn.QUICK_SESSIONS,
        each="call 2",
        rate=20,
        partitions=4,
        seconds=None,
        meanwhile=churn.die_for_good(2),
    )
    assert triggers(expect(stage.play(scenario), ("rebalancing", "rebalance"))) == {"other_member"}


@incident(6)
def one_fast_call_a_record_with_a_growing_backlog(stage, client):
    outcome = expect(stage.play(Scenario(client, each="call 10", rate=130)), ("slow", "call", stage.redis))
    if is_exact(outcome):
        assert outcome.consumer["handler_time"][0]["calls_per_record"] == approx(1, abs=0.02)
        assert "1.0 calls a record" in said(outcome) and "never catch up" in said(outcome)


@incident(7)
def a_dns_server_never_answers(stage, client):
    server, prefix = stage.enter_context(network.silent_dns(stage.directory, stage.random))
    scenario = Scenario(client, prefix=prefix, each="call 2", rate=10, faults=["resolve db.test."] * 3)
    outcome = expect(stage.play(scenario), ("slow", "call", server))
    assert "DNS" in said(outcome)


@incident(8)
def a_synchronous_commit_a_record_to_a_distant_broker(stage, client):
    address = stage.enter_context(network.distant(stage.broker, 0.06))
    outcome = stage.play(Scenario(client, {"brokers": address, "enable.auto.commit": "false"}, each="commit", rate=25))
    assert "commit" in said(expect(outcome, ("slow", "call", address)))


@incident(9)
def stdout_is_a_pipe_that_nobody_drains(stage, client):
    def block(stage):
        stage.traffic.send("shout 1000000")
        time.sleep(1)

    scenario = Scenario(client, stdout=subprocess.PIPE, each="call 2", rate=10, before=block, flags=SOON_STUCK)
    expect(stage.play(scenario), ("stuck", "pipe", "stdout"))


@incident(10)
def an_fsync_a_record_on_a_slow_disk(stage, client):
    path = str(stage.directory / "ledger")
    expect(
        stage.play(Scenario(client, prefix=on_slow_disk(stage, 1 << 20), each=f"fsync {path}", rate=12)),
        ("slow", "disk", path),
    )


@incident(11)
def retry_sleeps_overrun_the_poll_interval(stage, client):
    arguments = churn.QUICK_SESSIONS | {"max.poll.interval.ms": 2000}
    retries = ";".join(["call 2;sleep 700"] * 5)
    scenario = Scenario(client, arguments, each="call 2", rate=10, faults=[retries], fault_span=(0.1, 0.2), seconds=8)
    outcome = expect(stage.play(scenario), ("slow", "sleep"), ("stuck", "sleep"))
    assert "poll_timeout" in triggers(outcome)
    assert "symptom" in said(outcome)


@incident(12)
def four_handlers_share_one_lock(stage, client):
    def all_have_joined(stage):
        wait_until(lambda: len(stage.truth("assign")) >= 4, "the members")
        time.sleep(1)

    arguments = {"members": 4, "heartbeat.interval.ms": 200}
    scenario = Scenario(client, arguments, each="locked 30", rate=45, partitions=4, before=all_have_joined)
    outcome = expect(stage.play(scenario), ("slow", "lock"))
    assert outcome.verdict[2] in (f"call {stage.redis}", None if client == JAVA else "")


@incident(13, [JAVA])
def long_stop_the_world_collections(stage, _):
    scenario = Scenario(java("kafka4"), {"objects": 3_000_000}, each="call 20", rate=10, faults=["collect 2000"])
    causes = expect(stage.play(scenario), ("slow", "gc")).consumer["latency"]["causes"]
    assert seconds_of(causes, "call") < total(causes) / 3


@incident(14)
def a_cpu_quota_of_a_fifth(stage, client):
    quota = stage.enter_context(cgroups.cpu_quota(20))

    def confine(stage):
        (quota / "cgroup.procs").write_text(str(stage.consumer.pid))

    outcome = stage.play(Scenario(client, each="spin 10;call 1", rate=30, before=confine))
    assert expect(outcome, ("slow", "cpu_wait", "throttled")).share("call") < 0.2


@incident(15)
def costly_deserialization(stage, client):
    """It is given priority, so that the tests beside it do not make its wait for a CPU the cause."""
    outcome = stage.play(Scenario(client, prefix=["nice", "-n", "-15"], each="decode 200000", rate=25, partitions=2))
    top = expect(outcome, ("slow", "cpu")).consumer["top_functions"]
    assert outcome.consumer["verdict"]["more_consumers_help"]
    if client == JAVA and top[0]["function"] == "[no symbol]":
        raise UndecidedError("compiled Java has no names without a perf map")
    assert top[0]["function"] in said(outcome)


@incident(16)
def the_process_exits_and_is_restarted(stage, client):
    stage.traffic = stage.open_topic(stage.topic)
    stage.traffic.send("exit 3")
    stage.traffic.flush()
    thrice = ["sh", "-c", '"$@"; "$@"; "$@"', "sh", *stage.command(client, churn.QUICK_SESSIONS)]
    consumers = stage.watch(["--", *thrice], 60).report()["consumers"]
    assert [(each["verdict"]["state"], each["exit"]["code"]) for each in consumers] == [("crashing", 3)] * 3
    assert "once every" in consumers[0]["verdict"]["summary"]


@incident(17, ["kafkajs"])
def no_heartbeat_during_a_long_batch(stage, client):
    scenario = Scenario(
        client, churn.QUICK_SESSIONS, each="call 2", rate=10, faults=["call 3500"], fault_span=(0.1, 0.2), seconds=9
    )
    assert "session_timeout" in triggers(expect(stage.play(scenario), ("slow", "call", stage.redis)))


@incident(18)
def a_large_fetch_min_bytes_on_a_quiet_topic(stage, client):
    arguments = {"fetch.min.bytes": 1_000_000, "fetch.max.wait.ms" if client == JAVA else "fetch.wait.max.ms": 1500}
    outcome = stage.play(Scenario(client, arguments, each="call 2", rate=5, seconds=7))
    assert "fetch.min.bytes" in said(expect(outcome, ("starved", "delivery", "fetch_min_bytes")))


@incident(19, [LIBRDKAFKA])
def a_small_queue_backs_off_despite_a_backlog(stage, client):
    arguments = {"queued.min.messages": 5, "max.partition.fetch.bytes": 4000}
    scenario = Scenario(client, arguments, producer={"batch.num.messages": 10}, each="call 2", backlog=3000)
    expect(stage.play(scenario), ("starved", "delivery", "fetch_backoff"))


@incident(20)
def a_broker_quota(stage, client):
    stage.broker.limit_rate(stage.group, 20_000)
    arguments = {"client.id": stage.group, "max.partition.fetch.bytes": 20_000}
    outcome = stage.play(Scenario(client, arguments, each=f"call 2;pad {'x' * 2000}", rate=30, seconds=8))
    expect(outcome, ("starved", "delivery", "quota"))


@incident(21)
def an_open_transaction(stage, client):
    outcome = stage.play(Scenario(client, READ_COMMITTED, each="call 2", rate=10, before=leave_transaction_open(stage)))
    assert "Restarting the consumer will not help" in said(expect(outcome, ("starved", "delivery", "open_transaction")))


@incident(22)
def the_producer_lingers_2_s(stage, client):
    outcome = stage.play(Scenario(client, producer={"linger.ms": 2000}, each="call 2", rate=10, seconds=7))
    expect(outcome, ("starved", "delivery", "producer"))


@incident(23)
def one_key_carries_nine_tenths(stage, client):
    def skew(stage):
        stage.traffic.hot_share = 0.867

    outcome = stage.play(Scenario(client, each="call 20", rate=60, partitions=4, before=skew, seconds=7))
    note = expect(outcome, ("slow", "call", stage.redis)).note("hot_partition")
    assert note.startswith(f"{stage.topic}/0 ")
    assert int(note.split()[2].rstrip("%")) == approx(90, abs=7)
    assert outcome.consumer["verdict"]["more_consumers_help"] is False


def check_stuck_at_the_fault(outcome):
    (partition,) = outcome.consumer["partitions"]
    assert partition["position"] == outcome.faults[0].offset
    assert f"offset {outcome.faults[0].offset}" in said(outcome)


@incident(24)
def a_bad_record_is_retried_for_ever(stage, client):
    scenario = Scenario(client, each="call 2", rate=10, meanwhile=sends("call 20;fail always"), flags=SOON_STUCK)
    outcome = expect(stage.play(scenario), ("stuck",))
    check_stuck_at_the_fault(outcome)
    assert "retried" in said(outcome)


@incident(25)
def the_producers_clock_is_60_s_ahead(stage, client):
    def skew(stage):
        stage.traffic.clock_ahead = 60

    outcome = stage.play(Scenario(client, each="call 10", rate=20, before=skew))
    assert "clock_skew" in outcome.notes
    assert 0 < outcome.consumer["latency"]["p50"] < 1
    worked = sum(work["end"] - work["start"] for work in outcome.works())
    assert 0.6 * worked < seconds_of(outcome.consumer["handler_time"], "call") < 1.05 * worked
    outcome.check_ledger()


@incident(26)
def the_whole_backlog_is_already_in_memory(stage, client):
    scenario = Scenario(client, each="call 10", backlog=2000, faults=["call 500"], fault_span=(0.1, 0.12))
    outcome = expect(stage.play(scenario), ("slow", "call", stage.redis))
    if is_exact(outcome):
        outcome.check_faults("call", stage.redis)


@incident(27)
def a_pool_whose_calls_are_slow(stage, client):
    outcome = stage.play(Scenario(client, {"workers": 4}, each="call 200", rate=40))
    assert expect(outcome, ("slow", "call", stage.redis)).consumer["attribution"] == "process"


@incident(28)
def the_handler_hangs_on_the_last_record(stage, client):
    outcome = stage.play(Scenario(client, meanwhile=sends("call 60000"), flags=SOON_STUCK))
    check_stuck_at_the_fault(expect(outcome, ("stuck", "call", stage.redis)))
    assert outcome.consumer["partitions"][0]["lag_records"] == 1
    assert holds(
        outcome.consumer["slow_work"][0], outcome.consumer["partitions"][0]["topic"], 0, outcome.faults[0].offset
    )


@incident(29)
def two_groups_in_one_process(stage, client):
    audit = f"audit-{stage.topic}"
    with stage.open_topic(audit).flowing(10, "call 2"):
        outcome = stage.play(Scenario(client, {"also": f"{audit}:{audit}"}, each="call 80", rate=20, seconds=8))
    expect(outcome, ("slow", "call", stage.redis))
    outcome.group = audit
    expect(outcome, ("healthy",))
