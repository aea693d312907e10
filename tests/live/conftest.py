import os
import random
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "incidents", "scenes")

from harness import servers  # noqa: E402
from harness.scores import table_of  # noqa: E402
from harness.stage import Stage  # noqa: E402
from harness.standstills import MachineStoodStillError, Standstills  # noqa: E402

# scripts/long-tests.sh names these.
collect_ignore = ["long"]
STANDSTILLS = pytest.StashKey()


def pytest_configure(config):
    config.addinivalue_line("markers", "thorough: left to scripts/long-tests.sh")
    config.stash[STANDSTILLS] = Standstills()
    config.add_cleanup(config.stash[STANDSTILLS].close)


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.flaky(reruns=1, only_rerun=MachineStoodStillError.__name__))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    standstills = item.config.stash[STANDSTILLS]
    standstills.take_longest()
    try:
        return (yield)
    except Exception as failure:
        if seconds := standstills.take_longest():
            standstills.wait_for_calm()
            raise MachineStoodStillError(f"for {seconds:.2f} s during this test") from failure
        raise


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    with servers.kafka(tmp_path_factory.mktemp("kafka")) as started:
        yield started


@pytest.fixture(scope="session")
def redis_port(tmp_path_factory):
    with servers.redis(tmp_path_factory.mktemp("redis")) as port:
        yield port


@pytest.fixture
def stage(broker, redis_port):
    seed = int(os.environ.get("WHYLAG_SEED", random.randrange(1 << 32)))
    print(f"WHYLAG_SEED={seed}")
    # /tmp is often in memory, and some scenarios need a disk.
    with (
        tempfile.TemporaryDirectory(dir="/var/tmp") as directory,
        Stage(broker, redis_port, Path(directory), random.Random(seed)) as stage,
    ):
        yield stage


def pytest_terminal_summary(terminalreporter):
    reports = terminalreporter.getreports("passed") + terminalreporter.getreports("failed")
    if scores := [value for report in reports for name, value in report.user_properties if name == "score"]:
        terminalreporter.write_line(table_of(scores))
