"""Notices when the machine itself stands still, as a virtual one does while its host is busy.

Run as a program, it prints a line for each time that a real-time thread could not run on its CPU.
"""

import os
import subprocess
import sys
import threading
import time

TICK = 0.05
SHORTEST = 0.1


class MachineStoodStillError(AssertionError):
    """What happened was not what the test had planted."""


class Standstills:
    def __init__(self):
        self.watcher = subprocess.Popen([sys.executable, "-I", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        os.set_blocking(self.watcher.stdout.fileno(), False)

    def take_longest(self):
        """In seconds, of those since the last call."""
        return max(map(float, (self.watcher.stdout.read() or b"").split()), default=0)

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


if __name__ == "__main__":
    for each in os.sched_getaffinity(0):
        threading.Thread(target=watch, args=[each], daemon=True).start()
    sys.stdin.read()
