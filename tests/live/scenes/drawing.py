"""Scenes from a seed."""

import itertools
from collections import namedtuple
from random import Random

from .scene import PARTITIONS, Scene
from .services import EVERY_SHAPE, PEERS, SERVICES, WAITS

BACKGROUNDS = ("long_poll", "metrics", "query", "server")
DIMENSIONS = {
    "client": tuple(name for name, service in SERVICES.items() if service.shapes),
    "shape": (*EVERY_SHAPE, "fan_out"),
    "peer": (*PEERS, "none"),
    "fault": ("none", "spike", "overload", "hang", "batching"),
    "wait": WAITS,
    "background": ("none", *BACKGROUNDS),
    "partitions": ("one", "all"),
    "onset": ("before", "after"),
    "transport": ("plaintext", "tls"),
    "command": ("report", "serve"),
}
WEIGHTS = {
    "fault": {"none": 4, "spike": 7, "overload": 3, "hang": 4},
    "wait": {"call": 4},
    "transport": {"plaintext": 2},
}
# Overload or a hang on the CPU would take a core from the scenes that play beside it.
WAITS_OF_FAULT = {"spike": WAITS, "overload": ("call", "sleep"), "hang": ("call", "sleep", "lock")}
FOR_EVER = 600_000
POOL_SIZE = 4

Plot = namedtuple("Plot", "fault wait shape peer")


class NoSuchSceneError(ValueError):
    pass


def plots(service, allowed):
    """Every combination that makes sense for the service."""
    for fault, shape, peer in itertools.product(allowed["fault"], allowed["shape"], allowed["peer"]):
        if shape not in service.shapes or peer not in (*service.peers, "none"):
            continue
        if fault == "none" or (fault == "batching" and shape == "batch" and service.lingers):
            yield Plot(fault, None, shape, peer)
        for wait in WAITS_OF_FAULT.get(fault, ()):
            if wait in service.waits and wait in allowed["wait"] and (wait, peer) != ("call", "none"):
                yield Plot(fault, wait, shape, peer)


def choose(random, dimension, values):
    values = sorted(set(values), key=str)
    return random.choices(values, [WEIGHTS.get(dimension, {}).get(value, 1) for value in values])[0]


def choose_plot(random, candidates):
    for dimension in Plot._fields:
        value = choose(random, dimension, [getattr(plot, dimension) for plot in candidates])
        candidates = [plot for plot in candidates if getattr(plot, dimension) == value]
    return candidates[0]


def choose_background(random, allowed):
    kinds = [kind for kind in BACKGROUNDS if kind in allowed]
    if not kinds or ("none" in allowed and random.random() < 1 / 3):
        return ()
    return tuple(sorted(random.sample(kinds, random.randint(1, len(kinds)))))


def ordinary_work(random, plot, rate, other_peers):
    """It keeps one thread at most a quarter busy."""
    if plot.peer == "none":
        return (f"spin {random.randint(1, 3)}",)
    peers = [plot.peer, random.choice(other_peers)] if other_peers and random.random() < 1 / 3 else [plot.peer]
    longest = 4 if plot.fault == "batching" else 250 // rate // len(peers)
    return tuple(f"{peer} {random.randint(2, longest)}" for peer in peers)


def overload_milliseconds(random, scene):
    """What a struck record must take for the handlers to fall behind. With no limit on them, it is itself late."""
    struck = 1 if scene.partitions == "one" else PARTITIONS
    handlers = {"partition": struck, "pool": POOL_SIZE, "fan_out": POOL_SIZE}.get(scene.shape, 1)
    if (scene.client, scene.shape) == ("sarama", "batch"):
        handlers = struck
    if scene.shape == "async":
        return random.randint(800, 1200)
    return round(random.uniform(1300, 1700) * handlers / (scene.rate * struck / PARTITIONS))


def add_fault(random, scene, plot):
    lengths = {"spike": random.randint(1200, 2000), "overload": overload_milliseconds(random, scene), "hang": FOR_EVER}
    milliseconds = lengths[plot.fault]
    if plot.wait == "lock":
        scene.step = "lock 0"
        scene.arguments["refresh"] = f"http://{{rates}}/rates?ms={milliseconds}"
    elif (plot.fault, plot.wait, plot.peer) == ("hang", "call", "postgres"):
        scene.step = "row_lock 0"
    else:
        name = {"call": plot.peer, "sleep": "sleep", "cpu": "spin"}[plot.wait]
        scene.step = f"{name} {milliseconds}"


def draw_scene(name, client, allowed):
    random, service = Random(name), SERVICES[client]
    plot = choose_plot(random, list(plots(service, allowed)))
    rate = random.choice([6, 10, 10, 20])
    other_peers = [peer for peer in service.peers if peer in allowed["peer"] and peer != plot.peer]
    scene = Scene(
        name,
        client,
        plot.shape,
        ordinary_work(random, plot, rate, other_peers),
        rate,
        plot.fault,
        background=choose_background(random, allowed["background"]),
        seed=random.getrandbits(32),
        arguments={"every": random.randint(2000, 4000)},
        **{each: choose(random, each, allowed[each]) for each in ("partitions", "onset", "transport", "command")},
    )
    if plot.shape in ("batch", "fan_out") and service.lingers:
        scene.arguments["linger"] = random.randint(2000, 4000) if plot.fault == "batching" else random.randint(50, 150)
    if plot.wait:
        add_fault(random, scene, plot)
    return scene


def draw(seed, count, **narrowed):
    """Clients are dealt like cards, so each comes equally often. A scene does not depend on `count`."""
    allowed = DIMENSIONS | narrowed
    clients = [client for client in DIMENSIONS["client"] if client in allowed["client"]]
    clients = [client for client in clients if any(plots(SERVICES[client], allowed))]
    if not clients:
        raise NoSuchSceneError("no client can play a scene within these limits")
    dealer = Random(seed)
    deck = itertools.chain.from_iterable(dealer.sample(clients, len(clients)) for _ in itertools.count())
    return [draw_scene(f"{seed}-{number:03}", next(deck), allowed) for number in range(count)]
