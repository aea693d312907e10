"""A consumer on kafka-python, or with `library=aiokafka` on aiokafka. See README.md."""

import asyncio
import ssl
import time

from steps import ARGUMENTS, PROPERTIES, Steps, redis_wait, tell

OPTIONS = {"bootstrap_servers": ARGUMENTS["brokers"], "group_id": ARGUMENTS["group"], "auto_offset_reset": "earliest"}
OPTIONS |= {name.replace(".", "_"): int(value) for name, value in PROPERTIES.items()}
if "password" in ARGUMENTS:
    OPTIONS |= {
        "security_protocol": "SASL_SSL",
        "ssl_context": ssl.create_default_context(cafile=ARGUMENTS["certificate"]),
    }
    OPTIONS |= {"sasl_mechanism": ARGUMENTS["mechanism"], "sasl_plain_username": ARGUMENTS["user"]}
    OPTIONS |= {"sasl_plain_password": ARGUMENTS["password"]}


def tell_work(start, record):
    tell("work", start=start, end=time.time(), records=[[record.topic, record.partition, record.offset]])


def consume_with_kafka_python():
    from kafka import KafkaConsumer

    steps = Steps()
    for record in KafkaConsumer(ARGUMENTS["topic"], **OPTIONS):
        start = time.time()
        steps.run(record.value or b"")
        tell_work(start, record)


async def consume_with_aiokafka():
    from aiokafka import AIOKafkaConsumer

    replies, requests = await asyncio.open_connection("127.0.0.1", int(ARGUMENTS["redis"]))

    async def call(milliseconds):
        requests.write(redis_wait(milliseconds))
        await replies.read(64)

    steps = {"call": call, "sleep": lambda milliseconds: asyncio.sleep(float(milliseconds) / 1000)}
    async with AIOKafkaConsumer(ARGUMENTS["topic"], **OPTIONS) as consumer:
        async for record in consumer:
            start = time.time()
            for step in filter(None, (record.value or b"").decode().split(";")):
                name, argument = step.split()
                await steps[name](argument)
            tell_work(start, record)


if ARGUMENTS["library"] == "aiokafka":
    asyncio.run(consume_with_aiokafka())
else:
    consume_with_kafka_python()
