"""A consumer on confluent-kafka that only counts. A record `rewind N` has it read its partition N times more."""

import time

from confluent_kafka import Consumer, TopicPartition
from steps import ARGUMENTS, PROPERTIES, tell


def read_to_a_rewind(consumer, from_offset):
    count = 0
    while True:
        message = consumer.poll(1.0)
        if message is None or message.error():
            continue
        count += 1
        if message.offset() >= from_offset and message.value().startswith(b"rewind "):
            tell("lap", time=time.time(), records=count)
            return message


def consume():
    defaults = {"bootstrap.servers": ARGUMENTS["brokers"], "group.id": ARGUMENTS["group"]}
    consumer = Consumer(defaults | {"auto.offset.reset": "earliest"} | PROPERTIES)
    consumer.subscribe([ARGUMENTS["topic"]])
    while True:
        order = read_to_a_rewind(consumer, 0)
        for _ in range(int(order.value().split()[1])):
            consumer.seek(TopicPartition(order.topic(), order.partition(), 0))
            read_to_a_rewind(consumer, order.offset())


consume()
