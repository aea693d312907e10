import pytest


def thorough(*cases):
    """Cases that repeat a quicker run's on other clients. scripts/long-tests.sh runs them."""
    return [pytest.param(case, marks=pytest.mark.thorough) for case in cases]
