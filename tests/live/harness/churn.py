"""Other members of the consumer's group, coming and going."""

import os
import signal
import time

from .processes import wait_until

QUICK_SESSIONS = {"session.timeout.ms": 2000, "heartbeat.interval.ms": 200}


def join(stage, number, arguments):
    truth = f"member-{number}"
    member = stage.start(stage.command(stage.scenario.client, arguments, truth))
    wait_until(lambda: stage.truth("work", truth), "the new member's first record")
    return member


def leave_politely(times):
    """Each member leaves the group as it stops, so a rebalance waits only for the others' next heartbeats."""

    def churn(stage):
        for number in range(times):
            member = join(stage, number, stage.scenario.arguments)
            member.send_signal(signal.SIGTERM)
            member.wait(30)
            time.sleep(stage.random.uniform(2.5, 3))

    return churn


def die_for_good(times):
    """Each member is killed, and its partitions come back to the consumer when its session ends."""

    def churn(stage):
        for number in range(times):
            member = join(stage, number, stage.scenario.arguments)
            time.sleep(stage.random.uniform(0.2, 0.6))
            os.killpg(member.pid, signal.SIGKILL)
            time.sleep(3)

    return churn


def die(times):
    """Each member is killed, so the rebalance that the next one starts waits for the dead one's session to end."""

    def churn(stage):
        for number in range(times):
            member = join(stage, number, stage.scenario.arguments)
            time.sleep(stage.random.uniform(0.2, 0.6))
            if number < times - 1:
                os.killpg(member.pid, signal.SIGKILL)

    return churn
