"""From a slow call to a page and a span, through the real Prometheus, Alertmanager and OTLP receiver."""

import json
import re
import subprocess

import yaml
from harness import churn, monitoring
from harness.daemon import serving
from harness.paths import ROOT
from harness.processes import wait_until
from harness.stage import Scenario
from pytest import approx

EXAMPLES = ROOT / "deploy" / "examples"


def dashboard_queries():
    """Grafana's range for a rate is four of the query's least steps, or by default a minute."""
    dashboard = json.loads((monitoring.CHART_FILES / "dashboard.json").read_text())
    queries = [target for panel in dashboard["panels"] for target in panel.get("targets", [])]
    for query in queries + dashboard["annotations"]["list"]:
        rate_interval = {None: "1m", "1m": "4m"}[query.get("interval")]
        yield re.sub(r"\$(namespace|group)", ".*", query["expr"]).replace("$__rate_interval", rate_interval)


def check_panels_at_a_scrape_a_minute(stage, scrape):
    """Each counter grows by its present value in a minute. A panel is drawn between two scrapes."""
    series = [
        {
            "series": name,
            "values": f"0+{float(value):f}x9" if re.match(r"\w+_(total|bucket|sum|count)\b", name) else f"{value}x9",
        }
        for name, value in re.findall(r"^(whylag\S+(?:.*})?) (\S+)$", scrape, re.MULTILINE)
    ]
    has_data = [{"labels": "{}", "value": 1}]
    checks = [
        {
            "expr": f"count({each}) > bool 0",
            "eval_time": "90s" if " offset " in each else "330s",
            "exp_samples": has_data,
        }
        for each in dashboard_queries()
    ]
    path = stage.directory / "panels.yaml"
    path.write_text(json.dumps({"tests": [{"interval": "1m", "input_series": series, "promql_expr_test": checks}]}))
    subprocess.run(["promtool", "test", "rules", path], check=True)


def attributes_of(span):
    return {each["key"]: next(iter(each["value"].values())) for each in span["attributes"]}


def check_span(outcome, record, spans, peer):
    own, call = sorted(
        (each for each in spans if each["traceId"] == record.trace_id),
        key=lambda each: (each["name"] != f"process {outcome.topic}", not each["name"].startswith("call")),
    )[:2]
    assert own["parentSpanId"] == "00f067aa0ba902b7"
    assert attributes_of(own)["messaging.kafka.offset"] == str(record.offset)
    assert attributes_of(own)["messaging.consumer.group.name"] == outcome.group
    times = tuple(int(own[end]) / 1e9 for end in ("startTimeUnixNano", "endTimeUnixNano"))
    assert times == approx(outcome.true_span(record), abs=0.05)
    assert call["parentSpanId"] == own["spanId"]
    assert [attributes_of(call)[name] for name in ("server.address", "server.port")] == peer.split(":")


def test_a_slow_call_pages_with_its_peer_and_lands_in_its_trace(stage):
    stage.begin(Scenario("confluent-kafka", churn.QUICK_SESSIONS, partitions=2))
    url, spans = monitoring.collector(stage)
    hook, alerts = monitoring.webhook(stage)
    daemon = stage.enter_context(serving(["--pid", stage.consumer.pid, "--otlp", url]))
    query = monitoring.prometheus(stage, daemon.addresses["listen"], monitoring.alertmanager(stage, hook))

    def paged():
        return [each for each in alerts if each["labels"]["alertname"] == "WhylagLatencyHigh"]

    with stage.traffic.flowing(20, "call 5") as faults:
        faults += [(stage.in_seconds(3 * number + stage.random.random()), "call 1500") for number in range(40)]
        alert = wait_until(paged, "the alert")[0]
        faults.clear()
        churn.join(stage, 0, churn.QUICK_SESSIONS)
        for expression in dashboard_queries():
            wait_until(lambda expression=expression: query(expression), expression, 30)

    assert (alert["labels"]["consumergroup"], alert["labels"]["topic"]) == (stage.group, stage.topic)
    assert (alert["annotations"]["cause"], alert["annotations"]["target"]) == ("call", stage.redis)
    outcome = stage.outcome(daemon.report())
    check_span(outcome, outcome.faults[0], spans(), stage.redis)
    subprocess.run(["promtool", "check", "metrics"], input=daemon.get("/metrics")[1], text=True, check=True)
    check_panels_at_a_scrape_a_minute(stage, daemon.get("/metrics")[1])
    (trigger,) = yaml.safe_load((EXAMPLES / "autoscaling.yaml").read_text())["spec"]["triggers"]
    (lag,) = query(trigger["metadata"]["query"].replace("billing", stage.group))
    assert float(lag["value"][1]) < float(trigger["metadata"]["threshold"])
    daemon.stop()


def test_the_rules():
    subprocess.run(["promtool", "test", "rules", ROOT / "tests" / "alerts_test.yaml"], check=True)


def test_every_alert_has_a_test_and_a_section_in_the_runbook():
    (group,) = yaml.safe_load((monitoring.CHART_FILES / "alerts.yaml").read_text())["groups"]
    headings = re.findall(r"^#+ (.*)", (ROOT / "docs" / "runbook.md").read_text(), re.MULTILINE)
    for rule in (each for each in group["rules"] if "alert" in each):
        assert rule["alert"] in (ROOT / "tests" / "alerts_test.yaml").read_text()
        assert rule["annotations"]["runbook_url"].split("#")[1] in (re.sub(" ", "-", each.lower()) for each in headings)


def test_the_alertmanager_example():
    command = ["amtool", "config", "routes", "test", f"--config.file={EXAMPLES}/alertmanager.yaml"]
    for severity, receivers in (("critical", "pagerduty,slack"), ("warning", "slack")):
        assert subprocess.check_output([*command, f"severity={severity}"], text=True).strip() == receivers
