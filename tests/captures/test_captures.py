"""Each incident's capture, replayed with no root and no broker, and judged as the live run was."""

import pytest
from harness import captures
from harness.paths import CAPTURES
from incidents import CASES
from scenes import captures as scene_captures


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_incident(case):
    case.check(captures.replayed_outcome(CAPTURES / f"{case.name}.capture"))


@pytest.mark.parametrize("name", scene_captures.KEPT)
def test_scene(name):
    scene_captures.check(name)


def test_each_capture_is_small_and_has_an_incident():
    sizes = {path.stem: path.stat().st_size for path in CAPTURES.rglob("*.capture")}
    assert set(sizes) == {*CASES, *scene_captures.KEPT}
    assert max(sizes.values()) < captures.LARGEST
