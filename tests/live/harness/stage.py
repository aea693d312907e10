"""The one way to describe a live test: a Scenario, played on a Stage, gives an Outcome."""

import contextlib
import json
import signal
import subprocess
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from .clients import COMMANDS
from .outcome import Outcome
from .paths import WHYLAG
from .processes import favour, running, wait_until
from .traffic import Traffic


@dataclass
class Scenario:
    client: str | list = "confluent-kafka"  # a name in clients.py, or a command
    arguments: dict = field(default_factory=dict)  # the workload's
    prefix: Sequence = ()  # a command that starts the workload
    stdout: int | None = None  # the workload's
    partitions: int = 1
    producer: dict = field(default_factory=dict)  # properties

    each: str = ""  # the steps of an ordinary record
    rate: float = 0  # records a second, from before the probe attaches
    backlog: int = 0  # records produced before the consumer starts
    # Records that replace ordinary ones: at random times in the window, or with no rate, at random in the backlog.
    faults: Sequence[str] = ()
    fault_span: tuple = (0.05, 0.5)  # as shares of the window, or of the backlog

    seconds: float | None = 6  # with None, the window ends when `meanwhile` returns
    flags: Sequence = ()  # whylag's
    before: Callable | None = None  # called with the stage before the probe attaches
    meanwhile: Callable | None = None  # and once it is watching


class Watch:
    """One run of `whylag report`."""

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


class Stage(contextlib.ExitStack):
    def __init__(self, broker, redis_port, directory, random):
        super().__init__()
        self.broker, self.redis_port, self.directory, self.random = broker, redis_port, directory, random
        self.redis = f"127.0.0.1:{redis_port}"
        self.topic, self.group = (f"{name}-{uuid.uuid4().hex[:8]}" for name in ("orders", "billing"))
        self.scenario = self.traffic = self.consumer = None

    def start(self, command, **options):
        return self.enter_context(running(command, **options))

    def open_topic(self, topic, partitions=1, properties=None):
        self.broker.create_topic(topic, partitions)
        return Traffic(self.broker, topic, partitions, self.random, properties or {})

    def command(self, client, arguments=None, truth="truth"):
        defaults = {"brokers": self.broker.address, "topic": self.topic, "group": self.group}
        defaults |= {"redis": self.redis_port, "truth": self.directory / truth}
        return (COMMANDS[client] if isinstance(client, str) else client) + [
            f"{name}={value}" for name, value in (defaults | (arguments or {})).items()
        ]

    def truth(self, event=None, truth="truth"):
        path = self.directory / truth
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [entry for entry in map(json.loads, lines) if event in (None, entry["event"])]

    def watch(self, scope, seconds, flags=(), **options):
        assert scope, "whole-host mode is tested only in a guest"
        command = [WHYLAG, "report", "--format", "json", "--duration", f"{seconds}s", *flags, *scope]
        return Watch(self.start(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options))

    def outcome(self, report):
        self.traffic.flush()
        return Outcome(report, self.truth(), self.traffic.sent, self.topic, self.group)

    @staticmethod
    def in_seconds(seconds):
        """A time for a fault."""
        return time.monotonic() + seconds

    def spread(self, scenario, length):
        """A random point for each fault, in a part of the span that is its own."""
        begin, end = (share * length for share in scenario.fault_span)
        part = (end - begin) / max(len(scenario.faults), 1)
        return [(begin + (i + self.random.random()) * part, fault) for i, fault in enumerate(scenario.faults)]

    def begin(self, scenario):
        """Returns once the consumer has handled a record."""
        self.scenario = scenario
        self.traffic = self.open_topic(self.topic, scenario.partitions, scenario.producer)
        planted = {} if scenario.rate else {int(at): fault for at, fault in self.spread(scenario, scenario.backlog)}
        for number in range(scenario.backlog):
            self.traffic.send(planted.get(number, scenario.each), number in planted)
        if not scenario.backlog:
            self.traffic.send("")
        self.traffic.flush()

        self.consumer = self.start(
            [*scenario.prefix, *self.command(scenario.client, scenario.arguments)], stdout=scenario.stdout
        )
        wait_until(lambda: self.truth("work") or self.consumer.poll() is not None, "the consumer's first record")
        assert self.consumer.poll() is None
        favour(self.consumer.pid)

    def play(self, scenario):
        self.begin(scenario)
        seconds = scenario.seconds or 300
        with self.traffic.flowing(scenario.rate, scenario.each) as faults:
            time.sleep(0.5 + self.random.random() / 2)
            if scenario.before:
                scenario.before(self)
            watch = self.watch(["--pid", self.consumer.pid], seconds, scenario.flags)
            faults += [(time.monotonic() + at, fault) for at, fault in self.spread(scenario, seconds)]
            if scenario.meanwhile:
                scenario.meanwhile(self)
            report = watch.report() if scenario.seconds else watch.interrupt()
        return self.outcome(report)
