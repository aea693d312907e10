"""The incidents that whylag must get right, a file for each kind. docs/testing.md says how to write one."""

from . import (  # noqa: F401
    backlogs,
    bystanders,
    calls,
    exits,
    fetch_failures,
    groups,
    keeping_up,
    resources,
    stalls,
    starvation,
)
from .catalogue import INCIDENTS

CASES = {case.name: case for each in sorted(INCIDENTS, key=lambda each: each.number) for case in each.cases()}
