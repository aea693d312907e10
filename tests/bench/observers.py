"""whylag, and what a user would otherwise reach for. Each is a context that watches one process."""

import contextlib
import ctypes
import functools
import os
import signal
import subprocess
import time
from pathlib import Path

from harness.daemon import serving
from harness.paths import BUILD
from harness.processes import running, wait_until

SETTLE = 0.2
SOCKETS, SCHEDULER = ("on_send", "on_receive"), ("on_switch", "on_waking")
WITH_TRACEFS = ["unshare", "--mount", "sh", "-c", 'mount -t tracefs none /sys/kernel/tracing && exec "$@"', "sh"]

# Time off the CPU, time in socket reads, and each record's time from its hand-over to the next poll.
WAITS = """
tracepoint:sched:sched_switch /pid == $1/ { @left[tid] = nsecs; }
tracepoint:sched:sched_switch /@left[args->next_pid]/ {
  @off = hist(nsecs - @left[args->next_pid]); delete(@left[args->next_pid]);
}
tracepoint:sock:sock_recv_length /pid == $1/ { @received[tid] = sum(args->ret); }
BEGIN { printf("ready\\n"); }
"""
POLLS = """
uprobe:LIBRARY:rd_kafka_consumer_poll /pid == $1 && @taken[tid]/ { @handling = hist(nsecs - @taken[tid]); }
uretprobe:LIBRARY:rd_kafka_consumer_poll /pid == $1/ { @taken[tid] = nsecs; }
""".replace("LIBRARY", "/usr/lib/x86_64-linux-gnu/librdkafka.so.1")


@contextlib.contextmanager
def whylag(scope, *flags, settle=SETTLE, **options):
    with serving([*scope, *flags], **options) as daemon:
        time.sleep(settle)
        yield daemon.pid
        daemon.stop()


@functools.cache
def empty_programs():
    """The library, and its programs by name."""
    libbpf = ctypes.CDLL("libbpf.so.1")
    for function in ("bpf_object__open", "bpf_object__find_program_by_name", "bpf_program__attach"):
        getattr(libbpf, function).restype = ctypes.c_void_p
    built = BUILD / "tests" / "empty.bpf.o"
    subprocess.run(
        ["clang-16", "--target=bpf", "-O2", "-c", Path(__file__).with_name("empty.bpf.c"), "-o", built], check=True
    )
    loaded = ctypes.c_void_p(libbpf.bpf_object__open(bytes(built)))
    assert libbpf.bpf_object__load(loaded) == 0
    return libbpf, lambda name: ctypes.c_void_p(libbpf.bpf_object__find_program_by_name(loaded, name.encode()))


@contextlib.contextmanager
def empty(_pid, names=SOCKETS + SCHEDULER):
    libbpf, program = empty_programs()
    links = [libbpf.bpf_program__attach(program(name)) for name in names]
    assert all(links)
    try:
        yield None
    finally:
        for link in links:
            libbpf.bpf_link__destroy(ctypes.c_void_p(link))


def is_attached(process):
    assert process.poll() is None, f"{process.args} failed: {process.stderr.read()}"
    with contextlib.suppress(FileNotFoundError):
        return any("bpf_link" in os.readlink(each) for each in Path(f"/proc/{process.pid}/fd").iterdir())


@contextlib.contextmanager
def tracer(*command):
    with running([*WITH_TRACEFS, *command], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        if command[0] == "bpftrace":
            assert "ready\n" in iter(process.stdout.readline, ""), process.stderr.read()
        else:
            wait_until(lambda: is_attached(process), command[0])
        time.sleep(SETTLE)
        yield process.pid
        process.send_signal(signal.SIGKILL)


def offcputime(pid):
    return tracer("offcputime", "-p", pid)


def syscount(pid):
    return tracer("syscount", "-L", "-p", pid)


def bpftrace(pid):
    polls = POLLS if "librdkafka" in Path(f"/proc/{pid}/maps").read_text() else ""
    return tracer("bpftrace", "-B", "line", "-p", pid, "-e", polls + WAITS, pid)
