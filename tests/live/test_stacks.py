"""The functions behind cpu and parse, and where a slow call was made."""

import pytest
from harness.files import write_json
from harness.paths import WORKLOADS
from harness.stage import Scenario


def test_native_code(stage):
    path = write_json(stage.directory / "rates.json", 1 << 20)
    functions = stage.play(Scenario("c++", each=f"parse {path}", rate=20, seconds=3)).consumer["top_functions"]
    assert any(each["cause"] == "parse" and "nlohmann::json" in each["function"] for each in functions[:5])


@pytest.mark.parametrize(("client", "name"), [("franz-go", "main.spin"), ("kafkajs", "spin")])
def test_stripped_go_and_node_are_named_with_no_flag(stage, client, name):
    outcome = stage.play(Scenario(client, each="spin 60", rate=10, seconds=3))
    assert outcome.consumer["top_functions"][0]["function"] == name


def test_a_slow_calls_stack_is_whole_in_go(stage):
    scenario = Scenario("franz-go", each="call 2", rate=10, faults=["call 700"], seconds=3)
    outcome = stage.play(scenario)
    stack = outcome.listed(outcome.faults[0])["stack"]
    functions = [frame.split()[0] for frame in stack["frames"]]
    assert functions.index("main.call") < functions.index("main.handle")
    assert outcome.listed(outcome.faults[0])["code"]["function"] == "main.call"
    assert not stack["cut_short"]


def frame_in(file, method, text):
    """With the first line that has the text."""
    path = WORKLOADS / file
    line = next(number for number, each in enumerate(path.read_text().splitlines(), 1) if text in each)
    return f"Steps.{method} ({path.name}:{line})"


def test_compiled_java_is_named_with_no_flag(stage):
    functions = stage.play(Scenario("java-4", each="decode 20000", rate=10, seconds=3)).consumer["top_functions"]
    assert sum(each["share"] for each in functions if each["function"].startswith(("Pattern", "Matcher"))) > 0.2


def test_a_slow_calls_stack_in_java_is_whole_and_has_lines(stage):
    outcome = stage.play(Scenario("java-4", each="call 2", rate=10, faults=["call 700"], seconds=3))
    (stack,) = (each["stack"] for each in outcome.consumer["slow_work"] if each["causes"][0]["target"] == stage.redis)
    call = stack["frames"].index(frame_in("java/Steps.java", "call", "getInputStream().read"))
    assert stack["frames"][call + 1] == frame_in("java/Steps.java", "run", 'case "call"')
    assert stack["frames"][-1].startswith("Thread.run (")
    assert "{function} ({file}:{line})".format(**outcome.consumer["verdict"]["code"]) == stack["frames"][call]
    assert not stack["cut_short"]


def test_python_has_its_functions_and_lines_with_no_flag(stage):
    outcome = stage.play(Scenario(each="decode 30000", rate=10, faults=["call 700"], seconds=3))
    assert outcome.consumer["top_functions"][0]["function"] == "JSONDecoder.raw_decode"
    stack = outcome.listed(outcome.faults[0])["stack"]
    assert frame_in("steps.py", "call", "self.redis.recv(64)") in stack["frames"][:3]
    assert stack["frames"][-1].startswith("<module> (confluent.py:")
    code = outcome.listed(outcome.faults[0])["code"]
    assert "{function} ({file}:{line})".format(**code) == frame_in("steps.py", "call", "self.redis.recv(64)")
    assert not stack["cut_short"]


def test_a_slow_calls_stack_is_whole_without_frame_pointers(stage):
    outcome = stage.play(Scenario("c++", each="call 2", rate=10, faults=["call 700"], seconds=3))
    stack = outcome.listed(outcome.faults[0])["stack"]
    assert "recv" in stack["frames"][0]
    assert "main" in stack["frames"]
    assert not stack["cut_short"]
