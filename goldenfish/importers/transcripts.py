"""An agent's session transcript, read whole."""

from collections.abc import Iterable, Iterator

from goldenfish.harnesses.harness import Harness
from goldenfish.importers import Item, Skip
from goldenfish.importers.dialogue import turns_of
from goldenfish.importers.source import Source
from goldenfish.text.jsonl import Line


def read_transcript(lines: Iterable[Line], source: Source, harness: Harness) -> Iterator[Item | Skip]:
    reader = harness.reader()
    for found in source.objects(lines):
        if isinstance(found, Skip):
            yield found
        else:
            number, entry = found
            reader.feed(entry, number)
    for number, body in turns_of(reader.steps, harness, source.label, source.stem):
        yield source.item(number, body)
