"""A consumer too fast to be followed record by record loses precision, and no stall."""

import signal
import subprocess
import time

import pytest
from harness.outcome import Outcome, epoch, holds, seconds_of
from harness.processes import wait_until
from harness.stage import Scenario
from pytest import approx

RECORDS = 3_000_000
STALLS = 20


def produce(stage, partition, values):
    command = ["kcat", "-P", "-b", stage.broker.address, "-t", stage.topic, "-p", str(partition)]
    subprocess.run(command, input="\n".join(values), text=True, check=True)


@pytest.mark.parametrize(
    ("client", "partitions", "flags"),
    [("racer", 1, []), ("racer", 3, []), ("java-racer", 3, []), ("java-racer", 3, ["--jvm-attach"])],
)
def test_twenty_stalls_in_twenty(stage, client, partitions, flags):
    stage.traffic = stage.open_topic(stage.topic, partitions)
    lines = ["x" * 30] * RECORDS
    share = RECORDS // (STALLS + 2)
    for number in range(1, STALLS + 1):
        lines[number * share + stage.random.randrange(share)] = "call 200"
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

    assert len(outcome.works()) == STALLS
    for stall in outcome.works():
        (work,) = (each for each in outcome.consumer["slow_work"] if abs(epoch(each["start"]) - stall["start"]) < 0.1)
        print(f"measured: flat out, range of {work['records']}")
        assert holds(work, *stall["records"][0])
        called = seconds_of(work["causes"][:1], "call", stage.redis)
        assert 0.18 < called < stall["end"] - stall["start"] + 0.02
    assert "handed_off" not in outcome.notes
    assert seconds_of(outcome.consumer["handler_time"], "stopped") == approx(stopped, abs=0.5)
    assert outcome.consumer["records"] == approx(RECORDS, rel=0.02)
    assert outcome.consumer["coverage"]["sampled_fraction"] < 0.5
    assert outcome.report["probe"]["lost_events"] < 5
    assert outcome.report["probe"]["decode_errors"] == 0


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
