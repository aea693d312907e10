"""Apache Kafka, Redis, an HTTP sink and a TLS peer, on loopback."""

import contextlib
import http.server
import os
import secrets
import signal
import socketserver
import ssl
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path

from confluent_kafka import TopicPartition
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    AdminClient,
    NewPartitions,
    NewTopic,
    ResourcePatternType,
    ResourceType,
)

from .paths import TOOLS
from .processes import free_ports, reserved_port, running, wait_for_port, wait_until

PROPERTIES = """
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:{controller}
controller.listener.names=CONTROLLER
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL,FAR:PLAINTEXT,CONTROLLER:PLAINTEXT
listeners=PLAINTEXT://127.0.0.1:{plain},SSL://127.0.0.1:{tls},SASL_SSL://127.0.0.1:{sasl},\
  FAR://127.0.0.1:{far},CONTROLLER://127.0.0.1:{controller}
advertised.listeners=PLAINTEXT://127.0.0.1:{plain},SSL://127.0.0.1:{tls},SASL_SSL://127.0.0.1:{sasl},\
  FAR://127.0.0.1:{relay}
quota.window.num=2
sasl.enabled.mechanisms=SCRAM-SHA-256,PLAIN
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config={security}.scram.ScramLoginModule required;
listener.name.sasl_ssl.plain.sasl.jaas.config={security}.plain.PlainLoginModule required user_{user}="{password}";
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
SECOND_NODE = """
process.roles=broker
node.id=2
controller.quorum.voters=1@127.0.0.1:{controller}
controller.listener.names=CONTROLLER
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,FAR:PLAINTEXT,CONTROLLER:PLAINTEXT
listeners=PLAINTEXT://127.0.0.1:{second},FAR://127.0.0.1:{second_far}
advertised.listeners=PLAINTEXT://127.0.0.1:{second},FAR://127.0.0.1:{second_relay}
log.dirs={directory}/second
"""
AUTHORIZER = """
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
allow.everyone.if.no.acl.found=true
"""
FAR_OVER_SASL_SSL = """
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL,FAR:SASL_SSL,CONTROLLER:PLAINTEXT
listener.name.far.sasl.enabled.mechanisms=SCRAM-SHA-256
listener.name.far.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
"""
FORMAT = ["kafka.tools.StorageTool", "format", "-t", "d2h5bGFnLXRlc3QtYnJrcg", "-c"]


@dataclass
class Broker:
    address: str
    tls_address: str
    certificate: Path
    pid: int
    admin: AdminClient
    login: dict  # a workload's arguments for SASL_SSL
    ports: dict
    java: list
    directory: Path

    def start_node(self, stack, properties):
        """Returns its process."""
        with open(self.directory / "broker.log", "a") as log:
            return stack.enter_context(running([*self.java, "kafka.Kafka", properties], stdout=log, stderr=log))

    def restart(self, stack):
        os.kill(self.pid, signal.SIGKILL)
        os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOWAIT)
        server = self.start_node(stack, self.directory / "server.properties")
        self.pid = server.pid
        wait_for_port(self.ports["plain"], server)

    def add_node(self, stack):
        """Node 2, which coordinates no group. Returns its process."""
        self.admin.describe_consumer_groups(["any"])
        wait_until(lambda: "__consumer_offsets" in self.admin.list_topics(timeout=10).topics, "the offsets' topic")
        self.ports["second_relay"] = stack.enter_context(reserved_port())
        self.ports |= zip(["second", "second_far"], free_ports(2), strict=True)
        properties = self.directory / "second.properties"
        properties.write_text(SECOND_NODE.format(directory=self.directory, **self.ports))
        subprocess.run([*self.java, *FORMAT, properties], check=True, capture_output=True)
        server = self.start_node(stack, properties)
        wait_until(lambda: 2 in self.admin.list_topics(timeout=10).brokers, "the second broker")
        return server

    def limit_rate(self, client_id, bytes_per_second):
        command = [*self.java, "kafka.admin.ConfigCommand", "--bootstrap-server", self.address, "--alter"]
        command += ["--client", client_id, "--add-config", f"consumer_byte_rate={bytes_per_second}"]
        subprocess.run(command, check=True, capture_output=True)

    def deny_reading(self, topic):
        """It needs the AUTHORIZER. A topic's first rule ends the default, so all else is allowed again."""
        everyone = (ResourceType.TOPIC, topic, ResourcePatternType.LITERAL, "User:*", "*")
        rules = [(AclOperation.ALL, AclPermissionType.ALLOW), (AclOperation.READ, AclPermissionType.DENY)]
        for created in self.admin.create_acls([AclBinding(*everyone, *rule) for rule in rules]).values():
            created.result(60)

    def leaders(self, topic):
        """Each partition's node."""
        partitions = self.admin.list_topics(topic, 10).topics[topic].partitions
        return {number: partition.leader for number, partition in partitions.items()}

    def create_topic(self, name, partitions, replicas=1):
        self.admin.create_topics([NewTopic(name, partitions, replicas)])[name].result(60)
        wait_until(lambda: len(self.leaders(name)) == partitions, name)

    def grow_topic(self, name, partitions):
        self.admin.create_partitions([NewPartitions(name, partitions)])[name].result(60)
        wait_until(lambda: len(self.leaders(name)) == partitions, name)

    def trim(self, topic, partition, offset):
        """Deletes the records below the offset."""
        for deleted in self.admin.delete_records([TopicPartition(topic, partition, offset)]).values():
            deleted.result(60)


def make_certificate(directory, subject="IP:127.0.0.1"):
    key, certificate = directory / "key.pem", directory / "certificate.pem"
    name = subject.partition(":")[2]
    request = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN={name} -addext subjectAltName={subject}"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    (directory / "key-and-certificate.pem").write_text(key.read_text() + certificate.read_text())
    return certificate


@contextlib.contextmanager
def kafka(directory, more_properties="", compiler_level=1):
    with reserved_port() as relay:
        ports = dict(zip(["plain", "tls", "sasl", "far", "controller"], free_ports(5), strict=True), relay=relay)
        yield from run_kafka(directory, ports, more_properties, compiler_level)


def run_kafka(directory, ports, more_properties, compiler_level):
    user, password = (f"{name}{secrets.token_hex(8)}" for name in ("user", "password"))
    certificate = make_certificate(directory)
    properties = directory / "server.properties"
    values = ports | {"user": user, "password": password}
    values |= {"directory": directory, "security": "org.apache.kafka.common.security"}
    properties.write_text(PROPERTIES.format(**values) + more_properties)
    # By default the quick compiler alone: the other would compete with the workloads for minutes.
    java = [
        "java",
        "-Xmx768m",
        f"-XX:TieredStopAtLevel={compiler_level}",
        "-XX:+UseSerialGC",
        "-cp",
        f"{TOOLS}/broker/*",
    ]
    java.append("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn")
    with open(directory / "broker.log", "w") as log:
        storage = [*FORMAT, properties, "--add-scram", f"SCRAM-SHA-256=[name={user},password={password}]"]
        subprocess.run(java + storage, check=True, stdout=log, stderr=log)
        with running([*java, "kafka.Kafka", properties], stdout=log, stderr=log) as server:
            wait_for_port(ports["plain"], server)
            address, tls, sasl = (f"127.0.0.1:{ports[name]}" for name in ("plain", "tls", "sasl"))
            admin = AdminClient({"bootstrap.servers": address, "log_level": 0})
            login = {"brokers": sasl, "certificate": certificate, "mechanism": "SCRAM-SHA-256"}
            login |= {"user": user, "password": password}
            yield Broker(address, tls, certificate, server.pid, admin, login, ports, java, directory)


@contextlib.contextmanager
def redis(directory, prefix=()):
    (port,) = free_ports(1)
    # Redis ends a blocked command on its timer's next tick.
    command = [*prefix, "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--hz", 500]
    with running(command, cwd=directory, stdout=subprocess.DEVNULL) as server:
        wait_for_port(port, server)
        yield port


@contextlib.contextmanager
def http_sink():
    """Yields the server. It answers each POST with its `status`, and lists what it has answered in `answers`."""

    class Sink(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            server.answers.append(server.status)
            self.send_response_only(server.answers[-1])
            self.send_header("Content-Length", "0")
            self.end_headers()

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Sink) as server:
        server.status, server.answers = http.HTTPStatus.OK, []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextlib.contextmanager
def tls_echo(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate.with_name("key-and-certificate.pem"))

    class Echo(socketserver.BaseRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError), context.wrap_socket(self.request, server_side=True) as peer:
                while data := peer.recv(256):
                    peer.sendall(data)

    with socketserver.TCPServer(("127.0.0.1", 0), Echo) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_address[1]
        server.shutdown()
