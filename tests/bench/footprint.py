"""whylag's own CPU time, memory, scrapes, start and exit, as the work grows."""

import statistics
import time

import load
from harness import cgroups
from harness.daemon import serving
from harness.processes import cpu_seconds, wait_until
from measuring import print_heading, print_row

# Consumers, partitions, and records a second.
SIZES = [
    (0, 1, 0),
    (1, 1, 0),
    (1, 1, 1000),
    (1, 1, 10_000),
    (1, 10, 10),
    (1, 100, 10),
    (10, 100, 100),
    (100, 1000, 1000),
]
RETENTION = 15 * 60
CREDIT_RUNS_OUT = 5


def timed(action):
    start = time.monotonic()
    return action(), time.monotonic() - start


def start_fleet(stage, group, consumers, partitions, rate):
    stage.broker.create_topic(stage.topic, partitions)
    stage.enter_context(load.flowing(stage, stage.topic, rate, partitions=partitions))
    racers = [load.start_racer(stage, "racer", {}, str(i), cgroups.inside(group)) for i in range(consumers)]
    wait_until(lambda: not rate or all(racer.count() for racer in racers), "every consumer's first record", 300)


def measure(stage, size, seconds):
    group = stage.enter_context(cgroups.plain())
    start_fleet(stage, group, *size)
    daemon, starting = timed(lambda: stage.enter_context(serving(["--cgroup", group])))
    time.sleep(CREDIT_RUNS_OUT)
    before = cpu_seconds(daemon.pid)
    time.sleep(seconds)
    cpu = (cpu_seconds(daemon.pid) - before) / seconds
    scrape = statistics.median(timed(lambda: daemon.get("/metrics"))[1] for _ in range(9))
    metrics = daemon.metrics()
    assert metrics.total("whylag_probe_sheddings_total") == 0
    memory = metrics.total("whylag_probe_memory_bytes") / 2**20
    stopping = timed(daemon.stop)[1]
    figures = [f"{cpu:.2%}", f"{memory:.0f} MiB", len(metrics), f"{scrape * 1000:.0f} ms"]
    print_row(*(f"{each:,}" for each in size), *figures, f"{starting:.2f} s", f"{stopping:.2f} s")


def run(new_stage, options, sizes=SIZES, seconds=10):
    print_heading("Consumers", "Partitions", "Records/s", "CPU", "Memory", "Series", "Scrape", "Start", "Exit")
    for size in sizes:
        if options.only.search(" ".join(map(str, size))):
            with new_stage() as stage:
                measure(stage, size, seconds)


def run_for_retention(new_stage, options):
    run(new_stage, options, SIZES[-1:], RETENTION)
