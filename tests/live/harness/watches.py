"""The two ways to get a report on a span of time."""

import contextlib
import json
import signal
import subprocess
import threading
import time

from .outcome import epoch
from .processes import wait_until

# The daemon holds a new process's events back until it knows what the process is.
LONGEST_UNLISTED = 6


class Watch:
    """One run of `whylag report`."""

    earlier_reports = ()

    def __init__(self, process):
        self.process = process
        self.said = process.stderr.readline()
        assert "watching" in self.said, self.said + process.stderr.read()

    def interrupt(self, after=0):
        time.sleep(after)
        self.process.send_signal(signal.SIGINT)
        return self.report()

    def report(self, status=0):
        output, said = self.process.communicate(timeout=120)
        print(self.said + said + output)
        assert self.process.returncode == status
        return json.loads(output)


def end_of(report):
    return epoch(report["window"]["start"]) + report["window"]["seconds"]


class DaemonWatch:
    """The same from `whylag serve`, which is asked all along. The span ends with one of its periods."""

    def __init__(self, daemon, seconds, command=None):
        self.daemon, self.seconds, self.command = daemon, seconds, command
        self.earlier_reports = []
        self.stopping = threading.Event()
        self.asker = threading.Thread(target=self.keep_asking)

    def __enter__(self):
        self.asker.start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self.asker.join()

    def keep_asking(self):
        while not self.stopping.wait(0.4):
            report = self.daemon.report()
            if report["window"]["seconds"] > sum(each["window"]["seconds"] for each in self.earlier_reports[-1:]):
                self.earlier_reports.append(report)

    def first_report(self, is_whole):
        return wait_until(lambda: next(filter(is_whole, self.earlier_reports), None), "the daemon's report", 120)

    def finish(self, report):
        if not report["consumers"]:
            deadline = end_of(report) + LONGEST_UNLISTED
            report = self.first_report(lambda each: end_of(each) >= deadline or each["consumers"])
        self.__exit__()
        self.daemon.stop()
        print("".join(self.daemon.lines) + json.dumps(report, indent=2))
        return report

    def interrupt(self, after=0):
        end = time.time() + after
        return self.finish(self.first_report(lambda each: end_of(each) >= end))

    def report(self):
        if self.command:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.command.wait(self.seconds)
                return self.interrupt(after=LONGEST_UNLISTED)
        return self.finish(self.first_report(lambda each: round(each["window"]["seconds"], 1) >= self.seconds))
