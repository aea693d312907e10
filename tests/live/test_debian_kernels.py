"""Debian 12's two kernels, in guests with no network: older verifiers, sys_exit, and the whole host as the scope."""

import json
import shutil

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


def test_processes_that_map_one_librdkafka_count_each_record_once(tmp_path):
    """On this kernel each process's hooks are perf events of their own, on the same breakpoints."""
    guest = kernels.boot_x86(tmp_path, "6.1", kernels.THREE_GROUPS_ON_ONE_LIBRARY, kcat=shutil.which("kcat"))
    consumers = json.loads(guest["report"])["consumers"]
    counted = {each["group"]: (each["records"], each["coverage"]["precision"]) for each in consumers}
    assert counted == dict.fromkeys(["one", "two", "three"], (kernels.RECORDS, "record"))
