"""Windows with a tool and without, in turn, on one process that keeps running."""

import contextlib
import ctypes
import json
import os
import re
import statistics
import subprocess
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from harness.processes import cpu_seconds

WINDOW = 0.5
# Where a process's threads happen to run changes its CPU time more than any tool does.
ON_ONE_CORE = ["taskset", "--cpu-list", 0]


@dataclass
class Window:
    count: int
    seconds: float
    cpu: float
    tool_cpu: float
    share_in_programs: Counter = field(default_factory=Counter)
    pace: float = 1  # what the twin took for each piece of its work meanwhile


def seconds_compiling(pid):
    """A JVM's compilers work in bursts for minutes."""
    nanoseconds = 0
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if "CompilerThre" in (thread / "comm").read_text():
                nanoseconds += int((thread / "schedstat").read_text().split()[0])
    return nanoseconds / 1e9


@dataclass
class Counted:
    """A process that counts its work in a file. Its twin does the same on the same core, and is never watched."""

    pid: int
    file: Path
    twin: "Counted | None" = None

    def count(self):
        return int.from_bytes(self.file.read_bytes(), "little") if self.file.exists() else 0

    def read(self, tool=None):
        compiling = seconds_compiling(self.pid)
        return self.count(), time.monotonic(), cpu_seconds(self.pid) - compiling, cpu_seconds(tool) if tool else 0

    def since(self, before, tool=None):
        return Window(*(later - earlier for earlier, later in zip(before, self.read(tool), strict=True)))

    def window(self, tool=None, seconds=WINDOW):
        before, twins_before = self.read(tool), self.twin and self.twin.read()
        time.sleep(seconds)
        window = self.since(before, tool)
        if self.twin:
            window.pace = cpu_each(self.twin.since(twins_before))
        return window


def seconds_in_programs(tool):
    nanoseconds = {}
    for descriptor in Path(f"/proc/{tool}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            nanoseconds |= dict(re.findall(r"prog_id:\s+(\d+)\nrun_time_ns:\s+(\d+)", descriptor.read_text()))
    return Counter({program: int(each) / 1e9 for program, each in nanoseconds.items()})


def name_of_program(number):
    return json.loads(subprocess.check_output(["bpftool", "--json", "prog", "show", "id", number]))["name"]


def share_in_programs(subject, tool):
    """The share of a core that each of a tool's BPF programs takes. Timing costs, so it has a window of its own."""
    timing = ctypes.CDLL("libbpf.so.1").bpf_enable_stats(0)
    assert timing >= 0, "the kernel does not time BPF programs"
    try:
        before, window = seconds_in_programs(tool), subject.window(seconds=WINDOW / 2)
        spent = seconds_in_programs(tool) - before
        return Counter({name_of_program(each): seconds / window.seconds for each, seconds in spent.items()})
    finally:
        os.close(timing)


def nothing(_pid):
    return contextlib.nullcontext()


def interleave(subject, tool, rounds, times_programs=False, seconds=WINDOW):
    """Each window under the tool, with the bare ones on either side. `tool` is a context that yields its PID."""
    before = subject.window(seconds=seconds)
    for _ in range(rounds):
        with tool(subject.pid) as pid:
            during = subject.window(pid, seconds)
            if times_programs and pid:
                during.share_in_programs = share_in_programs(subject, pid)
        after = subject.window(seconds=seconds)
        yield before, during, after
        before = after


def cpu_each(*windows):
    return sum(each.cpu / each.pace for each in windows) / max(sum(each.count for each in windows), 1)


def cpu_added(before, during, after):
    """As a share of the CPU time for each record: what a consumer that is bound by its CPU loses."""
    return 1 - cpu_each(before, after) / cpu_each(during)


def time_added(before, during, after):
    """As a share of the time between records: what a consumer that can just keep up with them loses."""
    return cpu_added(before, during, after) * during.cpu / during.seconds


def summarise(shares):
    """The median, and its standard error, from the distance between the quartiles."""
    low, median, high = statistics.quantiles(shares, n=4, method="inclusive")
    return f"{median:.1%} ±{93 * (high - low) / len(shares) ** 0.5:.1f}"


def profile_of(windows):
    """The programs' share of a core, and those of them that take a tenth of that."""
    shares = [each.share_in_programs for each in windows]
    whole = statistics.median(each.total() for each in shares)
    parts = Counter({name: statistics.median(each[name] for each in shares) for name in shares[0]})
    largest = [f"{name.removeprefix('on_')} {share:.1%}" for name, share in parts.most_common() if share > whole / 10]
    return f"{whole:.1%}" + (f": {', '.join(largest)}" if whole > 0.01 else "")


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_heading(*cells):
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")
