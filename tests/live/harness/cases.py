import pytest


def thorough(*cases):
    """Cases that repeat a quicker run's on other clients, or a capture's. scripts/long-tests.sh runs them."""
    return [pytest.param(*case if isinstance(case, tuple) else [case], marks=pytest.mark.thorough) for case in cases]
