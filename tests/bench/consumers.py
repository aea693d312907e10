"""What a consumer loses, under whylag and under other tools."""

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
    nothing,
    print_heading,
    print_row,
    profile_of,
    summarise,
    time_added,
)

RIVALS = [observers.offcputime, observers.syscount, observers.bpftrace]
RIVALS_ROUNDS = 3
LIBRDKAFKA, JAVA = "racer", "java-racer"


@dataclass(frozen=True)
class Case:
    client: str
    name: str
    size: int = 1024
    rate: int = 0
    codec: str = "none"
    ping: bool = False
    flags: tuple = ()
    credit_lasts: float = 0.6
    has_rivals: bool = False


CASES = [
    Case(LIBRDKAFKA, "1,000 a second", rate=1000, credit_lasts=4),
    Case(LIBRDKAFKA, "10,000 a second", rate=10_000, credit_lasts=2.5, has_rivals=True),
    Case(LIBRDKAFKA, "10,000 a second, `--tls`", rate=10_000, flags=("--tls",), credit_lasts=3),
    Case(LIBRDKAFKA, "flat out, 100 B", size=100),
    Case(LIBRDKAFKA, "flat out, 1 KiB", has_rivals=True),
    Case(LIBRDKAFKA, "flat out, zstd", codec="zstd"),
    Case(LIBRDKAFKA, "flat out, `--tls`", flags=("--tls",), credit_lasts=3),
    Case(LIBRDKAFKA, "flat out, a call each", size=100, ping=True, has_rivals=True),
    Case(JAVA, "10,000 a second", rate=10_000, credit_lasts=2.5),
    Case(JAVA, "flat out, 1 KiB"),
    Case(JAVA, "flat out, `--jvm-attach`", flags=("--jvm-attach",), credit_lasts=7),
    Case(JAVA, "flat out, a call each", size=100, ping=True, has_rivals=True),
]


def use_tls(stage):
    """A broker that has only the quick compiler encrypts 15 MB a second, which leaves its consumer nearly idle."""
    broker = stage.use_own_broker(compiler_level=4)
    return {"brokers": broker.tls_address, "security.protocol": "SSL", "ssl.ca.location": broker.certificate}


def arguments_of(stage, case, filled):
    if case.rate:
        stage.broker.create_topic(stage.topic, 1)
        stage.enter_context(load.flowing(stage, stage.topic, case.rate, case.size))
        return {}
    topic = f"full-{case.size}-{case.codec}"
    place = (stage.broker.address, topic)
    if place not in filled:
        filled[place] = load.fill(stage, topic, case.size, case.codec)
    arguments = {"topic": topic, "lap": filled[place]} | ({"ping": 1} if case.ping else {})
    arguments["fetch.wait.max.ms" if case.client == LIBRDKAFKA else "fetch.max.wait.ms"] = 10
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


def measure(stage, case, filled, options):
    tls = use_tls(stage) if "--tls" in case.flags else {}
    arguments = arguments_of(stage, case, filled) | tls
    racer = load.start_racer(stage, case.client, arguments, prefix=ON_ONE_CORE)
    # A twin that made calls would pay for the tracepoints too, and so hide that part of the loss.
    if not case.ping:
        racer.twin = load.start_racer(
            stage, case.client, arguments | {"group": f"twin-{stage.group}"}, "twin", ON_ONE_CORE
        )
        load.warm_up(racer.twin, "")
    load.warm_up(racer, case.client)

    def loss(rounds):
        return summarise([(time_added if case.rate else cpu_added)(*each) for each in rounds])

    def whylag(pid):
        return observers.whylag(["--pid", pid], *case.flags, settle=case.credit_lasts)

    # What has no steady rate gets more rounds, and most if it has no twin either.
    rounds = options.rounds * (1 if case.rate else 5 if case.ping else 2)
    own = list(interleave(racer, whylag, rounds, times_programs=True))
    control = loss(interleave(racer, nothing, rounds))
    others = [""] * (len(RIVALS) + 2)
    if options.rivals and case.has_rivals:
        others = [loss(interleave(racer, observers.empty, rounds))]
        others += [loss(interleave(racer, each, RIVALS_ROUNDS)) for each in RIVALS]
        others.append(loss(under_opentelemetry(stage, racer, arguments)) if case.client == JAVA else "")
    print_row(
        "Java" if case.client == JAVA else "librdkafka",
        case.name,
        f"{sum(each[0].count for each in own) / sum(each[0].seconds for each in own):,.0f}",
        control,
        loss(own),
        profile_of([during for _, during, _ in own]),
        f"{statistics.median(during.tool_cpu / during.seconds for _, during, _ in own):.1%}",
        *others,
    )


def run(new_stage, options):
    rivals = [*(each.__name__ for each in RIVALS), "OpenTelemetry"]
    print_heading(
        "Client", "Case", "Records/s", "Control", "whylag", "In its programs", "Its CPU", "Empty programs", *rivals
    )
    filled = {}
    for case in CASES:
        if options.only.search(f"{case.client} {case.name}"):
            with new_stage() as stage:
                measure(stage, case, filled, options)
