"""The named scenes that are kept in tests/captures/scenes, each as a capture and its truth."""

import gzip
import json
import shutil

from harness.captures import in_microseconds, truth_of
from harness.paths import CAPTURES

from .answers import check_answer
from .grading import result_of
from .named import SCENES
from .scene import Scene
from .watching import replay

FOLDER = CAPTURES / "scenes"
KEPT = [scene.name for scene in SCENES if not scene.calm]


def keep(directory):
    """Of a scene that has just been played."""
    kept = {name: json.loads((directory / f"{name}.json").read_text()) for name in ("scene", "truth")}
    capture = shutil.copyfile(directory / "capture", FOLDER / f"{kept['scene']['name']}.capture")
    truth_of(capture).write_bytes(gzip.compress(in_microseconds(kept).encode(), mtime=0))


def replayed_result(name):
    capture = FOLDER / f"{name}.capture"
    kept = json.loads(gzip.decompress(truth_of(capture).read_bytes()))
    return result_of(Scene(**kept["scene"]), kept["truth"], replay(capture))


def check(name):
    """Nothing shows whether records wait in a partition that is not fetched, so those scenes may be `unknown`."""
    result = replayed_result(name)
    print(result)
    check_answer(result.scene, result.consumer, result.truth)
    assert result.grade == "right" or (result.grade == "unknown" and name.startswith(("55-", "56-")))
