"""Every incident on each of its clients, under `report` and `serve`. scripts/scorecard.sh runs this."""

import pytest
from incidents import CASES
from incidents.answers import UndecidedError
from incidents.catalogue import JAVA

FIRST_ON_JAVA = {name: case for name, case in CASES.items() if case.client == JAVA and case.incident.number < 30}


def place_in_table(case, mode):
    incident = case.incident
    title = incident.play.__name__.replace("_", " ") + (f", {case.when} attach" if case.when else "")
    column = f"Java, {mode}" if case.client == JAVA and len(incident.clients) > 1 else mode
    return incident.number, title, incident.clients[0], column


def score(record_property, place, judge):
    result = "wrong"
    try:
        judge()
        result = "right"
    except UndecidedError as why:
        print(why)
        result = "unknown"
    finally:
        record_property("score", (*place, result))


@pytest.mark.parametrize("mode", ["report", "serve"])
@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_incident(stage, record_property, case, mode):
    stage.mode = mode
    score(record_property, place_in_table(case, mode), lambda: case.judge(case.play(stage)))


@pytest.mark.parametrize("case", FIRST_ON_JAVA.values(), ids=FIRST_ON_JAVA)
def test_java_over_sasl_ssl_with_no_flag(stage, record_property, case):
    stage.is_encrypted = True
    stage.capture = stage.directory / "incident.capture"
    place = (*place_in_table(case, "report")[:-1], "Java, TLS")
    score(record_property, place, lambda: case.judge_verdict(case.play(stage)))
