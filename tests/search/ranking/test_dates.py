"""Dates in a query."""

import pytest

from goldenfish.core.records.periods import named_date
from tests.project import found

DATES = {
    "on 2026-03-01": (2026, 3, 1),
    "２０２６年３月の変更": (2026, 3, 0),
    "3月1日": (0, 3, 1),
    "the 8th of May, 2023": (2023, 5, 8),
    "Sept 8th": (0, 9, 8),
    "March 2024": (2024, 3, 0),
    "in may": (0, 5, 0),
    "during 2023": (2023, 0, 0),
    "python 3 may fail": None,
    "we march on port 2024": None,
    "2026-03-01 12:00:01 ERROR": None,
}


@pytest.mark.parametrize("line", DATES)
def test_a_date_is_read_and_a_verb_a_port_or_a_stamp_is_not(line):
    assert ((named := named_date(line)) and (named.year, named.month, named.day)) == DATES[line]


@pytest.mark.parametrize("query", ["what did we do on 17 February 2026", "what happened in February", "2月17日の作業"])
def test_a_question_with_only_a_date_gets_what_happened_then(project, memory, query):
    days = {"Moved the tills": "2026-02-17", "What did we do? Nothing happened": "2026-03-17"}
    rows = [{"kind": "fact", "text": text, "created_at": f"{day}T12:00:00Z"} for text, day in days.items()]
    memory.import_file(project.write("rows.jsonl", rows))
    assert found(memory, query) == found(memory, "tills")
