import json
import os


def write_json(path, size):
    """About `size` bytes, synced: a dirty page cannot be dropped from the cache."""
    with open(path, "w") as file:
        json.dump([{"pair": f"C{i:06}", "rate": i / 8} for i in range(size // 39)], file)
        file.flush()
        os.fsync(file.fileno())
    return str(path)
