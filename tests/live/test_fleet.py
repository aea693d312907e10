"""One group, spread over three daemons that each watch a cgroup of their own."""

import os
import signal
import time
import uuid

import pytest
from harness import cgroups, fleets
from harness.daemon import serving
from harness.outcome import epoch
from harness.processes import favour, wait_until
from incidents.programs import MISBEHAVING
from pytest import approx

QUICK = {"heartbeat.interval.ms": 200, "auto.commit.interval.ms": 200}


class Cluster:
    def __init__(self, stage, placement=(0, 1, 2), arguments=lambda _: {}, client="confluent-kafka", pods=()):
        """`placement` has each member's node, and `pods` its pod's name. Each gets two partitions."""
        self.stage, self.placement, self.partitions, self.pods = stage, placement, 2 * len(placement), pods
        stage.traffic = stage.open_topic(stage.topic, self.partitions)
        nodes = [stage.enter_context(cgroups.plain()) for _ in range(3)]
        homes = [self.add_pod(nodes[node], pods[i]) if pods else nodes[node] for i, node in enumerate(placement)]
        self.members = [
            stage.start([*cgroups.inside(home), *stage.command(client, QUICK | arguments(i), f"truth{i}")])
            for i, home in enumerate(homes)
        ]
        with stage.traffic.flowing(10 * self.partitions, ""):
            wait_until(self.is_balanced, "a share for every member")
        flags = ["--host-root", stage.directory] if pods else []
        daemons = [stage.enter_context(serving(["--cgroup", node, *flags])) for node in nodes]
        self.urls = [f"http://{daemon.addresses['ui_listen']}" for daemon in daemons]
        for member in self.members:
            favour(member.pid)

    def add_pod(self, node, name):
        uid = uuid.uuid4()
        (self.stage.directory / "var/log/pods" / f"shop_{name}_{uid}").mkdir(parents=True)
        return self.stage.enter_context(cgroups.cgroup(node, name=f"pod{uid}"))

    def partitions_of(self, member, since=None):
        works = self.stage.truth("work", f"truth{member}")
        return {work["records"][0][1] for work in works if work["end"] > (since or time.time() - 0.7)}

    def is_balanced(self):
        shares = [self.partitions_of(i) for i in range(len(self.members))]
        return {len(each) for each in shares} == {2} and len(set().union(*shares)) == self.partitions

    def group(self, *flags):
        print(fleets.ask(self.urls, *flags).stdout)
        answer = fleets.answer_of(self.urls, "--group", self.stage.group, *flags)
        assert answer["nodes"] == [{"name": url, "error": None} for url in self.urls]
        (group,) = answer["groups"]
        return group

    def names(self, member):
        return {
            "node": self.urls[self.placement[member]],
            "id": f"{self.members[member].pid}/{self.stage.group}",
            "pod": self.pods[member] if self.pods else None,
        }


def ruling(group):
    return tuple(group["verdict"][name] for name in ("state", "cause", "target"))


def test_all_keep_up_and_then_one_peer_is_slow_for_all(stage):
    cluster = Cluster(stage)
    with stage.traffic.flowing(24, "call 2"):
        time.sleep(6.5)
        group = cluster.group("--since", "4s")
    assert ruling(group) == ("healthy", None, None)
    assert sorted(member["node"] for member in group["members"]) == sorted(cluster.urls)
    assert [each["partition"] for each in group["partitions"]] == list(range(6))
    for member in range(3):
        owned = {each["partition"] for each in group["partitions"] if each["owner"] == cluster.names(member)}
        assert owned == cluster.partitions_of(member, time.time() - 3)

    with stage.traffic.flowing(24, f"call {stage.random.randrange(200, 300)}"):
        time.sleep(5)
        group = cluster.group()
    assert ruling(group) == ("slow", "call", stage.redis)
    assert (group["verdict"]["more_consumers_help"], group["odd_ones"]) == (False, [])
    assert "slow for all 3 members" in group["verdict"]["summary"]
    assert fleets.ask(cluster.urls, "--fail-on", "slow").returncode == 3


def test_the_odd_ones_out_follow_their_node(stage):
    bad = stage.random.randrange(3)
    with cgroups.cpu_quota(5) as starved, stage:
        cluster = Cluster(stage, (bad, bad, (bad + 1) % 3, (bad + 2) % 3))
        for member in cluster.members[:2]:
            (starved / "cgroup.procs").write_text(str(member.pid))
        with stage.traffic.flowing(24, "spin 10"):
            time.sleep(6.5)
            group = cluster.group()
    assert ruling(group) == ("slow", "cpu_wait", "throttled")
    assert sorted(group["odd_ones"], key=str) == sorted((cluster.names(0), cluster.names(1)), key=str)
    assert [(each["kind"], each["value"]) for each in group["follows"]] == [("node", cluster.urls[bad])]


@pytest.mark.thorough
def test_the_odd_ones_out_follow_their_revision(stage):
    good, bad = stage.random.sample(["7d9c5b6f4", "58b7fc66d9"], 2)
    revisions = (bad, good, bad, good)
    pods = [
        f"billing-{revision}-{end}"
        for revision, end in zip(revisions, ("x2x7k", "9qzpm", "bw4tn", "kk8fd"), strict=True)
    ]
    habits = {good: {}, bad: {"after_work": "sleep 250"}}
    cluster = Cluster(stage, (0, 0, 1, 2), lambda member: habits[revisions[member]], MISBEHAVING, pods)
    with stage.traffic.flowing(24, "call 2"):
        time.sleep(6.5)
        group = cluster.group()
    assert ruling(group) == ("slow", "sleep", None)
    assert sorted(group["odd_ones"], key=str) == sorted((cluster.names(0), cluster.names(2)), key=str)
    assert [(each["kind"], each["value"]) for each in group["follows"]] == [("revision", bad)]


def test_the_odd_one_out_follows_a_hot_partition(stage):
    cluster = Cluster(stage)
    stage.traffic.hot_share = 0.7
    with stage.traffic.flowing(40, "sleep 50"):
        time.sleep(7)
        (owner,) = (member for member in range(3) if 0 in cluster.partitions_of(member))
        group = cluster.group()
    assert ruling(group) == ("slow", "sleep", None)
    assert group["odd_ones"] == [cluster.names(owner)]
    assert [(each["kind"], each["value"]) for each in group["follows"]] == [("partition", f"{stage.topic}/0")]


def test_who_set_off_each_rebalance_and_what_the_others_paid(stage):
    cluster = Cluster(stage, arguments=lambda _: {"session.timeout.ms": 3000, "max.poll.interval.ms": 3000})
    began = time.time()
    with stage.traffic.flowing(30, "call 2") as faults:
        faults.append((stage.in_seconds(stage.random.uniform(1, 2)), "sleep 4500"))

        def overdue():
            truths = (stage.truth("work", f"truth{member}") for member in range(3))
            return [member for member, works in enumerate(truths) if any(w["end"] - w["start"] > 4 for w in works)]

        (sleeper,) = wait_until(overdue, "the long record")
        time.sleep(1)
        wait_until(cluster.is_balanced, "the sleeper's return")
        leaver, left = (sleeper + 1) % 3, time.time()
        cluster.members[leaver].send_signal(signal.SIGTERM)
        cluster.members[leaver].wait(30)
        time.sleep(4.5)
        group = cluster.group()

    *timeouts, shutdown = group["rebalances"]
    assert {(str(each["set_off_by"]), each["trigger"]) for each in timeouts} == {
        (str(cluster.names(sleeper)), "poll_timeout")
    }
    assert (shutdown["set_off_by"], shutdown["trigger"], shutdown["others"]) == (cluster.names(leaver), "shutdown", 2)
    assert epoch(shutdown["start"]) == approx(left, abs=2)
    paid = 0
    for member in {0, 1, 2} - {sleeper}:
        times = {
            event: [each["time"] for each in stage.truth(event, f"truth{member}") if began < each["time"] < left]
            for event in ("revoke", "assign")
        }
        paid += sum(times["assign"]) - sum(times["revoke"])
    assert max(each["others"] for each in timeouts) == 2
    assert sum(each["others_paused_seconds"] for each in timeouts) == approx(paid, rel=0.1, abs=0.1)
    assert all(each["owner"] for each in group["partitions"])


@pytest.mark.parametrize(
    ("client", "ending"),
    [
        ("confluent-kafka", signal.SIGKILL),
        pytest.param("confluent-kafka", signal.SIGTERM, marks=pytest.mark.thorough),
        pytest.param("java-4", signal.SIGKILL, marks=pytest.mark.thorough),
    ],
)
def test_a_static_member_has_gone(stage, client, ending):
    cluster = Cluster(stage, arguments=lambda i: {"group.instance.id": f"member-{i}"}, client=client)
    gone = stage.random.randrange(3)
    with stage.traffic.flowing(24, "call 2"):
        time.sleep(5)
        orphans = cluster.partitions_of(gone)
        os.killpg(cluster.members[gone].pid, ending)
        time.sleep(6)
        group = cluster.group("--stuck-after", "3s")
        forgotten = cluster.group("--since", "2s")
    assert ruling(group) == ("stuck", "delivery", "unowned")
    ownerless = {each["partition"]: each["last_owner"] for each in group["partitions"] if not each["owner"]}
    assert ownerless == dict.fromkeys(orphans, cluster.names(gone))
    assert {member["verdict"]["state"] for member in group["members"] if not member["exit"]} == {"healthy"}
    assert ruling(forgotten) == ("unknown", "delivery", "unowned")
