"""A consumer too fast to be followed record by record loses precision, and no stall."""

import json
import signal
import subprocess
import time

import pytest
from harness import cgroups
from harness.cases import thorough
from harness.daemon import serving
from harness.outcome import Outcome, epoch, holds, seconds_of
from harness.processes import wait_until
from harness.stage import Scenario
from pytest import approx

RECORDS = 3_000_000
STALLS = 20


def produce(stage, partition, values):
    command = ["kcat", "-P", "-b", stage.broker.address, "-t", stage.topic, "-p", str(partition)]
    subprocess.run(command, input="\n".join(values), text=True, check=True)


def with_stalls(stage, records):
    lines, share = ["x" * 30] * records, records // (STALLS + 2)
    for number in range(1, STALLS + 1):
        lines[number * share + stage.random.randrange(share)] = "call 200"
    return lines


def check_stalls(stage, outcome):
    assert len(outcome.works()) == STALLS
    for stall in outcome.works():
        (work,) = (each for each in outcome.consumer["slow_work"] if abs(epoch(each["start"]) - stall["start"]) < 0.1)
        print(f"measured: flat out, range of {work['records']}")
        assert holds(work, *stall["records"][0])
        called = seconds_of(work["causes"][:1], "call", stage.redis)
        assert 0.18 < called < stall["end"] - stall["start"] + 0.02


@pytest.mark.parametrize(
    ("client", "partitions", "flags"),
    [("racer", 3, []), ("java-racer", 3, ["--jvm-attach"]), *thorough(("racer", 1, []), ("java-racer", 3, []))],
)
def test_twenty_stalls_in_twenty(stage, client, partitions, flags):
    stage.traffic = stage.open_topic(stage.topic, partitions)
    lines = with_stalls(stage, RECORDS)
    counted = stage.directory / "truth.count"

    def count():
        return int.from_bytes(counted.read_bytes(), "little") if counted.exists() else 0

    roomy = {"queued.min.messages": 500_000} if client == "racer" else {}
    consumer = stage.start(stage.command(client, roomy))
    produce(stage, 0, ["x"])
    wait_until(count, "the first record")
    watch = stage.watch(["--pid", consumer.pid], 100, flags)
    consumer.send_signal(signal.SIGSTOP)
    stopped_at = time.monotonic()
    for partition in range(partitions):
        produce(stage, partition, lines[partition::partitions])
    consumer.send_signal(signal.SIGCONT)
    stopped = time.monotonic() - stopped_at
    wait_until(lambda: count() > RECORDS, "the last record")
    outcome = Outcome(watch.interrupt(after=1), stage.truth(), [], stage.topic, stage.group)

    check_stalls(stage, outcome)
    assert "handed_off" not in outcome.notes
    assert seconds_of(outcome.consumer["handler_time"], "stopped") == approx(stopped, abs=0.5)
    assert outcome.consumer["records"] == approx(RECORDS, rel=0.02)
    assert outcome.consumer["coverage"]["sampled_fraction"] < 0.5
    assert outcome.report["probe"]["lost_events"] < 5
    assert outcome.report["probe"]["decode_errors"] == 0


def test_three_consumers_with_a_call_for_each_record_lose_nothing(stage):
    records, clients = 250_000, ["racer", "racer", "java-racer"]
    stage.traffic = stage.open_topic(stage.topic)
    group = stage.enter_context(cgroups.plain())
    for number, client in enumerate(clients):
        arguments = {"ping": 1, "group": f"{stage.group}-{number}"}
        stage.start([*cgroups.inside(group), *stage.command(client, arguments, f"truth{number}")])

    def have_counted(count):
        files = [stage.directory / f"truth{number}.count" for number in range(len(clients))]
        return all(each.exists() and int.from_bytes(each.read_bytes(), "little") >= count for each in files)

    produce(stage, 0, ["x"])
    wait_until(lambda: have_counted(1), "the first records")
    watch = stage.watch(["--cgroup", group], 100)
    time.sleep(1)
    produce(stage, 0, with_stalls(stage, records))
    wait_until(lambda: have_counted(records + 1), "the last records", 90)
    report = watch.interrupt(after=1.5)

    assert report["probe"]["lost_events"] < 5
    for number in range(len(clients)):
        outcome = Outcome(report, stage.truth(truth=f"truth{number}"), [], stage.topic, f"{stage.group}-{number}")
        check_stalls(stage, outcome)
        assert outcome.verdict == ("slow", "call", stage.redis)
        (calls,) = (each for each in outcome.consumer["handler_time"] if each["target"] == stage.redis)
        counts = {each["operation"]: each["count"] for each in calls["operations"]}
        print(f"measured: {outcome.consumer['records']} records, {calls['count']} calls, {counts}")
        assert outcome.consumer["records"] == approx(records, rel=0.001)
        assert counts["BLPOP"] == STALLS
        assert [calls["count"], counts["PING"]] == approx([records, records], rel=0.001)


def test_past_its_budget_tls_is_left_alone_and_a_stall_is_still_found(stage):
    stage.traffic = stage.open_topic(stage.topic)
    tls = {"brokers": stage.broker.tls_address, "security.protocol": "SSL", "ssl.ca.location": stage.broker.certificate}
    consumer = stage.start(
        stage.command("racer", tls | {"queued.min.messages": 10**6, "queued.max.messages.kbytes": 10**6})
    )
    produce(stage, 0, ["x"])
    wait_until(lambda: (stage.directory / "truth.count").exists(), "the consumer")
    daemon = stage.enter_context(serving(["--pid", consumer.pid, "--tls", "--overhead", "0.1%"]))
    produce(stage, 0, ["x" * 1000] * 150_000)
    wait_until(lambda: "raise --overhead" in json.dumps(daemon.report("2s")), "the suspension")
    wait_until(lambda: int.from_bytes((stage.directory / "truth.count").read_bytes(), "little") > 150_000, "the rest")
    time.sleep(6)
    produce(stage, 0, ["call 900"])
    (stall,) = wait_until(lambda: stage.truth("work"), "the stall")

    def report_that_lists_it():
        """While hooks are suspended, a stall is listed only once its range is closed, which may be periods later."""
        report = daemon.report(f"{time.time() - stall['start'] + 0.5:.1f}s")
        works = [work for each in report["consumers"] for work in each["slow_work"]]
        return report if any(not work["in_progress"] for work in works) else None

    outcome = Outcome(wait_until(report_that_lists_it, "its listing", 12), stage.truth(), [], stage.topic, stage.group)

    assert outcome.verdict == ("slow", "call", stage.redis)
    assert holds(outcome.consumer["slow_work"][0], stage.topic, 0, 150_001)
    assert len(daemon.report()["consumers"]) == 1


@pytest.mark.thorough
def test_past_its_budget_streams_is_left_alone_and_a_stall_is_still_found(stage):
    records = 40_000
    stage.begin(Scenario("streams"))
    daemon = stage.enter_context(serving(["--pid", stage.consumer.pid, "--jvm-attach", "--overhead", "0.1%"]))
    wait_until(
        lambda: [each["coverage"]["precision"] for each in daemon.report("2s")["consumers"]] == ["record"], "the agent"
    )
    produce(stage, 0, ["pad x"] * records)
    wait_until(lambda: "more than --overhead" in json.dumps(daemon.report("2s")), "the withdrawal")
    wait_until(lambda: len(stage.truth("work")) > records, "the rest")
    time.sleep(6)
    produce(stage, 0, ["call 900"])
    wait_until(lambda: len(stage.truth("work")) > records + 1, "the stall")
    time.sleep(2.3)
    outcome = Outcome(daemon.report("4s"), stage.truth(), [], stage.topic, stage.group)

    assert outcome.verdict == ("slow", "call", stage.redis)
    assert holds(outcome.consumer["slow_work"][0], stage.topic, 0, records + 1)


def test_the_queue_of_a_recent_librdkafka_is_read_too(stage):
    stage.begin(Scenario("confluent-kafka"))
    watch = stage.watch(["--pid", stage.consumer.pid], 100)
    lines, at = ["pad x"] * 60_000, stage.random.randrange(40_000, 50_000)
    lines[at] = "call 700"
    produce(stage, 0, lines)
    wait_until(lambda: (stage.directory / "truth").read_bytes().count(b"\n") > len(lines), "the last record")
    outcome = stage.outcome(watch.interrupt(after=1))

    work = outcome.consumer["slow_work"][0]
    assert (work["precision"], holds(work, stage.topic, 0, at + 1)) == ("range", True)
    assert work["records"] == 1
    assert seconds_of(work["causes"], "call", stage.redis) == approx(0.7, rel=0.05)
    assert outcome.consumer["records"] == approx(len(lines), rel=0.02)
