"""Prometheus, Alertmanager with a webhook, and the OpenTelemetry Collector's receiver, on loopback."""

import http.server
import json
import re
import subprocess
import threading
import urllib.parse

from .daemon import get
from .paths import ROOT, TOOLS
from .processes import free_ports, wait_for_port

CHART_FILES = ROOT / "deploy" / "helm" / "whylag" / "files"
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def webhook(stage):
    """Returns its URL, and the list that the alerts arrive in."""
    alerts = []

    class Hook(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            alerts.extend(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["alerts"])
            self.send_response(200)
            self.end_headers()

    server = stage.enter_context(http.server.HTTPServer(("127.0.0.1", 0), Hook))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    stage.callback(server.shutdown)
    return f"http://127.0.0.1:{server.server_port}/", alerts


def start_server(stage, program, config, *flags):
    (port,) = free_ports(1)
    path = stage.directory / f"{program}.yaml"
    path.write_text(json.dumps(config))
    command = [program, f"--config.file={path}", f"--web.listen-address=127.0.0.1:{port}", *flags]
    wait_for_port(port, stage.start(command, **QUIET))
    return f"127.0.0.1:{port}"


def alertmanager(stage, url):
    config = {
        "route": {"receiver": "hook", "group_wait": "0s", "group_interval": "1s"},
        "receivers": [{"name": "hook", "webhook_configs": [{"url": url}]}],
    }
    flags = [f"--storage.path={stage.directory}/alerts", "--cluster.listen-address="]
    return start_server(stage, "prometheus-alertmanager", config, *flags)


def prometheus(stage, target, manager):
    """With the chart's rules, which here wait for seconds in place of minutes. Returns a function that queries it."""
    rules = stage.directory / "rules.yaml"
    rules.write_text(re.sub(r"for: (\d+)m", r"for: \1s", (CHART_FILES / "alerts.yaml").read_text()))
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(rules)],
        "alerting": {"alertmanagers": [{"static_configs": [{"targets": [manager]}]}]},
        "scrape_configs": [{"job_name": "whylag", "static_configs": [{"targets": [target]}]}],
    }
    address = start_server(stage, "prometheus", config, f"--storage.tsdb.path={stage.directory}/series")

    def query(expression):
        status, body = get(f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': expression})}")
        assert status == 200, body
        return [each for each in json.loads(body)["data"]["result"] if each["value"][1] != "NaN"]

    return query


def collector(stage):
    """Returns its URL, and a function that lists the spans so far."""
    (port,) = free_ports(1)
    path = stage.directory / "spans"
    with open(path, "w") as output:
        wait_for_port(port, stage.start([TOOLS / "collector" / "receiver", f"127.0.0.1:{port}"], stdout=output))

    def spans():
        resources = [each for line in path.read_text().split("\n")[:-1] for each in json.loads(line)["resourceSpans"]]
        return [span for each in resources for scope in each["scopeSpans"] for span in scope["spans"]]

    return f"http://127.0.0.1:{port}", spans
