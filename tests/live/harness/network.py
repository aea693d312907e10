"""Faults between a consumer and its peers, all on loopback."""

import contextlib
import socket
import socketserver
import threading
import time

from .namespaces import with_mount

FETCH = 1


class Relay(socketserver.ThreadingTCPServer):
    """Listens where a broker's FAR listener is advertised, and passes each connection on to it."""

    allow_reuse_address = daemon_threads = True

    def __init__(self, port, broker_port, delay=0):
        super().__init__(("127.0.0.1", port), None)
        self.address, self.broker_port, self.delay = f"127.0.0.1:{port}", broker_port, delay
        self.holds_fetches = self.is_encrypted = False
        self.clients = []
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_):
        self.refuse()

    def refuse(self):
        """Drops the connections that it has, too."""
        self.shutdown()
        self.server_close()
        for client in self.clients:
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def finish_request(self, client, _):
        self.clients.append(client)
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.broker_port)) as broker:
            threading.Thread(target=self.pass_requests, args=(client, broker), daemon=True).start()
            while data := broker.recv(1 << 20):
                time.sleep(self.delay)
                client.sendall(data)

    def pass_requests(self, client, broker):
        """A connection on which a Fetch is held back stays open, and passes nothing more."""
        is_open = True
        with contextlib.suppress(OSError):
            while self.is_encrypted and (data := client.recv(1 << 20)):
                broker.sendall(data)
            while size := client.recv(4, socket.MSG_WAITALL):
                request = client.recv(int.from_bytes(size), socket.MSG_WAITALL)
                is_open &= not (self.holds_fetches and int.from_bytes(request[:2]) == FETCH)
                if is_open:
                    broker.sendall(size + request)
        with contextlib.suppress(OSError):
            broker.shutdown(socket.SHUT_RDWR)


@contextlib.contextmanager
def distant(broker, seconds, is_encrypted=False):
    """Yields an address of the broker at which each answer takes that much longer."""
    with Relay(broker.ports["relay"], broker.ports["far"], seconds) as relay:
        relay.is_encrypted = is_encrypted
        yield relay.address


@contextlib.contextmanager
def silent_dns(directory, random):
    """Yields the server's address, and a prefix that runs a command with it as the only resolver."""
    host = f"127.53.{random.randrange(256)}.{random.randrange(1, 255)}"
    settings = directory / "resolv.conf"
    settings.write_text(f"nameserver {host}\nsearch .\noptions timeout:1 attempts:1\n")
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind((host, 53))
        yield f"{host}:53", with_mount(settings, "/etc/resolv.conf")
