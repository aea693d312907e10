"""The servers that the services call, which all scenes share."""

import contextlib
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psycopg
import pymongo
from harness import network, servers
from harness.paths import TOOLS, WORKLOADS
from harness.processes import favour, free_ports, running, wait_for_port, wait_until

HTTP_PEERS = ("http", "config", "gateway", "rates")
# They listen on the port of `http`, at 127.0.1.1 and on.
PASSING_PEERS = 200
FAR_BROKER_SECONDS = 0.2
SCHEMA = """
CREATE ROLE shop LOGIN;
CREATE TABLE accounts AS SELECT 1 AS id, 100 AS balance;
GRANT ALL ON accounts TO shop;
"""
ORDERS = """
CREATE TABLE orders (buyer text);
CREATE TABLE stock AS SELECT 'kettle' AS item, 0 AS held;
"""


@contextlib.contextmanager
def postgres(key_and_certificate=None):
    """Yields its address. Account 1 is locked for as long as it runs."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    (port,) = free_ports(1)
    with tempfile.TemporaryDirectory() as directory:
        shutil.chown(directory, "postgres")
        quietly = {"user": "postgres", "cwd": directory, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run([programs / "initdb", "--no-sync", "data"], check=True, **quietly)
        Path(directory, "data", "pg_hba.conf").write_text("local all all trust\nhost all shop 127.0.0.1/32 trust\n")
        command = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", directory, "-F", "-N", 400]
        if key_and_certificate:
            key = Path(shutil.copy(key_and_certificate, directory))
            shutil.chown(key, "postgres")
            key.chmod(0o600)
            command += ["--ssl=on", f"--ssl_cert_file={key}", f"--ssl_key_file={key}"]
        with running([*command, "--client_connection_check_interval=1s"], **quietly) as server:
            try:
                favour(server.pid)
                is_ready = [programs / "pg_isready", "-q", "-h", directory, "-p", str(port)]
                wait_until(lambda: subprocess.run(is_ready).returncode == 0, "PostgreSQL to start")
                with psycopg.connect(host=directory, port=port, user="postgres") as holder:
                    holder.execute(SCHEMA + ORDERS + "GRANT ALL ON orders, stock TO shop")
                    holder.commit()
                    holder.execute("SELECT * FROM accounts FOR UPDATE")
                    yield f"127.0.0.1:{port}"
            finally:
                # Its backends are in process groups of their own, so only it can end them.
                server.send_signal(signal.SIGQUIT)
                server.wait(60)


@contextlib.contextmanager
def mariadb(directory):
    (port,) = free_ports(1)
    (directory / "start.sql").write_text(f"CREATE DATABASE shop;\nUSE shop;{ORDERS}")
    command = ["mariadbd", "--no-defaults", "--user=root", "--skip-grant-tables", "--bind-address=127.0.0.1"]
    command += [f"--port={port}", f"--datadir={directory}", f"--socket={directory}/socket"]
    command += [f"--init-file={directory}/start.sql", "--innodb-flush-log-at-trx-commit=0"]
    with running(command, stderr=subprocess.DEVNULL) as server:
        wait_for_port(port, server)
        favour(server.pid)
        yield f"127.0.0.1:{port}"


@contextlib.contextmanager
def mongodb(directory):
    (port,) = free_ports(1)
    command = [TOOLS / "mongodb" / "bin" / "mongod", "--bind_ip", "127.0.0.1", "--port", port, "--nounixsocket"]
    with running([*command, "--dbpath", directory], stdout=subprocess.DEVNULL) as server:
        wait_for_port(port, server)
        favour(server.pid)
        with pymongo.MongoClient("127.0.0.1", port) as client:
            client.shop.stock.insert_one({"item": "kettle"})
        yield f"127.0.0.1:{port}"


def peer_server(*addresses):
    return [sys.executable, WORKLOADS / "services" / "peer_server.py", *addresses]


@contextlib.contextmanager
def http_and_grpc():
    ports = dict(zip(("grpc", *HTTP_PEERS), free_ports(1 + len(HTTP_PEERS)), strict=True))
    addresses = {name: f"127.0.0.1:{port}" for name, port in ports.items()}
    passing = [f"127.0.1.{number + 1}:{ports['http']}" for number in range(PASSING_PEERS)]
    with running(peer_server(*addresses.values(), *passing)) as server:
        wait_for_port(ports["grpc"], server)
        favour(server.pid)
        yield addresses


@contextlib.contextmanager
def peers(broker, directory):
    """Yields their addresses by name. They stand for other machines, so they do not queue behind the services."""
    with (
        postgres() as database,
        http_and_grpc() as addresses,
        servers.redis(directory, prefix=["nice", "-n", "-10"]) as redis_port,
        network.distant(broker, FAR_BROKER_SECONDS) as far_broker,
    ):
        yield addresses | {"postgres": database, "redis": f"127.0.0.1:{redis_port}", "far_broker": far_broker}
