"""Under each strain memory stays within its limit, no verdict is wrong, and whylag recovers by itself."""

import contextlib
import ctypes
import os
import random
import signal
import socket
import threading
import time

import pytest
from confluent_kafka.admin import NewTopic
from harness import cgroups, servers
from harness.daemon import serving
from harness.outcome import holds, seconds_of
from harness.processes import wait_until
from harness.stage import Scenario, Stage
from harness.traffic import Traffic
from pytest import approx

MOST_MEMORY = 100 << 20
CLONE3 = 435


class Strain:
    """A daemon on a consumer that keeps up, with its memory and its verdicts sampled throughout."""

    def __init__(self, stage, client, arguments=None, is_started=False):
        self.stage, self.group = stage, stage.enter_context(cgroups.plain())
        if is_started:
            stage.consumer = stage.start([*cgroups.inside(self.group), *stage.command(client, arguments)])
            wait_until(lambda: stage.truth("work"), "the consumer's first record", 120)
        else:
            stage.begin(Scenario(client, arguments or {}, cgroups.inside(self.group)))
        self.daemon = stage.enter_context(serving(["--cgroup", self.group, "--max-memory", f"{MOST_MEMORY >> 20}MiB"]))
        self.peak, self.verdicts = 0, set()

    def sample(self, stop):
        while not stop.wait(0.1):
            self.peak = max(self.peak, self.daemon.memory())

    def judge(self, seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            for each in self.daemon.report("30s")["consumers"]:
                if each["group"] == self.stage.group:
                    self.verdicts.add(tuple(each["verdict"][field] for field in ("state", "cause", "target")))
            time.sleep(0.5)

    def worst_latency(self):
        sent = {record.offset: record.time for record in self.stage.traffic.sent[1:]}
        return max(work["end"] - sent.get(work["records"][0][2], work["end"]) for work in self.stage.truth("work"))

    @contextlib.contextmanager
    def applied(self, rate=20, each="call 2", true_causes=("cpu_wait",)):
        stop = threading.Event()
        sampler = threading.Thread(target=self.sample, args=[stop])
        sampler.start()
        self.stage.callback(sampler.join)
        self.stage.callback(stop.set)
        with self.stage.traffic.flowing(rate, each):
            self.judge(3)
            yield
            self.judge(6)
        late = {verdict for verdict in self.verdicts if verdict[0] not in ("healthy", "unknown")}
        print(f"measured: {self.peak >> 20} MiB, {self.verdicts}, latency {self.worst_latency():.2f} s")
        assert not late or self.worst_latency() > 0.4
        assert {cause for _, cause, _ in late} <= set(true_causes)
        self.check_recovery()
        assert self.peak < MOST_MEMORY

    def check_recovery(self):
        stage = self.stage
        with stage.traffic.flowing(20, "call 2") as faults:
            faults.append((stage.in_seconds(stage.random.uniform(3, 4)), "call 1500"))
            time.sleep(9)
        outcome = stage.outcome(self.daemon.report("8s"))
        assert outcome.verdict == ("slow", "call", stage.redis)
        planted = outcome.faults[-1]
        work = outcome.consumer["slow_work"][0]
        assert holds(work, stage.topic, planted.partition, planted.offset)
        assert seconds_of(work["causes"], "call", stage.redis) == approx(1.5, rel=0.05)


@pytest.mark.parametrize("client", ["confluent-kafka", "kafka-python"])
def test_a_collector_that_is_stopped_until_its_rings_overrun(stage, client):
    strain = Strain(stage, client)
    with strain.applied(100, "tell_redis x;" * 30):
        strain.daemon.process.send_signal(signal.SIGSTOP)
        time.sleep(30)
        strain.daemon.process.send_signal(signal.SIGCONT)
    assert strain.daemon.metrics().total("whylag_probe_lost_events_total") > 1000
    assert strain.daemon.logged("events are being lost")
    assert "lost_events" in stage.outcome(strain.daemon.report()).notes


@pytest.mark.parametrize("client", ["confluent-kafka", "kafka-python"])
@pytest.mark.parametrize("step", ["connect PORT 50", "threads 25"])
def test_ten_thousand_connections_or_five_thousand_threads(stage, client, step):
    listeners = [stage.enter_context(socket.create_server(("127.0.0.1", 0), backlog=4000)) for _ in range(4)]
    strain = Strain(stage, client)
    with strain.applied(true_causes=("cpu_wait", "cpu", "lock")):
        for number in range(200):
            stage.traffic.send(step.replace("PORT", str(listeners[number % 4].getsockname()[1])))
            time.sleep(0.05)
    kind, count = ("fd", 10_000) if "PORT" in step else ("task", 5000)
    assert len(os.listdir(f"/proc/{stage.consumer.pid}/{kind}")) > count


def test_rapid_process_churn(stage):
    strain = Strain(stage, "confluent-kafka")
    brief = f"timeout 0.1 kcat -q -b {stage.broker.address} -G churn-$RANDOM {stage.topic} >/dev/null"
    with strain.applied(), contextlib.ExitStack() as churning:
        for command in ("/bin/true", brief):
            loop = stage.start([*cgroups.inside(strain.group), "bash", "-c", f"while :; do {command}; done"])
            churning.callback(loop.kill)
        strain.judge(30)
    assert len(strain.daemon.descriptions().split("pos:")) < 200


def test_reused_descriptors(stage):
    with Strain(stage, "confluent-kafka").applied(50, "reconnect;call 2"):
        time.sleep(5)


def start_as(stage, pid, command):
    wanted = ctypes.c_int(pid)
    arguments = (ctypes.c_uint64 * 10)(0, 0, 0, 0, signal.SIGCHLD, 0, 0, 0, ctypes.addressof(wanted), 1)
    child = ctypes.PyDLL(None).syscall(CLONE3, arguments, ctypes.sizeof(arguments))
    if child == 0:
        os.execvp(str(command[0]), [str(each) for each in command])
    assert child == pid
    stage.callback(os.waitpid, pid, 0)
    stage.callback(os.kill, pid, signal.SIGKILL)


@pytest.mark.parametrize("scope", ["--pid", "--cgroup"])
def test_a_reused_pid(stage, scope):
    """Its heir is in the cgroup, but no descendant of the PID."""
    group = stage.enter_context(cgroups.plain())
    stage.begin(Scenario("c++", prefix=cgroups.inside(group)))
    daemon = stage.enter_context(serving([scope, group if scope == "--cgroup" else stage.consumer.pid]))
    with stage.traffic.flowing(20, "call 2"):
        time.sleep(3)
        stage.consumer.kill()
        stage.consumer.wait()
        start_as(stage, stage.consumer.pid, [*cgroups.inside(group), *stage.command("c++", {"group": "heir"}, "heir")])
        wait_until(lambda: stage.truth("work", "heir"), "the heir's first record")
        time.sleep(5)
    found = {(each["group"], each["exit"] is None) for each in daemon.report()["consumers"]}
    assert found == {(stage.group, False)} | ({("heir", True)} if scope == "--cgroup" else set())


@pytest.fixture
def own_stage(redis_port, tmp_path):
    with servers.kafka(tmp_path) as broker, Stage(broker, redis_port, tmp_path, random.Random()) as stage:
        yield stage


@pytest.mark.parametrize("client", ["confluent-kafka", "java-4"])
def test_a_broker_that_restarts(own_stage, client):
    strain = Strain(own_stage, client)
    with strain.applied(true_causes=("cpu_wait", "delivery", "rebalance")):
        own_stage.broker.restart(own_stage)
        strain.judge(15)


@pytest.mark.parametrize("client", ["confluent-kafka", "java-4"])
def test_a_leader_that_changes(own_stage, client):
    stage = own_stage
    leader = stage.broker.add_node(stage)
    stage.broker.admin.create_topics([NewTopic(stage.topic, 1, replica_assignment=[[2, 1]])])[stage.topic].result(60)
    stage.traffic = Traffic(stage.broker, stage.topic, 1, stage.random, {})
    stage.traffic.send("")
    strain = Strain(stage, client, is_started=True)
    with strain.applied(true_causes=("cpu_wait", "delivery", "rebalance")):
        leader.terminate()
        strain.judge(10)
    assert stage.broker.admin.list_topics(stage.topic, 10).topics[stage.topic].partitions[0].leader == 1
