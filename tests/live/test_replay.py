"""A replay says what the live report said, to a user with no privilege."""

import json
import shutil
import stat
import subprocess

import pytest
from harness.paths import WHYLAG
from harness.stage import Scenario

NOBODY = 65534
FORMATS = ("text", "json", "html", "trace")


@pytest.fixture
def replay(stage):
    """Replays the stage's capture as nobody, with a copy of whylag that nobody can reach."""
    stage.capture = stage.directory / "consumer.capture"
    stage.directory.chmod(0o755)
    program = shutil.copy(WHYLAG, stage.directory)

    def run(*flags):
        shutil.chown(stage.capture, NOBODY)
        command = [program, "replay", stage.capture, *flags]
        return subprocess.check_output(command, user=NOBODY, group=NOBODY, extra_groups=[], text=True, timeout=60)

    return run


def test_a_report_is_replayed_in_every_format(stage, replay):
    flags = ["--budget", "300ms"]
    outcome = stage.play(Scenario(each="call 5", rate=20, faults=["call 900"], partitions=2, seconds=4, flags=flags))
    assert outcome.verdict == ("slow", "call", stage.redis)
    assert stat.S_IMODE(stage.capture.stat().st_mode) == 0o600

    shown = {name: replay("--format", name, *flags) for name in FORMATS}
    assert json.loads(shown["json"])["consumers"] == outcome.report["consumers"]
    assert "SLOW" in shown["text"] and "<html" in shown["html"] and json.loads(shown["trace"])["traceEvents"]
    for name, output in shown.items():
        assert stage.redis in output
        assert replay("--format", name, *flags) == output

    (forgiven,) = json.loads(replay("--format", "json", "--budget", "5s"))["consumers"]
    assert forgiven["verdict"]["state"] == "healthy"


def test_the_demo_is_replayed(stage, replay):
    live = json.loads(subprocess.check_output([WHYLAG, "demo", "--format", "json", "--record", stage.capture]))
    assert [each["verdict"]["state"] for each in live["consumers"]] == ["slow"]
    assert json.loads(replay("--format", "json"))["consumers"] == live["consumers"]
