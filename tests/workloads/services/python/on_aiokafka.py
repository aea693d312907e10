"""A service on aiokafka. See ../README.md."""

import asyncio
import ssl
import time

import async_background as background
import async_peers as peers
from aiokafka import AIOKafkaConsumer
from scoring import score
from settings import ARGUMENTS, SHAPE, WORKERS, seconds
from truth import tell, told_steps

AWAITED_STEPS = {
    "postgres": peers.query,
    "row_lock": peers.debit,
    "http": peers.get_balance,
    "grpc": peers.quote,
    "redis": peers.await_key,
    "sleep": lambda milliseconds: asyncio.sleep(seconds(milliseconds)),
    "lock": lambda _: background.read_rates(),
}


async def run_steps(value):
    for name, amount in told_steps(value):
        if name == "spin":
            score(amount)
        else:
            await AWAITED_STEPS[name](amount)


async def handle(value):
    await run_steps(value)
    tell("done", value)


async def work_from(queue):
    while True:
        await handle(await queue.get())


async def consume_in_batches(consumer):
    while True:
        batch, deadline = [], time.monotonic() + seconds(ARGUMENTS["linger"])
        while (left := deadline - time.monotonic()) > 0.001:
            for records in (await consumer.getmany(timeout_ms=left * 1000)).values():
                batch += [record.value for record in records]
        for value in batch:
            await run_steps(value)
        for value in batch:
            tell("done", value)
        if batch:
            await consumer.commit()


async def consume_one_by_one(consumer, tasks):
    queues = {}
    async for record in consumer:
        if SHAPE == "loop":
            await handle(record.value)
        elif SHAPE == "async":
            tasks.create_task(handle(record.value))
        else:
            lane, workers = {"partition": (record.partition, 1), "pool": ("all", WORKERS)}[SHAPE]
            if lane not in queues:
                queues[lane] = asyncio.Queue()
                for _ in range(workers):
                    tasks.create_task(work_from(queues[lane]))
            await queues[lane].put(record.value)


async def main():
    options = {"bootstrap_servers": ARGUMENTS["brokers"], "group_id": ARGUMENTS["group"]}
    if "certificate" in ARGUMENTS:
        trust = ssl.create_default_context(cafile=ARGUMENTS["certificate"])
        options |= {"security_protocol": "SSL", "ssl_context": trust}
    consumer = AIOKafkaConsumer(ARGUMENTS["topic"], auto_offset_reset="earliest", **options)
    async with consumer, asyncio.TaskGroup() as tasks:
        background.start(tasks)
        await (consume_in_batches(consumer) if SHAPE == "batch" else consume_one_by_one(consumer, tasks))


asyncio.run(main())
