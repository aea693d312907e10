"""Who may read the daemon."""

import secrets
import subprocess

import pytest
from harness import files, servers
from harness.daemon import serving
from harness.namespaces import NEAR, own_network
from harness.paths import WHYLAG
from harness.processes import wait_until
from harness.stage import Scenario

NOBODY = 65534
REPORT = "/api/v1/report"


def status_of(url, *options, user=NOBODY, prefix=()):
    curl = ["curl", "--silent", "--noproxy", "*", "--output", "/dev/null", "--write-out", "%{http_code}"]
    command = [str(each) for each in (*prefix, *curl, *options, url)]
    return int(subprocess.run(command, user=user, capture_output=True).stdout)


def start(stage, *flags):
    return stage.enter_context(serving(["--pid", stage.start(["sleep", "60"]).pid, *flags])).addresses


@pytest.mark.parametrize("host", ["127.0.0.1", "[::1]"])
def test_reports_are_for_root_and_metrics_for_all(stage, host):
    at = start(stage, "--ui-listen", f"{host}:0")
    assert [status_of(f"http://{at['ui_listen']}{path}") for path in ("/", REPORT)] == [403, 403]
    assert status_of(f"http://{at['ui_listen']}{REPORT}", user=0) == 200
    assert status_of(f"http://{at['listen']}/metrics") == 200


def test_a_setting_names_other_users(stage):
    at = start(stage, "--ui-user", "nobody")
    assert [status_of(f"http://{at['ui_listen']}/", user=user) for user in (NOBODY, 1)] == [200, 403]


def test_root_on_another_host_needs_the_token(stage):
    token = secrets.token_hex()
    (stage.directory / "token").write_text(f"{token}\r\n")
    with own_network() as there:
        at = start(stage, "--ui-listen", f"{NEAR}:0", "--ui-token-file", stage.directory / "token")
        url = f"http://{at['ui_listen']}/"
        assert status_of(url, user=0) == 200
        assert status_of(url, user=0, prefix=there) == 401
        assert status_of(url, "--oauth2-bearer", token[:-1] + "x", user=0, prefix=there) == 401
        assert status_of(url, "--oauth2-bearer", token, user=0, prefix=there) == 200


def test_tls_and_a_token_for_scrapers(stage):
    token, certificate = secrets.token_hex(), servers.make_certificate(stage.directory)
    (stage.directory / "token").write_text(token)
    tls = ["--tls-cert", certificate, "--tls-key", stage.directory / "key.pem"]
    url = f"https://{start(stage, *tls, '--token-file', stage.directory / 'token')['listen']}"
    trusting = ["--cacert", certificate]
    assert [status_of(url + path, *trusting, user=0) for path in ("/metrics", "/readyz")] == [401, 200]
    assert status_of(f"{url}/metrics", *trusting, "--oauth2-bearer", token, user=0) == 200
    assert status_of(url.replace("https", "http") + "/readyz") == 0

    idle = str(stage.start(["sleep", "60"]).pid)
    bad = [
        WHYLAG,
        "serve",
        "--pid",
        idle,
        "--listen",
        "127.0.0.1:0",
        "--tls-cert",
        certificate,
        "--tls-key",
        certificate,
    ]
    result = subprocess.run(bad, capture_output=True, text=True, timeout=30)
    assert (result.returncode, "not a pair" in result.stderr) == (2, True)


def test_a_label_shows_nothing_inside_a_private_directory(stage):
    stage.directory.chmod(0o755)
    paths = [stage.directory / "open" / "rates.json", stage.directory / "closed" / "inner" / "merger.json"]
    for path in paths:
        path.parent.mkdir(parents=True)
        files.write_json(path, 1 << 20)
    (stage.directory / "closed").chmod(0o711)
    stage.begin(Scenario("c++"))
    daemon = stage.enter_context(serving(["--pid", stage.consumer.pid]))
    with stage.traffic.flowing(4, ";".join(f"parse {path}" for path in paths)):
        wait_until(lambda: daemon.metrics().series("whylag_handler_seconds_total", cause="parse")[1:], "both files")
    labels = {labels["target"] for labels, _ in daemon.metrics().series("whylag_handler_seconds_total", cause="parse")}
    assert {each.split("/", len(stage.directory.parts))[-1] for each in labels} == {"open/rates.json", "closed/*"}
    assert "merger" not in daemon.get("/metrics")[1]
    assert "merger" in daemon.get(REPORT, "ui_listen")[1]
