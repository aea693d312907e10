"""Half an hour of restarts and rebalances. scripts/soak.sh runs it."""

import itertools
import os
import statistics
import time

from harness import cgroups, churn
from harness.daemon import serving

MINUTES = float(os.environ.get("WHYLAG_SOAK_MINUTES", 30))


def test_memory_descriptors_and_series_stay_flat(stage):
    group = stage.enter_context(cgroups.plain())
    stage.traffic = stage.open_topic(stage.topic, 6)
    daemon = stage.enter_context(serving(["--cgroup", group, "--retention", "5m"]))
    clients = itertools.cycle(["confluent-kafka", "c++", "franz-go", "java-4", "kafka-python"])

    def start(number):
        arguments = churn.QUICK_SESSIONS | {"group": f"{stage.group}-{number % 5}"}
        return stage.start([*cgroups.inside(group), *stage.command(next(clients), arguments)])

    # Two members of each group. The first five stay, and the others are replaced in turn.
    members, samples = [start(number) for number in range(10)][5:], []
    end = time.monotonic() + 60 * MINUTES
    with stage.traffic.flowing(20, "call 2") as faults:
        for number in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count()):
            faults.append((stage.in_seconds(stage.random.uniform(0, 5)), "call 300"))
            stage.random.choice([members[0].kill, members[0].terminate])()
            members.pop(0).wait()
            members.append(start(number))
            time.sleep(10)
            daemon.report()
            samples.append((daemon.memory(), len(os.listdir(f"/proc/{daemon.pid}/fd")), len(daemon.metrics())))

    third = len(samples) // 3
    middle, last = (
        [statistics.median(each) for each in zip(*part, strict=True)]
        for part in (samples[third:-third], samples[-third:])
    )
    print(f"measured: bytes, descriptors and series {middle}, then {last}, over {len(samples)} restarts")
    assert daemon.metrics().total("whylag_rebalances_total") > len(samples) / 2
    assert all(later <= 1.05 * earlier for earlier, later in zip(middle, last, strict=True))
    daemon.stop()
