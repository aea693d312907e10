"""The scene generator, on the Python services. scripts/scenes.sh plays the others."""

import json
import os
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from scenes.drawing import DIMENSIONS, NoSuchSceneError, draw
from scenes.grading import FALSE_HEALTHY, grade
from scenes.peers import peers
from scenes.playing import play
from scenes.scene import Scene
from scenes.watching import replay

SIMPLE = {"client": ["confluent-kafka"], "shape": ["loop"], "background": ["none"], "transport": ["plaintext"]}


def test_a_seed_gives_the_same_scenes_however_many_are_drawn():
    assert draw(7, 30)[:10] == draw(7, 10) != draw(8, 10)


def test_every_client_is_drawn_equally_often_and_every_value_is_drawn():
    scenes = draw(7, 1000)
    assert sorted(scene.client for scene in scenes) == sorted(DIMENSIONS["client"] * 100)
    for dimension in ("shape", "fault", "partitions", "onset", "transport", "command"):
        assert {getattr(scene, dimension) for scene in scenes} == set(DIMENSIONS[dimension])


def test_limits_that_no_client_can_meet_are_refused():
    with pytest.raises(NoSuchSceneError):
        draw(7, 1, client=["kafkajs"], fault=["spike"], wait=["lock"])


def grade_of_verdict(directory, **verdict):
    report = json.loads((directory / "report.json").read_text())
    report["consumers"][0]["verdict"] |= verdict
    result = grade(directory, report)
    return result.grade, result.flaw


def test_a_spike_and_a_hang_are_graded_by_the_services_own_clock(broker, tmp_path):
    seed = int(os.environ.get("WHYLAG_SEED", random.randrange(1 << 32)))
    print(f"WHYLAG_SEED={seed}")
    (spike,) = draw(seed, 1, **SIMPLE, fault=["spike"], wait=["call"], peer=["http"], command=["serve"])
    (hang,) = draw(seed, 1, **SIMPLE, fault=["hang"], wait=["call"], peer=["postgres"], command=["report"])
    scenes = {tmp_path / "spike": spike, tmp_path / "hang": hang}
    with peers(broker, tmp_path) as addresses, ThreadPoolExecutor() as pool:
        list(pool.map(lambda directory: play(scenes[directory], broker, addresses, directory), scenes))

    for directory, state, peer in zip(scenes, ("slow", "stuck"), ("http", "postgres"), strict=True):
        live, replayed = grade(directory), grade(directory, replay(directory / "capture"))
        print(live)
        assert live.truth.is_surely_late
        assert live.truth.is_surely_stuck == (state == "stuck")
        assert live.truth.main_reasons == [("call", peer, True)]
        assert (live.verdict["state"], live.verdict["target"]) == (state, addresses[peer])
        assert live.grade == replayed.grade == "right"

        assert grade_of_verdict(directory, state="healthy") == ("wrong", FALSE_HEALTHY)
        assert grade_of_verdict(directory, state="starved") == ("wrong", "wrong state")
        assert grade_of_verdict(directory, cause="sleep") == ("wrong", "wrong cause")
        assert grade_of_verdict(directory, target=addresses["config"]) == ("wrong", "wrong target")
        assert grade_of_verdict(directory, cause="unknown") == ("unknown", "no cause")
        assert grade_of_verdict(directory, state="unknown") == ("unknown", "no state")


@pytest.mark.thorough
def test_a_long_poll_is_no_slow_record_where_no_record_shows(broker, tmp_path):
    scene = Scene("hidden-records", "kafkajs", transport="tls", background=("long_poll",), seed=str(random.random()))
    with peers(broker, tmp_path) as addresses:
        play(scene, broker, addresses, tmp_path / "scene")
    consumer = grade(tmp_path / "scene").consumer
    assert consumer["verdict"]["state"] == "unknown"
    assert consumer["slow_work"] == []
