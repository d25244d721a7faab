"""Architecture decision records: adr-tools, MADR and their relatives, one to a file or many."""

from collections.abc import Iterator
from typing import NamedTuple

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.ids import id_for_ref
from goldenfish.formats.documents import notes
from goldenfish.formats.documents.adr.logs import Log, is_log
from goldenfish.formats.documents.adr.names import (
    ADR_NUMBER,
    key_of,
    neighbour_meant,
    number_in,
    number_meant,
    unnumbered,
    without_stamp,
)
from goldenfish.formats.documents.adr.sections import (
    Record,
    is_certainly_a_decision,
    is_decision_without_parts,
    prose_fields,
    records_in,
    whole,
)
from goldenfish.formats.documents.adr.status import Fields, Verdict, front_fields
from goldenfish.formats.documents.front_matter import first_text, globs_in, tags_in
from goldenfish.formats.documents.outline import Document, Refs, Section
from goldenfish.formats.loose import as_texts
from goldenfish.formats.source import STDIN, Item, Skip, Source, Successor

_LONGEST_INTRODUCTION = 1000


class Found(NamedTuple):
    """A document's decisions, whether they surely are decisions, and the sections that belong to none."""

    records: list[Record]
    is_certain: bool
    rest: list[Section]


def find(document: Document, source: Source) -> Found:
    records = records_in(document, source.stem)
    status = front_fields(document.front_matter).get("status", "")
    is_certain = bool(records) and is_certainly_a_decision(records[0], status, source.stem)
    if not is_certain and not is_log(document, source.stem) and is_decision_without_parts(document, source):
        return Found([whole(document)], True, [])
    if is_log(document, source.stem):
        log = Log(document)
        if len(log.entries) > (len(records) if is_certain else 0) or (log.entries and _is_many(records)):
            rest = [each.but(lines=[]) if _is_introduction(each, document) else each for each in log.rest]
            return Found(log.entries, True, rest)
    if not _is_many(records):
        return Found(records, is_certain, [])
    taken = {section.line for record in records for section in record}
    return Found(
        records, is_certain, [each.but(lines=[]) if each.line in taken else each for each in document.sections]
    )


def _is_introduction(section: Section, document: Document) -> bool:
    """A few lines at the top of a log only say that it is a log."""
    is_at_top = not section.level or (section.level == 1 and section.line == document.sections[1].line)
    return is_at_top and len(section.text) <= _LONGEST_INTRODUCTION


def _is_many(records: list[Record]) -> bool:
    """A log that holds one decision today gains a second tomorrow, and the first must keep its ref."""
    return len(records) > 1 or (len(records) == 1 and records[0][0].level > 1)


def read(document: Document, found: Found, source: Source) -> Iterator[Item | Skip]:
    """Yield the decisions, and then as notes the sections that belong to none."""
    records = found.records or [whole(document)]
    yield from _Reader(document, records, source, is_many=bool(found.rest) or _is_many(records)).decisions()
    if found.rest:
        yield from notes.read(Document(front_matter=document.front_matter, sections=found.rest), source)


class _Reader:
    def __init__(self, document: Document, records: list[Record], source: Source, *, is_many: bool) -> None:
        refs = Refs("adr", source, document)
        self._source = source
        self._records = {refs.part(key_of(each[0].heading)) if is_many else refs.file: each for each in records}
        self._by_number = {number_in(each[0].heading).lstrip("0"): ref for ref, each in self._records.items()}
        self._tags, self._files = document.tags, globs_in(document.front_matter)
        # Front matter and the file's name speak for a file's one decision, and for none of several.
        self._front = document.front_matter if len(records) == 1 else {}
        self._file_name = "" if source.path == STDIN or is_many else source.stem

    def decisions(self) -> Iterator[Item | Skip]:
        for ref, record in self._records.items():
            try:
                yield self._decision(record, ref)
            except GoldenfishError as error:
                yield self._source.skip(record[0].line, f"{error.message}. {error.hint}")

    def _decision(self, record: Record, ref: str) -> Item:
        """Raises `invalid_value` for a date that cannot be read."""
        front, fields = self._front, Fields(record)
        title = record[0].heading or first_text(front, "title") or fields.stated.get("title") or self._file_name
        verdict = Verdict(title, fields, front)
        successors = self._refs_meant([verdict.successor], ref)
        forerunners = self._refs_meant(verdict.forerunners, ref)
        authors = front.get("decision-makers") or front.get("deciders") or front.get("author")
        body = {
            "kind": "decision",
            "title": unnumbered(without_stamp(title)[0] or title),
            **prose_fields(fields.prose, first_text(front, "description", "summary")),
            "status": verdict.status,
            "status_note": verdict.note,
            "created_at": verdict.date(self._file_name),
            "author": ", ".join(as_texts(authors)) or fields.stated.get("author"),
            "tags": list(
                dict.fromkeys(self._tags + tags_in(fields.stated.get("tags") or fields.unusually_stated("tags")))
            ),
            "files": self._files,
            "entities": self._names(title),
            "supersedes": id_for_ref("decision", forerunners[0]) if forerunners else None,
            "superseded_by": id_for_ref("decision", successors[0]) if successors else None,
        }
        item = self._source.item(record[0].line, {**body, "ref": ref})
        return Successor(**vars(item), forerunners=forerunners) if forerunners else item

    def _names(self, title: str) -> list[str]:
        """Name a record by its number, as its folder writes it and as people say it: ADR-0007 and ADR-7."""
        candidates = [self._file_name, first_text(self._front, "id")]
        if ADR_NUMBER.match(title):
            candidates.insert(0, title)
        elif self._file_name:  # a bare "3." is often left over from the record that was copied
            candidates.append(title)
        numbers = [number for number in map(number_in, candidates) if number]
        same = [number for number in numbers if number.lstrip("0") == numbers[0].lstrip("0")]
        return list(dict.fromkeys(f"ADR-{form}" for number in same for form in (number, number.lstrip("0") or "0")))

    def _refs_meant(self, names: list[str], own_ref: str) -> list[str]:
        return [ref for words in names if words and (ref := self._ref_meant(words)) and ref != own_ref]

    def _ref_meant(self, words: str) -> str | None:
        """Find the record that some words name, in this file or in one beside it."""
        number = number_meant(words)
        if number and number in self._by_number:
            return self._by_number[number]
        neighbour = neighbour_meant(words, self._source)
        return f"adr:{neighbour.key}" if neighbour else None
