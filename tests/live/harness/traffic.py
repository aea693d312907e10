import contextlib
import threading
import time
from dataclasses import dataclass

from confluent_kafka import Producer


@dataclass
class Sent:
    steps: str
    trace_id: str
    is_fault: bool
    time: float
    partition: int | None = None
    offset: int | None = None


class Traffic:
    """Produces records to one topic, each with a trace ID of its own, and remembers where they landed."""

    def __init__(self, broker, topic, partitions, random, properties):
        self.topic, self.partitions, self.random = topic, partitions, random
        self.producer = Producer({"bootstrap.servers": broker.address, "linger.ms": 0, "log_level": 0} | properties)
        self.producer.list_topics(topic, 30)
        self.sent = []
        self.clock_ahead = 0
        self.hot_share = 0  # of the records, those that go to partition 0 in any case

    def send(self, steps, is_fault=False):
        record = Sent(steps, f"{self.random.getrandbits(128):032x}", is_fault, time.time())
        self.sent.append(record)

        def delivered(error, message):
            assert error is None, error
            record.partition, record.offset = message.partition(), message.offset()

        self.producer.produce(
            self.topic,
            steps,
            partition=0 if self.random.random() < self.hot_share else len(self.sent) % self.partitions,
            headers=[("tenant", b"a" * 40), ("traceparent", f"00-{record.trace_id}-00f067aa0ba902b7-01")],
            timestamp=int((time.time() + self.clock_ahead) * 1000),
            on_delivery=delivered,
        )
        self.producer.poll(0)

    def load(self, values, seconds_ago=0):
        """In bulk: with no trace IDs, and not remembered."""
        timestamp = int((time.time() - seconds_ago) * 1000)
        for number, value in enumerate(values):
            self.producer.produce(self.topic, value, partition=number % self.partitions, timestamp=timestamp)
            if number % 50_000 == 0:
                self.flush()
        self.flush()

    def use_all_partitions(self):
        self.partitions = len(self.producer.list_topics(self.topic, 30).topics[self.topic].partitions)

    def flush(self):
        assert self.producer.flush(30) == 0

    @contextlib.contextmanager
    def flowing(self, rate, steps):
        """Sends `rate` records a second. Yields a list: a (time, steps) put in it replaces the record of that time."""
        stop, faults = threading.Event(), []

        def flow():
            due = time.monotonic()
            while rate and not stop.wait(max(due - time.monotonic(), 0)):
                is_fault = bool(faults) and faults[0][0] <= time.monotonic()
                self.send(faults.pop(0)[1] if is_fault else steps, is_fault)
                due += 1 / rate

        thread = threading.Thread(target=flow)
        thread.start()
        try:
            yield faults
        finally:
            stop.set()
            thread.join()
            self.flush()
