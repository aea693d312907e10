"""What a process that is no consumer loses. It is in scope, as it would be on a whole host."""

import os

import observers
from harness import cgroups
from harness.kernels import refusing
from harness.paths import BUILD
from harness.processes import wait_until
from measuring import (
    ON_ONE_CORE,
    Counted,
    cpu_added,
    cpu_each,
    interleave,
    nothing,
    print_heading,
    print_row,
    summarise,
)


def measure(stage, kind, rounds):
    group = stage.enter_context(cgroups.plain())
    command = [*ON_ONE_CORE, BUILD / "tests" / "bystander", kind, stage.directory / "count"]
    subject = Counted(stage.start([*cgroups.inside(group), *command]).pid, stage.directory / "count")
    wait_until(subject.count, "the bystander")
    tools = [
        nothing,
        lambda _: observers.whylag(["--cgroup", group]),
        lambda _: observers.whylag(["--cgroup", group], env=refusing("on_socket_send")),
        lambda _: observers.offcputime(os.getpid()),
    ]
    losses = (summarise([cpu_added(*each) for each in interleave(subject, tool, rounds)]) for tool in tools)
    print_row(kind, f"{cpu_each(subject.window()) * 1e9:,.0f} ns", *losses)


def run(new_stage, options):
    print_heading(
        "Bound by", "Each takes", "Control", "whylag", "whylag at `sys_exit`, as on 6.1", "offcputime, of another"
    )
    for kind in filter(options.only.search, ("syscalls", "switches", "loopback")):
        with new_stage() as stage:
            measure(stage, kind, options.rounds)
