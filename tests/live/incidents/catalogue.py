"""An incident is two functions: one plays it, and the other judges the outcome, whether live or replayed."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .answers import UndecidedError, WrongVerdictError
from .timing import When

LIBRDKAFKA, JAVA = "confluent-kafka", "java-4"
INCIDENTS = []


def parameters_of(function):
    return inspect.signature(function).parameters


def call(function, first, offered):
    """With those of the offered arguments that it names."""
    return function(first, **{name: value for name, value in offered.items() if name in parameters_of(function)})


@dataclass
class Incident:
    number: int
    clients: Sequence[str]
    undecided_on: Sequence[str]
    play: Callable
    judge: Callable | None = None

    def answer(self, judge):
        self.judge = judge
        return judge

    def cases(self):
        timings = When if "when" in parameters_of(self.play) else [None]
        return [Case(self, client, when) for client in self.clients for when in timings]


@dataclass
class Case:
    incident: Incident
    client: str
    when: When | None

    @property
    def name(self):
        words = [f"{self.incident.number:02}_{self.incident.play.__name__}", self.client, self.when]
        return "-".join(filter(None, words))

    def play(self, stage):
        return call(self.incident.play, stage, {"client": self.client, "when": self.when})

    def judge(self, outcome):
        call(self.incident.judge, outcome, {"client": self.client, "when": self.when} | outcome.planted)

    def judge_verdict(self, outcome):
        """Only by its state, cause and target, where the answer begins with those."""
        try:
            self.judge(outcome)
        except WrongVerdictError:
            raise
        except (AssertionError, ValueError):
            if not outcome.has_right_verdict:
                raise

    def check(self, outcome):
        """As a test: not knowing fails too, but where the incident allows it."""
        try:
            self.judge(outcome)
        except UndecidedError:
            if self.client not in self.incident.undecided_on:
                raise


def incident(number, clients=(LIBRDKAFKA, JAVA), undecided_on=()):
    """On the clients in `undecided_on`, whylag lacks the evidence and may say so."""

    def register(play):
        INCIDENTS.append(Incident(number, clients, undecided_on, play))
        return INCIDENTS[-1]

    return register
