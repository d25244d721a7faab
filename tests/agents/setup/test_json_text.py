import json

from hypothesis import given
from hypothesis import strategies as st

from goldenfish.agents.setup.json_text import add_to_json, delete_from_json


@given(st.dictionaries(st.text(), st.text() | st.lists(st.integers()), min_size=1), st.sampled_from([None, 0, 3]))
def test_deleting_undoes_adding_in_any_json(settings, indent):
    settings = {f"_{key}": value for key, value in settings.items()}
    text = json.dumps(settings, indent=indent)
    added = add_to_json(text, ("hooks", "start", 0), {"a": 1})
    assert json.loads(added) == {**settings, "hooks": {"start": [{"a": 1}]}}
    assert delete_from_json(added, ("hooks", "start", 0)) == text
    first, *_ = settings
    assert list(json.loads(delete_from_json(added, (first,)))) == [*list(settings)[1:], "hooks"]
