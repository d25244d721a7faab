"""What a `Value` makes of its declaration."""

from goldenfish.core.records.values import PythonOnly, Value, to_json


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
