"""An incident for each kind of evidence that no other suite gathers. The rest are replayed from tests/captures."""

import pytest
from harness.cases import thorough
from incidents import CASES


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("07_a_dns_server_never_answers-confluent-kafka", "serve"),
        ("30_one_partition_of_three_is_paused_for_good-confluent-kafka-before", "serve"),
        ("31_the_consumers_cgroup_is_frozen-confluent-kafka-after", "report"),
        ("35_one_of_two_brokers_refuses_connections-confluent-kafka-after", "serve"),
        ("48_a_proxy_relays_the_consumers_traffic-confluent-kafka", "report"),
        *thorough(
            ("20_a_broker_quota-confluent-kafka", "report"),
            ("34_read_is_denied_on_one_of_two_topics-confluent-kafka-after", "report"),
        ),
    ],
)
def test_incident(stage, name, mode):
    stage.mode = mode
    CASES[name].check(CASES[name].play(stage))
