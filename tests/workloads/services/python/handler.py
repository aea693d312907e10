"""What a thread does for a record."""

import multiprocessing
import subprocess
import time
import urllib.request

import background
import orders
import peers
from scoring import score
from settings import ARGUMENTS, BALANCE, seconds
from truth import tell, told_steps

CHILDREN = multiprocessing.Pool(int(ARGUMENTS["children"])) if "children" in ARGUMENTS else None


def visit(number):
    port = ARGUMENTS["http"].partition(":")[2]
    with urllib.request.urlopen(f"http://127.0.1.{number}:{port}/hook?ms=0") as reply:
        reply.read()


STEPS = {
    "postgres": peers.query,
    "row_lock": peers.debit,
    "http": peers.get_balance,
    "grpc": peers.quote,
    "redis": peers.await_key,
    "sleep": lambda milliseconds: time.sleep(seconds(milliseconds)),
    "spin": score,
    "lock": lambda _: background.read_rates(),
    "subprocess": lambda milliseconds: subprocess.run(["curl", "-sf", f"{BALANCE}?ms={milliseconds}"], check=True),
    "child": lambda milliseconds: CHILDREN.apply(peers.get_balance, [milliseconds]),
    "visit": visit,
} | orders.STEPS


def run_steps(value):
    for name, amount in told_steps(value):
        STEPS[name](amount)


def handle(value):
    run_steps(value)
    tell("done", value)


def handle_all(values):
    for value in values:
        run_steps(value)
    for value in values:
        tell("done", value)
