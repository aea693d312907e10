"""What whylag holds, what it can do without, and files that a watched process has rigged."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from harness import kernels
from harness.daemon import serving
from harness.namespaces import with_mount
from harness.paths import WHYLAG
from harness.stage import Scenario

CAPABILITIES = {"DAC_READ_SEARCH": 2, "SYS_PTRACE": 19, "PERFMON": 38, "BPF": 39, "CHECKPOINT_RESTORE": 40}
FOR_JVMS = {"SETGID": 6, "SETUID": 7}
SYS_ADMIN = 21


@pytest.mark.parametrize(("flags", "more"), [([], {}), (["--jvm-attach"], FOR_JVMS)])
def test_every_thread_holds_only_the_named_capabilities(stage, flags, more):
    daemon = stage.enter_context(serving(["--pid", stage.start(["sleep", "60"]).pid, *flags]))
    expected = sum(1 << number for number in (CAPABILITIES | more).values())
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        expected |= 1 << SYS_ADMIN
    for thread in Path(f"/proc/{daemon.pid}/task").iterdir():
        status = (thread / "status").read_text()
        assert {int(each, 16) for each in re.findall(r"Cap(?:Prm|Eff|Bnd):\s+(\w+)", status)} == {expected}
        assert re.search(r"NoNewPrivs:\s+1", status)


@pytest.mark.parametrize(
    ("programs", "feature", "precision"),
    [
        ("on_socket_send", "socket_tracepoints", "record"),
        ("on_hook", "librdkafka_hooks", "range"),
        ("on_cpu", "stacks", "record"),
    ],
)
def test_a_refused_program_costs_only_its_feature(stage, programs, feature, precision):
    refusing = kernels.refusing(programs)
    doctor = subprocess.run([WHYLAG, "doctor"], env=refusing, capture_output=True, text=True, check=True).stdout
    assert re.findall(r"refused the program for (\w+)", doctor) == [feature]
    stage.begin(Scenario("c++"))
    with stage.traffic.flowing(20, "call 2") as faults:
        watch = stage.watch(["--pid", stage.consumer.pid], 3, env=refusing)
        faults.append((stage.in_seconds(stage.random.uniform(0.8, 1.4)), "call 700"))
        outcome = stage.outcome(watch.report())
    assert outcome.verdict == ("slow", "call", stage.redis)
    assert outcome.consumer["coverage"]["precision"] == precision
    assert feature in outcome.note("feature_missing")


def test_a_refused_program_that_is_needed_stops_it():
    doctor = subprocess.run([WHYLAG, "doctor"], env=kernels.refusing("on_switch"), capture_output=True, text=True)
    assert (doctor.returncode, "cannot load BPF programs" in doctor.stdout) == (1, True)


@pytest.mark.parametrize("kind", ["plain", "fifo", "link"])
def test_a_rigged_perf_map(stage, kind):
    """The consumer's /tmp is its own. A plain map that names its generated code shows that the map is looked for."""
    planted = stage.directory / "planted"
    (stage.directory / "tmp").mkdir()

    def rig(stage):
        code = re.findall(r"(\w+)-(\w+) rwxp", Path(f"/proc/{stage.consumer.pid}/maps").read_text())
        planted.write_text("".join(f"{begin} {int(end, 16) - int(begin, 16):x} canary\n" for begin, end in code))
        path = stage.directory / "tmp" / f"perf-{stage.consumer.pid}.map"
        {
            "plain": lambda: os.link(planted, path),
            "fifo": lambda: os.mkfifo(path),
            "link": lambda: path.symlink_to(planted),
        }[kind]()

    prefix = with_mount(stage.directory / "tmp", "/tmp")
    outcome = stage.play(Scenario("c++", prefix=prefix, each="generated 100000000", rate=10, seconds=3, before=rig))
    assert ("canary" in str(outcome.report)) == (kind == "plain")
