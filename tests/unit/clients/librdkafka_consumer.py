"""A consumer of any librdkafka on its mock cluster, which librdkafka_test.cpp reads. It prints its handle, and then
each assigned partition as the library's own functions show it. On SIGUSR1 it closes.

Record n of partition p is at offset n, and partition p has 10 * (p + 1) records.
"""

import ctypes
import gc
import itertools
import os
import signal
import sys
import time
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_ssize_t, c_void_p

LIBRARY, MODE, TEST = sys.argv[1:]
PRODUCER, CONSUMER = 0, 1
TOPIC = b"orders"
COPY = 2
FETCH, TOPIC_AUTHORIZATION_FAILED = 1, 29


class Entry(ctypes.Structure):
    _fields_ = (("topic", c_char_p), ("partition", c_int), ("offset", c_int64))


class Library:
    def __init__(self):
        self.file = ctypes.CDLL(LIBRARY)

    def __getattr__(self, name):
        function = self.file[f"rd_kafka_{name}"]
        function.restype = c_void_p
        return lambda *arguments: c_void_p(function(*arguments))


kafka = Library()


def new_client(kind, settings):
    conf = kafka.conf_new()
    for name, value in {"log_level": "0", **settings}.items():
        kafka.conf_set(conf, name.encode(), value.encode(), None, c_size_t(0))
    return kafka.new(kind, conf, None, c_size_t(0))


def listed(offsets):
    entries = kafka.topic_partition_list_new(0)
    for partition, offset in offsets.items():
        entry = kafka.topic_partition_list_add(entries, TOPIC, partition)
        ctypes.cast(entry, POINTER(Entry)).contents.offset = offset
    return entries


def offset_by(function, partition, *arguments):
    entries = listed({partition: -1001})
    function(consumer, entries, *arguments)
    return ctypes.cast(kafka.topic_partition_list_find(entries, TOPIC, partition), POINTER(Entry)).contents.offset


def high_watermark(partition):
    low, high = c_int64(), c_int64()
    kafka.get_watermark_offsets(consumer, TOPIC, partition, byref(low), byref(high))
    return high.value


def take(count):
    while count:
        if message := kafka.consumer_poll(consumer, 100):
            kafka.message_destroy(message)
            count -= 1


def start_cluster():
    producer = new_client(PRODUCER, {"test.mock.num.brokers": "1", "batch.num.messages": "1"})
    cluster = kafka.handle_mock_cluster(producer)
    kafka.mock_topic_create(cluster, TOPIC, 4, 1)
    topic = kafka.topic_new(producer, TOPIC, None)
    for partition in range(4):
        for _ in range(10 * (partition + 1)):
            kafka.produce(topic, partition, COPY, b"x", c_size_t(1), None, c_size_t(0), None)
    kafka.flush(producer, 30_000)
    return cluster


def describe(partitions):
    for partition in partitions:
        position, committed = offset_by(kafka.position, partition), offset_by(kafka.committed, partition, 30_000)
        print(f"orders/{partition} at {position}, committed {committed}, of {high_watermark(partition)}")


def assign():
    kafka.assign(consumer, listed({0: 2}))
    take(5)
    kafka.incremental_assign(consumer, listed({2: 11}))
    kafka.pause_partitions(consumer, listed({0: 0}))
    take(4)
    kafka.commit(consumer, listed({0: 4, 2: 13}), 0)
    describe([0, 2])


def assign_and_never_poll():
    kafka.assign(consumer, listed({1: 6}))
    while high_watermark(1) < 0:
        time.sleep(0.01)


def subscribe():
    kafka.subscribe(consumer, listed({-1: 0}))
    take(100)
    kafka.commit(consumer, None, 0)
    describe(range(4))


def be_refused():
    errors = (c_int * 1000)(*[TOPIC_AUTHORIZATION_FAILED] * 1000)
    kafka.mock_push_request_errors_array(cluster, FETCH, c_ssize_t(len(errors)), errors)
    kafka.assign(consumer, listed({1: 6}))
    take(1)


# Partition p is only ever read from offset 10 * p on, and only partition 3 is ever paused.
def churn():
    print("ready", flush=True)
    for partitions in itertools.cycle([(0, 1), (3, 2, 1), (2,), (1, 3, 0)]):
        if not os.path.exists(f"/proc/{TEST}"):
            sys.exit()
        kafka.assign(consumer, listed({partition: 10 * partition for partition in partitions}))
        take(3)
        kafka.pause_partitions(consumer, listed({3: 0}))
        gc.collect()
        kafka.resume_partitions(consumer, listed({3: 0}))


signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
cluster = start_cluster()
consumer = new_client(
    CONSUMER,
    {
        "bootstrap.servers": ctypes.string_at(kafka.mock_cluster_bootstraps(cluster)).decode(),
        "group.id": "billing",
        "client.id": "till",
        "auto.offset.reset": "earliest",
        "enable.auto.commit": "false",
        "fetch.wait.max.ms": "10",
    },
)
print(consumer.value)
globals()[MODE]()
print("ready", flush=True)
while os.path.exists(f"/proc/{TEST}"):
    if signal.sigtimedwait([signal.SIGUSR1], 1):
        kafka.consumer_close(consumer)
        kafka.destroy(consumer)
