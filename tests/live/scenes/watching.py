"""whylag's part in a scene."""

import contextlib
import functools
import json
import subprocess
import time

from harness.daemon import serving
from harness.paths import WHYLAG
from harness.processes import running

NO_CONSUMER_FOUND = 4


class CannotPlayError(RuntimeError):
    pass


@functools.cache
def can_record():
    """An older whylag can still be graded, though only live."""
    return "--record" in subprocess.run([WHYLAG, "report", "--help"], capture_output=True, text=True).stdout


def parse_report(status, output, said):
    if status not in (0, NO_CONSUMER_FOUND):
        raise CannotPlayError(f"whylag exited with status {status}: {said.strip()}")
    return json.loads(output)


@contextlib.contextmanager
def reporting(scene, flags):
    command = [WHYLAG, "report", "--format", "json", "--duration", f"{scene.calm + scene.seconds}s", *flags]
    with running(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        said = ""
        while "watching" not in said and (line := process.stderr.readline()):
            said += line

        def wait_for_report():
            output, more = process.communicate(timeout=scene.calm + scene.seconds + 120)
            return parse_report(process.returncode, output, said + more)

        yield wait_for_report


@contextlib.contextmanager
def asking_the_daemon(scene, flags):
    with serving(flags) as daemon:
        end = time.monotonic() + scene.calm + scene.seconds

        def wait_for_report():
            time.sleep(max(end - time.monotonic(), 0))
            report = daemon.report(f"{scene.seconds}s") if scene.calm else daemon.report()
            daemon.stop()
            return report

        yield wait_for_report


def watching(scene, pid, capture):
    """A context that is entered once whylag is watching. It gives a function that waits for the report."""
    flags = ["--pid", pid, *scene.flags, *(["--record", capture] if can_record() else [])]
    return {"report": reporting, "serve": asking_the_daemon}[scene.command](scene, flags)


def replay(capture):
    if not capture.exists():
        raise CannotPlayError("it has no capture")
    run = subprocess.run([WHYLAG, "replay", capture, "--format", "json"], capture_output=True, text=True)
    return parse_report(run.returncode, run.stdout, run.stderr)
