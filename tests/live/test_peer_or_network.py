"""One slow call, for each of the reasons that need different people to be woken."""

import re
import socket
import subprocess

import pytest
from harness import network, servers
from harness.cases import thorough
from harness.namespaces import FAR, impatient, losing, narrow, own_network
from harness.processes import running, wait_until
from scenes import peers
from scenes.shop import GO, JAVA, PYTHON, Shop

WEB, CLOSED = f"{FAR}:80", f"{FAR}:81"
CLIENTS = [PYTHON, *thorough(JAVA, GO)]


@pytest.fixture(scope="module")
def there():
    with own_network() as prefix, running([*prefix, *peers.peer_server(f"{FAR}:50051", WEB)]):
        wait_until(lambda: socket.socket().connect_ex((FAR, 50051)) == 0, "the peer")
        yield prefix


@pytest.fixture(scope="module")
def broker(there, tmp_path_factory):
    with servers.kafka(tmp_path_factory.mktemp("kafka")) as started:
        yield started


@pytest.fixture(scope="module")
def redis_port():
    return 0


@pytest.fixture
def shop(stage):
    return Shop(stage, {"web": f"http://{WEB}"})


def play(shop, client, records, rate=1.1, **arguments):
    shop.open(client, "insist 200", **arguments)
    with shop.watched():
        shop.send_at(rate, records)


@pytest.mark.parametrize("client", CLIENTS)
def test_a_slow_peer(shop, client):
    play(shop, client, ["order_http 700"] * 3)
    assert shop.outcome.verdict == ("slow", "call", WEB)
    assert shop.calls_to(WEB)["network_seconds"] < 0.05
    assert "The network is fine" in shop.says()


@pytest.mark.thorough
def test_a_request_that_tcp_needlessly_sends_again_is_no_loss(shop):
    """After quick replies, a slow peer delays its acknowledgement of a request that is one packet."""
    with impatient():
        play(shop, PYTHON, [";".join(["read_stock 0"] * 20 + ["read_stock 700"])] * 3)
    assert int(re.search(r"TcpExtTCPDSACKRecv +(\d+)", subprocess.getoutput("nstat -asz"))[1]) > 0
    assert shop.calls_to(WEB)["retransmissions"] == 0
    assert "The network is fine" in shop.says()


@pytest.mark.parametrize("client", CLIENTS)
def test_retries_on_503(shop, client):
    play(shop, client, ["insist 503"] * 3)
    assert shop.outcome.verdict[:2] == ("slow", "sleep")
    assert shop.calls_to(WEB)["errors"] == {"503": 12}
    assert f"after errors from http {WEB}: 503 (12). " in shop.says()
    assert f"Find why http {WEB} answers 503." in shop.says()


@pytest.mark.parametrize("client", CLIENTS)
def test_retries_on_a_refused_connection(shop, client):
    play(shop, client, ["insist 200"] * 3, web=f"http://{CLOSED}")
    assert shop.outcome.verdict[:2] == ("slow", "sleep")
    # The JDK's client tries twice by itself.
    assert shop.calls_to(CLOSED)["errors"] in ({"refused": 12}, {"refused": 24})
    assert f"Connections to {CLOSED} are refused" in shop.says()


def test_calls_that_time_out(shop):
    play(shop, PYTHON, ["give_up 700"] * 3)
    assert shop.outcome.verdict == ("slow", "call", WEB)
    assert shop.calls_to(WEB)["errors"] == {"timeout": 3}
    assert "time out" in shop.says()


@pytest.mark.parametrize("client", CLIENTS)
def test_a_lossy_link(shop, there, client):
    shop.open(client, "order_http 0")
    with losing(2, "--dport 80", there), losing(5, "--sport 80"), shop.watched():
        shop.send_at(1, [";".join(["order_http 0"] * 2)] * 3)
    calls = shop.calls_to(WEB)
    assert shop.outcome.verdict == ("slow", "call", WEB)
    assert calls["retransmissions"] > 0
    assert calls["seconds"] / 2 < calls["network_seconds"] <= calls["seconds"]
    assert "It is the network, and not the peer" in shop.says()


@pytest.mark.parametrize("client", CLIENTS)
def test_lost_replies_do_not_clear_the_network(shop, client):
    shop.open(client, "order_http 0")
    with losing(2, "--sport 80"), shop.watched():
        shop.send_at(1, [";".join(["order_http 0"] * 2)] * 3)
    assert shop.outcome.verdict == ("slow", "call", WEB)
    assert "The network is fine" not in shop.says()


@pytest.mark.thorough
def test_a_peer_that_hangs_up(shop):
    play(shop, PYTHON, ["hang_up 700"] * 3)
    assert shop.calls_to(WEB)["errors"] == {"reset": 3}
    assert "hangs up on its calls" in shop.says()


@pytest.mark.thorough
def test_a_peer_that_does_not_read(shop):
    play(shop, PYTHON, ["upload 700"] * 3)
    assert shop.outcome.verdict == ("slow", "call", WEB)
    assert "a zero window" in shop.says()


@pytest.mark.thorough
def test_a_retried_record_names_the_errors_that_it_gets(shop, stage):
    shop.open(PYTHON, "insist 200")
    watch = stage.watch(["--pid", stage.consumer.pid], 7, ["--stuck-after", "3s"])
    shop.send("insist 503;again 0")
    (consumer,) = watch.report()["consumers"]
    assert consumer["verdict"]["state"] == "stuck"
    assert f"errors from http {WEB}: 503" in consumer["verdict"]["summary"]
    assert f"Find why http {WEB} answers 503." in consumer["verdict"]["advice"]


def test_nagles_delay(shop):
    play(shop, PYTHON, [";".join(["write_twice 0"] * 18)] * 3)
    assert shop.outcome.verdict == ("slow", "call", WEB)
    assert "Set TCP_NODELAY" in shop.says()


def test_a_lossy_link_to_the_broker_is_not_a_slow_broker(shop, stage):
    shop.open(brokers=stage.enter_context(network.distant(stage.broker, 0)))
    with losing(2, f"--dport {stage.broker.ports['relay']}"), shop.watched("--budget", "100ms"):
        shop.send_at(10, ["sleep 0"] * 50)
    assert shop.outcome.verdict == ("starved", "delivery", "network")


@pytest.mark.thorough
def test_a_narrow_link_to_the_broker_is_not_a_slow_broker(shop, stage):
    shop.open(brokers=stage.enter_context(network.distant(stage.broker, 0)))
    with narrow(stage.broker.ports["relay"], "1mbit"), shop.watched():
        shop.send_at(10, [";".join(["sleep " + "0" * 4000] * 6)] * 25)
    assert shop.outcome.verdict == ("starved", "delivery", "network")
    assert "too narrow" in shop.says()
