"""The workloads that only incidents play. tests/workloads/README.md lists their arguments."""

import sys

from harness.paths import TOOLS, WORKLOADS

MISBEHAVING = [sys.executable, WORKLOADS / "misbehaving.py"]
REWINDING = [sys.executable, WORKLOADS / "rewinding.py"]
PROXY = [sys.executable, WORKLOADS / "proxy.py"]
SARAMA_SINK = [TOOLS / "go" / "consumer", "library=sarama-sink"]
