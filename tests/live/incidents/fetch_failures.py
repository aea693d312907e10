"""The consumer asks for records, and does not get them."""

from harness import network, servers

from .answers import KEEPING_UP, check_only_these_are_behind, expect, partitions_named, said, summary
from .catalogue import JAVA, LIBRDKAFKA, incident
from .programs import MISBEHAVING
from .timing import When, ordinary, sends


@incident(32, [LIBRDKAFKA])
def a_record_is_larger_than_the_client_accepts(stage, client, when):
    """librdkafka insists that the other two limits lie below the first."""
    limits = {"receive.message.max.bytes": 100_000, "fetch.max.bytes": 90_000, "message.max.bytes": 90_000}
    return stage.play(when.plant(sends(f"pad {'x' * 300_000}"), ordinary(client, limits)))


@a_record_is_larger_than_the_client_accepts.answer
def _(outcome):
    (large,) = expect(outcome, ("stuck", "delivery", "no_answer")).faults
    assert large.partition in partitions_named(outcome)
    assert f"offset {large.offset}" in summary(outcome)
    assert outcome.partition(large.partition)["position"] == large.offset


@incident(33, [JAVA])
def a_relay_stops_forwarding_the_fetch_connection(stage, client, when):
    """A fetch that was sent before whylag came is not seen, and Java sends the next only after 30 s."""
    relay = stage.enter_context(network.Relay(stage.broker.ports["relay"], stage.broker.ports["far"]))
    stage.planted["broker"] = relay.address

    def hold_fetches(_):
        relay.holds_fetches = True

    scenario = ordinary(client, {"brokers": relay.address}, seconds=44 if when is When.BEFORE else 20)
    return stage.play(when.plant(hold_fetches, scenario))


@a_relay_stops_forwarding_the_fetch_connection.answer
def _(outcome, broker):
    assert broker in summary(expect(outcome, ("stuck", "delivery", "no_answer")))
    assert "librdkafka" not in said(outcome) and "queued.min.messages" not in said(outcome)


@incident(34, [LIBRDKAFKA])
def read_is_denied_on_one_of_two_topics(stage, when):
    stage.use_own_broker(servers.AUTHORIZER)
    topics = [stage.topic, f"refunds-{stage.group}"]
    stage.planted["denied"], stage.planted["allowed"] = stage.random.sample(topics, 2)
    scenario = ordinary(MISBEHAVING, {"topic": ",".join(topics)})
    with stage.open_topic(topics[1], 3).flowing(10, "call 5"):
        return stage.play(when.plant(lambda stage: stage.broker.deny_reading(stage.planted["denied"]), scenario))


@read_is_denied_on_one_of_two_topics.answer
def _(outcome, denied, allowed):
    error = "TOPIC_AUTHORIZATION_FAILED"
    assert error in summary(expect(outcome, ("stuck", "delivery", "fetch_error")))
    assert partitions_named(outcome, denied) and not partitions_named(outcome, allowed)
    for number in range(3):
        failing, flowing = outcome.partition(number, denied), outcome.partition(number, allowed)
        assert (failing["state"], failing["error"]) == ("failing", error)
        assert flowing["state"] in KEEPING_UP and flowing["error"] is None


@incident(35, [LIBRDKAFKA])
def one_of_two_brokers_refuses_connections(stage, client, when):
    """Only the consumer is refused, so the broker still leads its partitions, and records still reach them."""
    stage.use_own_broker().add_node(stage)
    ports = stage.broker.ports
    first = stage.enter_context(network.Relay(ports["relay"], ports["far"]))
    second = stage.enter_context(network.Relay(ports["second_relay"], ports["second_far"]))
    stage.planted["broker"] = second.address

    def refuse(stage):
        stage.planted["led"] = [number for number, node in stage.broker.leaders(stage.topic).items() if node == 2]
        assert stage.planted["led"]
        second.refuse()

    return stage.play(when.plant(refuse, ordinary(client, {"brokers": first.address})))


@one_of_two_brokers_refuses_connections.answer
def _(outcome, broker, led):
    assert broker in summary(expect(outcome, ("stuck", "delivery", "no_answer")))
    check_only_these_are_behind(outcome, led, ["failing"])
