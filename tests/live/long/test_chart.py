"""The chart and its manifests, on a real API server. There is no kubelet, so no pod runs."""

import json
import os
import secrets
import subprocess

import pytest
from harness.monitoring import QUIET
from harness.paths import ROOT, TOOLS
from harness.processes import free_ports, running, wait_until

CHART = ROOT / "deploy" / "helm" / "whylag"
MANIFESTS = ROOT / "deploy" / "kubernetes"
PROGRAMS = TOOLS / "kubernetes" / "bin"
EVERYTHING = "podMonitor.enabled=true,prometheusRule.enabled=true,dashboard.enabled=true"


def definition(kind):
    """Stands in for the Prometheus Operator's, and takes any fields."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": "monitoring.coreos.com",
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": f"{kind.lower()}s"},
    }
    spec["versions"] = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
    head = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    return json.dumps(head | {"metadata": {"name": f"{kind.lower()}s.monitoring.coreos.com"}, "spec": spec})


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    directory, token = tmp_path_factory.mktemp("cluster"), secrets.token_hex()
    client, peer, api = (f"127.0.0.1:{port}" for port in free_ports(3))
    (directory / "tokens").write_text(f"{token},admin,1,system:masters\n")
    subprocess.run(["openssl", "genrsa", "-out", directory / "key"], check=True)
    etcd = [PROGRAMS / "etcd", f"--listen-peer-urls=http://{peer}"]
    etcd += [f"--{kind}-client-urls=http://{client}" for kind in ("listen", "advertise")]
    server = [PROGRAMS / "kube-apiserver", f"--etcd-servers=http://{client}", "--allow-privileged", "--cert-dir=."]
    server += ["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"]
    server += [f"--secure-port={api.split(':')[1]}", "--token-auth-file=tokens", "--service-account-issuer=whylag"]
    server += ["--service-account-key-file=key", "--service-account-signing-key-file=key"]
    env = os.environ | {"HOME": str(directory), "KUBECONFIG": str(directory / "config")}

    def run(program, *arguments, check=True, **options):
        result = subprocess.run([PROGRAMS / program, *arguments], env=env, capture_output=True, text=True, **options)
        assert not check or result.returncode == 0, result.stderr
        return result

    run("kubectl", "config", "set-cluster", "own", f"--server=https://{api}", "--insecure-skip-tls-verify")
    run("kubectl", "config", "set-credentials", "admin", f"--token={token}")
    run("kubectl", "config", "set-context", "own", "--cluster=own", "--user=admin", "--namespace=whylag")
    run("kubectl", "config", "use-context", "own")
    with running(etcd, cwd=directory, **QUIET), running(server, cwd=directory, **QUIET):
        wait_until(lambda: run("kubectl", "get", "--raw=/readyz", check=False).returncode == 0, "the API server")
        run("kubectl", "create", "namespace", "whylag")
        for kind in ("PodMonitor", "PrometheusRule"):
            run("kubectl", "apply", "-f", "-", input=definition(kind))
        run("kubectl", "wait", "--for=condition=Established", "crd", "--all")
        yield run


def test_install_upgrade_and_uninstall(run):
    def container():
        return json.loads(run("kubectl", "get", "daemonset/whylag", "-o", "json").stdout)["spec"]["template"]["spec"][
            "containers"
        ][0]

    run("helm", "lint", "--strict", CHART, "--set", EVERYTHING)
    run("helm", "install", "whylag", CHART, "--set", EVERYTHING)
    assert container()["securityContext"]["privileged"]
    assert len(run("kubectl", "get", "podmonitor,prometheusrule,configmap", "-o", "name").stdout.split()) == 4
    assert run("kubectl", "get", "networkpolicy/whylag").stdout
    run(
        "helm",
        "upgrade",
        "whylag",
        CHART,
        "--set",
        f"{EVERYTHING},listener.secretName=whylag,listener.tls=true,listener.token=true",
    )
    assert container()["readinessProbe"]["httpGet"]["scheme"] == "HTTPS"
    assert {"WHYLAG_TLS_KEY", "WHYLAG_TOKEN_FILE"} < {each["name"] for each in container()["env"]}
    run("helm", "upgrade", "whylag", CHART, "--set", "privileged=false,runtime=crio,config.budget={1s,orders=2s}")
    assert container()["securityContext"]["capabilities"]["drop"] == ["ALL"]
    assert 'budget = ["1s","orders=2s"]' in run("kubectl", "get", "configmap/whylag", "-o", "yaml").stdout
    assert "priviledged" in run("helm", "upgrade", "whylag", CHART, "--set", "priviledged=false", check=False).stderr
    run("helm", "uninstall", "whylag")


def test_the_manifests_are_the_charts_and_apply(run, tmp_path):
    subprocess.run([ROOT / "scripts" / "manifests.sh", tmp_path], check=True)
    for manifest in MANIFESTS.iterdir():
        assert manifest.read_text() == (tmp_path / manifest.name).read_text()
        assert run("kubectl", "apply", "--dry-run=server", "--validate=strict", "-f", manifest).stderr == ""
