"""Our own JSON Lines, passed through untouched."""

from collections.abc import Iterable, Iterator

from goldenfish.importers import Item, Skip
from goldenfish.importers.source import Source, as_objects
from goldenfish.text.jsonl import Line


def read(lines: Iterable[Line], source: Source) -> Iterator[Item | Skip]:
    path = source.path
    for number, _, value, problem in lines:
        if type(value) is dict and value.keys() == {"records"}:  # as `export --json` and `list --json` print them
            yield from (Item(body=body, path=path, line=number) for body in as_objects(value["records"]))
        elif type(value) is dict:
            yield Item(body=value, path=path, line=number)
        else:
            yield source.skip(number, problem or "not a JSON object")
