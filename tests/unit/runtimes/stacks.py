"""A thread whose stack python_test.cpp reads. It prints that thread's ID, and then its frames as Python sees them."""

import asyncio
import os
import sys
import threading
import time

MODE, TEST = sys.argv[1:]
STATE = {"has_arrived": False}


def describe(frame):
    return f"{getattr(frame.f_code, 'co_qualname', frame.f_code.co_name)}:{frame.f_lineno}"


def outwards(frame):
    while frame:
        yield frame
        frame = frame.f_back


def block():
    STATE["has_arrived"] = True
    time.sleep(1000)


class Ledger:
    def __init__(self, work):
        self.total = sum(self.entries(work))

    def entries(self, work):
        try:
            raise KeyError
        except KeyError:
            yield größe(
                work,
            )


def größe(work):
    return 合計(work) or 0


def 合計(work):
    far_apart = {"work": work}
    exec("def distant():" + "\n" * 300 + " work()", far_apart)
    return far_apart["distant"]()


async def post(work):
    Ledger(work)


def descend(depth):
    return descend(depth - 1) if depth else block()


def note():
    if not STATE["has_arrived"]:
        for frame in outwards(sys._getframe()):
            if frame.f_back:
                print(describe(frame.f_back), "calls", describe(frame).split(":")[0])
    sum(range(2000))


def keep_busy():
    while True:
        Ledger(note)
        STATE["has_arrived"] = True


def run():
    print(threading.get_native_id())
    if MODE == "busy":
        keep_busy()
    if MODE == "deep":
        descend(100)
    asyncio.run(post(block))


thread = threading.Thread(target=run, daemon=True)
thread.start()
while not STATE["has_arrived"]:
    time.sleep(0.01)
if MODE != "busy":
    print(*map(describe, outwards(sys._current_frames()[thread.ident])), sep="\n")
print("ready", flush=True)
while os.path.exists(f"/proc/{TEST}"):
    time.sleep(1)
