import contextlib
import os
import signal
import socket
import subprocess
import time


def wait_until(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


def free_ports(count):
    with contextlib.ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


@contextlib.contextmanager
def reserved_port():
    """For a listener that comes much later. The kernel gives it to nobody who asks for a free one."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def wait_for_port(port, server):
    def is_open():
        assert server.poll() is None, f"{server.args[0]} exited with status {server.returncode}"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_until(is_open, f"{server.args[0]} to listen")


@contextlib.contextmanager
def running(command, **options):
    """Starts a process in a group of its own, and kills that group on leaving."""
    options.setdefault("stdin", subprocess.DEVNULL)
    with subprocess.Popen([str(part) for part in command], process_group=0, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def favour(pid):
    """Puts its threads ahead of the brokers, compilers and other suites, so that it waits only for what is planted."""
    for thread in os.listdir(f"/proc/{pid}/task"):
        with contextlib.suppress(ProcessLookupError):
            os.setpriority(os.PRIO_PROCESS, int(thread), -10)


def cpu_seconds(pid):
    """Of all its threads, to the nanosecond."""
    return time.clock_gettime(~pid << 3 | 2)
