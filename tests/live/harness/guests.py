"""A Debian 13 machine under systemd, emulated, with no network."""

import contextlib
import shlex
import socket
import subprocess
import time

from .kernels import X86
from .paths import TOOLS
from .processes import running, wait_until

SHELL = """[Service]
ExecStart=sh -c 'stty -F /dev/ttyS1 raw -echo; cat /dev/ttyS1 | sh > /dev/ttyS1 2>&1'
Environment=HOME=/root
TasksMax=infinity
"""


class Guest:
    """Runs commands in a shell on its second serial line."""

    END = b"\0end of command "

    def __init__(self, path):
        self.line = socket.socket(socket.AF_UNIX)
        wait_until(lambda: self.line.connect_ex(str(path)) == 0, "QEMU")

    def attempt(self, script, seconds=400):
        self.line.settimeout(seconds + 60)
        command = f"timeout {seconds} sh -ec {shlex.quote(script)} < /dev/null;"
        self.line.sendall(f"{command} printf '\\0end of command %s\\n' $?\n".encode())
        said = b""
        while self.END not in said or not said.endswith(b"\n"):
            piece = self.line.recv(65536)
            assert piece, "the guest has stopped"
            said += piece
        output, status = said.split(self.END)
        print(f"$ {script}\n{output.decode(errors='replace')[-3000:]}")
        return int(status), output.decode(errors="replace")

    def run(self, script):
        status, output = self.attempt(script)
        assert status == 0, output
        return output

    def wait_for(self, script, seconds=900):
        """Returns its output once it succeeds."""
        deadline = time.monotonic() + seconds
        while (result := self.attempt(script))[0] != 0:
            assert time.monotonic() < deadline, f"gave up waiting for: {script}"
            time.sleep(5)
        return result[1]


@contextlib.contextmanager
def debian_13(directory, add_files):
    """`add_files` is given the root before it becomes a disk."""
    root = directory / "root"
    subprocess.run(["cp", "--archive", TOOLS / "guest", root], check=True)
    (root / "etc/hostname").write_text("node-1\n")
    (root / "etc/hosts").write_text("127.0.0.1 localhost node-1\n")
    (root / "etc/resolv.conf").write_text("")
    (root / "etc/systemd/system/shell.service").write_text(
        SHELL + "ExecStartPost=sh -c 'sleep 1; echo ready for commands > /dev/ttyS0'\n"
    )
    add_files(root)
    subprocess.run(["mkfs.ext4", "-q", "-d", root, directory / "disk", "6G"], check=True)
    subprocess.run(["rm", "-r", root], check=True)
    (kernel,) = (TOOLS / "guest" / "boot").glob("vmlinuz-*")
    flags = "console=ttyS0 root=/dev/nvme0n1 rootwait rw quiet panic=-1 mitigations=off"
    flags += " systemd.wants=shell.service systemd.getty_auto=no"
    command = [
        *X86,
        "-nic",
        "none",
        "-m",
        "4096",
        "-smp",
        "1",
        "-no-reboot",
        "-display",
        "none",
        "-kernel",
        kernel,
        "-append",
        flags,
    ]
    command += ["-serial", f"file:{directory}/console", "-serial", f"unix:{directory}/shell,server,nowait"]
    command += [
        "-drive",
        f"file={directory}/disk,format=raw,if=none,id=disk,cache=unsafe",
        "-device",
        "nvme,drive=disk,serial=1",
    ]
    (directory / "console").touch()
    with running(command):
        wait_until(lambda: b"ready for commands" in (directory / "console").read_bytes(), "the guest", 600)
        guest = Guest(directory / "shell")
        with guest.line:
            yield guest
