"""Spans in a real Jaeger, found as an engineer would find them: by the record's trace ID."""

import json

from harness.daemon import get, serving
from harness.monitoring import QUIET
from harness.paths import TOOLS
from harness.processes import free_ports, wait_for_port, wait_until
from harness.stage import Scenario
from pytest import approx


def start_jaeger(stage):
    """Returns the URLs of its receiver and of its queries."""
    ports = free_ports(3)
    receiver, queries, grpc = (f"127.0.0.1:{port}" for port in ports)
    extensions = {
        "jaeger_storage": {"backends": {"kept": {"memory": {"max_traces": 1000}}}},
        "jaeger_query": {"storage": {"traces": "kept"}, "http": {"endpoint": queries}, "grpc": {"endpoint": grpc}},
    }
    pipeline = {"receivers": ["otlp"], "exporters": ["jaeger_storage_exporter"]}
    config = {
        "extensions": extensions,
        "receivers": {"otlp": {"protocols": {"http": {"endpoint": receiver}}}},
        "exporters": {"jaeger_storage_exporter": {"trace_storage": "kept"}},
        "service": {
            "extensions": list(extensions),
            "pipelines": {"traces": pipeline},
            "telemetry": {"metrics": {"level": "none"}},
        },
    }
    (stage.directory / "jaeger.yaml").write_text(json.dumps(config))
    jaeger = stage.start([TOOLS / "jaeger" / "jaeger", "--config", stage.directory / "jaeger.yaml"], **QUIET)
    for port in ports[:2]:
        wait_for_port(port, jaeger)
    return f"http://{receiver}", f"http://{queries}"


def test_a_slow_record_is_in_its_producers_trace(stage):
    receiver, queries = start_jaeger(stage)
    stage.begin(Scenario())
    daemon = stage.enter_context(serving(["--pid", stage.consumer.pid, "--otlp", receiver]))
    with stage.traffic.flowing(10, "call 2") as faults:
        faults.append((stage.in_seconds(1 + stage.random.random()), "call 900"))
        (fault,) = wait_until(lambda: [each for each in stage.traffic.sent if each.is_fault], "the fault")
        wait_until(lambda: get(f"{queries}/api/traces/{fault.trace_id}")[0] == 200, "its trace")

    (trace,) = json.loads(get(f"{queries}/api/traces/{fault.trace_id}")[1])["data"]
    print(json.dumps(trace, indent=1))
    tags = {span["spanID"]: {tag["key"]: tag["value"] for tag in span["tags"]} for span in trace["spans"]}
    (work,) = (span for span in trace["spans"] if span["references"][0]["spanID"] == "00f067aa0ba902b7")
    (call,) = (span for span in trace["spans"] if tags[span["spanID"]].get("server.port") == stage.redis_port)
    assert tags[work["spanID"]]["messaging.kafka.offset"] == fault.offset
    assert call["duration"] / 1e6 == approx(stage.outcome(daemon.report()).true_seconds(fault), rel=0.05)
