"""The command that starts each workload. tests/workloads/README.md lists their arguments."""

import sys

from .paths import BUILD, TOOLS, WORKLOADS


def java(jars, main="Plain", options=()):
    """The quick compiler alone: the other would compete with the workloads for minutes."""
    return ["java", "-Xmx256m", "-XX:TieredStopAtLevel=1", *options, "-cp", f"{TOOLS}/jars/{jars}/*:{TOOLS}/java", main]


COMMANDS = {
    "confluent-kafka": [sys.executable, WORKLOADS / "confluent.py"],
    "c++": [BUILD / "tests" / "consumer"],
    "c++-static": [BUILD / "tests" / "consumer_static"],
    "java-3": java("kafka3"),
    "java-4": java("kafka4"),
    "java-4-consumer": [*java("kafka4"), "group.protocol=consumer"],
    "franz-go": [TOOLS / "go" / "consumer", "library=franz-go"],
    "sarama": [TOOLS / "go" / "consumer", "library=sarama"],
    "kafka-go": [TOOLS / "go" / "consumer", "library=kafka-go"],
    "kafkajs": ["node", TOOLS / "node" / "consumer.mjs"],
    "kafka-python": [sys.executable, WORKLOADS / "pure_python.py", "library=kafka-python"],
    "aiokafka": [sys.executable, WORKLOADS / "pure_python.py", "library=aiokafka"],
}
