"""Every incident on each of its clients, under `report` and `serve`. scripts/scorecard.sh runs this."""

import pytest
from incidents import CASES
from incidents.answers import UndecidedError
from incidents.catalogue import JAVA


def place_in_table(case, mode):
    incident = case.incident
    title = incident.play.__name__.replace("_", " ") + (f", {case.when} attach" if case.when else "")
    column = f"Java, {mode}" if case.client == JAVA and len(incident.clients) > 1 else mode
    return incident.number, title, incident.clients[0], column


@pytest.mark.parametrize("mode", ["report", "serve"])
@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_incident(stage, record_property, case, mode):
    stage.mode = mode
    result = "wrong"
    try:
        case.judge(case.play(stage))
        result = "right"
    except UndecidedError as why:
        print(why)
        result = "unknown"
    finally:
        record_property("score", (*place_in_table(case, mode), result))
