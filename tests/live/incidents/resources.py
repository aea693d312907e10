"""The handler waits for its own machine: a disk, a CPU, a lock or a collection."""

import time

from harness import cgroups
from harness.files import kept_out_of_the_cache, write_json
from harness.outcome import seconds_of, total
from harness.processes import wait_until
from harness.stage import Scenario

from .answers import expect, said
from .catalogue import JAVA, incident


def on_slow_disk(stage, bytes_per_second):
    return cgroups.inside(stage.enter_context(cgroups.slow_disk(stage.directory, bytes_per_second)))


@incident(4)
def each_record_parses_a_file_from_a_slow_disk(stage, client):
    path = stage.planted["path"] = write_json(stage.directory / "rates.json", 2 << 20)
    if client == JAVA:
        stage.enter_context(kept_out_of_the_cache(path))
    return stage.play(Scenario(client, prefix=on_slow_disk(stage, 6 << 20), each=f"parse {path}", rate=6))


@each_record_parses_a_file_from_a_slow_disk.answer
def _(outcome, path):
    expect(outcome, ("slow", "disk", path), ("slow", "parse", path))
    assert min(outcome.share("disk", path), outcome.share("parse", path)) > 0.02


@incident(10)
def an_fsync_a_record_on_a_slow_disk(stage, client):
    path = stage.planted["path"] = str(stage.directory / "ledger")
    return stage.play(Scenario(client, prefix=on_slow_disk(stage, 1 << 20), each=f"fsync {path}", rate=12))


@an_fsync_a_record_on_a_slow_disk.answer
def _(outcome, path):
    expect(outcome, ("slow", "disk", path))


@incident(12)
def four_handlers_share_one_lock(stage, client):
    def all_have_joined(stage):
        wait_until(lambda: len(stage.truth("assign")) >= 4, "the members")
        time.sleep(1)

    arguments = {"members": 4, "heartbeat.interval.ms": 200}
    return stage.play(Scenario(client, arguments, each="locked 30", rate=45, partitions=4, before=all_have_joined))


@four_handlers_share_one_lock.answer
def _(outcome, client, redis):
    assert expect(outcome, ("slow", "lock")).verdict[2] in (f"call {redis}", None if client == JAVA else "")


@incident(13, [JAVA])
def long_stop_the_world_collections(stage, client):
    return stage.play(Scenario(client, {"objects": 3_000_000}, each="call 20", rate=10, faults=["collect 2000"]))


@long_stop_the_world_collections.answer
def _(outcome):
    causes = expect(outcome, ("slow", "gc")).consumer["latency"]["causes"]
    assert seconds_of(causes, "call") < total(causes) / 3


@incident(14)
def a_cpu_quota_of_a_fifth(stage, client):
    quota = stage.enter_context(cgroups.cpu_quota(20))

    def confine(stage):
        (quota / "cgroup.procs").write_text(str(stage.consumer.pid))

    return stage.play(Scenario(client, each="spin 10;call 1", rate=30, before=confine))


@a_cpu_quota_of_a_fifth.answer
def _(outcome):
    assert expect(outcome, ("slow", "cpu_wait", "throttled")).share("call") < 0.2


@incident(15)
def costly_deserialization(stage, client):
    """It is given priority, so that the tests beside it do not make its wait for a CPU the cause."""
    return stage.play(Scenario(client, prefix=["nice", "-n", "-15"], each="decode 200000", rate=25, partitions=2))


@costly_deserialization.answer
def _(outcome, client):
    top = expect(outcome, ("slow", "cpu")).consumer["top_functions"]
    assert outcome.consumer["verdict"]["more_consumers_help"]
    if client == JAVA:
        # The step splits a string by a regular expression, and its time is spread over several of their methods.
        assert top[0]["function"].startswith(("Pattern", "Matcher.", "String"))
        assert "Pattern.split" in [each["function"] for each in top]
    assert top[0]["function"] in said(outcome)
