"""The probe as its DaemonSet describes it, and consumers in containers of their own."""

import subprocess
from pathlib import Path

import pytest
import yaml
from harness import containers, files
from harness.daemon import Daemon
from harness.outcome import seconds_of
from harness.paths import BUILD, ROOT, WHYLAG
from harness.processes import free_ports, wait_until

POD = ("shop", "billing-7d9f8b6c4d-x2k4q", "shop/billing:1.4")


def run_consumer(stage, node, pod, truth="truth", arguments=None, profile=None):
    command = stage.command(["consumer"], {"truth": f"/data/{truth}"} | (arguments or {}))
    mounts = [containers.bind(stage.directory, "/data")]
    return node.run(pod, command, {"consumer": BUILD / "tests" / "consumer"}, mounts, profile=profile)


def manifests_of(variant):
    manifests = yaml.safe_load_all((ROOT / "deploy" / "kubernetes" / f"{variant}.yaml").read_text())
    return {each["kind"]: each for each in manifests}


def run_daemon_set(stage, node, variant, flags):
    config, daemon_set = (manifests_of(variant)[kind] for kind in ("ConfigMap", "DaemonSet"))
    pod = daemon_set["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    (stage.directory / "config").mkdir()
    (stage.directory / "config" / "whylag.conf").write_text(config["data"]["whylag.conf"])
    sources = {each["name"]: node.host_path(each["hostPath"]["path"]) for each in pod["volumes"] if "hostPath" in each}
    mounts = [
        containers.bind(sources.get(each["name"], stage.directory / "config"), each["mountPath"], "ro")
        for each in container["volumeMounts"]
    ]
    listen = container["env"][1]["value"].replace("$(POD_IP)", "127.0.0.1").replace("9737", str(free_ports(1)[0]))
    security = container["securityContext"]
    process = node.run(
        ("whylag", "whylag-b7x2m", "whylag"),
        ["whylag", *container["args"], "--cgroup", f"/host{node.cgroup}", *flags],
        {"whylag": WHYLAG},
        mounts,
        [f"WHYLAG_LISTEN={listen}", "WHYLAG_UI_LISTEN=127.0.0.1:0"],
        containers.held_capabilities() if security.get("privileged") else security["capabilities"]["add"],
        pod["hostPID"],
        stderr=subprocess.PIPE,
        text=True,
    )
    return Daemon(process)


def has_finished_parsing(consumer):
    return any(not work["in_progress"] and seconds_of(work["causes"], "parse") > 0 for work in consumer["slow_work"])


@pytest.mark.parametrize("variant", ["privileged", "capabilities"])
def test_the_daemon_set_names_the_pod_and_the_file(stage, variant):
    node = containers.Node(stage)
    # A quick machine parses 6 MiB in less than --slow.
    files.write_json(stage.directory / "rates.json", 32 << 20)
    stage.traffic = stage.open_topic(stage.topic)
    run_consumer(stage, node, ("elsewhere", "audit-0", "audit"), "other", {"group": "outsider"})
    daemon = run_daemon_set(stage, node, variant, ["--namespace", "shop"])
    run_consumer(stage, node, POD)
    with stage.traffic.flowing(20, "call 2") as faults:
        wait_until(lambda: daemon.metrics().total("whylag_records_total") > 0, "the consumer")
        faults.append((stage.in_seconds(stage.random.random()), "parse /data/rates.json"))
        wait_until(lambda: daemon.metrics().series("whylag_handler_seconds_total", cause="parse"), "the parsing")
        wait_until(lambda: has_finished_parsing(daemon.report()["consumers"][0]), "its end")

    outcome = stage.outcome(daemon.report())
    (consumer,) = outcome.report["consumers"]
    assert [consumer[each] for each in ("namespace", "pod", "image", "container", "revision")] == [
        *POD,
        "app",
        "7d9f8b6c4d",
    ]
    work = outcome.listed(outcome.faults[0])
    assert (work["precision"], work["trace_ids"]) == ("record", [outcome.faults[0].trace_id])
    assert seconds_of(work["causes"], "parse", "/data/rates.json") > 0
    assert daemon.metrics().total("whylag_records_total", consumer_namespace="shop", consumer_pod=POD[1]) > 0
    assert all(works for _, works in daemon.metrics().series("whylag_probe_feature"))
    mounted = Path(f"/proc/{subprocess.check_output(['pgrep', '-P', str(daemon.pid)], text=True).split()[0]}/root/host")
    assert [each.name for each in (mounted / "var" / "log").iterdir()] == ["containers"]
    assert not (mounted / "run").exists()
    daemon.stop()


@pytest.mark.parametrize("variant", ["privileged", "capabilities"])
def test_only_the_scrapers_namespaces_reach_the_pod(variant):
    policy, daemon_set = (manifests_of(variant)[kind]["spec"] for kind in ("NetworkPolicy", "DaemonSet"))
    assert policy["podSelector"] == daemon_set["selector"]
    (rule,) = policy["ingress"]
    assert [each["port"] for each in rule["ports"]] == [9737]
    assert all(each["namespaceSelector"]["matchExpressions"] for each in rule["from"])


@pytest.mark.parametrize("unknown_call", ["SCMP_ACT_ERRNO", "SCMP_ACT_KILL_PROCESS"])
def test_a_consumer_under_seccomp_is_hooked_and_lives(stage, unknown_call):
    node = containers.Node(stage)
    stage.traffic = stage.open_topic(stage.topic)
    consumer = run_consumer(stage, node, POD, profile=containers.seccomp(unknown_call))
    with stage.traffic.flowing(40, "call 2") as faults:
        wait_until(lambda: stage.truth("work"), "the consumer's first record")
        watch = stage.watch(["--cgroup", node.cgroup], 2.5)
        faults.append((stage.in_seconds(stage.random.uniform(0.2, 0.8)), "call 700"))
        outcome = stage.outcome(watch.report())
    assert consumer.poll() is None
    assert outcome.consumer["coverage"]["precision"] == "record"
    outcome.check_faults("call", stage.redis)
