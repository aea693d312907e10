"""Whatever whylag or the consumer does, the consumer goes on, and nothing is left in it."""

import dataclasses
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from harness import cgroups, churn
from harness.daemon import serving
from harness.paths import WHYLAG
from harness.processes import running, wait_until
from harness.stage import Scenario

LIBRARY = Path("/usr/lib/x86_64-linux-gnu/librdkafka.so.1")
STALL = Scenario("c++", each="call 2", rate=40, faults=["call 700"], fault_span=(0.3, 0.5), seconds=3)


def loaded_by(pid):
    text = subprocess.run(f"cat /proc/{pid}/fdinfo/*", shell=True, capture_output=True, text=True).stdout
    return set(re.findall(r"^(prog|map|link)_id:\s+(\d+)", text, re.MULTILINE))


def still_loaded(objects):
    def listed(kind):
        return re.findall(r"^(\d+):", subprocess.check_output(["bpftool", kind, "show"], text=True), re.MULTILINE)

    return objects & {(kind, number) for kind in ("prog", "map", "link") for number in listed(kind)}


def has_breakpoints(pid):
    maps = Path(f"/proc/{pid}/maps").read_text()
    begin, end, offset = (int(each, 16) for each in re.search(r"(\w+)-(\w+) r-xp (\w+) .*librdkafka", maps).groups())
    with open(f"/proc/{pid}/mem", "rb") as memory:
        return os.pread(memory.fileno(), end - begin, begin) != LIBRARY.read_bytes()[offset : offset + end - begin]


def check_every_record_was_handled_once(stage):
    wait_until(lambda: len(stage.truth("work")) >= len(stage.traffic.sent), "the last record")
    assert [work["records"][0][2] for work in stage.truth("work")] == list(range(len(stage.traffic.sent)))


def test_fifty_kills_at_random_moments(stage):
    stage.begin(Scenario("c++"))
    command = [WHYLAG, "report", "--tls", "--pid", stage.consumer.pid]
    loaded, hooked = set(), 0
    with stage.traffic.flowing(200, ""):
        started = time.monotonic()
        stage.watch(["--pid", stage.consumer.pid], 0.1, ["--tls"])
        start_up = time.monotonic() - started
        for _ in range(50):
            with running(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as probe:
                time.sleep(stage.random.uniform(0, 1.5 * start_up))
                loaded |= loaded_by(probe.pid)
                hooked += has_breakpoints(stage.consumer.pid)
    assert hooked > 0
    assert {kind for kind, _ in loaded} == {"prog", "map", "link"}
    wait_until(lambda: not still_loaded(loaded), "the kernel to free it all")
    assert not has_breakpoints(stage.consumer.pid)
    check_every_record_was_handled_once(stage)


@pytest.mark.parametrize("client", ["c++", "c++-static"])
def test_exceptions_through_the_hooked_callback_and_poll(stage, client):
    """kcat throws nothing, and is hooked in the same copy of librdkafka."""

    def watch_kcat(stage):
        kcat = stage.start(
            ["kcat", "-C", "-q", "-b", stage.broker.address, "-t", stage.topic], stdout=subprocess.DEVNULL
        )
        wait_until(lambda: len(os.listdir(f"/proc/{kcat.pid}/task")) > 2, "kcat's threads")
        stage.watch(["--pid", kcat.pid], 60)

    faults = ["throw", "throw", "call 700"]
    outcome = stage.play(
        dataclasses.replace(STALL, client=client, arguments={"api": "callback"}, faults=faults, before=watch_kcat)
    )
    assert stage.consumer.poll() is None
    assert len(stage.truth("caught")) == 2
    assert outcome.listed(outcome.faults[-1])["trace_ids"] == [outcome.faults[-1].trace_id]


@pytest.mark.parametrize("client", ["franz-go", "kafka-go"])
def test_go_stacks_that_move_under_hooked_functions(stage, client):
    login = stage.broker.login if client == "franz-go" else {}
    changes = {"client": client, "arguments": login, "flags": ["--tls"], "each": "recurse 2000"}
    outcome = stage.play(dataclasses.replace(STALL, **changes))
    assert outcome.verdict == ("slow", "call", stage.redis)
    check_every_record_was_handled_once(stage)


def test_children_that_are_forked_with_the_breakpoints_in_them(stage):
    outcome = stage.play(dataclasses.replace(STALL, client="confluent-kafka", each="fork", rate=20))
    assert len(outcome.report["consumers"]) == 1
    assert outcome.listed(outcome.faults[0])["trace_ids"] == [outcome.faults[0].trace_id]
    check_every_record_was_handled_once(stage)


def test_a_consumer_that_calls_exec_is_hooked_again(stage):
    def exec_then_stall(stage):
        stage.traffic.send("become_itself")
        wait_until(lambda: len(stage.truth("assign")) == 2, "the new program to join")
        stage.traffic.send("call 700", is_fault=True)

    scenario = Scenario(arguments=churn.QUICK_SESSIONS, each="call 2", rate=20, seconds=9, meanwhile=exec_then_stall)
    outcome = stage.play(scenario)
    assert stage.consumer.poll() is None
    stall = outcome.listed(outcome.faults[0])
    assert (stall["precision"], stall["trace_ids"]) == ("record", [outcome.faults[0].trace_id])
    assert stall["code"]


def test_a_library_that_has_been_replaced_on_disk(stage):
    own = Path(shutil.copy(LIBRARY, stage.directory))

    def replace(_):
        os.replace(shutil.copy("/usr/lib/x86_64-linux-gnu/libz.so.1", stage.directory / "new"), own)

    prefix = ["env", f"LD_LIBRARY_PATH={stage.directory}"]
    outcome = stage.play(dataclasses.replace(STALL, prefix=prefix, before=replace, meanwhile=replace))
    assert outcome.consumer["coverage"]["precision"] == "record"
    outcome.check_faults("call", stage.redis)
    check_every_record_was_handled_once(stage)


@pytest.mark.parametrize("client", ["c++", "confluent-kafka"])
def test_two_at_once_are_both_right(stage, client):
    others = []

    def watch(stage):
        others.append(stage.watch(["--pid", stage.consumer.pid], 100))

    stage.play(dataclasses.replace(STALL, client=client, before=watch)).check_faults("call", stage.redis)
    stage.outcome(others[0].interrupt()).check_faults("call", stage.redis)
    check_every_record_was_handled_once(stage)


def test_the_scheduler_is_traced_only_while_there_is_a_consumer(stage):
    group = stage.enter_context(cgroups.plain())
    daemon = stage.enter_context(serving(["--cgroup", group]))

    def is_armed():
        return "sched_switch" in daemon.descriptions()

    wait_until(lambda: not is_armed(), "the tracepoints to be left")
    stage.traffic = stage.open_topic(stage.topic)
    consumer = stage.start([*cgroups.inside(group), *stage.command("c++", {})])
    wait_until(is_armed, "the tracepoints to be taken")
    consumer.kill()
    wait_until(lambda: not is_armed(), "the tracepoints to be left again")
