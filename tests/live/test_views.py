"""What people look at: the page in Chromium, top in tmux, the trace, and compare."""

import html
import json
import os
import re
import shlex
import subprocess
from itertools import pairwise

import pytest
from harness.paths import WHYLAG
from harness.processes import wait_until
from harness.stage import Scenario
from pytest import approx

MARKUP = "<img src=x onerror=document.body.remove()>\x1b[31m"
SHOWN = MARKUP.replace("\x1b", "\\x1b")


def report_as(stage, form, scenario, fault="call 900"):
    if not stage.consumer:
        stage.begin(scenario)
    path = stage.directory / f"{len(stage.traffic.sent)}.{form}"
    with stage.traffic.flowing(scenario.rate, scenario.each):
        watch = stage.watch(["--pid", stage.consumer.pid], 3, ["--format", form, "--output", path])
        stage.traffic.send(fault, is_fault=True)
        assert watch.process.wait(60) == 0
    return path


def test_the_page_in_chromium(stage):
    stage.group = MARKUP
    page = report_as(stage, "html", Scenario(each="call 2;spin 10", rate=20))
    command = ["chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    command += ["--disable-background-networking", "--disable-component-update", "--enable-logging=stderr"]
    command += ["--no-sandbox"] * (os.geteuid() == 0) + [f"--user-data-dir={stage.directory}/browser"]
    shown = subprocess.run([*command, "--dump-dom", page.as_uri()], capture_output=True, text=True, timeout=120)

    assert "CONSOLE" not in shown.stderr
    assert re.findall(r'<svg role="img" aria-label="([^"]+)"', shown.stdout) == [
        "Causes over time",
        "Latency heatmap",
        "Lag over time",
        "Flame graph",
    ]
    assert "<img" not in shown.stdout and "<script" not in shown.stdout
    text = html.unescape(re.sub("<[^>]+>", "", shown.stdout))
    (fault,) = (record for record in stage.traffic.sent if record.is_fault)
    for words in (SHOWN, "SLOW For", f"{stage.topic}/0 @{fault.offset} took 9", fault.trace_id, "Lag by partition"):
        assert words in text


def test_the_trace_has_a_track_for_each_handler(stage):
    scenario = Scenario(arguments={"members": 2, "heartbeat.interval.ms": 200}, each="call 2", rate=20, partitions=2)
    stage.begin(scenario)
    wait_until(lambda: len(stage.truth("assign")) >= 2, "both members")
    events = json.loads(report_as(stage, "trace", scenario).read_text())["traceEvents"]
    tracks = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    assert sum(name.startswith("handler") for name in tracks.values()) == 2
    for track, name in tracks.items():
        slices = [event for event in events if event["ph"] == "X" and event["tid"] == track]
        assert all(a["ts"] + a["dur"] <= b["ts"] for a, b in pairwise(slices))
        if name.startswith("handler"):
            assert sum(event["dur"] for event in slices) == approx(3e6, rel=0.02)
    assert max(event["dur"] for event in events if event.get("cat") == "call") == approx(9e5, rel=0.1)


def test_compare_fails_a_pipeline_on_a_regression(stage):
    before = report_as(stage, "json", Scenario(each="call 2", rate=10), "call 2")
    after = report_as(stage, "json", Scenario(each="call 2;sleep 60", rate=10), "call 2")

    def compare(*arguments):
        return subprocess.run([WHYLAG, "compare", *arguments], capture_output=True, text=True)

    assert compare(before, after).returncode == compare(after, before, "--fail-over", "200ms").returncode == 0
    failed = compare(before, after, "--fail-over", "50%")
    print(failed.stdout)
    assert failed.returncode == 3
    assert re.search(r"BY CAUSE.*\n +sleep +0s +[56]\dms", failed.stdout)
    after.write_text(after.read_text()[:300])
    assert compare(before, after).returncode == 2
    assert f"{after}: it is cut off" in compare(before, after).stderr


class Terminal:
    def __init__(self, stage, command):
        self.tmux = ["tmux", "-S", stage.directory / "tmux", "-f", "/dev/null"]
        self.run(
            "new-session", "-d", "-x", "80", "-y", "24", f"{shlex.join(map(str, command))}; echo status $?; sleep 60"
        )
        stage.callback(self.run, "kill-server")

    def run(self, *arguments):
        return subprocess.check_output([*self.tmux, *arguments], text=True)

    def shows(self, pattern, *keys):
        if keys:
            self.run("send-keys", *keys)
        try:
            return wait_until(lambda: re.search(pattern, self.run("capture-pane", "-p"), re.DOTALL), pattern, 30)
        finally:
            print(self.run("capture-pane", "-p"))

    def has_colour(self):
        return bool(re.search(r"\x1b\[3[1-7]m", self.run("capture-pane", "-p", "-e")))


@pytest.mark.parametrize("no_color", ["", "1"])
def test_top_in_tmux(stage, no_color):
    audit = f"audit-{stage.topic}"
    other = stage.open_topic(audit)
    stage.begin(Scenario(arguments={"also": f"\x1b[31m{stage.group[-4:]}:{audit}"}))
    with stage.traffic.flowing(10, "call 2"), other.flowing(10, "call 2"):
        top = Terminal(
            stage, ["env", f"NO_COLOR={no_color}", WHYLAG, "top", "--pid", stage.consumer.pid, "--duration", "8s"]
        )
        top.shows("HEALTHY.*HEALTHY")
        stage.traffic.send("call 900", is_fault=True)
        top.shows(rf"SLOW .*{stage.group[-8:]} .* call {stage.redis}\s+HEALTHY +\\x1b\[31m")
        assert top.has_colour() == (not no_color)

        top.shows(rf"\[causes\].*HANDLER TIME.*redis {stage.redis}.*BLPOP +p99", "Enter")
        top.shows(rf"\[partitions\].*{stage.topic}/0", "Tab")
        (fault,) = (record for record in stage.traffic.sent if record.is_fault)
        top.shows(rf"\[slow records\].*@{fault.offset} .*{fault.trace_id}", "Tab")
        for width, height in (("20", "4"), ("120", "40")):
            top.run("resize-window", "-x", width, "-y", height)
            top.shows(r"\[slow records\]" if width == "120" else "tab next")
        # The stall passes with its window.
        top.shows("STATE.*HEALTHY.*HEALTHY", "Escape")
        top.shows("status 0", "q")


def test_top_needs_a_terminal():
    result = subprocess.run([WHYLAG, "top", "--pid", str(os.getpid())], capture_output=True, text=True)
    assert (result.returncode, "needs a terminal" in result.stderr) == (2, True)
