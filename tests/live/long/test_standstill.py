"""A hypervisor that takes the CPUs away, played by stopping QEMU."""

import json
import signal
import time

from harness import kernels
from harness.outcome import seconds_of

SAMPLES_PER_SECOND = 49
SCRIPT = "whylag demo --format json 2>&1 > demo | tee demo.log"


def test_a_cpu_that_stands_still_is_not_computing(tmp_path):
    def keep_stopping(qemu):
        deadline = time.monotonic() + 300
        while qemu.poll() is None and time.monotonic() < deadline:
            time.sleep(0.1)
            if "watching" in (tmp_path / "console").read_text():
                qemu.send_signal(signal.SIGSTOP)
                time.sleep(0.3)
                qemu.send_signal(signal.SIGCONT)

    report = json.loads(kernels.boot_x86(tmp_path, "6.12", SCRIPT, meanwhile=keep_stopping)["demo"])
    consumer = max(report["consumers"], key=lambda each: each["records"] or 0)
    top = consumer["top_functions"][0]
    sampled = top["samples"] / top["share"] / SAMPLES_PER_SECOND
    computing = sum(each["seconds"] for each in consumer["handler_time"] if each["cause"] in ("cpu", "parse"))
    print(f"measured: {computing:.2f} s of computing, and samples for {sampled:.2f} s")
    assert computing < 1.5 * sampled + 0.2
    assert seconds_of(consumer["handler_time"], "cpu_wait", "contended") > computing
