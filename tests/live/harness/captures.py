"""A capture and the truth about it, kept as two files, so that a replay is judged as the live run was."""

import gzip
import json
import subprocess
from dataclasses import asdict, replace
from pathlib import Path

from .outcome import Outcome
from .paths import WHYLAG
from .traffic import Sent

LARGEST = 200_000
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
FLAGS_OF_THE_ANALYSIS = ("--budget", "--slow", "--stuck-after", "--group")


def truth_of(capture):
    return Path(capture).with_suffix(".truth.gz")


def inflated(capture):
    data = capture.read_bytes()
    frames = data.index(ZSTD_MAGIC)
    return data[:frames] + subprocess.run(["zstd", "-d"], input=data[frames:], capture_output=True, check=True).stdout


def replay(capture, *flags):
    result = subprocess.run([WHYLAG, "replay", capture, "--format", "json", *flags], capture_output=True, text=True)
    print(result.stderr + result.stdout)
    assert result.returncode == 0
    return json.loads(result.stdout)


def analysis_flags(flags):
    return [str(word) for at, flag in enumerate(flags) if flag in FLAGS_OF_THE_ANALYSIS for word in flags[at : at + 2]]


def in_microseconds(truth):
    return json.dumps(json.loads(json.dumps(truth), parse_float=lambda text: round(float(text), 6)))


def keep_truth(capture, outcome, flags):
    """Only the faults keep their trace IDs, which do not compress."""
    sent = [each if each.is_fault else replace(each, trace_id="") for each in outcome.sent]
    kept = {name: getattr(outcome, name) for name in ("topic", "group", "planted", "truth")}
    kept |= {"flags": analysis_flags(flags), "sent": [asdict(each) for each in sent]}
    truth_of(capture).write_bytes(gzip.compress(in_microseconds(kept).encode(), mtime=0))


def replayed_outcome(capture):
    kept = json.loads(gzip.decompress(truth_of(capture).read_bytes()))
    kept["sent"] = [Sent(**each) for each in kept["sent"]]
    return Outcome(replay(capture, *kept.pop("flags")), **kept)
