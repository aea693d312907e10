"""A cgroup for a workload, under v1 or v2, with a slow disk or a CPU quota."""

import contextlib
import os
import uuid
from pathlib import Path

from .processes import wait_until

ROOT = Path("/sys/fs/cgroup")
IS_V2 = (ROOT / "cgroup.controllers").exists()


@contextlib.contextmanager
def cgroup(parent, settings=None, name=None):
    path = parent / (name or f"whylag-test-{uuid.uuid4().hex[:8]}")
    path.mkdir()
    try:
        for name, value in (settings or {}).items():
            (path / name).write_text(value)
        yield path
    finally:
        wait_until(lambda: not (path / "cgroup.procs").read_text(), f"{path} to empty")
        path.rmdir()


def plain():
    return cgroup(ROOT if IS_V2 else ROOT / "unified")


def limited(controller, v1_settings, v2_controller, v2_settings):
    if not IS_V2:
        return cgroup(ROOT / controller, v1_settings)
    (ROOT / "cgroup.subtree_control").write_text(f"+{v2_controller}")
    return cgroup(ROOT, v2_settings)


def disk_under(directory):
    number = os.stat(directory).st_dev
    device = Path(f"/sys/dev/block/{os.major(number)}:{os.minor(number)}").resolve(strict=True)
    return ((device.parent if (device / "partition").exists() else device) / "dev").read_text().strip()


def slow_disk(directory, bytes_per_second):
    disk = disk_under(directory)
    v1 = {f"blkio.throttle.{way}_bps_device": f"{disk} {bytes_per_second}" for way in ("read", "write")}
    return limited("blkio", v1, "io", {"io.max": f"{disk} rbps={bytes_per_second} wbps={bytes_per_second}"})


def cpu_quota(percent):
    return limited("cpu", {"cpu.cfs_quota_us": f"{percent * 1000}"}, "cpu", {"cpu.max": f"{percent * 1000} 100000"})


def inside(path):
    """A prefix that runs a command in the cgroup."""
    return ["sh", "-c", f'echo $$ > {path}/cgroup.procs && exec "$@"', "sh"]
