"""Exact records from the JVM agent, and pauses with or without it."""

import re
from dataclasses import replace

import pytest
from harness.cases import thorough
from harness.clients import java
from harness.outcome import seconds_of, total
from harness.stage import Scenario
from pytest import approx

AGENT = ["--jvm-attach"]
STALLS = Scenario(each="call 20", rate=10, faults=["call 1500"] * 2, partitions=2, seconds=7, flags=AGENT)


@pytest.mark.parametrize(
    "client",
    [
        *("java-4-consumer", "java-newest", "spring-fat-jar", "streams"),
        *thorough("java-3", "java-opentelemetry", "spring-opentelemetry", "streams-opentelemetry"),
    ],
)
def test_a_lookup_that_now_and_then_stalls(stage, client):
    outcome = stage.play(replace(STALLS, client=client))
    assert outcome.verdict == ("slow", "call", stage.redis)
    assert {outcome.listed(fault)["precision"] for fault in outcome.faults} == {"record"}
    outcome.check_faults("call", stage.redis)
    outcome.check_time_adds_up()
    assert outcome.consumer["records"] == approx(len(outcome.works()), abs=3)
    assert {each["topic"] for each in outcome.consumer["partitions"] if each["end"]} == {stage.topic}


def test_a_record_keeps_its_offset_and_trace_in_an_executor(stage):
    outcome = stage.play(replace(STALLS, client="java-4", arguments={"workers": 4}))
    assert outcome.verdict == ("slow", "call", stage.redis)
    assert {outcome.listed(fault)["precision"] for fault in outcome.faults} == {"record"}
    outcome.check_faults("call", stage.redis)


def test_a_batch_listener_gives_the_batch(stage):
    outcome = stage.play(replace(STALLS, client="spring", arguments={"api": "batch"}, faults=["call 1500"]))
    assert outcome.verdict == ("slow", "call", stage.redis)
    outcome.check_faults("call", stage.redis)
    largest = max(outcome.works(), key=lambda work: len(work["records"]))
    assert len(largest["records"]) in [w["records"] for w in outcome.consumer["slow_work"] if w["precision"] == "batch"]


def test_a_loop_over_a_backlog_that_began_before_the_agent_came(stage):
    scenario = Scenario("java-4", each="call 20", backlog=500, faults=["call 600"], fault_span=(0.4, 0.45), flags=AGENT)
    outcome = stage.play(scenario)
    assert outcome.verdict == ("slow", "call", stage.redis)
    outcome.check_faults("call", stage.redis)


def test_an_idle_consumer_is_healthy(stage):
    outcome = stage.play(Scenario("java-4", flags=AGENT, seconds=4))
    assert outcome.verdict == ("healthy", None, None)
    assert outcome.share("idle") > 0.85


def test_in_a_container_under_another_user(stage):
    """With its own /tmp and PIDs. The class path is copied to where that user can read it."""
    *command, class_path, main = java("kafka4")
    stage.directory.chmod(0o777)
    copy = f"cp -r {class_path.replace(':', ' ')}/* {stage.directory} && mount -t tmpfs none /tmp"
    user = "setpriv --reuid 65534 --regid 65534 --clear-groups"
    prefix = ["unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c", f'{copy} && exec {user} "$@"', "sh"]
    client = [*command, f"{stage.directory}/*:{stage.directory}", main]
    outcome = stage.play(replace(STALLS, client=client, prefix=prefix, faults=["call 1500"], seconds=5))
    assert outcome.consumer["coverage"]["precision"] == "record"
    outcome.check_faults("call", stage.redis)


@pytest.mark.parametrize("flags", [AGENT, *thorough(([],))], ids=["agent", "wire"])
def test_flink_polls_on_one_thread_and_works_on_another(stage, flags):
    outcome = stage.play(replace(STALLS, client="flink", flags=flags, seconds=8))
    assert outcome.verdict == ("slow", "call", stage.redis)
    outcome.check_ranges("call", stage.redis, is_tight=False)


@pytest.mark.parametrize(
    ("collector", "flags"), [("Parallel", []), *thorough(("G1", AGENT), ("Serial", AGENT), ("G1", []))]
)
def test_long_collections_are_not_the_peers_fault(stage, collector, flags):
    log = stage.directory / "safepoints"
    client = java("kafka4", options=[f"-XX:+Use{collector}GC", f"-Xlog:safepoint:file={log}:timemillis"])
    scenario = Scenario(client, {"objects": 3_000_000}, each="call 20", rate=10, faults=["collect 2000"], flags=flags)
    outcome = stage.play(scenario)
    assert outcome.verdict == ("slow", "gc", None)
    causes = outcome.consumer["latency"]["causes"]
    assert seconds_of(causes, "call") < total(causes) / 3

    pauses = re.findall(r"\[(\d+)ms].*Total: (\d+) ns", log.read_text())
    logged = sum(int(ns) for end, ns in pauses if outcome.start < int(end) / 1000 < outcome.end) / 1e9
    print(f"measured: gc {seconds_of(outcome.consumer['handler_time'], 'gc') / logged - 1:+.4%}")
    assert seconds_of(outcome.consumer["handler_time"], "gc") == approx(logged, rel=0.1)
