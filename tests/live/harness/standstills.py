"""Notices when the machine itself stands still, as a virtual one does while its host is busy.

Run as a program, it prints a line for each time that a real-time thread could not run on its CPU, and for each second
of which the hypervisor took a good part in smaller pieces.
"""

import os
import subprocess
import sys
import threading
import time
from pathlib import Path

TICK = 0.05
SHORTEST = 0.1
MOST_STOLEN_IN_A_SECOND = 0.25
CALM = 3
LONGEST_WAIT_FOR_CALM = 30


class MachineStoodStillError(AssertionError):
    """What happened was not what the test had planted."""


class Standstills:
    def __init__(self):
        self.watcher = subprocess.Popen([sys.executable, "-I", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        os.set_blocking(self.watcher.stdout.fileno(), False)

    def take_longest(self):
        """In seconds, of those since the last call."""
        return max(map(float, (self.watcher.stdout.read() or b"").split()), default=0)

    def wait_for_calm(self):
        for _ in range(LONGEST_WAIT_FOR_CALM // CALM):
            time.sleep(CALM)
            if not self.take_longest():
                return

    def close(self):
        self.watcher.kill()
        self.watcher.communicate()


def watch(cpu):
    os.sched_setaffinity(0, {cpu})
    os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
    last = time.monotonic()
    while True:
        time.sleep(TICK)
        due, last = last + TICK, time.monotonic()
        if last - due >= SHORTEST:
            os.write(sys.stdout.fileno(), f"{last - due}\n".encode())


def seconds_stolen():
    """From each CPU since boot."""
    rows = [line.split() for line in Path("/proc/stat").read_text().splitlines()[1:] if line.startswith("cpu")]
    return [int(row[8]) / os.sysconf("SC_CLK_TCK") for row in rows]


def watch_theft():
    before = seconds_stolen()
    while True:
        time.sleep(1)
        now = seconds_stolen()
        if (stolen := max(a - b for a, b in zip(now, before, strict=True))) > MOST_STOLEN_IN_A_SECOND:
            os.write(sys.stdout.fileno(), f"{stolen}\n".encode())
        before = now


if __name__ == "__main__":
    for each in os.sched_getaffinity(0):
        threading.Thread(target=watch, args=[each], daemon=True).start()
    threading.Thread(target=watch_theft, daemon=True).start()
    sys.stdin.read()
