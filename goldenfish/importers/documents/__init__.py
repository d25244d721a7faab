"""Documents that people write. Each is cut into sections, and then read as a task, as decisions or as notes."""

from collections.abc import Iterator
from importlib import import_module

from goldenfish.importers import FormatName, Item, Skip
from goldenfish.importers.documents import adr, backlog, notes
from goldenfish.importers.documents.adr.templates import why_not_a_record
from goldenfish.importers.documents.earlier import with_earlier_readings
from goldenfish.importers.documents.outline import Document
from goldenfish.importers.source import Source


def read(text: str, markup: str, source: Source, format: FormatName | None) -> Iterator[Item | Skip]:
    """`markup` names the module that cuts the text. The formats `markdown` and `adr` say what its sections are."""
    lines = [line.rstrip() for line in text.split("\n")]
    document: Document = import_module(f"{__name__}.{markup}").parse(lines, source.path)
    if format == "markdown":
        return notes.read(document, source, with_fixes=False)
    return with_earlier_readings(list(_records_of(document, source, format)), document, source)


def _records_of(document: Document, source: Source, format: FormatName | None) -> Iterator[Item | Skip]:
    if format != "adr" and backlog.recognises(document, source):
        return backlog.read(document, source)
    found = adr.find(document, source)
    if reason := why_not_a_record(document, found.records, source) or notes.why_not_notes(document, source):
        return iter([source.passed_over(reason)])
    if format == "adr" or found.is_certain:
        return adr.read(document, found, source)
    return notes.read(document, source)
