"""`whylag fleet` with nodes that fail it, and through a stand-in for kubectl."""

import contextlib
import json
import os
import re
import ssl
import subprocess
import sys
import time

import pytest
from harness import fleets
from harness.captures import replay
from harness.paths import BUILD, ROOT, WHYLAG
from harness.processes import reserved_port

MARKUP = "<img src=x>\x1b[31m\x9b"


@pytest.fixture(scope="module")
def report():
    """Of a healthy consumer that has its topic to itself."""
    for capture in sorted((ROOT / "tests" / "captures").rglob("*.capture")):
        report = replay(capture)
        if [(each["verdict"]["state"], len(each["partitions"])) for each in report["consumers"]] == [("healthy", 1)]:
            return report
    raise AssertionError("no capture is of such a consumer")


def encoded(report, **changes):
    return json.dumps(report | {"consumers": [report["consumers"][0] | changes]}).encode()


def endless(start, piece, pause=0):
    def reply(request):
        request.wfile.write(start)
        while True:
            request.wfile.write(piece)
            time.sleep(pause)

    return reply


def test_each_bad_node_is_named_and_the_rest_is_still_given(report):
    ok = b"HTTP/1.1 200 OK\r\n"
    older = {name: value for name, value in report["consumers"][0].items() if name != "tasks"}
    bad = {
        "silent": (lambda _: time.sleep(30), "within the --timeout of 4"),
        "dripping": (endless(ok + b"\r\n", b" ", 0.1), "within the --timeout of 4"),
        "dripping-headers": (endless(ok, b"x", 0.1), "within the --timeout of 4"),
        "endless": (endless(ok + b"\r\n", b" " * 65536), "larger than 32 MiB"),
        "endless-headers": (endless(ok, b"x" * 65536), "has no end|not HTTP|within the --timeout"),
        "forbidden": (lambda request: request.send_error(403), "status 403"),
        "hanging-up": (lambda request: request.wfile.write(ok + b"Content-Length: 99\r\n\r\n{"), "broke off"),
        "a-page": (b"<html>", "no whylag report"),
        "cut-off": (encoded(report)[:500], "no whylag report"),
        "deep": (b"[" * 100_000 + b"]" * 100_000, "no whylag report"),
        "newer": (json.dumps({"schema": 2}).encode(), "another version"),
        "older": (json.dumps(report | {"consumers": [older]}).encode(), "older version"),
    }
    replies = {"good": encoded(report)} | {name: reply for name, (reply, _) in bad.items()}
    with fleets.serving_replies(replies) as urls, reserved_port() as port:
        assert fleets.answer_of([urls["good"]])["groups"][0]["verdict"]["state"] == "healthy"
        down = f"127.0.0.1:{port}"
        answer = fleets.answer_of([*urls.values(), down], "--timeout", "4s")
        assert fleets.ask([urls["good"], down], "--fail-on", "unknown").returncode == 3
        assert fleets.ask([urls["good"], down], "--group", "other").returncode == 1
        assert fleets.ask([urls["good"]], "--group", "other").returncode == 4

    errors = {node["name"]: node["error"] for node in answer["nodes"]}
    assert errors[urls["good"]] is None
    assert "cannot be reached" in errors[down]
    for name, (_, words) in bad.items():
        assert re.search(words, errors[urls[name]]), name
    (group,) = answer["groups"]
    assert group["verdict"]["state"] == "unknown"
    assert report["consumers"][0] | {"node": urls["good"]} in group["members"]


def test_all_nodes_are_asked_at_once(report):
    """None answers until all have been asked."""
    count, asked = 200, []

    def reply(request):
        asked.append(request.path)
        while len(asked) < count:
            time.sleep(0.05)
        request.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n" + encoded(report))

    with fleets.serving_replies({f"node{i}": reply for i in range(count)}) as urls:
        answer = fleets.answer_of(urls.values(), "--since", "90s", "--timeout", "60s")
    assert len(answer["groups"][0]["members"]) == count
    assert {path.split("/", 2)[2] for path in asked} == {"api/v1/report?since=90000ms"}


@pytest.mark.parametrize("form", ["text", "json", "html"])
def test_text_from_a_node_stays_text(report, form):
    verdict = report["consumers"][0]["verdict"] | {"state": "slow", "summary": MARKUP, "advice": MARKUP}
    raw = json.dumps(
        json.loads(encoded(report, group=MARKUP, pod=MARKUP, revision=MARKUP, verdict=verdict)), ensure_ascii=False
    )
    replies = {
        "good": raw.encode(),
        "bad": lambda request: request.wfile.write(f"HTTP/1.1 500 No\r\n\r\n{MARKUP}".encode()),
    }
    with fleets.serving_replies(replies) as urls:
        shown = fleets.ask(urls.values(), "--format", form).stdout
    assert "img src=x" in shown and "\x1b" not in shown and "\x9b" not in shown
    assert form != "html" or "<img" not in shown


def test_tls_and_a_token(report, tmp_path):
    key, certificate, token = (tmp_path / name for name in ("key", "certificate", "token"))
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=node -addext"
    subprocess.run([*command.split(), "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate], check=True)
    token.write_bytes(b"\xef\xbb\xbf0123456789abcdef\r\n")
    tls, sent = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    tls.load_cert_chain(certificate, key)

    def reply(request):
        sent.append(request.headers["Authorization"])
        body = encoded(report)
        request.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(body) + body)

    with fleets.serving_replies({"node": reply}, tls) as urls:
        assert "--ca-file" in fleets.ask(urls.values(), "--token-file", token).stderr
        assert fleets.answer_of(urls.values(), "--token-file", token, "--ca-file", certificate)["groups"]
    assert sent == ["Bearer 0123456789abcdef"]


KUBECTL = """#!{python} -I
import os, sys, time
with open("{directory}/calls", "a") as calls:
    print(os.getpid(), *sys.argv[1:], file=calls)
if sys.argv[1] == "get":
    print(open("{directory}/pods").read())
elif "pod/forbidden" in sys.argv:
    sys.exit('error: pods "forbidden" is forbidden')
else:
    if "pod/good" in sys.argv:
        print("Forwarding from 127.0.0.1:{port} -> 9738", flush=True)
    time.sleep(60)
"""


def test_the_plugin_names_each_pod_that_fails_and_leaves_no_port_open(report, tmp_path):
    phases = {"good": "Running", "forbidden": "Running", "silent": "Running", "pending": "Pending"}
    pods = [
        {
            "metadata": {"name": name, "namespace": "probes"},
            "spec": {"nodeName": f"{name}-node"},
            "status": {"phase": phase},
        }
        for name, phase in phases.items()
    ]
    (tmp_path / "pods").write_text(json.dumps({"items": pods}))
    (tmp_path / "kubectl-whylag").symlink_to(WHYLAG)
    assert (BUILD / "kubectl-whylag").exists()
    command = [tmp_path / "kubectl-whylag", "--context", "live", "--timeout", "4s", "--format", "json"]
    options = {"env": {"PATH": str(tmp_path)}, "capture_output": True, "text": True}
    missing = subprocess.run(command, **options)
    assert (missing.returncode, "not on the PATH" in missing.stderr) == (1, True)

    with fleets.serving_replies({"api": encoded(report)}) as urls:
        port = re.search(r":(\d+)/", urls["api"])[1]
        (tmp_path / "kubectl").write_text(KUBECTL.format(python=sys.executable, directory=tmp_path, port=port))
        (tmp_path / "kubectl").chmod(0o755)
        answer = json.loads(subprocess.run(command, check=True, **options).stdout)

    assert {node["name"]: node["error"] for node in answer["nodes"]} == {
        "good-node": None,
        "forbidden-node": 'kubectl: error: pods "forbidden" is forbidden',
        "silent-node": "it did not answer within the --timeout of 4.00s.",
        "pending-node": "its pod probes/pending is Pending.",
    }
    assert [member["node"] for member in answer["groups"][0]["members"]] == ["good-node"]
    for call in (tmp_path / "calls").read_text().splitlines():
        assert call.endswith("--context=live")
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(call.split()[0]), 0)
            pytest.fail(f"still running: {call}")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ([], "either --nodes"),
        (["--nodes", "127.0.0.1:1", "--kubernetes"], "either --nodes"),
        (["--nodes", "http://user:secret@127.0.0.1:1"], "no user"),
        (["--nodes", "127.0.0.1:1", "--format", "trace"], "no trace"),
        (["--nodes", "127.0.0.1:1", "--token-file", "/missing"], "cannot be read"),
    ],
)
def test_bad_usage(flags, words):
    result = subprocess.run([WHYLAG, "fleet", *flags], capture_output=True, text=True)
    assert (result.returncode, words in result.stderr, "secret" in result.stderr) == (2, True, False)
