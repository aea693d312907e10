"""The daemon's routes, its consumers' coming and going, and what it does with bad settings and bad peers."""

import os
import signal
import socket
import subprocess
import time

import pytest
from harness import cgroups, churn
from harness.daemon import serving
from harness.outcome import holds, seconds_of
from harness.paths import BUILD, WHYLAG
from harness.processes import free_ports, wait_until
from harness.stage import Scenario
from pytest import approx


@pytest.mark.parametrize("client", ["c++", "java-4"])
def test_a_consumer_is_found_counted_and_remembered_after_its_death(stage, client):
    group = stage.enter_context(cgroups.plain())
    daemon = stage.enter_context(serving(["--cgroup", group]))
    assert daemon.report()["consumers"] == []
    stage.begin(Scenario(client, prefix=cgroups.inside(group)))
    with stage.traffic.flowing(20, "call 5") as faults:
        faults.append((stage.in_seconds(stage.random.uniform(2, 4)), "call 2500"))
        wait_until(lambda: not faults and len(stage.truth("work")) == len(stage.traffic.sent), "it to catch up")
        time.sleep(3)
    own = {"consumergroup": stage.group}
    wait_until(lambda: daemon.metrics().total("whylag_records_total", **own) == len(stage.traffic.sent), "the count", 9)

    metrics = daemon.metrics()
    worked = sum(work["end"] - work["start"] for work in stage.truth("work")[1:])
    called = metrics.total("whylag_handler_seconds_total", cause="call", target=stage.redis, **own)
    assert 0.9 * worked - metrics.total("whylag_handler_seconds_total", cause="cpu_wait", **own) < called < 1.1 * worked
    assert metrics.total("whylag_consumer_state", state="slow", **own) == 1
    assert metrics.total("whylag_consumer_cause", cause="call", target=stage.redis, **own) == 1
    assert [value for _, value in metrics.series("whylag_lag_records", topic=stage.topic, partition="0")] == [0]
    for parts in ("whylag_record_stage_seconds_total", "whylag_record_cause_seconds_total"):
        assert metrics.total(parts) == approx(metrics.total("whylag_record_latency_seconds_sum"), rel=0.02)

    stage.consumer.kill()
    wait_until(lambda: daemon.metrics().total("whylag_consumer_exits_total", reason="signal", **own), "the exit")
    assert not daemon.metrics().series("whylag_lag_records")
    outcome = stage.outcome(daemon.report())
    assert outcome.consumer["exit"]["signal"] == signal.SIGKILL
    # On a busy host a neighbouring record can be slow too, and ranges may overlap.
    (work,) = (each for each in outcome.consumer["slow_work"] if seconds_of(each["causes"], "call", stage.redis) > 1)
    assert holds(work, stage.topic, 0, outcome.faults[0].offset)
    assert outcome.faults[0].trace_id in work["trace_ids"]
    assert seconds_of(work["causes"], "call", stage.redis) == approx(outcome.true_seconds(outcome.faults[0]), rel=0.05)
    assert stage.group in daemon.get("/", "ui_listen")[1]
    daemon.stop()
    assert [each["group"] for each in daemon.logged("exited")] == [stage.group]


def is_ready(daemon):
    return daemon.get("/readyz")[0] == 200


def test_a_cgroup_that_is_made_again_is_followed(stage):
    group = stage.enter_context(cgroups.plain())
    daemon = stage.enter_context(serving(["--cgroup", group, "--budget", "1s,odrers=5s"]))
    wait_until(lambda: daemon.metrics().total("whylag_probe_scope_empty") == 1, "the gauge")
    assert is_ready(daemon)
    group.rmdir()
    try:
        wait_until(lambda: not is_ready(daemon) and daemon.logged("is gone"), "it to say so", 5)
    finally:
        group.mkdir()
    stage.begin(Scenario("c++", prefix=cgroups.inside(group)))
    with stage.traffic.flowing(20, "call 2"):
        wait_until(lambda: daemon.metrics().total("whylag_records_total") > 0, "its records", 10)
        wait_until(lambda: daemon.logged("--budget names odrers"), "the warning", 15)
    assert is_ready(daemon)
    assert daemon.metrics().total("whylag_probe_scope_empty") == 0
    assert [note["code"] for note in daemon.report()["probe"]["notes"]] == ["budget_unused"]


@pytest.mark.thorough
def test_a_consumer_that_is_moved_out_of_the_cgroup_is_no_longer_watched(stage):
    group, elsewhere = (stage.enter_context(cgroups.plain()) for _ in range(2))
    daemon = stage.enter_context(serving(["--cgroup", group]))
    stage.begin(Scenario("c++", prefix=cgroups.inside(group)))
    with stage.traffic.flowing(20, "call 2"):
        wait_until(lambda: daemon.metrics().total("whylag_records_total") > 0, "its records", 10)
        (elsewhere / "cgroup.procs").write_text(str(stage.consumer.pid))
        wait_until(lambda: daemon.report()["consumers"][0]["exit"], "it to be given up", 10)
        counted, handled = daemon.metrics().total("whylag_records_total"), len(stage.truth("work"))
        wait_until(lambda: len(stage.truth("work")) > handled + 100, "more records")
    assert daemon.metrics().total("whylag_records_total") == counted


def test_it_outlives_a_hangup_and_says_when_its_last_process_has_gone(stage):
    process = stage.start(["sleep", "60"])
    daemon = stage.enter_context(serving(["--pid", process.pid]))
    daemon.process.send_signal(signal.SIGHUP)
    assert is_ready(daemon)
    process.kill()
    wait_until(lambda: not is_ready(daemon) and daemon.logged("scope is empty"), "it to say so", 5)
    wait_until(lambda: [note["code"] for note in daemon.report()["probe"]["notes"]] == ["scope_empty"], "the note", 5)
    assert daemon.get("/healthz")[0] == 200
    daemon.stop()


def test_answers_that_have_frozen_say_so(stage):
    """Collection waits for a capture's reader."""
    stage.begin(Scenario("c++"))
    reader, writer = os.pipe()
    stage.callback(os.close, writer)
    stage.callback(os.close, reader)
    daemon = stage.enter_context(
        serving(["--pid", stage.consumer.pid, "--record", f"/dev/fd/{writer}"], pass_fds=[writer])
    )
    with stage.traffic.flowing(20, "call 2"):
        wait_until(lambda: daemon.metrics().total("whylag_consumer_state", state="healthy"), "a verdict")
        stage.start(["head", "--bytes=1M", "/dev/zero"], stdout=writer)
        wait_until(lambda: not is_ready(daemon) and daemon.logged("are stale"), "it to say so", 15)
        assert daemon.metrics().total("whylag_probe_collection_age_seconds") > 4
        assert daemon.metrics().total("whylag_consumer_state", state="healthy") == 0
        assert "stale" in stage.outcome(daemon.report()).notes
        stage.start(["cat"], stdin=reader, stdout=subprocess.DEVNULL)
        wait_until(lambda: is_ready(daemon) and daemon.logged("fresh again"), "it to recover", 15)


def test_shedding_shows_in_the_log_and_the_report(stage):
    stage.begin(Scenario("c++"))
    crowded = os.environ | {"LD_PRELOAD": BUILD / "tests" / "libballast.so"}
    daemon = stage.enter_context(serving(["--pid", stage.consumer.pid, "--max-memory", "64MiB"], env=crowded))
    for _ in range(20_000):
        stage.traffic.send("call 5000")
    wait_until(lambda: daemon.logged("Records and their lag were shed"), "the log line", 30)
    assert daemon.metrics().total("whylag_probe_sheddings_total") > 0
    wait_until(lambda: "memory_limit" in {note["code"] for note in daemon.report()["probe"]["notes"]}, "the note", 5)


def test_a_revoked_partitions_series_go(stage):
    stage.begin(Scenario("c++", churn.QUICK_SESSIONS, partitions=2))
    daemon = stage.enter_context(serving(["--pid", stage.consumer.pid]))
    with stage.traffic.flowing(20, ""):
        wait_until(lambda: len(daemon.metrics().series("whylag_lag_records")) == 2, "both partitions")
        churn.join(stage, 0, churn.QUICK_SESSIONS)
        wait_until(lambda: len(daemon.metrics().series("whylag_lag_records")) == 1, "one to go", 8)
    assert daemon.metrics().total("whylag_rebalance_pause_seconds_count", trigger="other_member") == 1


def test_each_listener_has_only_its_own_routes(stage):
    daemon = stage.enter_context(serving(["--pid", stage.start(["sleep", "60"]).pid, "--ui-host", "node.example"]))
    paths = ["/metrics", "/healthz", "/readyz", "/", "/api/v1/report"]
    assert [daemon.get(path)[0] for path in paths] == [200, 200, 200, 404, 404]
    assert [daemon.get(path, "ui_listen")[0] for path in paths] == [404, 404, 404, 200, 200]
    assert daemon.get("/api/v1/report?since=soon", "ui_listen")[0] == 400
    assert [daemon.get("/", "ui_listen", Host=name)[0] for name in ("node.example", "evil.example")] == [200, 403]


def test_a_dead_endpoint_and_stalled_scrapers_are_counted(stage):
    stage.begin(Scenario("c++"))
    daemon = stage.enter_context(
        serving(["--pid", stage.consumer.pid, "--otlp", f"http://127.0.0.1:{free_ports(1)[0]}"])
    )
    host, port = daemon.addresses["listen"].split(":")
    for _ in range(100):
        stage.enter_context(socket.create_connection((host, int(port)))).send(b"GET /metr")
    with stage.traffic.flowing(5, "call 150"):
        wait_until(lambda: daemon.metrics().total("whylag_probe_spans_total", result="retried") > 10, "retries")
        wait_until(lambda: daemon.metrics().total("whylag_records_total") > 10, "collection to go on")
    assert daemon.metrics().total("whylag_probe_failed_requests_total") > 80
    assert len(daemon.logged("cannot be sent")) == 1
    daemon.stop()


@pytest.mark.parametrize(
    ("text", "variables", "status", "words"),
    [
        ("retention = 5m\r\nretension = 1h\r\n", {}, 2, ["whylag.conf, line 2", "retension"]),
        ("\ufeffmax-memory=lots\n", {}, 2, ["whylag.conf, line 1", "'lots' is not a size"]),
        ("", {"WHYLAG_RETENTION": "5"}, 2, ["WHYLAG_RETENTION", "not a duration"]),
        ("listen = 127.0.0.1:BUSY\n", {}, 1, ["--listen", "in use"]),
    ],
)
def test_a_bad_setting_stops_it_with_the_place_and_the_cause(tmp_path, text, variables, status, words):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        (tmp_path / "whylag.conf").write_text(text.replace("BUSY", str(busy.getsockname()[1])))
        command = [WHYLAG, "serve", "--pid", str(os.getpid()), "--config", tmp_path / "whylag.conf"]
        result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=30)
    assert result.returncode == status
    assert all(each in result.stderr for each in words), result.stderr
