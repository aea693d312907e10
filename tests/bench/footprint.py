"""whylag's own CPU time, memory, scrapes, start and exit, as the work grows."""

import statistics
import subprocess
import time
from dataclasses import dataclass

import load
from harness import cgroups
from harness.daemon import serving
from harness.processes import cpu_seconds, wait_until
from measuring import print_heading, print_row

RETENTION = 15 * 60
CREDIT_RUNS_OUT = 4
# New processes are searched for a runtime ever more rarely.
SETTLING = 16


@dataclass(frozen=True)
class Load:
    consumers: int
    partitions: int = 1
    rate: int = 0
    backlog: int = 0  # of each consumer, which is then held up for good
    max_memory: str = "200MiB"
    has_calls: bool = False

    def __str__(self):
        return (
            f"{self.backlog:,} waiting"
            if self.backlog
            else f"{self.rate:,} a second" + ", a call each" * self.has_calls
        )


LOADS = [
    Load(0),
    Load(1, 1, 1000),
    Load(1, 1, 10_000),
    Load(1, 1, 1000, has_calls=True),
    Load(1, 1, 10_000, has_calls=True),
    Load(1, 100, 10),
    Load(10, 100, 100),
    Load(100, 1000, 100),
    Load(100, backlog=100_000),
    Load(10, backlog=100_000, max_memory="64MiB"),
]


def timed(action):
    start = time.monotonic()
    return action(), time.monotonic() - start


def start_fleet(stage, group, size):
    stage.broker.create_topic(stage.topic, size.partitions)
    stage.enter_context(load.flowing(stage, stage.topic, size.rate, partitions=size.partitions))
    prefix = cgroups.inside(group)
    groups = [{"group": f"{stage.group}-{i}"} if size.backlog else {} for i in range(size.consumers)]
    calls = {"ping": 1} if size.has_calls else {}
    racers = [load.start_racer(stage, "racer", each | calls, str(i), prefix) for i, each in enumerate(groups)]
    if size.backlog:
        produce(stage, ["x"])
    wait_until(lambda: all(racer.count() for racer in racers), "every consumer's first record", 300)


def produce(stage, values):
    command = ["kcat", "-P", "-b", stage.broker.address, "-t", stage.topic, "-H", "=".join(load.HEADER)]
    subprocess.run(command, input="\n".join(values), text=True, check=True)


def peak_memory(daemon, seconds):
    peak, end = 0, time.monotonic() + seconds
    while time.monotonic() < end:
        peak = max(peak, daemon.memory())
        time.sleep(0.1)
    return peak


def measure(stage, size, seconds):
    group = stage.enter_context(cgroups.plain())
    start_fleet(stage, group, size)
    daemon, starting = timed(lambda: stage.enter_context(serving(["--cgroup", group, "--max-memory", size.max_memory])))
    if size.backlog:
        produce(stage, ["call 900000"] + ["x" * 20] * size.backlog)
    peak = peak_memory(daemon, SETTLING if size.consumers >= 10 else CREDIT_RUNS_OUT)
    before = cpu_seconds(daemon.pid)
    peak = max(peak, peak_memory(daemon, seconds))
    cpu = (cpu_seconds(daemon.pid) - before) / seconds
    scrape = statistics.median(timed(lambda: daemon.get("/metrics"))[1] for _ in range(9))
    metrics = daemon.metrics()
    with_lag = sum(value > 0.9 * size.backlog for _, value in metrics.series("whylag_lag_records"))
    stopping = timed(daemon.stop)[1]
    print_row(
        size.consumers,
        f"{size.partitions:,}",
        f"{size}; {with_lag} have that lag" if size.backlog else size,
        f"{cpu:.2%}",
        f"{peak >> 20} of {size.max_memory}",
        *(f"{metrics.total(f'whylag_probe_{each}_total'):.0f}" for each in ("sheddings", "lost_events")),
        f"{scrape * 1000:.0f} ms",
        f"{starting:.2f} s",
        f"{stopping:.2f} s",
    )


def run(new_stage, options, loads=LOADS, seconds=6):
    print_heading("Consumers", "Partitions", "Records", "CPU", "Peak memory", "Shed", "Lost", "Scrape", "Start", "Exit")
    for size in loads:
        if options.only.search(f"{size.consumers} {size}"):
            with new_stage() as stage:
                measure(stage, size, seconds)


def run_for_retention(new_stage, options):
    run(new_stage, options, [Load(100, 1000, 1000)], RETENTION)
