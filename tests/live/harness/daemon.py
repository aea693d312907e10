"""`whylag serve`, as its clients see it."""

import contextlib
import json
import re
import signal
import subprocess
import threading
import urllib.error
import urllib.request
from pathlib import Path

from .paths import WHYLAG
from .processes import running, wait_until

ON_FREE_PORTS = ["--listen", "127.0.0.1:0", "--ui-listen", "127.0.0.1:0"]


def get(url, headers=None):
    """The status and the body."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(urllib.request.Request(url, headers=headers or {}), timeout=30) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as refusal:
        return refusal.code, refusal.read().decode()


class Metrics(list):
    """A name, labels and a value for each series."""

    def __init__(self, text):
        for name, labels, value in re.findall(r"^(\w+)(?:\{(.*)\})? (\S+)$", text, re.MULTILINE):
            self.append((name, dict(re.findall(r'(\w+)="((?:\\.|[^"\\])*)"', labels)), float(value)))

    def series(self, name, **labels):
        return [(its, value) for each, its, value in self if each == name and labels.items() <= its.items()]

    def total(self, name, **labels):
        return sum(value for _, value in self.series(name, **labels))


class Daemon:
    def __init__(self, process):
        self.process, self.pid, self.lines = process, process.pid, []
        self.reader = threading.Thread(target=self.read_log, daemon=True)
        self.reader.start()
        wait_until(lambda: self.logged("watching") or not self.reader.is_alive(), "whylag to watch")
        assert self.logged("watching"), self.lines
        self.addresses = self.logged("watching")[0]

    def read_log(self):
        for line in self.process.stderr:
            self.lines.append(line)

    def logged(self, words):
        return [entry for entry in map(json.loads, self.lines) if words in entry["message"]]

    def get(self, path, listener="listen", **headers):
        return get(f"http://{self.addresses[listener]}{path}", headers)

    def metrics(self):
        return Metrics(self.get("/metrics")[1])

    def report(self, since="5m"):
        return json.loads(self.get(f"/api/v1/report?since={since}", "ui_listen")[1])

    def memory(self):
        """By the kernel's account: its own pages, its code in use and its BPF maps. The rings are mapped twice."""
        descriptions = self.descriptions()
        maps = sum(int(each) for each in re.findall(r"memlock:\s+(\d+)", descriptions))
        rings = sum(int(each) for each in re.findall(r"map_type:\s+27\n.*\n.*\nmax_entries:\s+(\d+)", descriptions))
        status = Path(f"/proc/{self.pid}/status").read_text()
        own, files = (int(re.search(rf"Rss{kind}:\s+(\d+)", status)[1]) << 10 for kind in ("Anon", "File"))
        return maps + own + max(files - 2 * rings, 0)

    def descriptions(self):
        return subprocess.run(f"cat /proc/{self.pid}/fdinfo/*", shell=True, capture_output=True, text=True).stdout

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        self.reader.join(60)
        assert self.process.wait(60) == 0, "".join(self.lines)


@contextlib.contextmanager
def serving(flags, prefix=(), **options):
    assert {"--pid", "--cgroup"} & set(flags), "whole-host mode is tested only in a guest"
    with running(
        [*prefix, WHYLAG, "serve", *ON_FREE_PORTS, *flags], stderr=subprocess.PIPE, text=True, **options
    ) as process:
        yield Daemon(process)
