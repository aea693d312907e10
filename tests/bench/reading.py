"""What it costs to read a runtime's tasks and its client's state, as the tasks grow in number."""

import time

import load
from harness import cgroups
from harness.daemon import serving
from harness.processes import cpu_seconds, wait_until
from measuring import print_heading, print_row

CASES = [("java-4", 0), ("java-4", 500), ("sarama", 0), ("sarama", 10_000)]
RECORDS_A_SECOND = 10
SETTLING_SECONDS = 5
SECONDS = 30


def measure(stage, group, seconds):
    """Returns the daemon's share of a core, its memory in MiB, and its report."""
    daemon = stage.enter_context(serving(["--cgroup", group]))
    time.sleep(SETTLING_SECONDS)
    before = cpu_seconds(daemon.pid)
    time.sleep(seconds)
    cpu = (cpu_seconds(daemon.pid) - before) / seconds
    return cpu, daemon.metrics().total("whylag_probe_memory_bytes") / 2**20, daemon.report()


def run(new_stage, options):
    with new_stage() as stage:
        bare_cpu, bare_memory, _ = measure(stage, stage.enter_context(cgroups.plain()), SETTLING_SECONDS)
    print_heading("Client", "Other tasks", "CPU added", "Memory added")
    for client, idlers in CASES:
        if not options.only.search(f"{client} {idlers}"):
            continue
        with new_stage() as stage:
            group = stage.enter_context(cgroups.plain())
            stage.broker.create_topic(stage.topic, 1)
            stage.enter_context(load.flowing(stage, stage.topic, RECORDS_A_SECOND, size=0))
            stage.start([*cgroups.inside(group), *stage.command(client, {"idlers": idlers})])
            wait_until(lambda: stage.truth("work"), "the first record")
            cpu, memory, report = measure(stage, group, SECONDS)
            (consumer,) = report["consumers"]
            assert any(task["partitions"] for task in consumer["tasks"]), "its tasks and its state were not read"
            print_row(client, f"{idlers:,}", f"{cpu - bare_cpu:.2%}", f"{memory - bare_memory:.1f} MiB")
