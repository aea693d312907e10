"""A consumer on confluent-kafka with the bad habits that its arguments and records ask for. See README.md."""

import time

from confluent_kafka import Consumer, TopicPartition
from steps import ARGUMENTS, PROPERTIES, Steps, tell


class Misbehaving(Steps):
    def __init__(self):
        super().__init__()
        defaults = {"bootstrap.servers": ARGUMENTS["brokers"], "group.id": ARGUMENTS["group"]}
        self.consumer = Consumer(defaults | {"auto.offset.reset": "earliest"} | PROPERTIES)
        self.consumer.subscribe(ARGUMENTS["topic"].split(","), on_assign=self.assigned, on_revoke=self.revoked)
        self.message = None
        self.pauses_around_work = False

    def assigned(self, _, partitions):
        tell("assign", time=time.time(), partitions=len(partitions))

    def revoked(self, *_):
        tell("revoke", time=time.time())
        self.run(ARGUMENTS.get("on_revoke", "").encode())
        tell("revoked", time=time.time())

    def pause(self):
        self.consumer.pause([TopicPartition(self.message.topic(), self.message.partition())])

    def pause_around_each(self):
        self.pauses_around_work = True

    def take(self):
        """The first record is taken alone, so that a test need not wait for a batch to know that it has begun."""
        if "gather" in ARGUMENTS and self.message is not None:
            taken = self.consumer.consume(1000, float(ARGUMENTS["gather"]))
        else:
            taken = [self.consumer.poll(1.0)]
        return [message for message in taken if message is not None and not message.error()]

    def handle(self, messages):
        start = time.time()
        for message in messages:
            self.message = message
            self.run(message.value() or b"")
        tell("work", start=start, end=time.time(), records=[[m.topic(), m.partition(), m.offset()] for m in messages])

    def consume(self):
        while True:
            if not (messages := self.take()):
                continue
            paused = self.consumer.assignment() if self.pauses_around_work else []
            if paused:
                self.consumer.pause(paused)
            self.handle(messages)
            if paused:
                self.consumer.resume(paused)
            self.run(ARGUMENTS.get("after_work", "").encode())


Misbehaving().consume()
