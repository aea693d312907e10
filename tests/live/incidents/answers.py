"""What the incidents' answers share."""

import re

from pytest import approx

KEEPING_UP = ("caught_up", "flowing")
# A look-up or a fetch may be 2 s old, at 10 records a second.
STALE_RECORDS = 20


class UndecidedError(Exception):
    """whylag said that it does not know."""


class WrongVerdictError(AssertionError):
    pass


def expect(outcome, *verdicts):
    """Each verdict is a state, a cause and a target; or only the first of those."""
    if any(outcome.verdict[: len(verdict)] == verdict for verdict in verdicts):
        outcome.has_right_verdict = True
        return outcome
    state, cause, target = outcome.verdict
    if state == "unknown" or (target is None and any((state, cause) == verdict[:2] for verdict in verdicts)):
        raise UndecidedError(summary(outcome))
    raise WrongVerdictError(f"{outcome.verdict} is not among {verdicts}: {summary(outcome)}")


def is_exact(outcome):
    return outcome.consumer["coverage"]["precision"] != "range"


def summary(outcome):
    return outcome.consumer["verdict"]["summary"]


def said(outcome):
    return f"{summary(outcome)} {outcome.consumer['verdict']['advice']}"


def triggers(outcome):
    return {each["trigger"] for each in outcome.consumer["rebalances"]}


def partitions_named(outcome, topic=None):
    return {int(number) for number in re.findall(rf"{topic or outcome.topic}/(\d+)", summary(outcome))}


def check_lag(outcome, partition):
    true_lag = len(outcome.waiting(partition))
    assert outcome.partition(partition)["lag_records"] == approx(true_lag, abs=STALE_RECORDS / 3)


def check_only_these_are_behind(outcome, behind, states):
    """The summary names them, and the topic's other partitions keep up."""
    assert partitions_named(outcome) == set(behind)
    for number in {each.partition for each in outcome.sent}:
        assert outcome.partition(number)["state"] in (states if number in behind else KEEPING_UP)
