"""Our own JSON Lines, passed through untouched."""

from collections.abc import Iterable, Iterator
from typing import Any

from goldenfish.core.text.jsonl import Line
from goldenfish.formats.items import Item, OwnRecord, Skip
from goldenfish.formats.source import Source


def read(lines: Iterable[Line], source: Source) -> Iterator[Item | Skip]:
    path = source.path
    for number, _, value, problem in lines:
        if type(value) is dict and value.keys() == {"records"}:  # as `export --json` and `list --json` print them
            yield from _listed(value["records"], number, source)
        elif type(value) is dict:
            yield OwnRecord(body=value, path=path, line=number)
        else:
            yield source.skip(number, problem or "not a JSON object")


def _listed(records: Any, number: int, source: Source) -> Iterator[Item | Skip]:
    if not isinstance(records, list):
        yield source.skip(number, "records: must be a list")
        return
    for body in records:
        if isinstance(body, dict):
            yield OwnRecord(body=body, path=source.path, line=number)
        else:
            yield source.skip(number, "not a JSON object")
