"""Fixed scenes, each for a kind of fault that has fooled whylag. The number is the incident's."""

from dataclasses import replace

from .drawing import BACKGROUNDS, FOR_EVER
from .peers import PASSING_PEERS
from .scene import Scene

SPIKES = {"fault": "spike", "step": "http 1500"}
HUNG = {"fault": "hang", "step": f"http {FOR_EVER}", "partitions": "one", "onset": "before"}
HUNG_IN_GRPC = HUNG | {"step": f"grpc {FOR_EVER}", "partitions": "all"}
CHATTY = {"background": ("long_poll", "metrics")}
BUSY = {"background": BACKGROUNDS}
TIMER = {"fault": "spike", "step": "sleep 1500", "work": ("sleep 15",)}
QUERIES = {"work": ("postgres 10",)}
BATCHING = {"fault": "batching", "work": ("postgres 2",)}
AFTER_CALM = {"command": "serve", "calm": 60}
FILLS_A_REQUEST = "produce " + "0" * 15_000
ROW_LOCK = QUERIES | HUNG | {"step": "row_lock 0", "line": ("java/Database.java", "statement.execute()")}
GO_GET = ("go/handler.go", "http.Get(")
JAVA_GET = ("java/JdkWeb.java", "CLIENT.send(")
PYTHON = "confluent-kafka"


def locked_for(milliseconds):
    arguments = {"refresh": f"http://{{rates}}/rates?ms={milliseconds}"}
    return {"fault": "spike", "step": "lock 0", "arguments": arguments}


SCENES = [
    Scene("50-row-lock", "spring", "partition", **ROW_LOCK),
    Scene("50-row-lock-behind-tls", "spring", "partition", transport="tls", **ROW_LOCK),
    Scene("50-connect-sink", "connect-sink", "partition", **ROW_LOCK),
    Scene("51-hung-claim", "sarama", "partition", line=GO_GET, **HUNG),
    Scene("52-hung-python", PYTHON, line=("python/peers.py", "session().get(BALANCE"), **HUNG, **CHATTY),
    Scene("52-hung-curl", "c++", transport="tls", **HUNG, **CHATTY),
    Scene("52-hung-java", "java", line=JAVA_GET, **HUNG),
    Scene("52-hung-franz-go", "franz-go", line=GO_GET, **HUNG),
    Scene("52-hung-kafkajs", "kafkajs", **HUNG),
    Scene("53-java-tls", "java", transport="tls", line=JAVA_GET, **SPIKES),
    *(
        Scene(f"53-{client}-tls", client, transport="tls", **SPIKES, **CHATTY)
        for client in ("aiokafka", "kafka-python")
    ),
    Scene("54-regex", "java", fault="spike", step="spin 1500", line=("java/Handler.java", "ADDRESS.matcher")),
    Scene("54-python-function", PYTHON, fault="spike", step="spin 1500"),
    Scene("54-node-function", "kafkajs", fault="spike", step="spin 1500"),
    Scene("55-paused", PYTHON, fault="once", step="pause 0", partitions="one", onset="before"),
    Scene("55-paused-while-watched", PYTHON, fault="once", step="pause 0", partitions="one"),
    *(
        Scene(
            name,
            "streams",
            fault="restore",
            arguments={"restore": 120_000},
            topics=("{group}-orders-changelog",),
            ready_on="forwarded",
            flags=flags,
        )
        for name, flags in (("56-restoring", ()), ("56-restoring-with-agent", ("--jvm-attach",)))
    ),
    Scene("57-retry-topic", "spring", "retry_topic", fault="spike", step="back_off 5000"),
    Scene(
        "58-old-streams",
        "streams-3.1",
        arguments={"restore": 0},
        topics=("{group}-orders-changelog",),
        flags=("--jvm-attach",),
        **SPIKES,
    ),
    Scene("58-external-pie", "franz-go-pie", **SPIKES),
    *(Scene(f"59-{client}", client, **SPIKES, **CHATTY) for client in ("franz-go", "kafka-go", "confluent-kafka-go")),
    Scene("60-scheduled-query", "spring", background=("query", "server"), **SPIKES),
    Scene("61-fastapi", "aiokafka", background=("server",), **TIMER),
    Scene("62-timer", "kafkajs", background=("long_poll",), **TIMER),
    Scene("62-unawaited-timer", "kafkajs", "async", **TIMER | {"work": ("spin 2",)}, **BUSY),
    Scene("62-hung-in-a-timer", "kafkajs", **HUNG | {"step": f"sleep {FOR_EVER}"}),
    Scene("63-healthy-pool", PYTHON, "pool", ("http 100",), background=("metrics",), arguments={"every": 5000}),
    *(Scene(f"64-healthy-{client}", client, **BUSY) for client in ("franz-go", "kafkajs", "spring")),
    Scene("65-sleep", "sarama", "partition", fault="spike", step="sleep 1500"),
    Scene("65-mutex", "sarama", "partition", **locked_for(1500)),
    Scene("65-python-lock", "kafka-python", "pool", **locked_for(1500)),
    Scene("66-hung-grpc", PYTHON, "partition", ("grpc 15",), **HUNG_IN_GRPC),
    Scene("66-shared-grpc", "sarama", "partition", ("grpc 15",), fault="spike", step="grpc 1500"),
    Scene("67-http-client", "java", **SPIKES),
    Scene("67-http-client-with-agent", "java", flags=("--jvm-attach",), **SPIKES),
    Scene("68-synchronized", "java", **locked_for(2000)),
    Scene("68-empty-pool", "spring", fault="spike", step="connection 0", arguments={"connections": 1, "query": 2000}),
    Scene("69-subprocess", PYTHON, work=("subprocess 5",), rate=3, fault="spike", step="subprocess 1500"),
    Scene("69-process-pool", PYTHON, work=("child 15",), fault="spike", step="child 1500", arguments={"children": 2}),
    Scene("69-rsyslog", "rsyslog", **SPIKES),
    Scene("70-executor-map", PYTHON, "fan_out", arguments={"linger": 100}, **SPIKES),
    Scene("71-consume-500", PYTHON, "batch", arguments={"linger": 5000}, **BATCHING),
    Scene("71-fifty-polls", PYTHON, "fifty_polls", arguments={"linger": 5000}, **BATCHING),
    Scene("72-sarama-batches", "sarama", "batch", arguments={"linger": 2000}, **BATCHING),
    Scene("72-gather", PYTHON, "timed_polls", arguments={"linger": 2000}, **BATCHING),
    Scene(
        "73-full-producer",
        PYTHON,
        work=("spin 1",),
        fault="overload",
        step="produce 0",
        onset="before",
        arguments={"output_brokers": "{far_broker}", "output": "{topic}-billed"},
        topics=("{topic}-billed",),
    ),
    Scene(
        "73-mirror-maker",
        "mirror-maker",
        work=("produce 0",),
        fault="overload",
        step=FILLS_A_REQUEST,
        onset="before",
        arguments={"output_brokers": "{far_broker}"},
    ),
    Scene("74-reactor", "reactor-kafka", fault="overload", step="http 185", onset="before"),
    Scene("75-healthy-cgo", "confluent-kafka-go"),
    Scene("76-flowing-mode", "node-rdkafka", fault="once", step="http 5000"),
    Scene("77-pool-after-calm", PYTHON, "pool", **SPIKES, **AFTER_CALM),
    # A pool's spikes delay too few records to move the p99 of a replay, which covers the calm too.
    Scene("77-stalled-pool", PYTHON, "pool", fault="overload", step="http 1500", partitions="one", **AFTER_CALM),
    Scene("77-pinged-peer", "franz-go", arguments={"metrics": "http://{http}/ping?ms=1"}, **SPIKES, **AFTER_CALM),
    Scene("77-new-consumer", PYTHON, during_calm=("reopen 0",), **SPIKES, **AFTER_CALM),
    Scene(
        "77-passing-peers",
        PYTHON,
        during_calm=tuple(f"visit {number + 1}" for number in range(PASSING_PEERS)),
        **SPIKES,
        **AFTER_CALM,
    ),
    Scene("78-virtual-thread-each", "java-newest", "async", **SPIKES, **BUSY),
    Scene("78-virtual-thread-asleep", "java-newest", "async", **TIMER, **BUSY),
    Scene("78-virtual-thread-hung", "java-newest", "async", **HUNG, **BUSY),
    Scene("78-healthy-virtual-threads", "java-newest", "async", **BUSY),
    Scene("78-goroutine-each", "franz-go", "async", background=("server",), **SPIKES),
    Scene(
        "79-overloaded-executor",
        "java",
        "partition",
        transport="tls",
        **HUNG | {"fault": "overload", "step": "sleep 400"},
    ),
    Scene("79-hung-pool", "spring", "pool", ("grpc 9",), transport="tls", **HUNG_IN_GRPC, background=("server",)),
    Scene("79-computing-pool", "sarama", "pool", ("spin 2",), fault="spike", step="spin 1500", transport="tls", **BUSY),
]


def named(seed):
    return [replace(scene, seed=f"{seed}-{scene.name}") for scene in SCENES]
