"""The handler waits for a peer."""

from harness import network, servers
from harness.outcome import seconds_of, total
from harness.stage import Scenario
from pytest import approx

from .answers import expect, is_exact, said
from .catalogue import incident


@incident(3)
def a_lookup_now_and_then_takes_2_s(stage, client):
    return stage.play(Scenario(client, each="call 20", rate=10, faults=["call 2000"] * 2, seconds=9))


@a_lookup_now_and_then_takes_2_s.answer
def _(outcome, redis):
    expect(outcome, ("slow", "call", redis))
    (outcome.check_faults if is_exact(outcome) else outcome.check_ranges)("call", redis)
    causes = outcome.consumer["latency"]["causes"]
    assert seconds_of(causes, "call") > 0.8 * total(causes)


@incident(6)
def one_fast_call_a_record_with_a_growing_backlog(stage, client):
    return stage.play(Scenario(client, each="call 10", rate=130))


@one_fast_call_a_record_with_a_growing_backlog.answer
def _(outcome, redis):
    expect(outcome, ("slow", "call", redis))
    if is_exact(outcome):
        assert outcome.consumer["handler_time"][0]["calls_per_record"] == approx(1, abs=0.02)
        assert "1.0 calls a record" in said(outcome) and "never catch up" in said(outcome)


@incident(7)
def a_dns_server_never_answers(stage, client):
    stage.planted["server"], prefix = stage.enter_context(network.silent_dns(stage.directory, stage.random))
    return stage.play(Scenario(client, prefix=prefix, each="call 2", rate=10, faults=["resolve db.test."] * 3))


@a_dns_server_never_answers.answer
def _(outcome, server):
    assert "DNS" in said(expect(outcome, ("slow", "call", server)))


@incident(8)
def a_synchronous_commit_a_record_to_a_distant_broker(stage, client):
    if stage.is_encrypted:
        stage.use_own_broker(servers.FAR_OVER_SASL_SSL)
    broker = stage.planted["broker"] = stage.enter_context(network.distant(stage.broker, 0.06, stage.is_encrypted))
    return stage.play(Scenario(client, {"brokers": broker, "enable.auto.commit": "false"}, each="commit", rate=25))


@a_synchronous_commit_a_record_to_a_distant_broker.answer
def _(outcome, broker):
    assert "commit" in said(expect(outcome, ("slow", "call", broker)))


@incident(23)
def one_key_carries_nine_tenths(stage, client):
    def skew(stage):
        stage.traffic.hot_share = 0.867

    return stage.play(Scenario(client, each="call 20", rate=60, partitions=4, before=skew, seconds=7))


@one_key_carries_nine_tenths.answer
def _(outcome, redis):
    note = expect(outcome, ("slow", "call", redis)).note("hot_partition")
    assert note.startswith(f"{outcome.topic}/0 ")
    assert int(note.split()[2].rstrip("%")) == approx(90, abs=7)
    assert outcome.consumer["verdict"]["more_consumers_help"] is False


@incident(27)
def a_pool_whose_calls_are_slow(stage, client):
    return stage.play(Scenario(client, {"workers": 4}, each="call 200", rate=40))


@a_pool_whose_calls_are_slow.answer
def _(outcome, redis):
    assert expect(outcome, ("slow", "call", redis)).consumer["attribution"] == "process"


@incident(29)
def two_groups_in_one_process(stage, client):
    audit = stage.planted["audit"] = f"audit-{stage.topic}"
    with stage.open_topic(audit).flowing(10, "call 2"):
        return stage.play(Scenario(client, {"also": f"{audit}:{audit}"}, each="call 80", rate=20, seconds=8))


@two_groups_in_one_process.answer
def _(outcome, redis, audit):
    expect(outcome, ("slow", "call", redis))
    outcome.group = audit
    expect(outcome, ("healthy",))
