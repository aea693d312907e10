"""Threads and asyncio tasks that python_tasks_test.cpp reads. It prints their names and frames as Python sees them."""

import asyncio
import contextlib
import ctypes
import gc
import os
import random
import socket
import sys
import threading
import time

MODE, TEST = sys.argv[1:]


def describe(frame):
    return f"{getattr(frame.f_code, 'co_qualname', frame.f_code.co_name)}:{frame.f_lineno}"


def frames_of_thread(thread):
    frame = sys._current_frames()[thread.ident]
    while frame:
        yield frame
        frame = frame.f_back


def frames_of_coroutine(awaited):
    """Outermost first. Only the collector shows what an asynchronous generator's step belongs to."""
    if type(awaited).__name__ == "async_generator_asend":
        awaited = gc.get_referents(awaited)[0]
    for frame, inner in ("cr_frame", "cr_await"), ("ag_frame", "ag_await"), ("gi_frame", "gi_yieldfrom"):
        if hasattr(awaited, frame):
            yield getattr(awaited, frame)
            yield from frames_of_coroutine(getattr(awaited, inner))


def start(name, work, *arguments):
    thread = threading.Thread(target=work, args=arguments, name=name, daemon=True)
    thread.start()
    return thread


def descend(depth):
    return descend(depth - 1) if depth else time.sleep(1000)


class Account:
    def __init__(self, peer):
        self.balance = sum(self.entries(peer))

    def entries(self, peer):
        yield len(peer.recv(1))


async def rows():
    await asyncio.sleep(1000)
    yield


async def page_through():
    async for _ in rows():
        pass


async def debit(lock):
    async with lock:
        await asyncio.Queue().get()


async def ask(peer):
    reader, _writer = await asyncio.open_connection(sock=peer)
    with contextlib.suppress(OSError):
        await reader.readline()


async def block_the_loop():
    descend(1)


async def wait_in_every_way(tasks, peers):
    lock = asyncio.Lock()
    named = {"pages": page_through(), "holder": debit(lock), "waiter": debit(lock), "other": ask(peers[0])}
    named[f"asks {peers[1].fileno()}"] = ask(peers[1])
    tasks += [asyncio.create_task(coroutine, name=name) for name, coroutine in named.items()]
    tasks.append(asyncio.current_task())
    await asyncio.gather(*tasks[:-1])


def wait_until_still(threads):
    def time_run_by(thread):
        with open(f"/proc/self/task/{thread.native_id}/schedstat") as times:
            return times.read()

    before = None
    while before != (before := [time_run_by(thread) for thread in threads]):
        time.sleep(0.1)


def blocked():
    pairs, tasks = [socket.socketpair() for _ in range(3)], []
    threads = [
        start("größe", Account, pairs[0][0]),
        start("deep", descend, 200),
        start("loop", asyncio.run, wait_in_every_way(tasks, [pairs[1][0], pairs[2][0]])),
    ]
    wait_until_still(threads)
    threads.append(start("held up", asyncio.run, block_the_loop()))
    wait_until_still(threads)
    for thread in threads:
        print(f"{thread.name}|{thread.native_id}", *map(describe, frames_of_thread(thread)), sep="\n")
    for task in tasks:
        print(f"{task.get_name()}|", *map(describe, reversed(list(frames_of_coroutine(task.get_coro())))), sep="\n")
    return pairs, tasks


def tick():
    while True:
        time.sleep(0.01)


def keep_gil():
    start("waiter", tick)
    os.write(1, b"ready\n")
    ctypes.PyDLL(None).sleep(60)
    os._exit(0)


# Function n calls only function n + 1, from line n. Each is compiled anew for every call.
def link(number, is_async):
    names = {"link": link, "rest": asyncio.sleep if is_async else time.sleep}
    call = f"link({number + 1}, {is_async})()" if number < 6 else f"rest({random.uniform(0, 0.003)})"
    source = f"async def f{number}(): await {call}" if is_async else f"def f{number}(): {call}"
    exec(compile("\n" * (number - 1) + source, "made.py", "exec"), names)
    return names[f"f{number}"]


def churn_threads():
    while True:
        start("brief", link(3, False)).join()
        link(1, False)()
        gc.collect(1)


async def churn_tasks():
    async def steady():
        while True:
            await link(1, True)()

    kept = [asyncio.create_task(steady()) for _ in range(3)]
    while kept:
        await asyncio.gather(*(link(number, True)() for number in range(1, 5)))


def busy():
    gc.set_threshold(10)
    sys.setswitchinterval(0.001)
    start("threads", churn_threads)
    start("tasks", asyncio.run, churn_tasks())


kept = globals()[MODE]()
print("ready", flush=True)
while os.path.exists(f"/proc/{TEST}"):
    time.sleep(1)
