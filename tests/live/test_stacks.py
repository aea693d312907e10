"""The functions behind cpu and parse, and where a slow call was made."""

import pytest
from harness.clients import COMMANDS
from harness.files import write_json
from harness.stage import Scenario


def test_native_code(stage):
    path = write_json(stage.directory / "rates.json", 1 << 20)
    functions = stage.play(Scenario("c++", each=f"parse {path}", rate=20, seconds=3)).consumer["top_functions"]
    assert any(each["cause"] == "parse" and "nlohmann::json" in each["function"] for each in functions[:5])


@pytest.mark.parametrize(("client", "name"), [("franz-go", "main.spin"), ("kafkajs", "spin")])
def test_stripped_go_and_a_perf_map(stage, client, name):
    command = COMMANDS[client]
    if client == "kafkajs":
        command = ["env", "-C", stage.directory, command[0], "--perf-basic-prof", *command[1:]]
    outcome = stage.play(Scenario(command, each="spin 60", rate=10, seconds=4))
    assert name in outcome.consumer["top_functions"][0]["function"]


def test_a_slow_calls_stack_is_whole_in_go(stage):
    scenario = Scenario("franz-go", each="call 2", rate=10, faults=["call 700"], seconds=3)
    outcome = stage.play(scenario)
    stack = outcome.listed(outcome.faults[0])["stack"]
    assert stack["frames"].index("main.call") < stack["frames"].index("main.handle")
    assert not stack["cut_short"]


def test_a_stack_without_frame_pointers_is_said_to_be_cut_short(stage):
    outcome = stage.play(Scenario(each="call 2", rate=10, faults=["call 700"], seconds=3))
    stack = outcome.listed(outcome.faults[0])["stack"]
    assert "recv" in stack["frames"][0]
    assert stack["cut_short"]
