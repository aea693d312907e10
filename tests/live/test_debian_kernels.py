"""Debian 12's two kernels, in guests with no network: older verifiers, sys_exit, and the whole host as the scope."""

import json

import pytest
from harness import kernels


@pytest.fixture(scope="module", params=["6.1", "6.12"])
def guest(request, tmp_path_factory):
    results = kernels.boot_x86(tmp_path_factory.mktemp("guest"), request.param, kernels.DEMO_ON_A_WHOLE_HOST)
    return results | {"version": request.param}


def test_every_program_passes_the_verifier(guest):
    assert f"Linux {guest['version']}." in guest["doctor"]
    assert ("sys_exit" in guest["doctor"]) == (guest["version"] == "6.1")
    assert "refused" not in guest["doctor"]
    assert "whylag can run here" in guest["doctor"]


def test_the_demo_finds_its_faults(guest):
    consumer = kernels.check_demo(json.loads(guest["demo"]))
    assert all(each["end"] is not None for each in consumer["partitions"])


def test_the_whole_host_finds_them_too_and_no_other_traffic(guest):
    assert kernels.check_demo(json.loads(guest["host"]))["command"] == "demo-consumer"
