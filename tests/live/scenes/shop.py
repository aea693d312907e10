"""A service that places orders with its peers, for the tests of how calls are named."""

import contextlib
import json
import secrets
import subprocess
import time

from harness.captures import inflated
from harness.outcome import Outcome
from harness.paths import WHYLAG
from harness.processes import favour, wait_until

from .services import SERVICES

PYTHON, JAVA, GO = "confluent-kafka", "java", "franz-go"


class Shop:
    def __init__(self, stage, addresses):
        self.stage, self.addresses = stage, addresses
        self.secret = f"canary{secrets.token_hex(6)}"
        stage.capture = stage.directory / "capture"

    def open(self, client=PYTHON, first_step="sleep 0", prefix=(), **arguments):
        """Returns once it has taken that step."""
        stage = self.stage
        stage.traffic = stage.open_topic(stage.topic)
        defaults = {
            "shape": "loop",
            "every": 0,
            "secret": self.secret,
            "postgres": "",
            "http": "",
            "redis": stage.redis,
        }
        command = stage.command(SERVICES[client].command, defaults | self.addresses | arguments)
        stage.consumer = stage.start([*prefix, *command])
        self.handle(first_step)
        favour(stage.consumer.pid)

    def send(self, steps, is_fault=False):
        self.stage.traffic.send(f"{len(self.stage.traffic.sent)};{steps}", is_fault)

    def catch_up(self):
        stage = self.stage
        wait_until(lambda: len(stage.truth("done")) == len(stage.traffic.sent) or stage.consumer.poll(), "the service")
        assert stage.consumer.poll() is None

    def handle(self, steps):
        self.send(steps)
        self.catch_up()

    @contextlib.contextmanager
    def watched(self, *flags):
        """Leaves the `outcome`."""
        watch = self.stage.watch(["--pid", self.stage.consumer.pid], 120, flags)
        time.sleep(0.5)
        yield
        self.catch_up()
        stage, report = self.stage, watch.interrupt(after=0.7)
        self.outcome = Outcome(report, [], stage.traffic.sent, stage.topic, stage.group)

    def send_at(self, rate, records):
        """Of the steps in `records`, those that are not the commonest are faults."""
        for steps in records:
            self.send(steps, steps != max(records, key=records.count))
            time.sleep(1 / rate)

    def one_in_forty(self, quick, slow, rounds=2):
        records = [quick] * 40 * rounds
        for start in range(0, len(records), 40):
            records[start + self.stage.random.randrange(5, 35)] = slow
        return records

    def calls_to(self, target):
        (calls,) = (each for each in self.outcome.consumer["handler_time"] if each["target"] == target)
        return calls

    def says(self):
        verdict = self.outcome.consumer["verdict"]
        return f"{verdict['summary']} {verdict['advice']}"

    def replayed(self, form):
        command = [WHYLAG, "replay", self.stage.capture, "--format", form]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def check_nothing_leaks(self):
        outputs = [json.dumps(self.outcome.report), inflated(self.stage.capture).decode("latin-1")]
        outputs += [self.replayed(form) for form in ("text", "html", "trace")]
        assert all(self.stage.group in each for each in outputs)
        assert not [each for each in outputs if self.secret[-12:] in each.lower()]
