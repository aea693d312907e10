"""What was so in a window, by the producer's and the service's clocks. The fault that was meant plays no part."""

import math
from collections import Counter
from dataclasses import dataclass
from itertools import groupby

from .timeline import Timeline, steps_of

# whylag's defaults.
BUDGET = 0.5
STUCK_AFTER = 10
# Within this share of a threshold, either side of it is right.
MARGIN = 0.1
# A reason with this much of the largest one's time is as good an answer.
RIVAL = 2 / 3


@dataclass
class Record:
    name: str
    partition: int
    offset: int
    is_fault: bool
    sent: float
    done: float


def percentile(ordered, share):
    return ordered[max(math.ceil(share * len(ordered)) - 1, 0)] if ordered else 0


class Truth:
    def __init__(self, account, start, end, linger=0):
        self.peers, self.start, self.end = account["peers"], start, end
        self.line = account.get("line")
        done = {event["record"]: event["time"] for event in reversed(account["events"]) if event["event"] == "done"}
        self.records = [
            Record(str(number), partition, offset, is_fault, sent, done.get(str(number), math.inf))
            for number, (sent, partition, offset, is_fault) in enumerate(account["sent"])
            if sent < end
        ]
        present = [record for record in self.records if record.done > start]
        self.latencies = sorted(record.done - record.sent for record in present if record.done <= end)
        self.waiting = [record for record in present if record.done > end]
        self.oldest = max((end - record.sent for record in self.waiting), default=0)
        self.late = [record for record in present if min(record.done, end) - record.sent > BUDGET * (1 - MARGIN)]

        timeline = Timeline(steps_of(account["events"]), account["cpu"], start, end)
        self.reasons = Counter()
        for record in self.late:
            self.reasons.update(timeline.explain(record.name, record.sent, record.done, linger))

    def p99_bounds(self):
        """A record more or less at the window's edges moves the percentile by one rank."""
        rank = math.ceil(0.99 * len(self.latencies)) - 1
        return (self.latencies[max(rank - 1, 0)], self.latencies[rank:][:2][-1]) if self.latencies else (0, 0)

    @property
    def is_surely_late(self):
        return max(self.p99_bounds()[0], self.oldest) > BUDGET * (1 + MARGIN)

    @property
    def may_be_late(self):
        return max(self.p99_bounds()[1], self.oldest) > BUDGET * (1 - MARGIN)

    def partitions(self):
        ordered = sorted(self.records, key=lambda record: record.partition)
        return [list(records) for _, records in groupby(ordered, lambda record: record.partition)]

    @property
    def longest_at_the_head(self):
        """The longest that a record was the lowest unfinished one of its partition."""
        longest = 0
        for records in self.partitions():
            earlier_done = 0
            for record in records:
                if record.done > self.start:
                    longest = max(longest, min(record.done, self.end) - max(record.sent, earlier_done))
                earlier_done = max(earlier_done, record.done)
        return longest

    @property
    def without_progress(self):
        """For how much of the window's end a partition had records waiting, and finished none."""
        longest = 0
        for records in self.partitions():
            if waiting := [record.sent for record in records if record.done > self.end]:
                finished = [record.done for record in records if record.done <= self.end]
                longest = max(longest, self.end - max(self.start, waiting[0], *finished))
        return longest

    @property
    def is_surely_stuck(self):
        return self.without_progress > STUCK_AFTER * (1 + MARGIN)

    @property
    def may_be_stuck(self):
        return self.longest_at_the_head > STUCK_AFTER * (1 - MARGIN)

    @property
    def main_reasons(self):
        largest = max(self.reasons.values(), default=0)
        return [reason for reason, seconds in self.reasons.most_common() if seconds >= RIVAL * largest]

    @property
    def is_disturbed(self):
        """Whether what nobody planned made it late."""
        return self.may_be_late and not all(reason.is_planned for reason in self.main_reasons)

    def __str__(self):
        state = "stuck" if self.is_surely_stuck else "late" if self.is_surely_late else "on time"
        state = "borderline" if state == "on time" and self.may_be_late else state
        text = f"{state}: {len(self.latencies)} done, p50 {percentile(self.latencies, 0.5):.3f} s, "
        text += f"p99 {percentile(self.latencies, 0.99):.3f} s; {len(self.waiting)} waiting"
        if behind := sorted({str(record.partition) for record in self.late if record.done > self.end}):
            text += f", up to {self.oldest:.1f} s, late on partition {','.join(behind)}"
        shares = [
            f"{seconds / self.reasons.total():.0%} {self.describe(reason)}"
            for reason, seconds in self.reasons.most_common(3)
            if self.may_be_late and seconds >= self.reasons.total() / 20
        ]
        return "; ".join([text, *shares])

    def describe(self, reason):
        words = [None if reason.is_planned else "unplanned", reason.cause, reason.peer, self.peers.get(reason.peer)]
        return " ".join(filter(None, words))
