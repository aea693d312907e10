"""Pools that only compute. Each takes every core, so they are played one at a time."""

import random

import pytest
from scenes.grading import grade
from scenes.peers import peers
from scenes.playing import play
from scenes.scene import Scene

CLIENTS = ["c++", "java", "kafka-go", "sarama"]


def result_of(broker, directory, client, milliseconds, rate, shape="pool", **how):
    fault = {"fault": "overload", "step": f"spin {milliseconds}", **how}
    scene = Scene("computing", client, shape, ("spin 2",), rate, **fault, seed=str(random.random()))
    with peers(broker, directory) as addresses:
        play(scene, broker, addresses, directory / "scene")
    result = grade(directory / "scene")
    print(result)
    return result


@pytest.mark.parametrize("client", CLIENTS)
def test_one_that_keeps_up_is_not_called_late(broker, tmp_path, client):
    result = result_of(broker, tmp_path, client, 100, 12)
    assert not result.truth.may_be_late
    assert result.verdict["state"] in ("healthy", "unknown")


@pytest.mark.parametrize("client", CLIENTS)
def test_one_that_cannot_keep_up_is_slow(broker, tmp_path, client):
    """Its four threads wait for a core about half of the time, which the service's clock takes for computing."""
    result = result_of(broker, tmp_path, client, 400, 14)
    assert result.truth.is_surely_late
    assert result.verdict["state"] == "slow"
    assert result.verdict["cause"] in ("cpu", "cpu_wait")
    assert not result.invents_slow_work


@pytest.mark.parametrize("client", ["java", "confluent-kafka", "kafka-go"])
def test_one_partitions_worker_that_was_behind_before_whylag_came(broker, tmp_path, client):
    result = result_of(broker, tmp_path, client, 450, 10, "partition", partitions="one", onset="before")
    assert result.truth.is_surely_late
    assert (result.verdict["state"], result.verdict["cause"]) == ("slow", "cpu")
