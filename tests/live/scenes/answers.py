"""What some named scenes must show, beyond the state, cause and peer that every scene is graded on."""

from pytest import approx

KEEPING_UP = ("caught_up", "flowing")


def notes(consumer):
    return {note["code"] for note in consumer["notes"]}


def partition_states(consumer):
    return {each["partition"]: each["state"] for each in consumer["partitions"]}


def first_struck(truth):
    return next(record for record in truth.records if record.is_fault)


def has_the_hangs_age(consumer, truth):
    longest = max(task["last_poll_seconds"] or 0 for task in consumer["tasks"])
    assert longest == approx(truth.end - first_struck(truth).sent, abs=0.5)


def one_handler_of_three_hangs(consumer, truth):
    hung = first_struck(truth)
    has_the_hangs_age(consumer, truth)
    (task,) = (each for each in consumer["tasks"] if each["code"] and each["last_poll_seconds"] > 10)
    assert [each["partition"] for each in task["partitions"]] == [hung.partition]
    assert task["name"] in consumer["verdict"]["summary"]
    assert f"/{hung.partition} offset {hung.offset}" in consumer["verdict"]["summary"]
    assert sum(work["seconds"] > 10 for work in consumer["slow_work"]) == 1
    states = partition_states(consumer)
    assert states.pop(hung.partition) == "blocked"
    assert len(states) == 2 and set(states.values()) <= set(KEEPING_UP)


def has_its_group_topic_and_lag(consumer, _):
    assert consumer["group"].startswith("billing-")
    assert [each["topic"][:7] for each in consumer["partitions"]] == ["orders-"] * 3
    assert any(each["lag_records"] is not None for each in consumer["partitions"])


def burns_in(function):
    def check(consumer, _):
        assert consumer["top_functions"][0]["function"] == function

    return check


def one_partition_is_paused(consumer, truth):
    assert consumer["verdict"]["state"] != "healthy"
    paused = [number for number, state in partition_states(consumer).items() if state == "paused"]
    assert paused == [first_struck(truth).partition]


def is_restoring(consumer, _):
    assert consumer["verdict"]["state"] != "healthy"
    assert "restoring" in notes(consumer)


def is_paused_by_the_application(consumer, _):
    assert (consumer["verdict"]["cause"], consumer["verdict"]["target"]) == ("delivery", "paused")


def counts_its_records(consumer, truth):
    assert consumer["records"] >= 0.9 * len(truth.latencies)


# By the start of a scene's name. The first that fits is the one.
ANSWERS = {
    "50-": one_handler_of_three_hangs,
    "51-": one_handler_of_three_hangs,
    "52-hung-kafkajs": None,
    "52-": has_the_hangs_age,
    "53-": has_its_group_topic_and_lag,
    "54-python": burns_in("score"),
    "54-node": burns_in("score"),
    "55-": one_partition_is_paused,
    "56-": is_restoring,
    "57-": is_paused_by_the_application,
    "58-": counts_its_records,
}


def check_answer(scene, consumer, truth):
    if truth.line:
        code = consumer["verdict"]["code"]
        assert code and [code["file"], code["line"]] == truth.line
    if check := next((check for start, check in ANSWERS.items() if scene.name.startswith(start)), None):
        check(consumer, truth)
