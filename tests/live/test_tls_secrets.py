"""With --tls, no login leaves the kernel, and nothing of a TLS connection whose protocol is not known."""

import sys

import pytest
from harness import cgroups, servers
from harness.paths import WORKLOADS
from harness.processes import wait_until
from harness.rings import contents_of_rings


@pytest.mark.parametrize("client", ["confluent-kafka", "kcat", "kafka-python", "kafkajs", "franz-go", "java-4"])
def test_the_password_is_in_no_event(stage, client):
    """PLAIN sends the password itself. The consumer is found in a cgroup, and logs in while it is watched."""
    login = stage.broker.login | ({} if client == "franz-go" else {"mechanism": "PLAIN"})
    echo = stage.enter_context(servers.tls_echo(stage.broker.certificate))
    steps = f"confide {echo}" if client in ("confluent-kafka", "kafka-python") else "call 2"
    group = stage.enter_context(cgroups.cpu_quota(200))
    stage.traffic = stage.open_topic(stage.topic)
    watch = stage.watch(["--cgroup", group], 60, ["--tls", "--jvm-attach"])
    # Idle connections are closed, so Java logs in again after the agent has come.
    again = {"connections.max.idle.ms": 1000} if client == "java-4" else {}
    stage.start([*cgroups.inside(group), *stage.command(client, login | again)])
    with stage.traffic.flowing(10, steps):
        wait_until(
            lambda: len(stage.truth("work")) > 30 and stage.traffic.sent[-3].time < stage.truth("work")[-1]["start"],
            "records",
        )
        wait_until(lambda: stage.group.encode() in contents_of_rings(watch.process.pid), "the group's name")
    seen = contents_of_rings(watch.process.pid)
    outcome = stage.outcome(watch.interrupt())

    assert any(record.trace_id.encode() in seen for record in outcome.sent)
    assert login["password"].encode() not in seen
    assert login["user"].encode() not in seen
    assert outcome.consumer["coverage"]["transport"] == "tls"
    assert "tls" not in outcome.notes


def test_a_tls_client_of_another_protocol_is_no_consumer(stage):
    echo = stage.enter_context(servers.tls_echo(stage.broker.certificate))
    script = f"import steps, time\nwhile True: steps.Steps().confide({echo}); time.sleep(0.02)"
    arguments = stage.command([], stage.broker.login)
    client = stage.start([sys.executable, "-c", script, *arguments], cwd=WORKLOADS)
    for flags in (["--tls"], []):
        assert stage.watch(["--pid", client.pid], 3, flags).report(status=4)["consumers"] == []
