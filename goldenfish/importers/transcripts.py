"""An agent's session transcript, read whole."""

from collections.abc import Iterable, Iterator

from goldenfish.harnesses.harness import Harness
from goldenfish.importers import Item, Skip
from goldenfish.importers.dialogue import turns_of
from goldenfish.importers.items import Spoken
from goldenfish.importers.source import Source
from goldenfish.text.jsonl import Line


def read_transcript(lines: Iterable[Line], source: Source, harness: Harness) -> Iterator[Item | Skip]:
    reader = harness.reader()
    # The entries of an array may share a line, but the reader tells them apart by it. So each gets a place of its own.
    line_at: dict[int, int] = {}
    place = 0
    for found in source.objects(lines):
        if isinstance(found, Skip):
            yield found
            continue
        number, entry = found
        place = max(number, place + 1)
        line_at[place] = number
        reader.feed(entry, place)
    for place, body in turns_of(reader.steps, harness, source.label, source.stem):
        yield Spoken(body=body, path=source.path, line=line_at[place])
    if line_at and not reader.steps:
        yield Skip(path=source.path, line=None, reason=f"no dialogue in the format of {harness.name}", is_fault=False)
