"""`whylag fleet`, and stand-ins for nodes that answer as they are told."""

import contextlib
import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .paths import WHYLAG


def ask(urls, *flags):
    return subprocess.run(
        [WHYLAG, "fleet", "--nodes", ",".join(urls), *map(str, flags)], capture_output=True, text=True
    )


def answer_of(urls, *flags):
    result = ask(urls, "--format", "json", *flags)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


class Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def handle_error(self, *_):
        """whylag hangs up on bad nodes."""


@contextlib.contextmanager
def serving_replies(replies, tls=None):
    """Yields a URL for each name. A reply is a body, or a function that writes to the request."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            reply = replies[self.path.split("/")[1]]
            if callable(reply):
                return reply(self)
            self.send_response(200)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            return self.wfile.write(reply)

        def log_message(self, *_):
            pass

    with Server(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield {name: f"http{'s' * bool(tls)}://127.0.0.1:{server.server_port}/{name}" for name in replies}
        finally:
            server.shutdown()
