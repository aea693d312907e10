"""`whylag fleet` on many nodes, whose reports are replayed from the incidents' captures."""

import contextlib
import io
import json
import os
import random
import subprocess
import time

from harness import fleets
from harness.captures import replay
from harness.paths import ROOT, WHYLAG
from measuring import print_heading, print_row

CONSUMERS_OF_A_NODE = 20
GROUPS = 200


def recorded_nodes(count):
    with contextlib.redirect_stdout(io.StringIO()):
        reports = [replay(capture) for capture in sorted((ROOT / "tests" / "captures").rglob("*.capture"))]
    consumers, dice = [each for report in reports for each in report["consumers"]], random.Random(1)

    def report_of(node):
        drawn = (
            dice.choice(consumers) | {"group": f"group-{dice.randrange(GROUPS)}", "pid": i, "pod": f"pod-{node}-{i}"}
            for i in range(CONSUMERS_OF_A_NODE)
        )
        return json.dumps(reports[0] | {"consumers": list(drawn)}, indent=2).encode()

    return {f"node-{node}": report_of(node) for node in range(count)}


def measure(urls, form, output):
    # The peak is read by a small parent: a child's count begins at the size of the process that started it.
    command = [
        "time",
        "--format",
        "%M",
        WHYLAG,
        "fleet",
        "--nodes",
        ",".join(urls),
        "--format",
        form,
        "--output",
        output,
    ]
    start = time.monotonic()
    peak = subprocess.run(
        command, check=True, stderr=subprocess.PIPE, text=True, preexec_fn=lambda: os.sched_setaffinity(0, {0})
    ).stderr
    return time.monotonic() - start, int(peak) >> 10


def run(new_stage, _options):
    print_heading("Nodes", "Replies", "Format", "Time", "Peak memory")
    replies = recorded_nodes(500)
    with new_stage() as stage, fleets.serving_replies(replies) as urls:
        for count, form in ((50, "json"), (500, "text"), (500, "html"), (500, "json")):
            seconds, peak = measure(list(urls.values())[:count], form, stage.directory / "answer")
            size = sum(map(len, list(replies.values())[:count])) >> 20
            print_row(count, f"{size} MiB", form, f"{seconds:.2f} s", f"{peak} MiB")
        answer = json.loads((stage.directory / "answer").read_text())
        assert sum(len(group["members"]) for group in answer["groups"]) == len(replies) * CONSUMERS_OF_A_NODE
