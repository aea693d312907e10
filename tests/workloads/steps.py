"""What the Python workloads share: their arguments, the truth file and the steps. See README.md."""

import contextlib
import fcntl
import json
import mmap
import os
import resource
import select
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
import time

ARGUMENTS = dict(argument.split("=", 1) for argument in sys.argv[1:])
PROPERTIES = {name: value for name, value in ARGUMENTS.items() if "." in name}
TRUTH = os.open(ARGUMENTS["truth"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
SHARED_LOCK = threading.Lock()
HOARD = []


def tell(event, **fields):
    os.write(TRUTH, json.dumps({"event": event, **fields}).encode() + b"\n")


def redis_wait(milliseconds):
    seconds = f"{float(milliseconds) / 1000:.4f}"
    return f"*3\r\n$5\r\nBLPOP\r\n$5\r\nempty\r\n${len(seconds)}\r\n{seconds}\r\n".encode()


def open_uncached(path):
    file = open(path, "rb")  # noqa: SIM115
    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return file


def scribble():
    file, text = os.memfd_create("notes"), bytes(16 << 20)
    while True:
        os.pwrite(file, text, 0)


if "scribbler" in ARGUMENTS:
    threading.Thread(target=scribble, daemon=True).start()


class RetryError(Exception):
    """The record is to be fetched again."""


class Steps:
    def __init__(self, commit=None):
        self.commit = commit
        self.redis = socket.create_connection(("127.0.0.1", int(ARGUMENTS["redis"])))
        # Python waits in poll() on a socket that has a timeout.
        self.redis.settimeout(600 if ARGUMENTS.get("wait") == "poll" else None)

    def run(self, value):
        for step in filter(None, value.decode().split(";")):
            name, *arguments = step.split()
            getattr(self, name)(*arguments)

    def call(self, milliseconds):
        self.redis.sendall(redis_wait(milliseconds))
        self.redis.recv(64)

    def confide(self, port):
        context = ssl.create_default_context(cafile=ARGUMENTS["certificate"])
        with context.wrap_socket(
            socket.create_connection(("127.0.0.1", int(port))), server_hostname="127.0.0.1"
        ) as peer:
            for _ in range(3):
                peer.sendall(f"GET /{ARGUMENTS['password']} HTTP/1.1\r\n\r\n".encode())
                peer.recv(256)

    def parse(self, path):
        with open_uncached(path) as file:
            json.load(file)

    def map(self, path):
        with open_uncached(path) as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as mapped:
            sum(mapped[:: mmap.PAGESIZE])

    def fsync(self, path):
        with open(path, "ab", buffering=0) as file:
            file.write(bytes(128 << 10))
            os.fsync(file.fileno())

    def spin(self, milliseconds):
        end = time.thread_time() + float(milliseconds) / 1000
        while time.thread_time() < end:
            sum(range(1000))

    def sleep(self, milliseconds):
        time.sleep(float(milliseconds) / 1000)

    def event(self, milliseconds):
        threading.Event().wait(float(milliseconds) / 1000)

    def select(self, milliseconds):
        with select.epoll() as poller:
            poller.poll(float(milliseconds) / 1000)

    def lock(self, milliseconds):
        lock, held = threading.Lock(), threading.Event()

        def hold():
            with lock:
                held.set()
                self.sleep(milliseconds)

        threading.Thread(target=hold).start()
        held.wait()
        lock.acquire()

    def flock(self, path):
        holder = subprocess.Popen(["flock", path, "sh", "-c", "echo; sleep 0.7"], stdout=subprocess.PIPE)
        with holder, open(path, "a") as file:
            holder.stdout.readline()
            fcntl.flock(file, fcntl.LOCK_EX)

    def locked(self, milliseconds):
        with SHARED_LOCK:
            self.call(milliseconds)

    def decode(self, count):
        json.loads("[" + '{"sku": "a", "price": 1.5},' * int(count) + "0]")

    def resolve(self, name):
        with contextlib.suppress(socket.gaierror):
            socket.getaddrinfo(f"{time.time_ns()}.{name}", None, socket.AF_INET)

    def shout(self, size):
        print("x" * int(size), flush=True)

    def pad(self, _):
        pass

    def fail(self, _):
        raise RetryError

    def fork(self):
        if (child := os.fork()) == 0:
            os.execvp("true", ["true"])
        assert os.waitpid(child, 0)[1] == 0

    def become_itself(self):
        if "AGAIN" not in os.environ:
            os.execve(sys.executable, sys.orig_argv, os.environ | {"AGAIN": "1"})

    def scratch(self, directory):
        with tempfile.NamedTemporaryFile(dir=directory) as file:
            self.fsync(file.name)

    def visit(self, host, port):
        with socket.create_connection((host, int(port))) as peer:
            peer.sendall(b"GET / HTTP/1.1\r\n\r\n")
            peer.recv(64)

    def connect(self, port, count):
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
        for _ in range(int(count)):
            HOARD.append(socket.create_connection(("127.0.0.1", int(port))))
            HOARD[-1].send(b"hello")

    def threads(self, count):
        threading.stack_size(1 << 16)
        for _ in range(int(count)):
            threading.Thread(target=time.sleep, args=[3600], daemon=True).start()

    def aside(self, *step):
        threading.Thread(target=lambda: Steps().run(" ".join(step).encode()), daemon=True).start()

    def reconnect(self):
        """The new connection gets the descriptor of the old."""
        self.redis.close()
        self.__init__(self.commit)

    def tell_redis(self, text):
        self.redis.sendall(f"ECHO {text.upper()}\r\n".encode())
        self.redis.recv(256)

    def exit(self, status):
        os._exit(int(status))
