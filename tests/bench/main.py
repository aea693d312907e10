"""The benchmark. scripts/bench.sh runs it, and docs/performance.md explains its tables."""

import argparse
import contextlib
import os
import random
import re
import signal
import subprocess
import tempfile
from pathlib import Path

import bystanders
import consumers
import fleet
import footprint
import reading
from harness import servers
from harness.paths import BUILD
from harness.stage import Stage
from measuring import ON_ONE_CORE

PARTS = {
    "decoding": lambda *_: subprocess.run([BUILD / "tests" / "decoding_benchmark"], check=True),
    "consumers": consumers.run,
    "bystanders": bystanders.run,
    "footprint": footprint.run,
    "reading": reading.run,
    "fleet": fleet.run,
    "retention": footprint.run_for_retention,
}


def main():
    parser = argparse.ArgumentParser("scripts/bench.sh")
    parser.add_argument("parts", nargs="*", choices=[[], *PARTS], help="all, if none is named")
    parser.add_argument("--only", type=re.compile, default="", help="the cases that match this pattern")
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--rivals", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp")))
        # The subjects ask for the first core. All else, the broker and the tools too, inherits the others.
        os.sched_setaffinity(0, os.sched_getaffinity(0) - {0})
        broker = stack.enter_context(servers.kafka(directory))
        redis = stack.enter_context(servers.redis(directory, ON_ONE_CORE))

        def new_stage():
            return Stage(broker, redis, Path(tempfile.mkdtemp(dir=directory)), random.Random(1))

        for part in options.parts or PARTS:
            PARTS[part](new_stage, options)


main()
