"""JDK 11, whose collector's threads have other names."""

from harness.clients import java
from harness.paths import TOOLS
from harness.stage import Scenario


def test_the_parallel_collectors_pauses_are_gc(stage):
    client = java("kafka4", options=["-XX:+UseParallelGC"], launcher=TOOLS / "old_java" / "bin" / "java")
    outcome = stage.play(Scenario(client, {"objects": 3_000_000}, each="call 20", rate=10, faults=["collect 2000"]))
    assert outcome.verdict == ("slow", "gc", None)
