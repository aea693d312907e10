"""rsyslog's Kafka input, with a program as its action. This starts rsyslogd, and is that program. See ../README.md."""

import os
import sys
from pathlib import Path

from settings import ARGUMENTS

CONFIGURATION = """
module(load="imkafka")
module(load="omprog")
template(name="value" type="string" string="%rawmsg%\\n")
ruleset(name="billing" queue.type="LinkedList") {{
  action(type="omprog" binary="{action}" template="value" confirmMessages="on" confirmTimeout="600000")
}}
input(type="imkafka" broker="{brokers}" topic="{topic}" consumergroup="{group}" ruleset="billing"
      confParam=["auto.offset.reset=earliest"])
"""


def act():
    from handler import handle

    print("OK", flush=True)
    for line in sys.stdin.buffer:
        handle(line.strip())
        print("OK", flush=True)


def start_rsyslog():
    root, configuration = Path(ARGUMENTS["rsyslog"]), Path(ARGUMENTS["truth"]).with_name("rsyslog.conf")
    action = " ".join([sys.executable, *sys.argv, "role=action"])
    configuration.write_text(CONFIGURATION.format(action=action, **ARGUMENTS))
    (modules,) = root.glob("usr/lib/*/rsyslog")
    os.execv(root / "usr/sbin/rsyslogd", ["rsyslogd", "-n", "-iNONE", f"-f{configuration}", f"-M{modules}/"])


if "role" in ARGUMENTS:
    act()
else:
    start_rsyslog()
