"""All that a running whylag's ring buffers have held, provided that they have not wrapped."""

import ctypes
import mmap
import os
import re
from pathlib import Path

PIDFD_GETFD = 438
RING_BUFFER = "map_type:\t27\n"


def contents_of_rings(pid):
    contents = []
    process = os.pidfd_open(pid)
    for entry in Path(f"/proc/{pid}/fdinfo").iterdir():
        try:
            info = entry.read_text()
        except FileNotFoundError:
            continue
        if RING_BUFFER not in info:
            continue
        size = int(re.search(r"max_entries:\t(\d+)", info)[1])
        ring = ctypes.CDLL(None).syscall(PIDFD_GETFD, process, int(entry.name), 0)
        with mmap.mmap(ring, mmap.PAGESIZE + size, prot=mmap.PROT_READ, offset=mmap.PAGESIZE) as pages:
            assert int.from_bytes(pages[:8], "little") < size
            contents.append(pages[:])
        os.close(ring)
    os.close(process)
    assert len(contents) == 2
    return b"".join(contents)
