"""Fifty consumers whose peers and files keep changing."""

import http.server
import socketserver
import statistics
import subprocess
import threading
import time

from harness import cgroups
from harness.daemon import serving
from harness.processes import wait_until

CONSUMERS = 50


class Slow(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(0.01)
        self.wfile.write(b"HTTP/1.1 204 No Content\r\n\r\n")


def start_peer(stage):
    server = stage.enter_context(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Slow, bind_and_activate=False))
    server.request_queue_size = CONSUMERS
    server.server_bind()
    server.server_activate()
    threading.Thread(target=server.serve_forever, args=[0.2], daemon=True).start()
    stage.callback(server.shutdown)
    return server.server_address[1]


def test_they_stay_under_five_thousand_series(stage):
    group = stage.enter_context(cgroups.plain())
    stage.traffic = stage.open_topic(stage.topic, 2)
    for number in range(CONSUMERS):
        stage.start([*cgroups.inside(group), *stage.command("confluent-kafka", {"group": f"group-{number}"})])
    daemon = stage.enter_context(serving(["--cgroup", group]))
    wait_until(lambda: len(stage.truth("assign")) == CONSUMERS, "every consumer", 120)
    most = 0
    for _ in range(60):
        stage.traffic.send(f"visit 127.0.0.1 {start_peer(stage)};scratch {stage.directory}")
        time.sleep(0.5)
        most = max(most, len(daemon.metrics()))

    scrapes = []
    for _ in range(9):
        start = time.monotonic()
        text = daemon.get("/metrics")[1]
        scrapes.append(time.monotonic() - start)
    print(f"measured: {most} series, scrape {statistics.median(scrapes):.3f} s")
    metrics = daemon.metrics()
    assert most < 5000
    assert sum(value > 50 for _, value in metrics.series("whylag_records_total")) == CONSUMERS
    assert metrics.series("whylag_handler_seconds_total", cause="call", target="other")
    files = {labels["target"] for labels, _ in metrics.series("whylag_handler_seconds_total", cause="disk")}
    assert any(each.endswith("/*") for each in files)
    assert len(files) < 5
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
