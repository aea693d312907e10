"""The one way to describe a live test: a Scenario, played on a Stage, gives an Outcome."""

import contextlib
import json
import subprocess
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from . import cgroups, servers
from .clients import COMMANDS
from .daemon import serving
from .outcome import Outcome
from .paths import WHYLAG
from .processes import favour, running, wait_until
from .traffic import Traffic
from .watches import DaemonWatch, Watch


@dataclass
class Scenario:
    client: str | list = "confluent-kafka"  # a name in clients.py, or a command
    arguments: dict = field(default_factory=dict)  # the workload's
    prefix: Sequence = ()  # a command that starts the workload
    stdout: int | None = None  # the workload's
    partitions: int = 1
    replicas: int = 1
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


class Stage(contextlib.ExitStack):
    def __init__(self, broker, redis_port, directory, random):
        super().__init__()
        self.broker, self.redis_port, self.directory, self.random = broker, redis_port, directory, random
        self.redis = f"127.0.0.1:{redis_port}"
        self.topic, self.group = (f"{name}-{uuid.uuid4().hex[:8]}" for name in ("orders", "billing"))
        self.scenario = self.traffic = self.consumer = self.last_watch = None
        self.mode = "report"  # or "serve"
        self.is_encrypted = False  # whether its workloads log in over SASL_SSL
        self.capture = None  # a file for `report --record`
        self.flags = ()  # of the last watch
        self.planted = {"redis": self.redis}  # what a right answer names, beside the truth

    def start(self, command, **options):
        return self.enter_context(running(command, **options))

    def use_own_broker(self, more_properties="", **options):
        """For a test that would spoil the shared one."""
        (self.directory / "kafka").mkdir()
        self.broker = self.enter_context(servers.kafka(self.directory / "kafka", more_properties, **options))
        return self.broker

    def open_topic(self, topic, partitions=1, properties=None, replicas=1):
        self.broker.create_topic(topic, partitions, replicas)
        return Traffic(self.broker, topic, partitions, self.random, properties or {})

    def command(self, client, arguments=None, truth="truth"):
        defaults = {"brokers": self.broker.address, "topic": self.topic, "group": self.group}
        defaults |= {"redis": self.redis_port, "truth": self.directory / truth}
        defaults |= self.broker.login if self.is_encrypted else {}
        return (COMMANDS[client] if isinstance(client, str) else client) + [
            f"{name}={value}" for name, value in (defaults | (arguments or {})).items()
        ]

    def truth(self, event=None, truth="truth"):
        path = self.directory / truth
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [entry for entry in map(json.loads, lines) if event in (None, entry["event"])]

    def watch(self, scope, seconds, flags=(), **options):
        assert scope, "whole-host mode is tested only in a guest"
        start_watch = {"report": self.watch_by_report, "serve": self.watch_by_daemon}[self.mode]
        self.flags, self.last_watch = flags, start_watch(scope, seconds, flags, **options)
        return self.last_watch

    def watch_by_report(self, scope, seconds, flags, **options):
        recording = ["--record", self.capture] if self.capture else []
        command = [WHYLAG, "report", "--format", "json", "--duration", f"{seconds}s", *recording, *flags, *scope]
        return Watch(self.start(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options))

    def watch_by_daemon(self, scope, seconds, flags, **options):
        """The daemon starts no command, so a command gets a cgroup for it to watch."""
        if scope[0] != "--":
            return self.enter_context(DaemonWatch(self.enter_context(serving([*flags, *scope], **options)), seconds))
        group = self.enter_context(cgroups.plain())
        daemon = self.enter_context(serving([*flags, "--cgroup", group], **options))
        return self.enter_context(DaemonWatch(daemon, seconds, self.start([*cgroups.inside(group), *scope[1:]])))

    def outcome(self, report):
        self.traffic.flush()
        earlier = self.last_watch.earlier_reports if self.last_watch else ()
        return Outcome(report, self.truth(), self.traffic.sent, self.topic, self.group, self.planted, earlier)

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
        self.traffic = self.open_topic(self.topic, scenario.partitions, scenario.producer, scenario.replicas)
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
