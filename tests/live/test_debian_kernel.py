"""Debian 12's own kernel, in a guest with no network: an older verifier, sys_exit, and the whole host as the scope."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness.outcome import seconds_of
from harness.paths import TOOLS, WHYLAG

INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /var/tmp
mount -t proc none /proc; mount -t sysfs none /sys; mount -t devtmpfs none /dev
ip link set lo up
WHYLAG_BPF_LOG=1 whylag doctor > /doctor 2>&1
whylag demo --format json > /demo 2> /demo.log &
until grep -q watching /demo.log || ! kill -0 $!; do sleep 0.2; done
whylag report --duration 5s --format json > /host
wait
for name in doctor demo.log demo host; do echo "<$name>"; cat /$name; echo "</$name>"; done > /dev/ttyS1
poweroff -f
"""


def make_initramfs(directory):
    root = directory / "root"
    libraries = re.findall(r"(/\S+) \(0x", subprocess.check_output(["ldd", WHYLAG], text=True))
    files = {"bin/whylag": WHYLAG, "bin/busybox": shutil.which("busybox")} | {path[1:]: path for path in libraries}
    for name, source in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, root / name)
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    subprocess.run("find . | cpio --quiet --create --format=newc > ../initramfs", shell=True, cwd=root, check=True)
    return directory / "initramfs"


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    directory = tmp_path_factory.mktemp("guest")
    command = ["qemu-system-x86_64", "-accel", "tcg", "-nic", "none", "-m", "1024", "-smp", "2", "-no-reboot"]
    command += ["-display", "none", "-serial", "stdio"]
    command += ["-serial", f"file:{directory}/results", "-append", "console=ttyS0 quiet panic=-1"]
    command += ["-kernel", TOOLS / "kernel" / "vmlinuz", "-initrd", make_initramfs(directory)]
    subprocess.run(command, check=True, timeout=400, stdin=subprocess.DEVNULL)
    results = Path(directory / "results").read_text()
    print(results)
    return dict(re.findall(r"<(\S+)>\n(.*?)</\1>", results, re.DOTALL))


def test_the_programs_pass_the_verifier(guest):
    assert "Linux 6.1." in guest["doctor"]
    assert "sys_exit" in guest["doctor"]
    assert "whylag can run here" in guest["doctor"]


def test_the_demo_finds_the_call_the_parsing_and_the_wire(guest):
    (consumer,) = json.loads(guest["demo"])["consumers"]
    stalls = [work for work in consumer["slow_work"] if seconds_of(work["causes"], "call") > 1.9]
    assert [len(work["trace_ids"]) for work in stalls] == [1, 1]
    assert seconds_of(consumer["handler_time"], "parse") > 0.1
    assert consumer["rebalances"][0]["trigger"] == "other_member"
    assert all(each["end"] is not None for each in consumer["partitions"])


def test_the_whole_host_holds_one_consumer_beside_a_broker_and_a_producer(guest):
    (consumer,) = json.loads(guest["host"])["consumers"]
    assert (consumer["command"], consumer["group"]) == ("demo-consumer", "billing")
    assert consumer["records"] > 0
