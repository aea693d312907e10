"""Plays a scene, and leaves in its directory all that grading needs."""

import contextlib
import dataclasses
import json
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from random import Random

from harness.daemon import get
from harness.paths import WORKLOADS
from harness.processes import cpu_seconds, free_ports, running, wait_until
from harness.traffic import Traffic

from .planting import Planter
from .scene import PARTITIONS
from .services import SERVICES
from .watching import CannotPlayError, watching

BACKGROUND_ARGUMENTS = {
    "long_poll": {"long_poll": "http://{config}/v1/kv/billing?ms=5000"},
    "metrics": {"metrics": "http://{gateway}/metrics/job/billing?ms=40"},
    "query": {"query": "1500"},
    "server": {"listen": "{port}"},
}
WEB_REQUESTS = ("/healthz", "/orders?ms=50", "/orders?ms=400", "/orders?ms=1200")
SETTLING_SECONDS = 3
# A JVM that is starting takes a core, and two would make other scenes late.
STARTING = threading.Lock()


def place_of(file, text):
    path = WORKLOADS / "services" / file
    (number,) = (number for number, line in enumerate(path.read_text().splitlines(), 1) if text in line)
    return path.name, number


class Play(contextlib.ExitStack):
    def __init__(self, scene, broker, peers, directory):
        super().__init__()
        self.scene, self.broker, self.directory = scene, broker, directory
        self.random = Random(scene.seed)
        self.planter = Planter(scene, Random(self.random.random()))
        self.peers = peers | {"brokers": broker.tls_address if scene.transport == "tls" else broker.address}
        self.names = {"topic": f"orders-{uuid.uuid4().hex[:8]}", "group": f"billing-{uuid.uuid4().hex[:8]}"}
        self.service = self.traffic = self.port = None
        self.extra_steps, self.cpu = [], []

    def events(self):
        path = self.directory / "events"
        return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []

    def start_service(self):
        scene, (self.port,) = self.scene, free_ports(1)
        arguments = {"shape": scene.shape, "truth": self.directory / "events", "every": 3000} | self.names
        arguments |= {name: self.peers[name] for name in ("brokers", "postgres", "http", "grpc", "redis")}
        if scene.transport == "tls":
            arguments["certificate"] = self.broker.certificate
        particular = [BACKGROUND_ARGUMENTS[kind] for kind in scene.background] + [scene.arguments]
        for name, value in (pair for each in particular for pair in each.items()):
            arguments[name] = str(value).format(**self.peers, **self.names, port=self.port)
        command = SERVICES[scene.client].command + [f"{name}={value}" for name, value in arguments.items()]
        log = self.enter_context(open(self.directory / "service.log", "w"))  # noqa: SIM115
        self.service = self.enter_context(running(command, stdout=log, stderr=log))

    def check_service(self):
        if self.service.poll() is not None:
            raise CannotPlayError(f"the service exited with status {self.service.returncode}: see service.log")

    def send(self):
        self.check_service()
        number = len(self.traffic.sent)
        planted = self.planter.steps_for((number + 1) % PARTITIONS, time.monotonic())
        extra = [self.extra_steps.pop(0)] if self.extra_steps else []
        self.traffic.send(";".join([str(number), *self.scene.work, *planted, *extra]), bool(planted))
        self.cpu.append((time.time(), cpu_seconds(self.service.pid)))

    def visit(self, random):
        # The service may not be listening yet.
        with contextlib.suppress(OSError):
            get(f"http://127.0.0.1:{self.port}{random.choice(WEB_REQUESTS)}")

    def repeat(self, action, rate):
        """About that many times a second, until the play ends."""
        stop, random = threading.Event(), Random(self.random.random())

        def run():
            due = time.monotonic()
            while not stop.wait(max(due - time.monotonic(), 0)):
                action()
                due = max(due, time.monotonic() - 0.5) + random.uniform(0.5, 1.5) / rate

        repeating = self.enter_context(ThreadPoolExecutor(1)).submit(run)
        self.callback(repeating.result)
        self.callback(stop.set)

    def wait_for_records(self, grace):
        """Until every record that is older than that has come through."""

        def have_come():
            self.check_service()
            time.sleep(0.2)
            due = {str(number) for number, each in enumerate(self.traffic.sent) if each.time < time.time() - grace}
            return due <= {event["record"] for event in self.events() if event["event"] == self.scene.ready_on}

        wait_until(have_come, "the service to catch up", 180)

    def warm_up(self):
        scene = self.scene
        for topic in (self.names["topic"], *(topic.format(**self.names) for topic in scene.topics)):
            self.broker.create_topic(topic, PARTITIONS)
        self.traffic = Traffic(self.broker, self.names["topic"], PARTITIONS, Random(self.random.random()), {})
        with STARTING if SERVICES[scene.client].command[0] == "java" else contextlib.nullcontext():
            self.start_service()
            for _ in range(PARTITIONS):
                self.send()
            self.wait_for_records(0)
        self.repeat(self.send, scene.rate)
        if "server" in scene.background:
            random = Random(self.random.random())
            self.repeat(lambda: self.visit(random), 1.5)
        time.sleep(SETTLING_SECONDS)
        self.wait_for_records(0.4 + scene.arguments.get("linger", 0) / 1000)

    def watch(self):
        scene = self.scene
        if scene.step and scene.onset == "before":
            self.planter.begin_at(time.monotonic())
            time.sleep(self.random.uniform(2, 5))
        with watching(scene, self.service.pid, self.directory / "capture") as wait_for_report:
            self.extra_steps += scene.during_calm
            if scene.onset == "after":
                self.planter.begin_at(time.monotonic() + scene.calm + self.random.uniform(1, 3))
            report = wait_for_report()
        self.check_service()
        return report

    def account(self):
        self.traffic.flush()
        sent = [[each.time, each.partition, each.offset, each.is_fault] for each in self.traffic.sent]
        line = place_of(*self.scene.line) if self.scene.line else None
        return {"peers": self.peers, "sent": sent, "events": self.events(), "cpu": self.cpu, "line": line}


def play(scene, broker, peers, directory):
    """Leaves scene.json, truth.json, report.json, service.log and the capture."""
    directory.mkdir(parents=True)
    (directory / "scene.json").write_text(json.dumps(dataclasses.asdict(scene), indent=1))
    with Play(scene, broker, peers, directory) as playing:
        playing.warm_up()
        report = playing.watch()
    (directory / "report.json").write_text(json.dumps(report))
    (directory / "truth.json").write_text(json.dumps(playing.account()))
    (directory / "events").unlink()
