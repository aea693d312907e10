"""Spans reach a receiver that is busy, that wants TLS and a header, or that the usual variables name."""

import gzip
import http.server
import json
import os
import ssl
import threading
import time

from harness import servers
from harness.daemon import serving
from harness.processes import wait_until
from harness.stage import Scenario


def receiver(stage, answers):
    """It gives those answers, and then accepts all. Returns its URL, its certificate, and the requests so far."""
    requests = []

    class Receiver(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(gzip.decompress(self.rfile.read(int(self.headers["Content-Length"]))))
            spans = {each["scopeSpans"][0]["spans"][0]["spanId"] for each in body["resourceSpans"]}
            requests.append({"time": time.monotonic(), "path": self.path, "headers": self.headers, "spans": spans})
            status, headers, answer = answers.pop(0) if answers else (200, {}, "{}")
            self.send_response_only(status)
            for name, value in (headers | {"Content-Length": len(answer)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer.encode())

    certificate = servers.make_certificate(stage.directory)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(stage.directory / "key-and-certificate.pem")
    server = stage.enter_context(http.server.HTTPServer(("127.0.0.1", 0), Receiver))
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    stage.callback(server.shutdown)
    return f"https://127.0.0.1:{server.server_port}", certificate, requests


def test_retries_and_refusals_follow_the_specification(stage):
    in_part = json.dumps({"partialSuccess": {"rejectedSpans": "1", "errorMessage": "too old"}})
    url, certificate, requests = receiver(
        stage, [(503, {}, ""), (429, {"Retry-After": "2"}, ""), (200, {}, in_part), (400, {}, "")]
    )
    variables = {"ENDPOINT": f"{url}/otlp", "CERTIFICATE": certificate, "COMPRESSION": "gzip"}
    variables["HEADERS"] = "authorization=Basic%20c2hvcA==, tenant = shop"
    env = os.environ | {f"OTEL_EXPORTER_OTLP_{name}": str(value) for name, value in variables.items()}
    stage.begin(Scenario("c++"))
    daemon = stage.enter_context(serving(["--pid", stage.consumer.pid], env=env))
    with stage.traffic.flowing(4, "call 150"):
        wait_until(lambda: len(requests) >= 5, "five requests", 30)
    busy, throttled, taken, refused, after = requests[:5]

    assert busy["spans"] <= throttled["spans"] <= taken["spans"]
    assert taken["time"] - throttled["time"] >= 2
    assert not taken["spans"] & refused["spans"] and not refused["spans"] & after["spans"]
    assert (busy["path"], busy["headers"]["Authorization"], busy["headers"]["Tenant"]) == (
        "/otlp/v1/traces",
        "Basic c2hvcA==",
        "shop",
    )
    failed = 1 + len(refused["spans"])
    wait_until(lambda: daemon.metrics().total("whylag_probe_spans_total", result="failed") == failed, "the count", 5)
    assert "c2hvcA" not in "".join(daemon.lines)
