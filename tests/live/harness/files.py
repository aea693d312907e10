import contextlib
import json
import os
import threading


def write_json(path, size):
    """About `size` bytes, synced: a dirty page cannot be dropped from the cache."""
    with open(path, "w") as file:
        json.dump([{"pair": f"C{i:06}", "rate": i / 8} for i in range(size // 39)], file)
        file.flush()
        os.fsync(file.fileno())
    return str(path)


@contextlib.contextmanager
def kept_out_of_the_cache(path):
    stop = threading.Event()

    def drop():
        with open(path) as file:
            while not stop.wait(0.02):
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    threading.Thread(target=drop).start()
    try:
        yield
    finally:
        stop.set()
