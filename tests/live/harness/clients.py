"""The command that starts each workload. tests/workloads/README.md lists their arguments."""

import sys

from .paths import BUILD, WORKLOADS

COMMANDS = {
    "confluent-kafka": [sys.executable, WORKLOADS / "confluent.py"],
    "c++": [BUILD / "tests" / "consumer"],
    "c++-static": [BUILD / "tests" / "consumer_static"],
}
