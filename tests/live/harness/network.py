"""Faults between a consumer and its peers, all on loopback."""

import contextlib
import socket
import socketserver
import threading
import time


@contextlib.contextmanager
def distant(broker, seconds):
    """Yields an address of the broker at which each answer takes that much longer."""

    def relay(source, destination, delay):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 20):
                time.sleep(delay)
                destination.sendall(data)
            destination.shutdown(socket.SHUT_RDWR)

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", broker.ports["far"])) as far:
                threading.Thread(target=relay, args=(self.request, far, 0), daemon=True).start()
                relay(far, self.request, seconds)

    class Server(socketserver.ThreadingTCPServer):
        allow_reuse_address = daemon_threads = True

    with Server(("127.0.0.1", broker.ports["relay"]), Relay) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{broker.ports['relay']}"
        finally:
            server.shutdown()


@contextlib.contextmanager
def silent_dns(directory, random):
    """Yields the server's address, and a prefix that runs a command with it as the only resolver."""
    host = f"127.53.{random.randrange(256)}.{random.randrange(1, 255)}"
    settings = directory / "resolv.conf"
    settings.write_text(f"nameserver {host}\nsearch .\noptions timeout:1 attempts:1\n")
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind((host, 53))
        yield (
            f"{host}:53",
            ["unshare", "--mount", "sh", "-c", f'mount --bind {settings} /etc/resolv.conf && exec "$@"', "sh"],
        )
