"""Topics that are full, or that fill at a steady rate, and consumers that race through them."""

import contextlib
import json
import threading
import time

from confluent_kafka import Producer
from harness.processes import wait_until
from measuring import Counted

HEADER = ("traceparent", "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01")
HEADERS = [HEADER]


def values_of(size, random):
    """JSON that compresses about threefold."""

    def value():
        items = ({"sku": random.randrange(10**6), "price": random.randrange(10**4)} for _ in range(size // 20))
        return json.dumps(list(items))[:size].encode()

    return [value() for _ in range(max((2 << 20) // size, 1))] if size else [b""]


def producer_of(stage, **properties):
    return Producer({"bootstrap.servers": stage.broker.address, "log_level": 0} | properties)


def fill(stage, topic, size, codec):
    """Returns how many records there are."""
    stage.broker.create_topic(topic, 1)
    producer, values = (
        producer_of(stage, **{"compression.type": codec, "linger.ms": 100}),
        values_of(size, stage.random),
    )
    # A short lap keeps a client from fetching far ahead in one window, and only consuming in the next.
    count = (16 << 20) // max(size, 400)
    for number in range(count):
        producer.produce(topic, values[number % len(values)], headers=HEADERS)
        if number % 50_000 == 0:
            producer.flush()
    producer.flush()
    return count


@contextlib.contextmanager
def flowing(stage, topic, rate, size=1024, partitions=1):
    producer, values, stop = producer_of(stage), values_of(size, stage.random), threading.Event()

    def flow():
        start, sent = time.monotonic(), 0
        while not stop.wait(0.002):
            for number in range(sent, sent := int((time.monotonic() - start) * rate)):
                producer.produce(topic, values[number % len(values)], partition=number % partitions, headers=HEADERS)
            producer.poll(0)

    thread = threading.Thread(target=flow)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def start_racer(stage, client, arguments, name="racer", prefix=()):
    process = stage.start([*prefix, *stage.command(client, arguments, name)])
    return Counted(process.pid, stage.directory / f"{name}.count")


def warm_up(racer, client):
    wait_until(racer.count, "the first record")
    time.sleep(6 if "java" in client else 1)
