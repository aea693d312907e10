"""Consumers on librdkafka's mock cluster, and bystanders, that python_duties_test.cpp reads. Each thread's or task's
name begins with its duty. Those that handle have hung on their first record, but for the one that waits for SIGUSR1.
"""

import asyncio
import contextlib
import inspect
import multiprocessing
import os
import queue
import select
import signal
import subprocess
import sys
import threading

import aiokafka
import confluent_kafka
import kafka

TEST = sys.argv[1]
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
producer = confluent_kafka.Producer({"test.mock.num.brokers": 1, "log_level": 0})
for topic in "full", "empty", "late":
    producer.produce(topic, b"x", partition=int(topic != "full"))
producer.flush()
BROKER = next(f"{each.host}:{each.port}" for each in producer.list_topics().brokers.values())
arrived = threading.Semaphore(0)
ROLES = []


def role(duty, *arguments):
    def register(work):
        ROLES.append((f"{duty} {work.__name__}", work, arguments))
        return work

    return register


def hang(*_):
    arrived.release()
    threading.Event().wait()


def on_confluent(topic):
    client = confluent_kafka.Consumer({"bootstrap.servers": BROKER, "group.id": topic, "log_level": 0})
    client.assign([confluent_kafka.TopicPartition(topic, 0, 0)])
    return client


def on_kafka_python(topic):
    client = kafka.KafkaConsumer(bootstrap_servers=BROKER, auto_offset_reset="earliest", api_version=(2, 1))
    client.assign([kafka.TopicPartition(topic, 0)])
    return client


async def on_aiokafka(topic):
    client = aiokafka.AIOKafkaConsumer(bootstrap_servers=BROKER, auto_offset_reset="earliest")
    await client.start()
    client.assign([aiokafka.TopicPartition(topic, 0)])
    return client


@role("handling")
def tersely():
    c = on_confluent("full")
    while True:
        m = c.poll(1)
        if m and not m.error():
            hang(m.value())


class Service:
    def take(self):
        return self.consumer.consume(1, 1)

    def run(self):
        self.consumer = on_confluent("full")
        while True:
            for message in self.take():
                hang(message)


@role("handling")
def through_a_method():
    Service().run()


def step(consumer):
    if consumer.poll(timeout_ms=100):
        hang()


@role("handling")
def step_by_step():
    client, steps = on_kafka_python("full"), [step]
    while True:
        steps[0](client)


@role("handling")
def by_iterating():
    with contextlib.closing(on_kafka_python("full")) as source:
        for record in source:
            hang(record)


def values_from(source):
    for record in source:
        yield record.value


@role("handling")
def through_a_generator():
    for value in values_from(on_kafka_python("full")):
        hang(value)


@role("handling")
async def by_async_for():
    async for _ in await on_aiokafka("full"):
        arrived.release()
        await asyncio.sleep(1000)


@role("handling")
async def in_batches():
    source = await on_aiokafka("full")
    while True:
        if await source.getmany(timeout_ms=100):
            arrived.release()
            await asyncio.sleep(1000)


@role("polling")
def then_handling():
    take = on_confluent("late").poll
    arrived.release()
    while True:
        if take(1000):
            hang()


@role("polling")
def idle_iterator():
    source = on_kafka_python("empty")
    arrived.release()
    list(source)


@role("polling")
async def idle_coroutine():
    source = await on_aiokafka("empty")
    arrived.release()
    await source.getone()


@role("unknown")
def delivery_reports():
    arrived.release()
    while True:
        producer.poll(1000)


@role("unknown", subprocess.Popen(["true"]), multiprocessing.Pipe()[0], select.poll())
def watchdog(child, pipe, poller):
    while True:
        child.poll(), pipe.poll(0), poller.poll(0)
        hang()


@role("unknown")
def after_a_first_poll():
    consumer = on_confluent("empty")
    consumer.poll(0)
    while not consumer.assignment():
        consumer.poll(0.1)
    hang()


def consume_for_ever(consumer):
    while True:
        consumer.poll(1000)


@role("unknown")
def supervisor():
    while True:
        threading.Thread(
            target=consume_for_ever, args=[on_confluent("empty")], name="polling child", daemon=True
        ).start()
        hang()


@role("unknown")
def metrics():
    consumer, reports = on_kafka_python("empty"), queue.Queue()
    while True:
        reports.put(consumer.metrics())
        hang(consumer)


async def run_coroutines():
    await asyncio.gather(
        *(asyncio.create_task(work(), name=name) for name, work, _ in ROLES if inspect.iscoroutinefunction(work))
    )


for name, work, arguments in ROLES:
    if not inspect.iscoroutinefunction(work):
        threading.Thread(target=work, args=arguments, name=name, daemon=True).start()
threading.Thread(target=asyncio.run, args=[run_coroutines()], name="unknown event loop", daemon=True).start()
for _ in ROLES:
    if not arrived.acquire(timeout=30):
        sys.exit("A consumer got no record.")
print(len(ROLES) + 2, "ready", sep="\n", flush=True)
while os.path.exists(f"/proc/{TEST}"):
    if signal.sigtimedwait([signal.SIGUSR1], 1):
        producer.produce("late", b"x", partition=0)
