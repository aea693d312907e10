"""Debian 12's two kernels, in guests with no network: older verifiers, sys_exit, and the whole host as the scope."""

import json

import pytest
from harness import kernels


@pytest.mark.parametrize("version", ["6.1", "6.12"])
def test_every_program_loads_and_the_demos_faults_are_found_on_the_whole_host_too(tmp_path, version):
    guest = kernels.boot_x86(tmp_path, version, kernels.DEMO_ON_A_WHOLE_HOST)
    assert f"Linux {version}." in guest["doctor"]
    assert ("sys_exit" in guest["doctor"]) == (version == "6.1")
    assert "refused" not in guest["doctor"]
    assert "whylag can run here" in guest["doctor"]

    consumer = kernels.check_demo(json.loads(guest["demo"]))
    assert all(each["end"] is not None for each in consumer["partitions"])

    assert kernels.check_demo(json.loads(guest["host"]))["command"] == "demo-consumer"
