"""Wherever librdkafka is, however records are taken from it, and whenever the process starts or ends."""

import dataclasses
import fcntl
import os
import subprocess
import time

import pytest
from harness import cgroups, churn
from harness.outcome import holds
from harness.processes import wait_until
from harness.stage import Scenario
from pytest import approx

STALL = Scenario("c++", each="call 2", rate=40, faults=["call 700"], fault_span=(0.1, 0.3), seconds=2.5)


def check_stall(stage, **changes):
    outcome = stage.play(dataclasses.replace(STALL, **changes))
    assert outcome.verdict == ("slow", "call", stage.redis)
    outcome.check_faults("call", stage.redis)
    outcome.check_time_adds_up()
    return outcome


def test_linked_into_the_executable(stage):
    check_stall(stage, client="c++-static")


def test_in_other_namespaces_with_the_library_only_there(stage):
    library = "/usr/lib/x86_64-linux-gnu/librdkafka.so.1"
    private = stage.directory / "lib"
    private.mkdir()
    script = f'mount -t tmpfs none {private} && cp {library} {private} && LD_LIBRARY_PATH={private} exec "$@"'
    check_stall(stage, prefix=["unshare", "--mount", "--pid", "--fork", "sh", "-c", script, "sh"])
    assert not list(private.iterdir())


@pytest.mark.parametrize("api", ["event", "callback"])
def test_other_ways_to_take_a_record(stage, api):
    check_stall(stage, arguments={"api": api})


@pytest.mark.parametrize("client", ["confluent-kafka", "c++"])
def test_batches(stage, client):
    outcome = check_stall(stage, client=client, arguments={"api": "batch"}, rate=80)
    assert outcome.consumer["coverage"]["precision"] == "batch"
    for work in outcome.consumer["slow_work"]:
        (span,) = work["ranges"]
        assert span["last_offset"] - span["first_offset"] + 1 == work["records"] == len(work["trace_ids"])


@pytest.mark.parametrize("client", ["confluent-kafka", "c++"])
def test_the_first_record_of_a_poll_that_began_before_the_hooks(stage, client):
    check_stall(stage, client=client, rate=0, faults=[], meanwhile=lambda s: s.traffic.send("call 700", is_fault=True))


@pytest.mark.parametrize("grouped", [True, False])
def test_kcat_blocked_on_its_output(stage, grouped):
    """Each record is larger than the pipe, so kcat blocks in the very record at which the reader pauses."""
    traffic = stage.open_topic(stage.topic)
    mode = ["-G", stage.group, "-o", "beginning", stage.topic] if grouped else ["-C", "-t", stage.topic]
    kcat = stage.start(
        ["kcat", "-qu", "-b", stage.broker.address, "-f", "%s\n", *mode], stdout=subprocess.PIPE, bufsize=0
    )
    fcntl.fcntl(kcat.stdout, fcntl.F_SETPIPE_SZ, 4096)

    def pass_record(pause=0.0):
        traffic.send("x" * 20000)
        left = 20001 - len(kcat.stdout.read(1))
        start = time.monotonic()
        time.sleep(pause)
        while left:
            left -= len(kcat.stdout.read(left))
        return time.monotonic() - start

    pass_record()
    watch = stage.watch(["--pid", kcat.pid], 3)
    time.sleep(0.3)
    for _ in range(stage.random.randrange(1, 20)):
        pass_record()
    paused = pass_record(0.8)
    traffic.flush()
    planted = traffic.sent[-1]
    pass_record()

    (consumer,) = watch.report()["consumers"]
    assert consumer["group"] == (stage.group if grouped else None)
    assert [consumer["verdict"][field] for field in ("state", "cause", "target")] == ["slow", "pipe", "stdout"]
    work = consumer["slow_work"][0]
    assert holds(work, stage.topic, 0, planted.offset)
    assert work["trace_ids"] == [planted.trace_id]
    assert work["seconds"] == approx(paused, rel=0.05)


def fill_topic(stage, last="call 2"):
    stage.traffic = stage.open_topic(stage.topic)
    slow = stage.random.randrange(20)
    for number in range(20):
        stage.traffic.send("call 400" if number == slow else "call 2", number == slow)
    stage.traffic.send(last)
    stage.traffic.flush()


@pytest.mark.parametrize("client", ["confluent-kafka", "c++"])
def test_a_command_is_watched_from_its_start_and_stopped_at_the_end(stage, client):
    fill_topic(stage)
    outcome = stage.outcome(stage.watch(["--", *stage.command(client)], 4).report())
    outcome.check_faults("call", stage.redis)
    assert outcome.consumer["records"] == 21
    assert [each["trigger"] for each in outcome.consumer["rebalances"]] == ["startup"]
    assert not os.path.exists(f"/proc/{outcome.consumer['pid']}")


@pytest.mark.parametrize("hierarchy", ["pids", "unified"])
def test_a_cgroup_holds_what_starts_in_it_later_and_nothing_else(stage, hierarchy):
    fill_topic(stage)
    outer = stage.enter_context(cgroups.cgroup(cgroups.ROOT if cgroups.IS_V2 else cgroups.ROOT / hierarchy))
    inner = stage.enter_context(cgroups.cgroup(outer))
    stage.start(stage.command("c++", {"group": "outsider"}, "outsider"))
    watch = stage.watch(["--cgroup", outer], 4)
    stage.start([*cgroups.inside(inner), *stage.command("c++")])
    outcome = stage.outcome(watch.report())
    assert [each["group"] for each in outcome.report["consumers"]] == [stage.group]
    outcome.check_faults("call", stage.redis)


def test_a_consumer_that_exits_is_still_reported(stage):
    scenario = Scenario(each="call 2", rate=40, faults=["call 700", "exit 7"], fault_span=(0.01, 0.1), seconds=30)
    outcome = stage.play(scenario)
    assert outcome.consumer["exit"] == {"reason": "error", "code": 7, "signal": None}
    assert outcome.report["window"]["seconds"] < 10
    assert outcome.listed(outcome.faults[0])["seconds"] == approx(outcome.true_seconds(outcome.faults[0]), rel=0.05)


def test_a_consumer_that_keeps_crashing(stage):
    fill_topic(stage, last="exit 3")
    twice = ["sh", "-c", '"$@"; "$@"', "sh", *stage.command("confluent-kafka", churn.QUICK_SESSIONS)]
    report = stage.watch(["--", *twice], 30, ["--fail-on", "stuck,crashing"]).report(status=3)
    assert [(each["verdict"]["state"], each["exit"]["code"]) for each in report["consumers"]] == [("crashing", 3)] * 2


def test_tls_gives_exact_records_and_says_what_is_missing(stage):
    tls = {"brokers": stage.broker.tls_address, "security.protocol": "ssl", "ssl.ca.location": stage.broker.certificate}
    outcome = check_stall(stage, client="confluent-kafka", arguments=tls)
    assert outcome.consumer["coverage"]["transport"] == "tls"
    assert "tls" in outcome.notes
    assert [(each["end"], each["lag_records"]) for each in outcome.consumer["partitions"]] == [(None, None)]
    assert outcome.share("call", stage.broker.tls_address) == 0


def test_no_payload_loses_trace_ids_and_keeps_offsets(stage):
    outcome = stage.play(dataclasses.replace(STALL, flags=["--no-payload"]))
    assert outcome.verdict == ("slow", "call", stage.redis)
    assert outcome.listed(outcome.faults[0])["trace_ids"] == []


def test_no_uprobes_sets_no_breakpoint_and_says_so(stage):
    def look_for_breakpoints(stage):
        time.sleep(1)
        with open(f"/proc/{stage.consumer.pid}/maps") as maps:
            assert "[uprobes]" not in maps.read()

    stalls = Scenario("c++", each="call 2", rate=10, faults=["call 700"] * 2, fault_span=(0.1, 0.6), seconds=5)
    outcome = stage.play(dataclasses.replace(stalls, flags=["--no-uprobes"], meanwhile=look_for_breakpoints))
    assert outcome.verdict == ("slow", "call", stage.redis)
    assert outcome.consumer["coverage"]["precision"] == "range"
    assert any("--no-uprobes" in note["message"] for note in outcome.consumer["notes"])
    outcome.check_ranges("call", stage.redis)


def test_a_broker_and_a_producer_are_not_consumers(stage):
    traffic = stage.open_topic(stage.topic)
    stage.start(stage.command("c++"))
    lines = stage.start(["sh", "-c", "while echo; echo call 2; do sleep 0.02; done"], stdout=subprocess.PIPE)
    producer = stage.start(["kcat", "-P", "-b", stage.broker.address, "-t", stage.topic], stdin=lines.stdout)
    with traffic.flowing(50, "call 2"):
        wait_until(lambda: stage.truth("work"), "the consumer's first record")
        report = stage.watch(["--pid", stage.broker.pid, "--pid", producer.pid], 2).report(status=4)
    assert report["consumers"] == []
    assert report["probe"]["decode_errors"] == 0
