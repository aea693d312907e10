"""The arm64 archive on Debian's arm64 kernel, emulated. scripts/arm64.sh builds it and runs this."""

import json

from harness import archives, kernels
from harness.paths import ROOT, TOOLS

SYSTEM = TOOLS / "arm64" / "root"


def test_the_demo_on_a_whole_host(tmp_path):
    folder = archives.unpack(ROOT / "build-arm64", tmp_path / "archive")
    files = {f"usr/{each.relative_to(folder)}": each for each in folder.rglob("*") if each.is_file()}
    files["bin/busybox"] = SYSTEM / "bin" / "busybox"
    machine = ["qemu-system-aarch64", "-accel", "tcg", "-machine", "virt", "-cpu", "cortex-a72"]
    results = kernels.boot(tmp_path, machine, TOOLS / "arm64" / "vmlinuz", files, kernels.DEMO_ON_A_WHOLE_HOST)
    assert "on aarch64" in results["doctor"]
    assert "refused" not in results["doctor"]
    for report in ("demo", "host"):
        kernels.check_demo(json.loads(results[report]))
