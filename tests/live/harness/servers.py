"""Apache Kafka and Redis, on loopback."""

import contextlib
import subprocess
from dataclasses import dataclass
from pathlib import Path

from confluent_kafka.admin import AdminClient, NewTopic

from .paths import TOOLS
from .processes import free_ports, running, wait_for_port, wait_until

PROPERTIES = """
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:{controller}
controller.listener.names=CONTROLLER
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SSL:SSL,CONTROLLER:PLAINTEXT
listeners=PLAINTEXT://127.0.0.1:{plain},SSL://127.0.0.1:{tls},CONTROLLER://127.0.0.1:{controller}
advertised.listeners=PLAINTEXT://127.0.0.1:{plain},SSL://127.0.0.1:{tls}
ssl.keystore.type=PEM
ssl.keystore.location={directory}/key-and-certificate.pem
log.dirs={directory}/data
log.cleaner.enable=false
auto.create.topics.enable=false
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
share.coordinator.state.topic.num.partitions=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
group.consumer.min.session.timeout.ms=2000
group.consumer.session.timeout.ms=2000
group.consumer.min.heartbeat.interval.ms=200
group.consumer.heartbeat.interval.ms=200
"""


@dataclass
class Broker:
    address: str
    tls_address: str
    certificate: Path
    pid: int
    admin: AdminClient

    def create_topic(self, name, partitions):
        self.admin.create_topics([NewTopic(name, partitions, 1)])[name].result(60)
        wait_until(lambda: len(self.admin.list_topics(name, 10).topics[name].partitions) == partitions, name)


def make_certificate(directory):
    key, certificate = directory / "key.pem", directory / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    (directory / "key-and-certificate.pem").write_text(key.read_text() + certificate.read_text())
    return certificate


@contextlib.contextmanager
def kafka(directory):
    plain, tls, controller = free_ports(3)
    certificate = make_certificate(directory)
    properties = directory / "server.properties"
    properties.write_text(PROPERTIES.format(plain=plain, tls=tls, controller=controller, directory=directory))
    # The quick compiler alone: the other would compete with the workloads for minutes.
    java = ["java", "-Xmx768m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", f"{TOOLS}/broker/*"]
    java.append("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn")
    with open(directory / "broker.log", "w") as log:
        storage = ["kafka.tools.StorageTool", "format", "-t", "d2h5bGFnLXRlc3QtYnJrcg", "-c", properties]
        subprocess.run(java + storage, check=True, stdout=log, stderr=log)
        with running([*java, "kafka.Kafka", properties], stdout=log, stderr=log) as server:
            wait_for_port(plain, server)
            address = f"127.0.0.1:{plain}"
            admin = AdminClient({"bootstrap.servers": address, "log_level": 0})
            yield Broker(address, f"127.0.0.1:{tls}", certificate, server.pid, admin)


@contextlib.contextmanager
def redis(directory):
    (port,) = free_ports(1)
    # Redis ends a blocked command on its timer's next tick.
    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--hz", 500]
    with running(command, cwd=directory, stdout=subprocess.DEVNULL) as server:
        wait_for_port(port, server)
        yield port
