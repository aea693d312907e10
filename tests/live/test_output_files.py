"""--output and --record replace a file whole or not at all, and only the file that was meant."""

import json
import os
import signal
import subprocess

import pytest
from harness.paths import WHYLAG
from harness.processes import running

NOBODY = 65534
OLD = "yesterday's"
FLAGS = ["--output", "--record"]


@pytest.fixture
def report():
    with running(["sleep", 600]) as process:
        yield [str(WHYLAG), "report", "--pid", str(process.pid), "--format", "json", "--duration", "100ms"]


def run(*command):
    return subprocess.run([str(each) for each in command], capture_output=True, text=True, timeout=60)


def in_shell(line, command):
    return run("sh", "-c", line, "sh", *command)


@pytest.mark.parametrize("flag", FLAGS)
@pytest.mark.parametrize("trap", ["link", "link to a directory", "file", "fifo"])
def test_what_another_user_has_planted_is_refused(report, tmp_path, flag, trap):
    victim, planted = tmp_path / "victim", tmp_path / "shared" / "planted"
    victim.write_text(OLD)
    planted.parent.mkdir()
    planted.parent.chmod(0o1777)
    plant = {
        "link": lambda: planted.symlink_to(victim),
        "link to a directory": lambda: planted.symlink_to(tmp_path),
        "file": lambda: planted.write_text(OLD),
        "fifo": lambda: os.mkfifo(planted),
    }
    plant[trap]()
    os.lchown(planted, NOBODY, NOBODY)
    result = run(*report, flag, planted / "victim" if planted.is_dir() else planted)
    assert (result.returncode, "another user's" in result.stderr) == (2, True)
    assert (planted if trap == "file" else victim).read_text() == OLD


def test_ones_own_link_is_followed_and_the_file_keeps_its_mode_and_owner(report, tmp_path):
    file, link = tmp_path / "file", tmp_path / "link"
    file.write_text(OLD * 9999)
    file.chmod(0o640)
    os.chown(file, NOBODY, NOBODY)
    link.symlink_to("file")
    assert run(*report, "--output", link).returncode == 4
    assert json.loads(file.read_text())["schema"] == 1
    assert (file.stat().st_mode & 0o777, file.stat().st_uid) == (0o640, NOBODY)
    assert sorted(tmp_path.iterdir()) == [file, link]


def test_stdout_by_name_is_appended_to(report, tmp_path):
    log = tmp_path / "log"
    log.write_text(OLD)
    in_shell(f'"$@" --output /dev/stdout >>{log}', report)
    assert log.read_text().startswith(OLD)
    assert json.loads(log.read_text().removeprefix(OLD))["schema"] == 1


@pytest.mark.parametrize("flag", FLAGS)
def test_a_full_disk_leaves_the_old_file(report, tmp_path, flag):
    fill = f"mount -t tmpfs -o size=16k none {tmp_path}; cd {tmp_path}; echo old >file; cat /dev/zero >rest"
    result = run(
        "unshare", "--mount", "sh", "-c", f'{fill}; "$@" {flag} file; echo "$? $(cat file)" >&2', "sh", *report
    )
    assert result.stderr.splitlines()[-1] in ("1 old", "4 old")
    assert result.stderr.count("No space left") == 2
    assert json.loads(result.stdout)["schema"] == 1


def test_a_capture_replaces_a_file_only_once_it_is_whole(report, tmp_path):
    capture = tmp_path / "capture"
    capture.write_text(OLD)
    with running([*report, "--duration", "1m", "--record", capture], stderr=subprocess.PIPE) as process:
        assert b"watching" in process.stderr.readline()
    assert capture.read_text() == OLD
    (draft,) = tmp_path.glob("capture.part-*")
    assert run(WHYLAG, "replay", draft).returncode == 4
    run(*report, "--record", capture)
    assert (run(WHYLAG, "replay", capture).returncode, capture.stat().st_mode & 0o777) == (4, 0o600)


def test_a_hangup_ends_the_window_and_keeps_the_report(report, tmp_path):
    output = tmp_path / "report"
    with running([*report, "--duration", "1m", "--output", output], stderr=subprocess.PIPE) as process:
        assert b"watching" in process.stderr.readline()
        process.stderr.close()
        process.send_signal(signal.SIGHUP)
        process.send_signal(signal.SIGHUP)
        assert process.wait(30) == 4
    assert json.loads(output.read_text())["schema"] == 1


def test_with_stderr_closed_the_report_is_only_json(report, tmp_path):
    in_shell(f'"$@" --output {tmp_path}/report --record {tmp_path}/capture 2>&-', report)
    assert json.loads((tmp_path / "report").read_text())["schema"] == 1
    assert run(WHYLAG, "replay", tmp_path / "capture").returncode == 4


def test_a_large_report_is_compared_in_little_memory(tmp_path):
    latency = {"p50": 1, "p95": 1, "p99": 1, "max": 1, "causes": []}
    consumer = {"group": "billing", "verdict": {"state": "slow"}, "records": 1, "latency": latency, "handler_time": []}
    consumer["slow_work"] = [{"trace_ids": ["0" * 32], "seconds": 1}] * 1000
    large, too_large = tmp_path / "large", tmp_path / "too_large"
    large.write_text('{"schema": 1, "consumers": [' + ",".join([json.dumps(consumer)] * 1400) + "]}")
    too_large.touch()
    os.truncate(too_large, 1 << 30)
    capped = ["prlimit", f"--data={48 << 20}", WHYLAG, "compare", large]
    assert "1400 records" in run(*capped, large).stdout
    assert "larger than 128 MiB" in run(*capped[:-1], too_large, large).stderr
