"""What a process that is no consumer loses. It is in scope, as it would be on a whole host."""

import functools

import load
import observers
from harness import cgroups
from harness.kernels import refusing
from harness.paths import BUILD
from harness.processes import wait_until
from measuring import ON_ONE_CORE, Counted, cpu_added, interleave, nothing, print_heading, print_row, summarise

KINDS = ("syscalls", "switches", "loopback")


def tools_on(stage, group):
    """The consumer is a JVM that has nothing to do."""
    traffic = stage.open_topic(stage.topic)
    traffic.send("")
    traffic.flush()
    consumer = load.start_racer(stage, "java-racer", {})
    load.warm_up(consumer, "java")
    alone, both = ["--cgroup", group], ["--cgroup", group, "--pid", consumer.pid]
    at_exit = functools.partial(observers.empty, names=("on_exit", *observers.SCHEDULER))
    return {
        "Control": nothing,
        "whylag, with no consumer in scope": lambda _: observers.whylag(alone),
        "Empty programs on the socket tracepoints": functools.partial(observers.empty, names=observers.SOCKETS),
        "whylag, with a consumer": lambda _: observers.whylag(both),
        "Empty programs on those and the scheduler's": observers.empty,
        "whylag, with `--jvm-attach` and no JVM": lambda _: observers.whylag(alone, "--jvm-attach"),
        "whylag, with `--jvm-attach` and a JVM": lambda _: observers.whylag(both, "--jvm-attach"),
        "whylag at `sys_exit`, as on 6.1, with a consumer": lambda _: observers.whylag(
            both, env=refusing("on_socket_send")
        ),
        "Empty programs at `sys_exit` and the scheduler's": at_exit,
    }


def losses_of(stage, group, kind, tools, rounds):
    command = [*ON_ONE_CORE, BUILD / "tests" / "bystander", kind, stage.directory / kind]
    process = stage.start([*cgroups.inside(group), *command])
    subject = Counted(process.pid, stage.directory / kind)
    wait_until(subject.count, "the bystander")
    losses = [
        summarise([cpu_added(*each) for each in interleave(subject, tool, rounds, seconds=0.15)]) for tool in tools
    ]
    process.kill()
    return losses


def run(new_stage, options):
    kinds = list(filter(options.only.search, KINDS))
    with new_stage() as stage:
        group = stage.enter_context(cgroups.plain())
        tools = tools_on(stage, group)
        columns = [losses_of(stage, group, kind, tools.values(), options.rounds) for kind in kinds]
    print_heading("Under", *(f"Bound by {kind}" for kind in kinds))
    for row in zip(tools, *columns, strict=True):
        print_row(*row)
