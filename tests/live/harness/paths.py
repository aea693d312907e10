import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("WHYLAG_BUILD", ROOT / "build"))
TOOLS = ROOT / "build" / "tools"
WORKLOADS = ROOT / "tests" / "workloads"
CAPTURES = ROOT / "tests" / "captures"
WHYLAG = Path(os.environ.get("WHYLAG_PROGRAM", BUILD / "whylag"))
