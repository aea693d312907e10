import json
import os
import time

from settings import ARGUMENTS

FILE = os.open(ARGUMENTS["truth"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)


def tell(event, value, step=""):
    line = {"event": event, "record": value.decode().partition(";")[0], "step": step, "time": time.time()}
    os.write(FILE, json.dumps(line).encode() + b"\n")


def told_steps(value):
    """The name and the amount of each of a record's steps, which lasts until the next is asked for."""
    for step in value.decode().split(";")[1:]:
        tell("begin", value, step)
        yield step.split()
        tell("end", value, step)
