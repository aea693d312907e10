"""Only a guest's clock may be stepped."""

import json

import pytest
from harness import kernels

SCRIPT = """
whylag demo --format json > demo 2> demo.log &
until grep -q watching demo.log || ! kill -0 $!; do sleep 0.2; done
sleep {after}; date -s @$(($(date +%s) + {step})); wait
"""


@pytest.mark.parametrize(("after", "step"), [(2, 3600), (8, -3600)])
def test_a_step_is_noted_and_is_no_latency(tmp_path, after, step):
    report = json.loads(kernels.boot_x86(tmp_path, "6.12", SCRIPT.format(after=after, step=step))["demo"])
    # A step back stops librdkafka's own timers, and there may then be no rebalance.
    consumer = kernels.check_slow_records(report)
    assert report["window"]["seconds"] < 30
    assert consumer["latency"]["max"] < 30
    assert consumer["verdict"]["state"] == "unknown"
    (note,) = (each for each in consumer["notes"] if each["code"] == "clock_skew")
    assert "was stepped" in note["message"]
