"""Each cause, and the verdicts that must not be wrong."""

import os
import signal
import time

import pytest
from harness import cgroups, network
from harness.cases import thorough
from harness.files import write_json
from harness.outcome import total
from harness.stage import Scenario
from pytest import approx


@pytest.mark.parametrize(
    ("fault", "cause", "target"),
    [
        ("spin 700", "cpu", None),
        ("sleep 700", "sleep", None),
        ("event 700", "sleep", None),
        ("lock 700", "lock", "sleep"),
    ],
)
def test_a_planted_wait_gets_its_cause(stage, fault, cause, target):
    outcome = stage.play(Scenario(each="call 2", rate=30, faults=[fault], seconds=3, fault_span=(0.05, 0.3)))
    assert outcome.verdict == ("slow", cause, target)
    outcome.check_faults(cause, target)
    outcome.check_time_adds_up()


@pytest.mark.thorough
def test_no_wait_is_lost_where_the_kernel_leaves_out_a_switch(stage):
    consumer = stage.play(Scenario(prefix=["nice", "-n", "-15"], each="sleep 2", rate=300, seconds=25)).consumer
    (sleeps,) = (each["count"] for each in consumer["handler_time"] if each["cause"] == "sleep")
    assert sleeps == approx(consumer["records"], abs=1)


@pytest.mark.parametrize("fault", ["event 700", *thorough("select 700")])
def test_a_timer_that_interrupts_another_thread_still_ends_a_sleep(stage, fault):
    one_cpu = ["taskset", "--cpu-list", str(stage.random.choice(sorted(os.sched_getaffinity(0))))]
    scenario = Scenario(
        arguments={"scribbler": 1},
        prefix=one_cpu,
        each="call 2",
        rate=10,
        faults=[fault],
        seconds=3,
        fault_span=(0.05, 0.3),
    )
    outcome = stage.play(scenario)
    assert outcome.verdict == ("slow", "sleep", None)
    outcome.check_faults("sleep")


def test_another_processs_lock_on_a_file_is_a_lock(stage):
    path = stage.directory / "ledger.lock"
    outcome = stage.play(Scenario(each="call 2", rate=30, faults=[f"flock {path}"], seconds=3, fault_span=(0.05, 0.3)))
    assert outcome.verdict == ("slow", "lock", str(path))
    outcome.check_time_adds_up()


@pytest.mark.parametrize(("step", "speed"), [("map", 1 << 20), ("fsync", 128 << 10)])
def test_a_major_fault_and_an_fsync_are_disk(stage, step, speed):
    path = write_json(stage.directory / "ledger.json", 1 << 20)
    prefix = cgroups.inside(stage.enter_context(cgroups.slow_disk(stage.directory, speed)))
    outcome = stage.play(Scenario(prefix=prefix, rate=30, faults=[f"{step} {path}"], seconds=4, fault_span=(0.05, 0.3)))
    outcome.check_faults("disk", path)
    outcome.check_time_adds_up()


def test_a_cpu_quota_is_not_the_peers_fault(stage):
    prefix = cgroups.inside(stage.enter_context(cgroups.cpu_quota(20)))
    outcome = stage.play(Scenario(prefix=prefix, each="spin 10;call 1", rate=40, seconds=4))
    assert outcome.verdict == ("slow", "cpu_wait", "throttled")
    assert outcome.share("call") < 0.15
    outcome.check_time_adds_up()


def test_a_synchronous_commit_is_a_call_to_the_coordinator(stage):
    outcome = stage.play(Scenario(arguments={"enable.auto.commit": "false"}, each="commit", backlog=20000, seconds=3))
    assert outcome.verdict == ("slow", "call", stage.broker.address)
    assert outcome.consumer["handler_time"][0]["kind"] == "commit"
    (partition,) = outcome.consumer["partitions"]
    assert partition["committed"] == approx(partition["position"], abs=2)
    outcome.check_time_adds_up()


@pytest.mark.parametrize("client", ["c++", *thorough("confluent-kafka")])
def test_a_hang_on_the_last_record_is_stuck_at_its_offset(stage, client):
    def hang(stage):
        stage.traffic.send("call 2", is_fault=False)
        stage.traffic.send("call 60000", is_fault=True)

    outcome = stage.play(Scenario(client, meanwhile=hang, seconds=3, flags=["--stuck-after", "2s"]))
    assert outcome.verdict == ("stuck", "call", stage.redis)
    (fault,) = outcome.faults
    assert outcome.listed(fault)["in_progress"]
    assert outcome.listed(fault)["trace_ids"] == [fault.trace_id]
    assert [(each["position"], each["lag_records"]) for each in outcome.consumer["partitions"]] == [(fault.offset, 1)]
    outcome.check_time_adds_up()


def test_a_hang_from_before_the_probe_came_is_stuck(stage):
    def hang(stage):
        stage.traffic.send("call 60000")
        time.sleep(0.5)

    outcome = stage.play(Scenario(arguments={"wait": "poll"}, before=hang, seconds=3, flags=["--stuck-after", "2s"]))
    assert outcome.verdict == ("stuck", "call", stage.redis)
    outcome.check_time_adds_up()


@pytest.mark.thorough
def test_a_pool_whose_calls_are_slow(stage):
    outcome = stage.play(Scenario(arguments={"workers": 2}, each="call 100", rate=40, seconds=4))
    assert outcome.verdict == ("slow", "call", stage.redis)
    assert outcome.consumer["attribution"] == "process"


@pytest.mark.parametrize("client", ["confluent-kafka", "java-4"])
def test_a_worker_that_sleeps_once_does_not_pass_for_healthy(stage, client):
    scenario = Scenario(client, {"workers": 1}, each="spin 1", rate=10, faults=["sleep 1500"], fault_span=(0.2, 0.5))
    assert stage.play(scenario).verdict[:2] in [("slow", "sleep"), ("unknown", "unknown")]


@pytest.mark.thorough
@pytest.mark.parametrize("client", ["confluent-kafka", "kafka-python"])
@pytest.mark.parametrize(("step", "cause"), [("call", "call"), ("sleep", "sleep"), ("event", "sleep"), ("spin", "cpu")])
def test_a_records_own_thread_that_hangs_does_not_pass_for_healthy(stage, client, step, cause):
    each, fault = "call 2;aside call 5", f"call 2;aside {step} 60000"
    outcome = stage.play(Scenario(client, each=each, rate=10, faults=[fault], seconds=8, fault_span=(0.3, 0.4)))
    assert outcome.verdict[0] != "healthy"
    assert outcome.consumer["slow_work"][0]["causes"][0]["cause"] == cause


@pytest.mark.thorough
def test_two_groups_in_one_process_are_two_consumers(stage):
    other = f"other-{stage.topic}"
    with stage.open_topic(other).flowing(20, "call 2"):
        outcome = stage.play(Scenario(arguments={"also": f"audit:{other}"}, each="call 50", rate=40, seconds=4))
    assert outcome.verdict == ("slow", "call", stage.redis)
    (audit,) = (each for each in outcome.report["consumers"] if each["group"] == "audit")
    assert audit["verdict"]["state"] == "healthy"
    assert [each["topic"] for each in audit["partitions"]] == [other]
    assert [each["topic"] for each in outcome.consumer["partitions"]] == [stage.topic]


@pytest.mark.parametrize("client", ["confluent-kafka", *thorough("java-4")])
def test_a_process_that_is_stopped_is_not_starved(stage, client):
    def stop(stage):
        time.sleep(stage.random.uniform(1, 1.5))
        stage.consumer.send_signal(signal.SIGSTOP)
        time.sleep(1.5)
        stage.consumer.send_signal(signal.SIGCONT)

    outcome = stage.play(Scenario(client, each="call 2", rate=10, meanwhile=stop, seconds=4))
    assert outcome.verdict == ("slow", "stopped", None)


def test_a_slow_broker_is_not_the_producers_fault(stage):
    address = stage.enter_context(network.distant(stage.broker, 0.8))
    outcome = stage.play(Scenario(arguments={"brokers": address}, each="call 2", rate=2))
    assert outcome.verdict == ("starved", "delivery", "broker")


@pytest.mark.thorough
def test_a_producers_clock_that_is_ahead_is_noted(stage):
    def skew(stage):
        stage.traffic.clock_ahead = 60

    outcome = stage.play(Scenario(each="call 5", rate=40, seconds=3, before=skew))
    assert outcome.verdict[0] == "unknown"
    assert "clock_skew" in outcome.notes
    assert 0 < total(outcome.consumer["latency"]["causes"]) < 1
    outcome.check_time_adds_up()
