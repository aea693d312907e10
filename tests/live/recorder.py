"""Records tests/captures afresh. `scripts/scorecard.sh --record` runs this, with the checkout at a neutral path."""

import os
import shutil

import pytest
from harness import captures
from harness.paths import CAPTURES
from incidents import CASES
from scenes import captures as scene_captures
from scenes.named import named
from scenes.peers import peers
from scenes.playing import play


def check_may_be_kept(capture):
    assert capture.stat().st_size < captures.LARGEST
    events = captures.inflated(capture)
    assert [path for path in os.environ["WHYLAG_PRIVATE_PATHS"].split(":") if f"{path}/".encode() in events] == []


@pytest.fixture(scope="module")
def addresses(broker, tmp_path_factory):
    with peers(broker, tmp_path_factory.mktemp("peers")) as started:
        yield started


@pytest.mark.parametrize("name", scene_captures.KEPT)
def test_recording_a_scene(stage, addresses, name):
    (scene,) = (each for each in named(stage.random.getrandbits(16)) if each.name == name)
    play(scene, stage.broker, addresses, stage.directory / "scene")
    check_may_be_kept(stage.directory / "scene" / "capture")
    scene_captures.keep(stage.directory / "scene")
    scene_captures.check(name)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_recording(stage, case):
    """A capture is kept even if whylag gets it wrong, since that is what it is for."""
    stage.capture = stage.directory / "incident.capture"
    outcome = case.play(stage)
    check_may_be_kept(stage.capture)
    kept = shutil.copyfile(stage.capture, CAPTURES / f"{case.name}.capture")
    captures.keep_truth(kept, outcome, stage.flags)
    assert captures.replayed_outcome(kept).report["consumers"] == outcome.report["consumers"]
    case.check(outcome)
