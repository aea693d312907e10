"""The command that starts each workload. tests/workloads/README.md lists their arguments."""

import re
import sys
from pathlib import Path

from .paths import BUILD, TOOLS, WORKLOADS


def jvm(*options, launcher="java"):
    """The quick compiler alone: the other would compete with the workloads for minutes."""
    return [launcher, "-Xmx512m", "-XX:TieredStopAtLevel=1", *options]


def java(jars, main="Plain", options=(), launcher="java"):
    return [*jvm(*options, launcher=launcher), "-cp", f"{TOOLS}/jars/{jars}/*:{TOOLS}/java", main]


def newest_java():
    return max(
        Path("/usr/lib/jvm").glob("*/bin/java"), key=lambda path: int(re.search(r"-(\d\d)-|$", str(path))[1] or 0)
    )


def opentelemetry():
    (agent,) = (TOOLS / "jars" / "opentelemetry").glob("opentelemetry-javaagent-*.jar")
    silent = [f"-Dotel.{signal}.exporter=none" for signal in ("traces", "metrics", "logs")]
    return [f"-javaagent:{agent}", "-Dotel.javaagent.logging=none", *silent]


def racing_java(*options):
    return ["java", "-Xmx512m", *options, "-cp", f"{TOOLS}/jars/kafka4/*:{TOOLS}/java", "Racer"]


COMMANDS = {
    "confluent-kafka": [sys.executable, WORKLOADS / "confluent.py"],
    "kcat": [sys.executable, WORKLOADS / "kcat.py"],
    "c++": [BUILD / "tests" / "consumer"],
    "c++-static": [BUILD / "tests" / "consumer_static"],
    "racer": [BUILD / "tests" / "racer"],
    "java-racer": racing_java(),
    "java-racer-opentelemetry": racing_java(*opentelemetry()),
    "java-3": java("kafka3"),
    "java-4": java("kafka4"),
    "java-4-consumer": [*java("kafka4"), "group.protocol=consumer"],
    "java-newest": java("kafka4", launcher=newest_java()),
    "java-opentelemetry": java("kafka4", options=opentelemetry()),
    "spring": java("spring", "Listener"),
    "spring-fat-jar": [*jvm(), "-jar", TOOLS / "fat_jar" / "listener.jar"],
    "spring-opentelemetry": java("spring", "Listener", opentelemetry()),
    "streams": java("streams", "Topology"),
    "streams-opentelemetry": java("streams", "Topology", opentelemetry()),
    "flink": java("flink", "Job"),
    "franz-go": [TOOLS / "go" / "consumer", "library=franz-go"],
    "sarama": [TOOLS / "go" / "consumer", "library=sarama"],
    "kafka-go": [TOOLS / "go" / "consumer", "library=kafka-go"],
    "kafkajs": ["node", TOOLS / "node" / "consumer.mjs"],
    "kafka-python": [sys.executable, WORKLOADS / "pure_python.py", "library=kafka-python"],
    "aiokafka": [sys.executable, WORKLOADS / "pure_python.py", "library=aiokafka"],
}
