from confluent_kafka import Producer

READ_COMMITTED = {"isolation.level": "read_committed"}


def leave_transaction_open(stage):
    """Returns a step for a scenario. The transaction stays open for as long as that step is kept."""
    producer = Producer({"bootstrap.servers": stage.broker.address, "transactional.id": stage.group, "log_level": 0})
    producer.init_transactions(60)

    def step(stage):
        producer.begin_transaction()
        producer.produce(stage.topic, "call 2")
        producer.flush(30)

    return step
