"""A service on kafka-python. See ../README.md."""

import background
from handler import handle_all
from kafka import KafkaConsumer
from settings import ARGUMENTS, SHAPE
from shapes import dispatcher, gather


def take(timeout):
    return [record.value for records in consumer.poll(timeout * 1000).values() for record in records]


background.start()
tls = {"security_protocol": "SSL", "ssl_cafile": ARGUMENTS["certificate"]} if "certificate" in ARGUMENTS else {}
consumer = KafkaConsumer(
    ARGUMENTS["topic"],
    bootstrap_servers=ARGUMENTS["brokers"],
    group_id=ARGUMENTS["group"],
    auto_offset_reset="earliest",
    **tls,
)
if SHAPE == "batch":
    while True:
        if batch := gather(take):
            handle_all(batch)
            consumer.commit()
dispatch = dispatcher()
for record in consumer:
    dispatch(record.partition, record.value)
