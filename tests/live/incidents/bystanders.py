"""Processes that send fetches, and are no consumers."""

from pathlib import Path

from harness.processes import wait_for_port
from pytest import approx

from .catalogue import LIBRDKAFKA, incident
from .programs import PROXY
from .timing import ordinary


def has_the_agent(pid):
    return any(name.read_text().startswith("whylag") for name in Path(f"/proc/{pid}/task").glob("*/comm"))


def play_beside(stage, scenario, pids):
    scenario.flags = ["--jvm-attach", *(word for pid in pids for word in ("--pid", pid))]
    outcome = stage.play(scenario)
    outcome.planted["consumer"] = stage.consumer.pid
    outcome.pids_with_the_agent = list(filter(has_the_agent, pids))
    return outcome


@incident(48, [LIBRDKAFKA])
def a_proxy_relays_the_consumers_traffic(stage, client):
    ports = stage.broker.ports
    proxy = stage.start([*PROXY, ports["relay"], ports["far"]])
    wait_for_port(ports["relay"], proxy)
    return play_beside(stage, ordinary(client, {"brokers": f"127.0.0.1:{ports['relay']}"}), [proxy.pid])


@incident(48, [LIBRDKAFKA])
def a_broker_follows_a_leader(stage, client):
    """Each of the two brokers leads some partitions, and follows the rest."""
    second = stage.use_own_broker().add_node(stage)
    return play_beside(stage, ordinary(client, replicas=2), [stage.broker.pid, second.pid])


@a_proxy_relays_the_consumers_traffic.answer
@a_broker_follows_a_leader.answer
def _(outcome, consumer):
    assert [each["pid"] for each in outcome.report["consumers"]] == [consumer]
    assert outcome.consumer["records"] == approx(len(outcome.works()), abs=3)
    assert not outcome.pids_with_the_agent
