"""What it costs to read a runtime's tasks and its client's state. Two daemons watch one consumer at the same time, and
one of them finds the consumer's memory empty."""

import time

import load
from harness.daemon import serving
from harness.namespaces import with_mount
from harness.processes import cpu_seconds, wait_until
from measuring import print_heading, print_row

CASES = [("java-4", 50), ("java-4", 500), ("sarama", 10_000)]
RECORDS_A_SECOND = 10
SETTLING_SECONDS = 5
SECONDS = 20


def without_memory_of(pid):
    return with_mount("/dev/null", f"/proc/{pid}/mem")


def has_read_memory(daemon):
    (consumer,) = daemon.report()["consumers"]
    return any(task["last_poll_seconds"] is not None for task in consumer["tasks"])


def measure(stage, client, idlers):
    stage.broker.create_topic(stage.topic, 1)
    stage.enter_context(load.flowing(stage, stage.topic, RECORDS_A_SECOND, size=0))
    pid = stage.start(stage.command(client, {"idlers": idlers})).pid
    wait_until(lambda: stage.truth("work"), "the first record")
    daemons = [stage.enter_context(serving(["--pid", pid], prefix)) for prefix in (without_memory_of(pid), ())]
    idle = stage.enter_context(serving(["--pid", stage.start(["sleep", "600"]).pid]))
    time.sleep(SETTLING_SECONDS)
    before = [cpu_seconds(each.pid) for each in daemons]
    time.sleep(SECONDS)
    blind, reading = (
        (cpu_seconds(each.pid) - earlier) / SECONDS for each, earlier in zip(daemons, before, strict=True)
    )
    less, more = (each.metrics().total("whylag_probe_memory_bytes") / 2**20 for each in (idle, daemons[-1]))
    assert [has_read_memory(each) for each in daemons] == [False, True]
    print_row(client, f"{idlers:,}", f"{reading:.2%}", f"{reading - blind:.2%}", f"{more - less:.1f} MiB")


def run(new_stage, options):
    print_heading("Client", "Other tasks", "whylag's CPU", "Of that, reading", "Memory added")
    for client, idlers in CASES:
        if options.only.search(client):
            with new_stage() as stage:
                measure(stage, client, idlers)
