"""Canaries wherever there may be secrets. test_tls_secrets.py has those of SASL and other TLS connections."""

import secrets
import signal
import subprocess
from pathlib import Path

import pytest
from harness import monitoring
from harness.daemon import serving
from harness.paths import WHYLAG
from harness.processes import wait_until
from harness.rings import contents_of_rings
from harness.stage import Scenario


def send(stage, canaries, steps):
    headers = [("secret", canaries["header"]), (canaries["header's name"], "x"), ("b3", canaries["trace header"])]
    stage.traffic.producer.produce(stage.topic, f"pad {canaries['value']};{steps}", canaries["key"], headers=headers)
    stage.traffic.flush()


@pytest.mark.parametrize("flags", [[], ["--no-payload"]])
def test_no_canary_gets_out(stage, flags):
    places = ["key", "value", "header", "header's name", "trace header", "outsider"]
    canaries = {place: f"canary{secrets.token_hex(6)}" for place in places}
    relayed, outside = stage.open_topic(f"{stage.topic}-out"), stage.open_topic(canaries["outsider"])
    stage.begin(Scenario(arguments={"relay": relayed.topic}))
    stage.start(stage.command("c++", {"topic": outside.topic, "group": outside.topic}, "outsider"))
    url, spans = monitoring.collector(stage)
    daemon = stage.enter_context(serving(["--pid", stage.consumer.pid, "--otlp", url, *flags]))
    reports = [
        stage.start(
            [WHYLAG, "report", "--pid", stage.consumer.pid, "--format", each, *flags],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        for each in ("text", "html", "trace")
    ]
    assert all("watching" in each.stdout.readline() for each in reports)

    # The handler produces the value reversed, and sends Redis the key in capitals.
    never_copied = [canaries["value"][::-1], canaries["key"].upper(), canaries["outsider"]]
    steps = f"relay {canaries['value']};tell_redis {canaries['key']};call 150"
    with outside.flowing(20, ""):
        for _ in range(5):
            send(stage, canaries, steps)
        wait_until(lambda: len(spans()) >= 10 and stage.truth("work", "outsider"), "the spans")
    rings = contents_of_rings(daemon.pid).decode(errors="replace")
    outputs = [daemon.get("/metrics")[1], daemon.get("/", "ui_listen")[1], str(daemon.report()), str(spans())]
    for each in reports:
        each.send_signal(signal.SIGINT)
        outputs.append(each.stdout.read())
    daemon.stop()

    assert all(stage.group in each for each in outputs)
    assert not [each for each in [*outputs, *daemon.lines] if "canary" in each.lower() or "yranac" in each]
    assert (canaries["value"] in rings) == (not flags)
    assert not [each for each in never_copied if each in rings]
    assert not flags or "canary" not in rings


def test_there_are_no_core_dumps(stage):
    daemon = stage.enter_context(serving(["--pid", stage.start(["sleep", "60"]).pid]))
    assert "Max core file size 0 0 " in " ".join(Path(f"/proc/{daemon.pid}/limits").read_text().split())
