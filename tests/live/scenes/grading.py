"""A report against the truth."""

import json
import traceback
from dataclasses import dataclass

from harness.outcome import epoch

from .answers import check_answer
from .scene import Scene
from .timeline import NOT_DELIVERED
from .truth import Truth, percentile

FALSE_HEALTHY = "false healthy"
WRONG_DETAIL = "wrong detail"
STATE_OF_CAUSE = {"delivery": "starved", "rebalance": "rebalancing"}
NO_CONSUMER = {"verdict": {"state": "unknown", "cause": None, "target": None, "summary": "No consumer was found."}}


def answers_for(reason, truth):
    """Each cause that is a true name for the reason, with its target where the truth knows one."""
    answers = [(reason.cause, truth.peers.get(reason.peer, reason.peer))]
    if not reason.is_planned:
        answers += [("cpu_wait", None), ("gc", None)]
    if reason == NOT_DELIVERED:
        answers.append(("call", truth.peers["brokers"]))
    return answers


def states_for(cause, truth):
    if truth.is_surely_stuck:
        return {"stuck"}
    return {STATE_OF_CAUSE.get(cause, "slow")} | ({"stuck"} if truth.may_be_stuck else set())


def judge(consumer, truth):
    """`right`, `unknown` or `wrong`, and what is amiss."""
    state, cause, target = (consumer["verdict"][field] for field in ("state", "cause", "target"))
    if state == "unknown":
        return "unknown", "no consumer" if consumer is NO_CONSUMER else "no state"
    if state == "healthy":
        return ("wrong", FALSE_HEALTHY) if truth.is_surely_late else ("right", "")
    if not truth.may_be_late:
        return "wrong", "false alarm"
    answers = [answer for reason in truth.main_reasons for answer in answers_for(reason, truth)]
    if ("restoring", None) in answers and "restoring" in {note["code"] for note in consumer["notes"]}:
        return "right", ""
    if not any(state in states_for(true_cause, truth) for true_cause, _ in answers):
        return "wrong", "wrong state"
    if cause in (None, "unknown"):
        return "unknown", "no cause"
    targets = {true_target for true_cause, true_target in answers if true_cause == cause}
    if not targets:
        return "wrong", "wrong cause"
    if None in targets or target in targets:
        return "right", ""
    return ("unknown", "no target") if target is None else ("wrong", "wrong target")


@dataclass
class Result:
    scene: Scene
    truth: Truth
    consumer: dict

    def __post_init__(self):
        self.grade, self.flaw = judge(self.consumer, self.truth)
        self.verdict = self.consumer["verdict"]
        if self.grade != "wrong" and self.consumer is not NO_CONSUMER:
            try:
                check_answer(self.scene, self.consumer, self.truth)
            except (AssertionError, ValueError) as failure:
                self.grade = "wrong" if self.grade == "right" else self.grade
                self.flaw = f"{WRONG_DETAIL}: {traceback.extract_tb(failure.__traceback__)[-1].line}"

    @property
    def has_true_latency(self):
        """Whether each of the p50 and p99 that is stated is within 10% or 20 ms of the service's own, if any is."""
        stated = self.stated_percentiles
        return all(self.may_be_true(name, value, value) for name, value in stated.items()) if stated else None

    @property
    def has_true_bounds(self):
        """Whether the service's p50 and p99 are as near to the bounds that the report gives, if it gives any."""
        if not (bounds := (self.consumer.get("latency") or {}).get("bounds")):
            return None
        return all(self.may_be_true(name, bounds[name]["least"], bounds[name]["most"]) for name in ("p50", "p99"))

    @property
    def stated_percentiles(self):
        latency = self.consumer.get("latency") or {}
        return {name: latency[name] for name in ("p50", "p99") if latency.get(name) is not None}

    def may_be_true(self, name, least, most):
        low, high = self.truth.p99_bounds() if name == "p99" else (percentile(self.truth.latencies, 0.5),) * 2
        return least <= high + max(high / 10, 0.02) and (most is None or most >= low - max(low / 10, 0.02))

    @property
    def invents_slow_work(self):
        """Whether it lists work that took over twice as long as any record's whole life."""
        longest = max([self.truth.oldest, *self.truth.latencies])
        return any(work["seconds"] > 2 * longest for work in self.consumer.get("slow_work", []))

    def __str__(self):
        answer = " ".join(filter(None, (self.verdict[field] for field in ("state", "cause", "target"))))
        return (
            f"{self.scene.name}: {self.grade.upper()} {self.flaw}\n  scene   {self.scene}\n  truth   {self.truth}\n"
            f"  whylag  {answer}: {self.verdict['summary']}"
        )


def result_of(scene, account, report):
    """The process's worst consumer speaks for it."""
    start = epoch(report["window"]["start"])
    truth = Truth(account, start, start + report["window"]["seconds"], scene.arguments.get("linger", 0) / 1000)
    return Result(scene, truth, next(iter(report["consumers"]), NO_CONSUMER))


def grade(directory, report=None):
    """Of the report that was made live, unless another is given."""

    def read(name):
        return json.loads((directory / f"{name}.json").read_text())

    return result_of(Scene(**read("scene")), read("truth"), report or read("report"))
