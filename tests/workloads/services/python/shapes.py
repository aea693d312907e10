"""What the thread that polls does with each record."""

import collections
import os
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

from handler import handle
from settings import ARGUMENTS, SHAPE, WORKERS, seconds


def handle_or_exit(value):
    """An executor would swallow the exception."""
    try:
        handle(value)
    except Exception:
        traceback.print_exc()
        os._exit(1)


def dispatcher():
    pool, lanes = ThreadPoolExecutor(WORKERS), collections.defaultdict(lambda: ThreadPoolExecutor(1))
    return {
        "loop": lambda _, value: handle(value),
        "pool": lambda _, value: pool.submit(handle_or_exit, value),
        "partition": lambda partition, value: lanes[partition].submit(handle_or_exit, value),
    }[SHAPE]


def gather(take):
    """All that `take(timeout)` gives until `linger` has passed."""
    batch, deadline = [], time.monotonic() + seconds(ARGUMENTS["linger"])
    while (left := deadline - time.monotonic()) > 0:
        batch += take(left)
    return batch
