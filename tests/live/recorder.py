"""Records tests/captures afresh. `scripts/scorecard.sh --record` runs this, with the checkout at a neutral path."""

import os
import shutil
import subprocess

import pytest
from harness import captures
from harness.paths import CAPTURES
from incidents import CASES

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def inflated(capture):
    data = capture.read_bytes()
    frames = data.index(ZSTD_MAGIC)
    return data[:frames] + subprocess.run(["zstd", "-d"], input=data[frames:], capture_output=True, check=True).stdout


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_recording(stage, case):
    """A capture is kept even if whylag gets it wrong, since that is what it is for."""
    stage.capture = stage.directory / "incident.capture"
    outcome = case.play(stage)
    assert stage.capture.stat().st_size < captures.LARGEST
    events = inflated(stage.capture)
    assert [path for path in os.environ["WHYLAG_PRIVATE_PATHS"].split(":") if f"{path}/".encode() in events] == []
    kept = shutil.copyfile(stage.capture, CAPTURES / f"{case.name}.capture")
    captures.keep_truth(kept, outcome, stage.flags)
    assert captures.replayed_outcome(kept).report["consumers"] == outcome.report["consumers"]
    case.check(outcome)
