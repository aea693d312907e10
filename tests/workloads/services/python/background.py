"""What a threaded service does besides consuming."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import peers
from settings import ARGUMENTS, seconds

RATES_LOCK = threading.Lock()
RATES = {}


def read_rates():
    with RATES_LOCK:
        return RATES.get("latest")


def refresh_rates(url):
    with RATES_LOCK:
        RATES["latest"] = peers.session().get(url).text


class Routes(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        if self.path.startswith("/orders"):
            peers.query(self.path.partition("ms=")[2])
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()


def repeat(argument, pause, job):
    def run():
        while True:
            job(ARGUMENTS[argument])
            time.sleep(pause)

    if argument in ARGUMENTS:
        threading.Thread(target=run, name=argument, daemon=True).start()


def start():
    pause = seconds(ARGUMENTS["every"])
    repeat("long_poll", 0, lambda url: peers.session().get(url))
    repeat("metrics", pause, lambda url: peers.session().post(url, "up 1\n"))
    repeat("query", pause, peers.query)
    repeat("refresh", pause, refresh_rates)
    repeat("listen", 0, lambda port: ThreadingHTTPServer(("127.0.0.1", int(port)), Routes).serve_forever())
