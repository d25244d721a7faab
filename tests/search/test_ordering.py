"""The newest few records are the end of the whole list, however many were made at one time."""

import pytest

from goldenfish.core.caller import Caller
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.keys import Selection
from tests.project import ids

TIME = "2026-01-01T00:00:00Z"


@pytest.fixture
def with_ties(project, memory):
    """Turns that share a time and a number, and facts whose lines have moved since they were indexed."""
    turns = [
        {"kind": "turn", "text": f"turn {seq} of {session}", "session": f"s{session}", "created_at": "2026-02-02"}
        for session in range(50)
        for seq in range(2)
    ]
    memory.import_file(project.write("turns.jsonl", turns))
    facts = [{"id": f"f{number}", "text": f"fact {number}", "created_at": TIME} for number in range(150)]
    project.write(".memory/castle/facts.jsonl", facts)
    memory.list()
    project.write(".memory/castle/facts.jsonl", [*facts[128:], {"id": "last", "text": "last", "created_at": TIME}])
    return project


@pytest.mark.parametrize("use_index", [True, False])
def test_a_stream_is_in_one_order_from_either_end(with_ties, use_index):
    catalog = Workspace(Caller(str(with_ties.path)), use_index=use_index).catalog
    whole = ids(sorted(catalog.find(Selection()), key=lambda entry: entry.order))
    assert ids(catalog.stream(Selection())) == whole
    assert ids(catalog.stream(Selection(), newest_first=True)) == whole[::-1]


def test_a_limited_list_is_the_end_of_the_whole_list(with_ties, memory):
    for text in ("One", "Two", "Three"):
        memory.notes.add(text)
    whole = ids(memory.list().records)
    for limit in (1, 2, 7, 53, 60, 160, 500):
        assert ids(memory.list(limit=limit).records) == whole[-limit:]
