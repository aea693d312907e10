"""A consumer on confluent-kafka, whose wheel carries its own librdkafka. See README.md."""

import queue
import signal
import threading
import time

from confluent_kafka import Consumer, Producer, TopicPartition
from steps import ARGUMENTS, PROPERTIES, RetryError, Steps, tell

stopping = threading.Event()


def handle(messages, steps):
    start = time.time()
    for message in messages:
        steps.run(message.value() or b"")
    tell("work", start=start, end=time.time(), records=[[m.topic(), m.partition(), m.offset()] for m in messages])


def work_from(handed):
    steps = Steps()
    while True:
        handle(handed.get(), steps)


def consume(group, topic):
    defaults = {"bootstrap.servers": ARGUMENTS["brokers"], "group.id": group, "auto.offset.reset": "earliest"}
    if "password" in ARGUMENTS:
        defaults |= {"security.protocol": "SASL_SSL", "ssl.ca.location": ARGUMENTS["certificate"]}
        defaults |= {"sasl.mechanism": ARGUMENTS["mechanism"], "sasl.username": ARGUMENTS["user"]}
        defaults |= {"sasl.password": ARGUMENTS["password"]}
    consumer = Consumer(defaults | PROPERTIES)
    consumer.subscribe(
        [topic],
        on_assign=lambda *_: tell("assign", time=time.time()),
        on_revoke=lambda *_: tell("revoke", time=time.time()),
    )
    steps = Steps(commit=lambda: consumer.commit(asynchronous=False))
    if "relay" in ARGUMENTS:
        producer = Producer({"bootstrap.servers": ARGUMENTS["brokers"]})
        steps.relay = lambda text: (producer.produce(ARGUMENTS["relay"], text[::-1]), producer.flush())
    handed = queue.Queue()
    workers = int(ARGUMENTS.get("workers", 0))
    for _ in range(workers):
        threading.Thread(target=work_from, args=[handed], daemon=True).start()

    while not stopping.is_set():
        taken = consumer.consume(10, 0.1) if ARGUMENTS.get("api") == "batch" else [consumer.poll(1.0)]
        messages = [message for message in taken if message is not None and not message.error()]
        if messages and workers:
            handed.put(messages)
        elif messages:
            try:
                handle(messages, steps)
            except RetryError:
                consumer.seek(TopicPartition(topic, messages[0].partition(), messages[0].offset()))
    consumer.close()


signal.signal(signal.SIGTERM, lambda *_: stopping.set())
if "also" in ARGUMENTS:
    threading.Thread(target=consume, args=ARGUMENTS["also"].split(":")).start()
for _ in range(int(ARGUMENTS.get("members", 1)) - 1):
    threading.Thread(target=consume, args=[ARGUMENTS["group"], ARGUMENTS["topic"]]).start()
consume(ARGUMENTS["group"], ARGUMENTS["topic"])
