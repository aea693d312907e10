"""Namespaces of the tests' own: for mounts, and for networks with a link that can be narrow or lose packets."""

import contextlib
import ctypes
import subprocess

from .processes import running, wait_until

CLONE_NEWNET = 0x40000000
NEAR, FAR = "10.9.0.1", "10.9.0.2"


def run(command, prefix=()):
    subprocess.run([*map(str, prefix), *command.split()], check=True)


@contextlib.contextmanager
def own_network():
    """This thread, and all that it starts, is in it. Yields a prefix that runs a command at the link's far end."""
    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net") as home:
        assert libc.unshare(CLONE_NEWNET) == 0
        try:
            with running(["unshare", "--net", "sh", "-c", "echo; exec sleep infinity"], stdout=subprocess.PIPE) as far:
                wait_until(far.stdout.readline, "the far namespace")
                there = ["nsenter", "--net", "--target", far.pid]
                run(f"ip link add near type veth peer name far netns {far.pid}")
                for prefix, device, address in (((), "near", NEAR), (there, "far", FAR)):
                    run("ip link set lo up", prefix)
                    run(f"ip address add {address}/24 dev {device}", prefix)
                    run(f"ip link set {device} up", prefix)
                yield there
        finally:
            assert libc.setns(home.fileno(), CLONE_NEWNET) == 0


def with_mount(source, target):
    """A prefix that runs a command which sees `source` at `target`."""
    return ["unshare", "--mount", "sh", "-c", f'mount --bind {source} {target} && exec "$@"', "sh"]


@contextlib.contextmanager
def narrow(port, rate):
    """What this port sends on loopback comes at that rate, in packets of the usual size."""
    run("ip link set lo mtu 1500")
    run("tc qdisc add dev lo root handle 1: htb")
    try:
        run(f"tc class add dev lo parent 1: classid 1:1 htb rate {rate}")
        run(f"tc qdisc add dev lo parent 1:1 tbf rate {rate} burst 3k latency 10s")
        run(f"tc filter add dev lo parent 1: u32 match ip sport {port} 0xffff flowid 1:1")
        yield
    finally:
        run("tc qdisc del dev lo root")


@contextlib.contextmanager
def impatient():
    """What is sent to the far end is sent again sooner than a delayed acknowledgement is due."""
    route = f"{FAR} dev near rto_min 5ms"
    run(f"ip route add {route}")
    try:
        yield
    finally:
        run(f"ip route del {route}")


@contextlib.contextmanager
def losing(one_in, match, prefix=()):
    """Drops that share of the packets that bring data and match, where TCP cannot tell."""
    rule = f"INPUT -p tcp --tcp-flags PSH PSH {match} -m statistic --mode nth --every {one_in} --packet 0 -j DROP"
    run(f"iptables -A {rule}", prefix)
    try:
        yield
    finally:
        run(f"iptables -D {rule}", prefix)
