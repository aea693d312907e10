"""A service on confluent-kafka. See ../README.md."""

import functools
from concurrent.futures import ThreadPoolExecutor

import background
from confluent_kafka import Consumer, Producer, TopicPartition
from handler import STEPS, handle, handle_all
from settings import ARGUMENTS, SHAPE, WORKERS, seconds
from shapes import dispatcher, gather
from truth import tell


@functools.cache
def producer():
    """Its buffer is small, so that it fills within a scene."""
    small = {"queue.buffering.max.messages": 5, "batch.num.messages": 1, "max.in.flight": 1}
    return Producer({"bootstrap.servers": ARGUMENTS["output_brokers"]} | small)


def produce(_):
    while True:
        try:
            producer().produce(ARGUMENTS["output"], b"billed")
            return producer().poll(0)
        except BufferError:
            producer().poll(1)


def values_of(messages):
    return [message.value() for message in messages if message is not None and not message.error()]


class Service:
    def __init__(self):
        self.open()
        STEPS.update(produce=produce, pause=self.pause, reopen=self.reopen, again=self.seek_back)

    def open(self):
        settings = {"bootstrap.servers": ARGUMENTS["brokers"], "group.id": ARGUMENTS["group"]}
        if "certificate" in ARGUMENTS:
            settings |= {"security.protocol": "SSL", "ssl.ca.location": ARGUMENTS["certificate"]}
        if "linger" in ARGUMENTS:
            settings["enable.auto.commit"] = False
        self.consumer = Consumer(settings | {"auto.offset.reset": "earliest"})
        self.consumer.subscribe([ARGUMENTS["topic"]])

    def reopen(self, _):
        self.consumer.close()
        self.open()

    def pause(self, _):
        self.consumer.pause([TopicPartition(ARGUMENTS["topic"], self.message.partition())])
        tell("begin", b"", "paused")

    def seek_back(self, _):
        self.consumer.seek(TopicPartition(ARGUMENTS["topic"], self.message.partition(), self.message.offset()))

    def take_batch(self):
        if SHAPE == "fifty_polls":
            return values_of([self.consumer.poll(seconds(ARGUMENTS["linger"]) / 50) for _ in range(50)])
        if SHAPE == "timed_polls":
            return gather(lambda timeout: values_of([self.consumer.poll(timeout)]))
        return values_of(self.consumer.consume(500, seconds(ARGUMENTS["linger"])))

    def run_in_batches(self):
        pool = ThreadPoolExecutor(WORKERS)
        while True:
            if batch := self.take_batch():
                if SHAPE == "fan_out":
                    list(pool.map(handle, batch))
                else:
                    handle_all(batch)
                self.consumer.commit(asynchronous=False)

    def run_one_by_one(self):
        dispatch = dispatcher()
        while True:
            self.message = self.consumer.poll(1.0)
            for value in values_of([self.message]):
                dispatch(self.message.partition(), value)


background.start()
if "linger" in ARGUMENTS:
    Service().run_in_batches()
else:
    Service().run_one_by_one()
