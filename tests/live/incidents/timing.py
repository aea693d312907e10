"""When a fault is planted."""

import enum
import time
from dataclasses import replace

from harness.stage import Scenario

SOON_STUCK = ["--stuck-after", "3s"]


class When(enum.StrEnum):
    """Before or after whylag attaches."""

    BEFORE = enum.auto()
    AFTER = enum.auto()

    def plant(self, fault, scenario):
        """Returns the scenario, in which `fault` is called with the stage at a random time."""

        def before(stage):
            fault(stage)
            time.sleep(stage.random.uniform(1, 3))

        def meanwhile(stage):
            time.sleep(stage.random.uniform(1, 4))
            fault(stage)

        return replace(scenario, before=before) if self is When.BEFORE else replace(scenario, meanwhile=meanwhile)


def ordinary(client, arguments=None, **changes):
    """A quiet service, watched for long enough that the default --stuck-after passes."""
    return replace(Scenario(client, arguments or {}, each="call 5", rate=10, partitions=3, seconds=20), **changes)


def sends(steps):
    return lambda stage: stage.traffic.send(steps, is_fault=True)


def soon(fault):
    def meanwhile(stage):
        time.sleep(1 + stage.random.random() / 3)
        fault(stage)

    return meanwhile


def stamps(seconds_ahead):
    def set_the_producers_clock(stage):
        stage.traffic.clock_ahead = seconds_ahead

    return set_the_producers_clock
