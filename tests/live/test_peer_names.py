"""A peer's name and kind, as the application knows them."""

import socket
import threading

import pytest
from harness import servers
from harness.namespaces import with_mount
from harness.processes import free_ports, wait_for_port
from scenes import peers
from scenes.shop import JAVA, Shop

NAME = "stock.shop.test"
SLOW = ["order_http 700"] * 3


@pytest.fixture
def shop(stage):
    return Shop(stage, {})


def with_file(stage, path, text):
    """A prefix that runs a command with its own copy of that file."""
    own = stage.directory / path.rpartition("/")[2]
    own.write_text(text)
    return with_mount(own, path)


def certificate_for_name(stage):
    servers.make_certificate(stage.directory, f"DNS:{NAME}")
    return stage.directory / "key-and-certificate.pem"


def start_web(stage, hosts, certificate=None):
    grpc, port = free_ports(2)
    addresses = [f"{host}:{port}" + (f"={certificate}" if certificate else "") for host in hosts]
    wait_for_port(grpc, stage.start(peers.peer_server(f"127.0.0.1:{grpc}", *addresses)))
    return port


def with_resolver(stage, hosts):
    """It answers every question for an IPv4 address with the next of these."""
    address = f"127.53.{stage.random.randrange(256)}.{stage.random.randrange(1, 255)}"
    server = stage.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    server.bind((address, 53))

    def answer():
        while True:
            question, client = server.recvfrom(512)
            is_for_ipv4 = question[-4:-2] == b"\0\1"
            record = b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4" + socket.inet_aton(hosts[0]) if is_for_ipv4 else b""
            hosts.extend(hosts.pop(0) for _ in range(is_for_ipv4))
            header = question[:2] + b"\x81\x80\0\1\0" + bytes([is_for_ipv4]) + bytes(4)
            server.sendto(header + question[12:] + record, client)

    threading.Thread(target=answer, daemon=True).start()
    return with_file(stage, "/etc/resolv.conf", f"nameserver {address}\nsearch .\n")


def test_addresses_that_share_a_name_are_one_line(shop, stage):
    hosts = ["127.0.2.1", "127.0.2.2"]
    port = start_web(stage, hosts)
    shop.open(prefix=with_resolver(stage, list(hosts)), web=f"http://{NAME}:{port}", first_step="afresh 0")
    with shop.watched():
        shop.send_at(1.2, ["order_http 700;afresh 0"] * 4)
    assert [shop.calls_to(f"{host}:{port}")["name"] for host in hosts] == [NAME, NAME]
    assert NAME in shop.says()
    assert (
        len([line for line in shop.replayed("text").splitlines() if line.startswith(f"  call      http {NAME}")]) == 1
    )


def test_a_resolvers_answer_names_a_peer_whose_protocol_does_not(shop, stage):
    shop.open(prefix=with_resolver(stage, ["127.0.0.1"]), redis=f"{NAME}:{stage.redis_port}")
    with shop.watched():
        shop.send_at(1.2, ["order_redis 700"] * 3)
    assert shop.calls_to(stage.redis)["name"] == NAME


def test_postgres_over_tls_from_before_the_attach_is_named_by_its_library_and_the_hosts_file(shop, stage):
    address = stage.enter_context(peers.postgres(certificate_for_name(stage)))
    hosts = with_file(stage, "/etc/hosts", f"127.0.0.1 {NAME}\n")
    shop.open(prefix=hosts, postgres=address.replace("127.0.0.1", NAME), first_step="order_postgres 1")
    with shop.watched("--operations"):
        shop.send_at(1.2, ["order_postgres 700"] * 3)
    calls = shop.calls_to(address)
    assert shop.outcome.verdict == ("slow", "call", address)
    assert (calls["kind"], calls["name"]) == ("postgres", NAME)
    assert [each["operation"] for each in calls["operations"]] == [None]


def open_with_https(shop, stage):
    """Its hosts file gives the address two names, and so tells nothing."""
    certificate = certificate_for_name(stage)
    port = start_web(stage, ["127.0.2.1"], certificate)
    hosts = with_file(stage, "/etc/hosts", f"127.0.2.1 other.test\n127.0.2.1 {NAME}\n")
    shop.open(prefix=hosts, web=f"https://{NAME}:{port}", trust=certificate, first_step="order_http 0")
    return f"127.0.2.1:{port}"


def test_a_handshake_for_each_record_is_named_with_its_server(shop, stage):
    target = open_with_https(shop, stage)
    with shop.watched():
        shop.send_at(1.2, ["afresh 0;order_http 700"] * 4)
    assert (shop.calls_to(target)["name"], shop.calls_to(target)["connections_opened"]) == (NAME, 4)
    assert "It opened 4 connections, each with a TLS handshake: reuse them." in shop.says()


def test_with_tls_an_encrypted_call_is_read(shop, stage):
    target = open_with_https(shop, stage)
    with shop.watched("--tls", "--operations"):
        shop.send_at(1.2, [*SLOW, "insist 503"])
    calls = shop.calls_to(target)
    assert (calls["kind"], calls["name"], calls["errors"]) == ("http", NAME, {"503": 4})
    assert calls["operations"][0]["operation"] == "PUT /stock/*"
    shop.check_nothing_leaks()


@pytest.mark.thorough
def test_with_tls_and_the_agent_a_call_on_a_java_socket_is_read(shop, stage):
    address = stage.enter_context(peers.postgres(certificate_for_name(stage)))
    shop.open(JAVA, postgres=address, first_step="order_postgres 1")
    with shop.watched("--tls", "--jvm-attach", "--operations"):
        shop.send_at(1.2, ["order_postgres 700"] * 3 + ["impossible 0"])
    calls = shop.calls_to(address)
    assert (calls["kind"], calls["errors"]) == ("postgres", {"22012": 1})
    assert calls["operations"][0]["operation"].startswith("UPDATE stock SET held = held + ?")
    shop.check_nothing_leaks()
