"""What a user sees and a script relies on, good input and bad."""

import json
import os
import pty
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from harness.outcome import seconds_of
from harness.paths import WHYLAG
from harness.processes import running

NOBODY = 65534
AS_IF_BY_SUDO = os.environ | {"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}


def whylag(*arguments, program=WHYLAG, prefix=(), **options):
    command = [str(part) for part in (*prefix, program, *arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, **options)


def check_refusal(result, status, *words):
    assert result.returncode == status
    assert result.stdout == ""
    assert "watching" not in result.stderr
    for word in words:
        assert word in result.stderr


@pytest.fixture
def bystander():
    with running(["sleep", 600]) as process:
        yield process.pid


@pytest.fixture
def public_copy():
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:
        os.chmod(directory, 0o755)
        yield shutil.copy(WHYLAG, directory)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--duration", "soon"], ["--duration", "'soon'", "30s"]),
        (["--duration", "30"], ["unit"]),
        (["--duration", "0s"], ["above zero"]),
        (["--budget", "orders=x"], ["--budget"]),
        (["--budget", "500ms orders=5s"], ["names no topic", "comma"]),
        (["--format", "yaml"], ["text, json, html, trace"]),
        (["--fail-on", "slow,sad"], ["'sad'", "stuck"]),
        (["--pid", "-1"], ["process ID"]),
        (["--colour"], ["--colour", "--help"]),
        (["--output", "/no/such/folder/report.json"], ["/no/such/folder/report.json", "No such file", "writable"]),
        (["--output", "/"], ["Is a directory"]),
        (["--", "true"], ["--pid"]),
    ],
)
def test_bad_usage(bystander, flags, words):
    check_refusal(whylag("report", "--pid", bystander, *flags), 2, *words)


def test_no_such_process_leaves_the_output_as_it_was(tmp_path):
    absent = int(Path("/proc/sys/kernel/pid_max").read_text())
    old, new = tmp_path / "old", tmp_path / "new"
    old.write_text("yesterday's report")
    for output in (old, new):
        check_refusal(whylag("report", "--pid", absent, "--output", output), 1, f"PID {absent}", "pgrep")
    assert old.read_text() == "yesterday's report"
    assert not new.exists()


def test_no_such_cgroup_or_command(tmp_path):
    check_refusal(whylag("report", "--cgroup", tmp_path), 1, "not a cgroup")
    check_refusal(whylag("report", "--", tmp_path / "absent"), 1, "cannot run", "No such file")


def test_no_root(bystander, public_copy):
    for arguments in (["report", "--pid", bystander], ["demo"]):
        check_refusal(whylag(*arguments, program=public_copy, user=NOBODY), 1, "CAP_BPF", "sudo")
    doctor = whylag("doctor", program=public_copy, user=NOBODY)
    assert doctor.returncode == 1
    assert "sudo" in doctor.stdout


def test_no_btf(bystander):
    hidden = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /sys/kernel/btf && exec "$@"', "sh"]
    check_refusal(whylag("report", "--pid", bystander, prefix=hidden), 1, "BTF", "CONFIG_DEBUG_INFO_BTF")
    doctor = whylag("doctor", prefix=hidden)
    assert doctor.returncode == 1
    assert "CONFIG_DEBUG_INFO_BTF" in doctor.stdout


def test_doctor_passes_here():
    result = whylag("doctor")
    assert result.returncode == 0
    assert "verified" in result.stdout


def test_no_consumer_still_writes_a_report_for_the_user(bystander, tmp_path):
    output = tmp_path / "report.json"
    result = whylag(
        "report", "--pid", bystander, "--duration", "200ms", "--format", "json", "--output", output, env=AS_IF_BY_SUDO
    )
    assert (result.returncode, result.stdout) == (4, "")
    assert json.loads(output.read_text())["consumers"] == []
    assert (output.stat().st_uid, output.stat().st_mode & 0o777) == (NOBODY, 0o600)


def test_a_full_disk_does_not_lose_the_report(bystander):
    result = whylag("report", "--pid", bystander, "--duration", "200ms", "--format", "json", "--output", "/dev/full")
    assert result.returncode == 1
    assert json.loads(result.stdout)["schema"] == 1


def test_a_command_runs_as_the_user_with_its_stdout_on_stderr():
    result = whylag("report", "--format", "json", "--", "sh", "-c", "echo uid=$(id -u)", env=AS_IF_BY_SUDO)
    assert f"uid={NOBODY}" in result.stderr
    assert json.loads(result.stdout)["window"]["seconds"] < 10


def test_a_terminal_shows_progress_and_an_interrupt_reports_early(bystander):
    screen, terminal = pty.openpty()
    command = [WHYLAG, "report", "--pid", bystander, "--duration", "5m", "--format", "json"]
    with running(command, stdout=subprocess.PIPE, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while b"s left" not in shown:
            shown += os.read(screen, 1024)
        process.send_signal(signal.SIGINT)
        assert json.loads(process.communicate(timeout=30)[0])["window"]["seconds"] < 30
    os.close(screen)
    assert b"watching" in shown


def test_the_demo_finds_its_three_faults():
    start = time.monotonic()
    result = whylag("demo", "--format", "json")
    print(result.stderr, result.stdout, f"measured: demo {time.monotonic() - start:.1f}s")
    assert result.returncode == 0
    (consumer,) = json.loads(result.stdout)["consumers"]
    calls = [work for work in consumer["slow_work"] if seconds_of(work["causes"], "call") > 1.9]
    (load,) = (work for work in consumer["slow_work"] if seconds_of(work["causes"], "parse") > 0)
    assert len(calls) == 2
    assert all(len(work["trace_ids"]) == 1 for work in [*calls, load])
    (path,) = (entry["target"] for entry in load["causes"] if entry["cause"] == "parse")
    assert seconds_of(load["causes"], "disk", path) > 0
    assert not Path(path).parent.exists()
    assert 1 < consumer["rebalances"][0]["paused_seconds"] < 3
    assert (consumer["verdict"]["state"], consumer["verdict"]["cause"]) == ("slow", "call")
