"""What a consumer loses, under whylag and under other tools."""

import itertools
import os
import signal
import statistics
from dataclasses import dataclass

import load
import observers
from measuring import (
    ON_ONE_CORE,
    cpu_added,
    interleave,
    print_heading,
    print_row,
    summarise,
    throughput_lost,
    time_added,
)

RIVALS = [observers.offcputime, observers.syscount, observers.bpftrace]
RIVALS_ROUNDS = 3


@dataclass(frozen=True)
class Case:
    name: str
    size: int = 1024
    rate: int = 0
    codec: str = "none"
    tls: bool = False
    ping: bool = False
    credit_lasts: float = 1


CASES = [
    Case("1,000 a second", rate=1000, credit_lasts=4),
    Case("10,000 a second", rate=10_000, credit_lasts=2.5),
    Case("flat out, 100 B", size=100),
    Case("flat out, 1 KiB"),
    Case("flat out, 100 KiB", size=100 << 10, credit_lasts=2.5),
    Case("flat out, lz4", codec="lz4"),
    Case("flat out, zstd", codec="zstd"),
    Case("flat out, TLS", tls=True),
    Case("flat out, a call each", size=100, ping=True),
]


def arguments_of(stage, client, case, filled):
    if case.rate:
        stage.broker.create_topic(stage.topic, 1)
        stage.enter_context(load.flowing(stage, stage.topic, case.rate, case.size))
        return {}
    topic = f"full-{case.size}-{case.codec}"
    if topic not in filled:
        filled[topic] = load.fill(stage, topic, case.size, case.codec)
    arguments = {"topic": topic, "lap": filled[topic]} | ({"ping": 1} if case.ping else {})
    if "java" not in client:
        # It would rest for a second whenever its queue was full.
        arguments |= {"queued.min.messages": 10**7, "queued.max.messages.kbytes": 2 * 10**6}
    if case.tls:
        trust = {"ssl.ca.location": stage.broker.certificate}
        if "java" in client:
            trust = {"ssl.truststore.type": "PEM", "ssl.truststore.location": stage.broker.certificate}
        arguments |= {"brokers": stage.broker.tls_address, "security.protocol": "SSL"} | trust
    return arguments


def under_opentelemetry(stage, plain, arguments):
    """The agent cannot be taken out again, so two JVMs take turns."""
    os.kill(plain.pid, signal.SIGSTOP)
    traced = load.start_racer(stage, "java-racer-opentelemetry", arguments | {"group": "traced"}, "traced", ON_ONE_CORE)
    load.warm_up(traced, "java")
    windows = []
    for number in range(2 * RIVALS_ROUNDS + 1):
        running, resting = (traced, plain) if number % 2 else (plain, traced)
        os.kill(resting.pid, signal.SIGSTOP)
        os.kill(running.pid, signal.SIGCONT)
        running.window(seconds=observers.SETTLE)
        windows.append(running.window())
    return [windows[at : at + 3] for at in range(0, 2 * RIVALS_ROUNDS, 2)]


def measure(stage, client, case, filled, options):
    arguments = arguments_of(stage, client, case, filled)
    racer = load.start_racer(stage, client, arguments, prefix=ON_ONE_CORE)
    load.warm_up(racer, client)

    def loss(rounds, measure=time_added if case.rate else cpu_added):
        return summarise([measure(*each) for each in rounds])

    def under(tool, rounds):
        return list(interleave(racer, tool, rounds, times_programs=True))

    def loss_and_programs(rounds):
        in_programs = statistics.median(during.share_in_programs for _, during, _ in rounds)
        return f"{loss(rounds)} ({in_programs:.1%})"

    own = under(lambda pid: observers.whylag(["--pid", pid], settle=case.credit_lasts), options.rounds)
    control = [(a[0], a[2], b[2]) for a, b in itertools.pairwise(own)]
    others = [""] * (len(RIVALS) + 1)
    if options.rivals:
        others = [loss_and_programs(under(rival, RIVALS_ROUNDS)) for rival in RIVALS]
        others.append(loss(under_opentelemetry(stage, racer, arguments)) if "java" in client else "")
    print_row(
        "Java" if "java" in client else "librdkafka",
        case.name,
        f"{sum(each[0].count for each in own) / sum(each[0].seconds for each in own):,.0f}",
        f"{sum(each[0].cpu for each in own) / sum(each[0].seconds for each in own):.0%}",
        loss(control),
        loss_and_programs(own),
        "" if case.rate else loss(own, throughput_lost),
        summarise([during.tool_cpu / during.seconds for _, during, _ in own]),
        *others,
    )


def run(new_stage, options):
    rivals = [each.__name__ for each in RIVALS]
    own = ["whylag", "By throughput", "whylag's CPU"]
    print_heading("Client", "Case", "Records/s", "Its CPU", "Control", *own, *rivals, "OpenTelemetry")
    filled = {}
    for client in ("racer", "java-racer"):
        for case in CASES:
            if options.only.search(f"{client} {case.name}"):
                with new_stage() as stage:
                    measure(stage, client, case, filled, options)
