"""kcat in a group, with the steps run by the reader of its output. See README.md."""

import fcntl
import os
import subprocess
import sys
import time

from steps import ARGUMENTS, PROPERTIES, Steps, tell

# A line is far larger than the pipe, so kcat stays blocked in a record for as long as its steps take.
PADDING = " " * 16384
properties = PROPERTIES | {"auto.offset.reset": "earliest"}
if "password" in ARGUMENTS:
    properties |= {"security.protocol": "SASL_SSL", "ssl.ca.location": ARGUMENTS["certificate"]}
    properties |= {"sasl.mechanism": ARGUMENTS["mechanism"], "sasl.username": ARGUMENTS["user"]}
    properties |= {"sasl.password": ARGUMENTS["password"]}
command = ["kcat", "-qu", "-b", ARGUMENTS["brokers"], "-f", f"%t,%p,%o,%s\n{PADDING}\n"]
command += [f"-X{name}={value}" for name, value in properties.items()]
lines, output = os.pipe()
fcntl.fcntl(output, fcntl.F_SETPIPE_SZ, 4096)
kcat = subprocess.Popen([*command, "-G", ARGUMENTS["group"], ARGUMENTS["topic"]], stdout=output)
os.close(output)

steps = Steps()
with open(lines, "rb", buffering=256) as reader:
    for line in reader:
        start = time.time()
        topic, partition, offset, value = line.strip().split(b",", 3)
        steps.run(value)
        tell("work", start=start, end=time.time(), records=[[topic.decode(), int(partition), int(offset)]])
        reader.readline()
sys.exit(kcat.wait())
