"""Every incident on each of its clients. scripts/scorecard.sh runs this, and conftest.py prints the table."""

import pytest
from incidents import INCIDENTS, JAVA, UndecidedError


@pytest.mark.parametrize(
    ("number", "client"), [(number, client) for number, (_, clients) in INCIDENTS.items() for client in clients]
)
def test_incident(stage, record_property, number, client):
    play, clients = INCIDENTS[number]
    column = "java" if client == JAVA and len(clients) > 1 else "own"
    result = "wrong"
    try:
        play(stage, client)
        result = "right"
    except UndecidedError as why:
        print(why)
        result = "unknown"
    finally:
        record_property("score", (number, play.__name__.replace("_", " "), clients[0], column, result))
