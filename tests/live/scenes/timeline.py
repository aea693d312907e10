"""What a service was doing at each instant, by its own clock."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter, namedtuple
from dataclasses import dataclass

# Each step's cause, and the peer that it waits for.
CAUSES = {
    "postgres": ("call", "postgres"),
    "row_lock": ("call", "postgres"),
    "http": ("call", "http"),
    "subprocess": ("call", "http"),
    "child": ("call", "http"),
    "grpc": ("call", "grpc"),
    "redis": ("call", "redis"),
    "produce": ("call", "far_broker"),
    "visit": ("call", None),
    "sleep": ("sleep", None),
    "spin": ("cpu", None),
    "lock": ("lock", None),
    "connection": ("lock", None),
    "reopen": ("rebalance", None),
    "pause": ("delivery", "paused"),
    "paused": ("delivery", "paused"),
    "back_off": ("delivery", "paused"),
    "restoring": ("restoring", None),
}
UNTIMED = {"row_lock", "produce", "visit", "lock", "connection", "reopen", "pause", "paused", "restoring"}
# No ordinary step is meant to last this long.
LONG = 0.1
# What a client library and a round trip add to a step on a calm machine.
OVERHEAD = 0.02

# `is_planned` is false for time that nobody asked for: the busy machine's, a collection's or the broker's.
Reason = namedtuple("Reason", "cause peer is_planned")
NOT_RUNNING = Reason("cpu_wait", None, False)
NOT_DELIVERED = Reason("delivery", None, False)


@dataclass
class Step:
    record: str
    text: str
    start: float
    end: float = math.inf

    def __post_init__(self):
        self.name, _, amount = self.text.partition(" ")
        self.due = math.inf if self.name in UNTIMED else self.start + int(amount) / 1000 + OVERHEAD

    def reason_at(self, time):
        return Reason(*CAUSES[self.name], time < self.due)

    def weight_at(self, time):
        """Of steps that overlap, a long one that was asked for explains the others' delay, and not the reverse."""
        is_planned, seconds = time < self.due, self.end - self.start
        return (is_planned and seconds >= LONG, not is_planned, seconds, -self.start)


def steps_of(events):
    steps, unended = [], {}
    for event in events:
        key = event["record"], event["step"]
        if event["event"] == "begin":
            unended[key] = Step(*key, event["time"])
            steps.append(unended[key])
        elif event["event"] == "end":
            unended.pop(key).end = event["time"]
    return steps


class Timeline:
    """The window, cut wherever a step begins, ends or becomes overdue."""

    def __init__(self, steps, cpu, start, end):
        self.cpu = cpu
        edges = {edge for step in steps for edge in (step.start, min(step.due, step.end), step.end)}
        self.edges = sorted({start, end} | {edge for edge in edges if start < edge < end})
        self.running = [[] for _ in self.edges[1:]]
        for step in steps:
            for index in self.pieces_within(step.start, step.end):
                self.running[index].append(step)

    def pieces_within(self, start, end):
        return range(max(bisect_right(self.edges, start) - 1, 0), min(bisect_left(self.edges, end), len(self.running)))

    def cpu_share(self, step):
        """How much of a core the process had during the step."""
        first = max(bisect_left(self.cpu, [step.start]) - 1, 0)
        last = min(bisect_left(self.cpu, [step.end]), len(self.cpu) - 1)
        used = self.cpu[last][1] - self.cpu[first][1]
        return min(used / max(min(step.end, self.cpu[-1][0]) - step.start, 1e-6), 1)

    def explain(self, record, start, end, linger):
        """Seconds for each reason. A record is charged its own step, or else the step that it was waiting behind."""
        reasons = Counter()
        for index in self.pieces_within(start, end):
            since, until = max(self.edges[index], start), min(self.edges[index + 1], end)
            seconds, running = until - since, self.running[index]
            own = [step for step in running if step.record == record and since < step.due]
            step = max(own or running, key=lambda step: step.weight_at(since), default=None)
            if step is None:
                gathering = min(seconds, linger)
                linger -= gathering
                reasons[Reason("batching", None, True)] += gathering
                reasons[NOT_DELIVERED] += seconds - gathering
            elif step.name == "spin":
                on_cpu = seconds * self.cpu_share(step)
                reasons[Reason("cpu", None, True)] += on_cpu
                reasons[NOT_RUNNING] += seconds - on_cpu
            else:
                reasons[step.reason_at(since)] += seconds
        return +reasons
