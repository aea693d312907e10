"""Processes that end."""

import signal
import time

from harness import cgroups, churn
from harness.processes import wait_until

from .catalogue import JAVA, incident


@incident(16)
def the_process_exits_and_is_restarted(stage, client):
    stage.traffic = stage.open_topic(stage.topic)
    stage.traffic.send("exit 3")
    stage.traffic.flush()
    thrice = ["sh", "-c", '"$@"; "$@"; "$@"', "sh", *stage.command(client, churn.QUICK_SESSIONS)]
    return stage.outcome(stage.watch(["--", *thrice], 60).report())


@the_process_exits_and_is_restarted.answer
def _(outcome):
    consumers = outcome.report["consumers"]
    assert [(each["verdict"]["state"], each["exit"]["code"]) for each in consumers] == [("crashing", 3)] * 3
    assert "once every" in consumers[0]["verdict"]["summary"]


@incident(45, [JAVA])
def a_rollout_stops_two_jvms(stage, client):
    stage.traffic = stage.open_topic(stage.topic, 3)
    service = stage.enter_context(cgroups.plain())

    def start(name):
        member = stage.start([*cgroups.inside(service), *stage.command(client, churn.QUICK_SESSIONS, name)])
        wait_until(lambda: stage.truth("work", name), "the member's first record")
        return member

    with stage.traffic.flowing(10, "call 5"):
        old = [start("old-0"), start("old-1")]
        stage.planted["stopped"] = [each.pid for each in old]
        watch = stage.watch(["--cgroup", service], 120)
        start("new")
        for member in stage.random.sample(old, len(old)):
            time.sleep(stage.random.uniform(2, 4))
            member.send_signal(signal.SIGTERM)
            assert member.wait(30) == 143
        return stage.outcome(watch.interrupt(after=4))


@a_rollout_stops_two_jvms.answer
def _(outcome, stopped):
    consumers = outcome.report["consumers"]
    assert {each["pid"]: each["exit"]["code"] for each in consumers if each["exit"]} == dict.fromkeys(stopped, 143)
    assert "crashing" not in {each["verdict"]["state"] for each in consumers}
