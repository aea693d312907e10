"""A node as the kubelet and containerd lay it out, with runc to run its containers in this network namespace."""

import json
import os
import secrets
import subprocess
import uuid
from pathlib import Path

from . import cgroups, kernels
from .processes import wait_until

BUNDLES = "run/containerd/io.containerd.runtime.v2.task/k8s.io"
PROFILE = Path("/usr/share/containers/seccomp.json")


def seccomp(default_action):
    """What Podman and CRI-O allow a container that has no capabilities."""
    rules = json.loads(PROFILE.read_text())["syscalls"]
    allowed = [rule for rule in rules if rule["action"] == "SCMP_ACT_ALLOW" and not rule["includes"].get("caps")]
    names = sorted({name for rule in allowed for name in rule["names"]})
    return {"defaultAction": default_action, "syscalls": [{"names": names, "action": "SCMP_ACT_ALLOW"}]}


def held_capabilities():
    names = subprocess.check_output(["setpriv", "--dump"], text=True).split("Capability bounding set: ")[1].split()[0]
    return [name.upper() for name in names.split(",")]


def bind(source, destination, *options):
    return {"source": str(source), "destination": str(destination), "type": "bind", "options": ["rbind", *options]}


class Node:
    def __init__(self, stage):
        self.stage, self.root, self.top = stage, stage.directory / "node", f"whylag-test-{secrets.token_hex(4)}"
        self.runc = ["runc", "--root", stage.directory / "runc"]
        for name in (BUNDLES, "var/log/containers", "var/log/pods"):
            (self.root / name).mkdir(parents=True)
        self.cgroup = (cgroups.ROOT if cgroups.IS_V2 else cgroups.ROOT / "unified") / self.top
        stage.callback(self.remove_cgroups)

    def remove_cgroups(self):
        for top in [*cgroups.ROOT.glob(self.top), *cgroups.ROOT.glob(f"*/{self.top}")]:
            for directory, _, _ in os.walk(top, topdown=False):
                os.rmdir(directory)

    def host_path(self, path):
        return path if path.startswith("/sys/") else self.root / path[1:]

    def run(self, pod, command, programs, mounts=(), env=(), capabilities=(), host_pid=False, profile=None, **options):
        """`pod` is a namespace, a name and an image. Returns runc's process."""
        name_space, name, image = pod
        container, uid = secrets.token_hex(32), uuid.uuid4()
        bundle = self.root / BUNDLES / container
        kernels.copy_files(kernels.with_libraries(**programs), bundle / "rootfs")
        (self.root / "var/log/pods" / f"{name_space}_{name}_{uid}").mkdir()
        (self.root / "var/log/containers" / f"{name}_{name_space}_app-{container}.log").touch()
        labels = {"sandbox-namespace": name_space, "sandbox-name": name, "container-name": "app", "image-name": image}
        held = [f"CAP_{each}" for each in capabilities]
        spec = {
            "ociVersion": "1.0.2",
            "annotations": {f"io.kubernetes.cri.{key}": value for key, value in labels.items()},
            "root": {"path": "rootfs", "readonly": True},
            "process": {
                "args": [str(each) for each in command],
                "env": ["PATH=/bin", *env],
                "cwd": "/",
                "noNewPrivileges": True,
                "capabilities": dict.fromkeys(("bounding", "effective", "permitted"), held),
            },
            "mounts": [
                {"destination": "/proc", "type": "proc", "source": "proc"},
                {"destination": "/dev", "type": "tmpfs", "source": "tmpfs"},
                {"destination": "/sys", "type": "sysfs", "source": "sysfs", "options": ["ro"]},
                *mounts,
            ],
            "linux": {
                "cgroupsPath": f"/{self.top}/kubepods/burstable/pod{uid}/{container}",
                "namespaces": [{"type": kind} for kind in ["mount", "ipc", "uts"] + ([] if host_pid else ["pid"])],
                "seccomp": profile,
            },
        }
        (bundle / "config.json").write_text(json.dumps(spec))
        process = self.stage.start([*self.runc, "run", "--bundle", bundle, container], **options)
        self.stage.callback(subprocess.run, [*self.runc, "delete", "--force", container])
        wait_until(self.cgroup.exists, "the container's cgroup")
        return process
