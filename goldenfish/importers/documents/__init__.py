"""Documents that people write: each is cut into sections, and then read as decisions or as notes."""

from collections.abc import Iterator

from goldenfish.importers import FormatName, Item, Skip
from goldenfish.importers.documents import adr, notes, outline
from goldenfish.importers.source import Source


def read(text: str, source: Source, format: FormatName | None) -> Iterator[Item | Skip]:
    document = outline.parse(text, source.path)
    if format != "markdown" and (reason := adr.why_not_a_record(document, source)):
        return iter([Skip(path=source.path, line=None, reason=reason, is_fault=False)])
    if format == "adr" or (format is None and adr.recognises(document, source)):
        return adr.read(document, source)
    return notes.read(document, source)
