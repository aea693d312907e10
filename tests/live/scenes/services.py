"""How to start the service on each client, and what it can do."""

import sys
from dataclasses import dataclass

from harness.clients import jvm, newest_java
from harness.paths import TOOLS, WORKLOADS

PEERS = ("postgres", "http", "grpc", "redis")
WAITS = ("call", "sleep", "cpu", "lock")
THREADED = ("loop", "partition", "pool", "batch")
EVERY_SHAPE = (*THREADED, "async")


@dataclass
class Service:
    command: list
    shapes: tuple = ()  # those that are drawn. With none, only named scenes use it
    peers: tuple = PEERS
    waits: tuple = WAITS
    lingers: bool = True  # whether it gathers its own batches, rather than take them as they were fetched


def python(script):
    return [sys.executable, WORKLOADS / "services" / "python" / script]


def java(jars, main, launcher="java"):
    return [*jvm(launcher=launcher), "-cp", f"{TOOLS}/service_jars/{jars}/*:{TOOLS}/service_java", main]


def go(library, program="service"):
    return [TOOLS / "service_go" / program, f"library={library}"]


def node(script):
    return ["node", TOOLS / "service_node" / script]


SERVICES = {
    "confluent-kafka": Service(python("on_confluent.py"), (*THREADED, "fan_out")),
    "c++": Service([TOOLS / "service_cpp" / "service"], THREADED, peers=("postgres", "http", "redis")),
    "java": Service(java("plain", "PlainService"), THREADED),
    "spring": Service(java("spring", "SpringService"), THREADED, lingers=False),
    "sarama": Service(go("sarama"), EVERY_SHAPE),
    "franz-go": Service(go("franz-go"), EVERY_SHAPE),
    "kafka-go": Service(go("kafka-go"), EVERY_SHAPE),
    "kafkajs": Service(
        node("on_kafkajs.mjs"), ("loop", "partition", "async", "batch"), waits=("call", "sleep", "cpu"), lingers=False
    ),
    "aiokafka": Service(python("on_aiokafka.py"), EVERY_SHAPE),
    "kafka-python": Service(python("on_kafka_python.py"), THREADED),
    "confluent-kafka-go": Service(go("confluent-kafka-go", "service-cgo")),
    "node-rdkafka": Service(node("on_rdkafka.mjs")),
    "java-newest": Service(java("plain", "PlainService", newest_java())),
    "rsyslog": Service([*python("on_rsyslog.py"), f"rsyslog={TOOLS}/rsyslog"]),
    "reactor-kafka": Service(java("reactor", "ReactorService")),
    "mirror-maker": Service(java("connect", "MirrorService")),
    "connect-sink": Service(java("connect", "SinkService")),
    "streams": Service(java("streams", "StreamsService")),
    "streams-3.1": Service(java("old_streams", "StreamsService")),
    "franz-go-pie": Service(go("franz-go", "service-pie")),
}
