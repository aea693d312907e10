"""The package under systemd, and the image under a kubelet and containerd, on one emulated node."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import archives, guests, kernels
from harness.paths import BUILD, ROOT, TOOLS

POD = "billing-7d9f8b6c4d-x2k4q"
KUBERNETES = ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kubectl"]
# librdkafka's mock, which an emulated CPU can run.
MOCK = "sleep inf | kcat -b 127.0.0.1:1 -X test.mock.num.brokers=1 -P -t orders 2> /run/mock"
BROKER = "grep -o -m 1 '127.0.0.1:[0-9]*$' /run/mock"


def build_images(directory, packages, into):
    """With no network, and a store that holds no base."""
    buildah = [
        "unshare",
        "--net",
        "--mount",
        "buildah",
        "--storage-driver=vfs",
        f"--root={directory}/images",
        f"--runroot={directory}/run",
    ]
    (version,) = (each.name.split("-")[1] for each in packages.glob("*.tar.gz"))
    shutil.copytree(packages, directory / "whylag" / "build")
    for name in ("deploy/Dockerfile", ".dockerignore"):
        shutil.copy(ROOT / name, directory / "whylag")
    others = {"pause": (shutil.which("busybox"), ["sleep", "9999999"]), "billing": (BUILD / "tests" / "consumer", [])}
    for name, (program, arguments) in others.items():
        own = Path(program).name
        kernels.copy_files(kernels.with_libraries(**{own: program}), directory / name)
        (directory / name / "Dockerfile").write_text(
            f"FROM scratch\nCOPY . /\nENTRYPOINT {json.dumps([f'/bin/{own}', *arguments])}\n"
        )
    for name, tag in (("whylag", version), ("pause", "1"), ("billing", "1")):
        image = f"docker.io/library/{name}:{tag}"
        subprocess.run([*buildah, "build", "--isolation=chroot", "--tag", image, directory / name], check=True)
        subprocess.run([*buildah, "push", image, f"docker-archive:{into}/{name}.image:{image}"], check=True)


def furnish(directory, root):
    (directory / "packages").mkdir()
    packages = archives.bundle(directory / "packages")
    build_images(directory, packages, root / "opt")
    files = {f"usr/local/bin/{name}": TOOLS / "kubernetes" / "bin" / name for name in KUBERNETES}
    files |= {"usr/local/bin/consumer": BUILD / "tests" / "consumer", "opt/whylag.deb": next(packages.glob("*.deb"))}
    files |= {f"opt/{each.name}": each for each in (ROOT / "deploy" / "kubernetes").iterdir()}
    kernels.copy_files(files | {"opt/cluster.sh": ROOT / "tests" / "live" / "long" / "cluster.sh"}, root)
    subprocess.run(["openssl", "genrsa", "-out", root / "opt" / "key"], check=True)


def consumer_arguments(guest, group):
    broker = guest.wait_for(BROKER).strip()
    return [f"brokers={broker}", "topic=orders", f"group={group}", "truth=/dev/null", "redis=6379"]


def start_node(guest):
    guest.run("dpkg --install /opt/whylag.deb")
    guest.run(f"systemd-run --unit broker sh -c '{MOCK}'; systemctl start redis-server")
    guest.run(f"seq 5000 | sed 's/.*/call 700/' | kcat -b {guest.wait_for(BROKER).strip()} -P -t orders -p 0")


def start_cluster(guest):
    guest.run("systemd-run --unit cluster sh /opt/cluster.sh")
    guest.wait_for("systemctl is-active kubelet")
    guest.wait_for("kubectl create namespace whylag && kubectl create namespace shop")
    container = {"name": "app", "image": "billing:1", "args": consumer_arguments(guest, "billing")}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": POD, "namespace": "shop"}}
    pod["spec"] = {"hostNetwork": True, "automountServiceAccountToken": False, "containers": [container]}
    guest.wait_for(f"echo '{json.dumps(pod)}' | kubectl create --validate=false -f -")


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    directory = tmp_path_factory.mktemp("node")
    with guests.debian_13(directory, lambda root: furnish(directory, root)) as guest:
        start_node(guest)
        yield guest


@pytest.fixture(scope="module")
def cluster(guest):
    start_cluster(guest)
    return guest


def check_consumer(consumer, refused=()):
    assert [consumer["verdict"][each] for each in ("state", "cause", "target")] == ["slow", "call", "127.0.0.1:6379"]
    assert consumer["coverage"]["precision"] == "record"
    missing = (note["message"] for note in consumer["notes"] if note["code"] == "feature_missing")
    assert [message.split(" (")[0] for message in missing] == [f"The kernel refused its {each}" for each in refused]


def check_place(consumer):
    place = [consumer[each] for each in ("namespace", "pod", "container", "image", "revision")]
    assert place == ["shop", POD, "app", "docker.io/library/billing:1", "7d9f8b6c4d"]


def member_by(guest, command):
    """Once it has handled some records."""
    answer = guest.wait_for(
        f"{command} --timeout 3m --format json > /run/it; grep -q 'records.:[1-9][0-9]' /run/it; cat /run/it"
    )
    ((member,),) = (group["members"] for group in json.loads(answer)["groups"])
    return member


def test_the_unit_under_systemd(guest):
    guest.run("systemctl enable --now whylag")
    guest.run(f"systemd-run --unit audit consumer {' '.join(consumer_arguments(guest, 'audit'))}")
    check_consumer(member_by(guest, "whylag fleet --nodes 127.0.0.1"))
    assert guest.run("systemctl show --value --property NRestarts whylag").strip() == "0"
    guest.run("systemctl stop audit; systemctl disable --now whylag")
    assert guest.run("systemctl show --value --property Result whylag").strip() == "success"


@pytest.mark.parametrize("variant", ["privileged", "capabilities"])
def test_the_charts_pod_and_the_plugin(cluster, variant):
    cluster.run(f"kubectl create --validate=false -f /opt/{variant}.yaml")
    cluster.wait_for(
        "kubectl wait --namespace whylag --for condition=Ready --timeout 5m pod -l app.kubernetes.io/name=whylag"
    )
    member = member_by(cluster, "kubectl whylag --group billing")
    # As docs/security.md says, Debian's kernel gives perf events only to SYS_ADMIN.
    check_consumer(member, refused=["CPU clocks"] * (variant == "capabilities"))
    check_place(member)
    assert member["node"] == "node-1"
    cluster.run(f"kubectl delete --cascade=foreground -f /opt/{variant}.yaml")


def test_one_off_use_with_kubectl_debug(cluster):
    """The command is deploy/README.md's."""
    (command,) = (
        line for line in (ROOT / "deploy" / "README.md").read_text().splitlines() if line.startswith("kubectl debug")
    )
    version = cluster.run("whylag --version").split()[1]
    command = command.replace("NODE", "node-1").replace("REGISTRY/", "").replace("VERSION", version)
    output = cluster.run(f"{command} --format json")
    (consumer,) = json.JSONDecoder().raw_decode(output[output.index("{") :])[0]["consumers"]
    check_consumer(consumer)
    check_place(consumer)
