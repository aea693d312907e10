"""Attaching must never harm a JVM."""

import os
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest
from harness.clients import java
from harness.paths import WHYLAG
from harness.processes import wait_until
from harness.stage import Scenario

AGENT = ["--jvm-attach"]


def handled(stage):
    return [work["records"][0][2] for work in stage.truth("work")]


def check_every_record_is_handled_once(stage):
    stage.traffic.flush()
    wait_until(lambda: len(handled(stage)) >= len(stage.traffic.sent), "the last record")
    assert handled(stage) == list(range(len(stage.traffic.sent)))
    assert stage.consumer.poll() is None


def writes_a_record(stage):
    def writes():
        return int(Path(f"/proc/{stage.consumer.pid}/io").read_text().split("syscw:")[1].split()[0])

    before = writes(), len(handled(stage))
    time.sleep(2)
    return (writes() - before[0]) / (len(handled(stage)) - before[1])


def test_fifty_attaches_that_end_in_kill_9(stage):
    def attach_and_kill(stage):
        pid = stage.consumer.pid
        at_first = writes_a_record(stage)
        for _ in range(50):
            command = [WHYLAG, "report", "--pid", pid, "--tls", *AGENT]
            whylag = stage.start(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
            if stage.random.random() < 0.7:
                assert b"watching" in whylag.stderr.readline()
            time.sleep(stage.random.uniform(0, 0.3))
            whylag.kill()
            whylag.wait()
        # An active agent writes five marks or more for each record.
        assert writes_a_record(stage) < at_first + 2
        names = Counter(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/comm"))
        assert names["whylag-v1\n"] == 1

    scenario = Scenario(
        "java-4", each="call 2", rate=20, faults=["call 700"], seconds=3, flags=AGENT, before=attach_and_kill
    )
    outcome = stage.play(scenario)
    assert outcome.listed(outcome.faults[0])["precision"] == "record"
    check_every_record_is_handled_once(stage)


@pytest.mark.parametrize("client", ["java-4", "java-newest"])
def test_a_jvm_that_has_just_been_launched(stage, client):
    stage.traffic = stage.open_topic(stage.topic)
    with stage.traffic.flowing(20, "call 2"):
        watch = stage.watch(["--", *stage.command(client)], 10, AGENT)
        outcome = stage.outcome(watch.report())
    assert outcome.consumer["coverage"]["precision"] == "record"
    assert outcome.consumer["exit"] is None
    assert handled(stage) == list(range(len(handled(stage))))


def remove_attach_socket(stage):
    os.remove(f"/tmp/.java_pid{stage.consumer.pid}")


@pytest.mark.parametrize(
    ("option", "before", "why"),
    [
        ("-Xrs", None, None),
        ("-Xrs", remove_attach_socket, "SIGQUIT"),
        ("-XX:+DisableAttachMechanism", None, "DisableAttachMechanism"),
        ("-XX:-UsePerfData", None, "hsperfdata"),
        ("-XX:-EnableDynamicAgentLoading", None, "refused the agent"),
    ],
)
def test_where_attaching_is_not_safe_the_wire_is_read(stage, capfd, option, before, why):
    client = java("kafka4", options=[option])
    outcome = stage.play(Scenario(client, each="call 80", rate=20, seconds=4, flags=AGENT, before=before))
    assert outcome.verdict == ("slow", "call", stage.redis)
    if why:
        assert why in outcome.note("no_hooks")
        assert not list(Path("/tmp").glob(f".whylag-*-{stage.consumer.pid}"))
    else:
        assert outcome.consumer["coverage"]["precision"] == "record"
    check_every_record_is_handled_once(stage)
    assert "Full thread dump" not in capfd.readouterr().out
