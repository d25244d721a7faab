import dataclasses

import pytest

from goldenfish.core.records.results import Written
from goldenfish.core.records.values import PythonOnly, Value, to_json


def test_a_value_refuses_a_missing_field_and_an_unknown_one():
    with pytest.raises(TypeError, match="path"):
        Written(id="a", kind="fact")
    with pytest.raises(TypeError, match="colour"):
        Written(id="a", kind="fact", path="p", colour="red")


def test_a_result_is_a_dataclass_to_the_standard_library(memory):
    result = memory.tasks.add("Feed the walrus")
    assert dataclasses.is_dataclass(result)
    assert {"id", "created", "overflowed"} <= dataclasses.asdict(result).keys()
    assert dataclasses.replace(result, created=False).id == result.id
    assert [each.name for each in dataclasses.fields(Written)] == list(Written.field_names)


def test_a_result_brings_the_warnings_of_its_own_call(project, memory):
    warned = memory.learn.fact("DB_PASSWORD=" + "S3cr3t" * 2)
    quiet = memory.learn.fact("walrus")
    assert (len(warned.warnings), quiet.warnings, memory.warnings) == (1, [], [])
    assert ("warnings" in warned.as_json(), "warnings" in quiet.as_json()) == (True, False)


class Basket(Value):
    fruit: list[str] = ["fig"]
    notes: PythonOnly[dict[str, str]] = {}


def test_each_instance_has_its_own_copy_of_a_default():
    first = Basket()
    first.fruit.append("plum")
    first.notes["plum"] = "ripe"
    assert (Basket().fruit, Basket().notes) == (["fig"], {})


def test_a_field_for_python_only_stays_out_of_the_json():
    assert to_json(Basket(notes={"fig": "ripe"})) == b'{"fruit":["fig"]}'
