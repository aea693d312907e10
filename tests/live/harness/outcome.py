"""A report beside the workload's own account of the same time."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise

from pytest import approx

SLOW = 0.1


def seconds_of(causes, cause, target=None):
    return sum(entry["seconds"] for entry in causes if entry["cause"] == cause and target in (None, entry["target"]))


def total(causes):
    return sum(entry["seconds"] for entry in causes)


def epoch(text):
    return datetime.fromisoformat(text).timestamp()


def holds(work, topic, partition, offset):
    return any(
        (span["topic"], span["partition"]) == (topic, partition)
        and span["first_offset"] <= offset <= span["last_offset"]
        for span in work["ranges"]
    )


@dataclass
class Outcome:
    report: dict
    truth: list
    sent: list
    topic: str
    group: str
    planted: dict = field(default_factory=dict)
    # What only a live run can tell.
    earlier_reports: Sequence = ()  # the daemon's, one for each period
    pids_with_the_agent: Sequence = ()  # of those that a test has looked at

    def __post_init__(self):
        self.start = epoch(self.report["window"]["start"])
        self.end = self.start + self.report["window"]["seconds"]
        self.faults = [record for record in self.sent if record.is_fault]
        self.has_right_verdict = False

    @property
    def consumer(self):
        (consumer,) = (each for each in self.report["consumers"] if each["group"] == self.group)
        return consumer

    @property
    def verdict(self):
        return tuple(self.consumer["verdict"][name] for name in ("state", "cause", "target"))

    @property
    def notes(self):
        return {note["code"] for note in self.consumer["notes"]}

    def note(self, code):
        (message,) = (note["message"] for note in self.consumer["notes"] if note["code"] == code)
        return message

    def partition(self, number, topic=None):
        place = (topic or self.topic, number)
        (partition,) = (each for each in self.consumer["partitions"] if (each["topic"], each["partition"]) == place)
        return partition

    def share(self, cause, target=None):
        return seconds_of(self.consumer["handler_time"], cause, target) / total(self.consumer["handler_time"])

    def works(self):
        """The work that the consumer both began and ended in the window."""
        return [e for e in self.truth if e["event"] == "work" and self.start < e["start"] and e["end"] < self.end]

    def finished(self):
        """For each record of the topic that was finished by the window's end, by partition and offset: when."""
        works = (e for e in self.truth if e["event"] == "work" and e["end"] < self.end)
        return {(at[1], at[2]): work["end"] for work in works for at in work["records"] if at[0] == self.topic}

    def waiting(self, partition=None):
        """The records that had been sent by the window's end, and not finished."""
        finished = self.finished()
        sent = (each for each in self.sent if each.time < self.end and partition in (None, each.partition))
        return [each for each in sent if (each.partition, each.offset) not in finished]

    def true_latencies(self):
        """From their sending, of the records that were finished in the window."""
        finished = self.finished()
        ends = ((each.time, finished.get((each.partition, each.offset), 0)) for each in self.sent)
        return [end - sent for sent, end in ends if end > self.start]

    def true_span(self, record):
        key = [self.topic, record.partition, record.offset]
        (work,) = (work for work in self.works() if key in work["records"])
        return work["start"], work["end"]

    def true_seconds(self, record):
        start, end = self.true_span(record)
        return end - start

    def listed(self, record):
        works = [w for w in self.consumer["slow_work"] if holds(w, self.topic, record.partition, record.offset)]
        assert len(works) == 1, self.consumer["slow_work"]
        return works[0]

    def true_pauses(self):
        events = [e for e in self.truth if e["event"] in ("revoke", "assign") and self.start < e["time"] < self.end]
        pairs = pairwise(events)
        return [b["time"] - a["time"] for a, b in pairs if (a["event"], b["event"]) == ("revoke", "assign")]

    def check_time_adds_up(self):
        consumer = self.consumer
        wall_time = self.report["window"]["seconds"] * consumer["handlers"]
        print(f"measured: sum of causes {total(consumer['handler_time']) / wall_time - 1:+.4%}")
        print(f"measured: unknown {self.share('unknown'):.4%}")
        assert total(consumer["handler_time"]) == approx(wall_time, rel=0.01)
        assert self.share("unknown") < 0.05
        assert self.report["probe"]["decode_errors"] == 0
        # On a busy host the kernel now and then skips a program. A ring that overflows loses far more.
        assert self.report["probe"]["lost_events"] < 5
        for work in consumer["slow_work"]:
            assert total(work["causes"]) == approx(work["seconds"], rel=0.001)
        if (latency := consumer["latency"]) and latency["stages"]["queued"] is not None:
            assert total(latency["causes"]) == approx(sum(latency["stages"].values()), rel=0.001)

    def check_faults(self, cause, target=None):
        """Every planted record is listed, exactly, and no quick one is."""
        assert self.faults
        for record in self.faults:
            work = self.listed(record)
            print(f"measured: slow work {work['seconds'] / self.true_seconds(record) - 1:+.4%}")
            assert record.trace_id in work["trace_ids"]
            assert work["seconds"] == approx(self.true_seconds(record), rel=0.05)
            assert (work["causes"][0]["cause"], work["causes"][0]["target"]) == (cause, target)
            if work["precision"] == "record":
                assert [(span["first_offset"], span["last_offset"]) for span in work["ranges"]] == [
                    (record.offset,) * 2
                ]
                assert work["trace_ids"] == [record.trace_id]
        self.check_nothing_quick_is_listed()

    def check_nothing_quick_is_listed(self):
        """The workload's clock stops before its framework commits, and before a last pause or wait for a CPU."""
        quick = [work["records"][0] for work in self.works() if work["end"] - work["start"] < SLOW / 2]
        for listed in self.consumer["slow_work"]:
            untimed = [e for e in listed["causes"] if e["cause"] in ("cpu_wait", "gc") or e.get("kind") == "commit"]
            if any(holds(listed, *record) for record in quick):
                assert listed["seconds"] - total(untimed) < SLOW <= listed["seconds"]

    def check_ranges(self, cause, target, is_tight=True):
        """Every planted record is in the range of a stall of its length."""
        assert self.faults
        spare_records = 0
        for record in self.faults:
            start, end = self.true_span(record)
            (work,) = (
                w for w in self.consumer["slow_work"] if abs(epoch(w["start"]) - start) < 0.05 < w["seconds"] / 9
            )
            print(f"measured: range of {work['records']}, stall {work['seconds'] / (end - start) - 1:+.4%}")
            assert holds(work, self.topic, record.partition, record.offset)
            assert record.trace_id in work["trace_ids"]
            assert work["seconds"] == approx(end - start, rel=0.05)
            assert (work["causes"][0]["cause"], work["causes"][0]["target"]) == (cause, target)
            if is_tight and (in_hand := self.in_hand_if_keeping_up(record, start)):
                spare_records += max(work["records"] - in_hand, 0)
        # A runtime's own thread that waits for a CPU from one record to the next hides the rest between them.
        assert spare_records <= (len(self.faults) > 1)

    def in_hand_if_keeping_up(self, planted, time):
        """At most this many records were in the consumer as it took one that was sent while it was idle."""
        begun = [e for e in self.truth if e["event"] == "work" and e["start"] < time]
        if planted.time - max(e["end"] for e in begun) < 0.02:
            return None
        return sum(record.time < time for record in self.sent) - len(begun)
