"""Architecture decision records: adr-tools, MADR and their relatives, one to a file or many."""

import os
import re
from collections.abc import Iterator
from glob import glob
from urllib.parse import unquote

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.ids import id_for_ref
from goldenfish.core.text.decision_words import PLAIN_HEADINGS, mentions_in, name_of, section_role, statuses_in
from goldenfish.formats import as_texts
from goldenfish.formats.documents import notes
from goldenfish.formats.documents.adr import titles
from goldenfish.formats.documents.adr.sections import Found, Record, has_many, whole, y_statement_in
from goldenfish.formats.documents.adr.status import Fields, Verdict, without_stamp
from goldenfish.formats.documents.outline import Document, Refs, Section, first_text, tags_in
from goldenfish.formats.source import STDIN, TEXT_SUFFIXES, Item, Skip, Source, located, paragraphs

# A heading that is kept inside a field must lie below the `##` that starts a decision in our own log.
_INNER_LEVEL = 3
_ACCEPTING = re.compile(r"(?i)[*_]*\baccepting\b")

# Templates and indexes live among the records, and look like them.
_TEMPLATE = (
    r"template|skeleton|vorlage|テンプレート?|ひな[形型]|雛[形型]|模板|範本|템플릿|양식|plantilla|mod[eè]l[eo]|шаблон"
)
_TEMPLATE_FILE = re.compile(
    rf"(?i)(?:(?:\w+-)?m?adr|decision|record|[0xny]+|[-_. ])*+(?:{_TEMPLATE})"
    r"(?:[-_.](?:bare|minimal|full|short|adr|\w\w))*"
)
_NUMBER_TO_FILL_IN = re.compile(
    r"(?i)\[?adr[-_ ]?(?:[nx]+\b|[{<\[](?:[nx]+|number|num|id|番号|编号|번호)[}>\]])|[nx]{3,}[.:]"
)
_DATE_TO_FILL_IN = re.compile(r"(?i)yyyy|jjjj")


def read(document: Document, found: Found, source: Source) -> Iterator[Item | Skip]:
    """Yield the decisions, and then as notes the sections that belong to none."""
    reader = _Reader(document, found, source)
    for ref, record in reader.records.items():
        try:
            yield reader.decision(record, ref)
        except GoldenfishError as error:
            yield source.skip(record[0].line, f"{error.message}. {error.hint}")
    if found.rest:
        yield from notes.read(Document(front_matter=document.front_matter, sections=found.rest), source)


class _Reader:
    def __init__(self, document: Document, found: Found, source: Source) -> None:
        refs, records = Refs("adr", source, document), found.records or [whole(document)]
        is_many = bool(found.rest) or has_many(records)
        self._source = source
        self.records = {refs.part(titles.key_of(each[0].heading)) if is_many else refs.file: each for each in records}
        self._by_number = {titles.number_in(each[0].heading).lstrip("0"): ref for ref, each in self.records.items()}
        self._tags, self._files = document.tags, document.globs
        # Front matter and the file's name speak for a file's one decision, and for none of several.
        self._front = document.front_matter if len(records) == 1 else {}
        self._file_name = "" if source.path == STDIN or is_many else source.stem

    def decision(self, record: Record, ref: str) -> Item:
        """Raises `invalid_value` for a date that cannot be read."""
        front, fields = self._front, Fields(record)
        title = record[0].heading or first_text(front, "title") or fields.stated.get("title") or self._file_name
        verdict = Verdict(title, fields, front)
        successors = self._refs_meant([verdict.successor], ref)
        forerunners = self._refs_meant(verdict.forerunners, ref)
        authors = front.get("decision-makers") or front.get("deciders") or front.get("author")
        tags = tags_in(fields.stated.get("tags") or fields.unusually_stated("tags"))
        body = {
            "kind": "decision",
            "title": titles.unnumbered(without_stamp(title)[0] or title),
            **_prose_fields(fields.rest, first_text(front, "description", "summary")),
            "status": verdict.status,
            "status_note": verdict.note,
            "created_at": verdict.date(title, self._file_name),
            "author": ", ".join(as_texts(authors)) or fields.stated.get("author"),
            "tags": list(dict.fromkeys(self._tags + tags)),
            "files": self._files,
            "entities": self._names(title),
            "supersedes": id_for_ref("decision", forerunners[0]) if forerunners else None,
            "superseded_by": id_for_ref("decision", successors[0]) if successors else None,
            "ref": ref,
        }
        return self._source.item(record[0].line, body, forerunners)

    def _names(self, title: str) -> list[str]:
        """Name a record by its number, as its folder writes it and as people say it: ADR-0007 and ADR-7."""
        candidates = [self._file_name, first_text(self._front, "id")]
        if titles.ADR_NUMBER.match(title):
            candidates.insert(0, title)
        elif self._file_name:  # a bare "3." is often left over from the record that was copied
            candidates.append(title)
        numbers = [number for number in map(titles.number_in, candidates) if number]
        same = [number for number in numbers if number.lstrip("0") == numbers[0].lstrip("0")]
        return list(dict.fromkeys(f"ADR-{form}" for number in same for form in (number, number.lstrip("0") or "0")))

    def _refs_meant(self, names: list[str], own_ref: str) -> list[str]:
        return [ref for words in names if words and (ref := self._ref_meant(words)) and ref != own_ref]

    def _ref_meant(self, words: str) -> str | None:
        """Find the one record, here or in a file beside, that words such as "[Queues](0009-q.md)" or "ADR-9" name."""
        mentions = [words] if words.strip().isdecimal() else mentions_in(words)
        number = titles.number_in(mentions[0].strip()).lstrip("0") if mentions else ""
        if number and number in self._by_number:
            return self._by_number[number]
        names, text = _numbered_neighbours(self._source), unquote(words)
        stems = {name: os.path.splitext(name)[0] for name in names}
        if linked := [name for name in names if re.search(rf"(?<![\w-]){re.escape(stems[name])}(?![\w-])", text)]:
            meant = [min(linked, key=lambda name: text.find(stems[name]))]
        else:
            numbers = {name: (titles.number_in(name).lstrip("0"), name.split("-")[0]) for name in names}
            meant = [name for name in names if number and number in numbers[name]]
        return f"adr:{self._source.key_beside(meant[0])}" if len(meant) == 1 else None


def _numbered_neighbours(source: Source) -> list[str]:
    """List the names of the numbered documents beside this one. None is opened, and the folder may not be listable."""
    folder, own_name = os.path.split(located(source.path, source.caller))
    names = [] if source.path == STDIN else glob("*", root_dir=folder)
    documents = (name for name in names if name.lower().endswith(TEXT_SUFFIXES) and name != own_name)
    return sorted(filter(titles.is_numbered_file, documents))


def _prose_fields(sections: list[Section], description: str) -> dict[str, str]:
    """Put every section into the field that it names, or else into the field of the section before it."""
    texts: dict[str, list[str]] = {name: [] for name in PLAIN_HEADINGS.values()}
    texts["context"].append(description)
    top = min((section.level for section in sections[1:]), default=0)
    field = outer_field = "context"
    for section in sections:
        role = section_role(section.heading)
        if section.level <= top:
            field = outer_field = role if role in texts else outer_field
        elif section.level == top + 1:  # MADR keeps the consequences inside the outcome
            field = role if role == "consequences" and outer_field == "decision" else outer_field
        only_names_the_field = role == field and name_of(section.heading) in (*PLAIN_HEADINGS, "what", "why")
        if section.level and not only_names_the_field:
            marks = "#" * (_INNER_LEVEL + max(0, section.level - top))
            texts[field].append(f"{marks} {section.heading}")
        texts[field].append(section.text)
    fields = _with_y_statement_split({name: paragraphs(*parts) for name, parts in texts.items()})
    if len(sections) == 1 and not fields["decision"]:  # a few sentences under a title are the decision itself
        return {"context": description, "decision": sections[0].text}
    return fields


def _with_y_statement_split(fields: dict[str, str]) -> dict[str, str]:
    """Where a Y-statement is all that fills the context and the decision, cut it into the three fields."""
    text = fields["context"] or fields["decision"]
    statement = y_statement_in(text)
    if not statement or (fields["context"] and fields["decision"]):
        return fields
    start = statement.start("decision")
    accepting = _ACCEPTING.search(text, start)
    end = accepting.start() if accepting else len(text)
    return {
        "context": text[:start].rstrip(" \n>-"),
        "decision": text[start:end].rstrip(" \n>-"),
        "consequences": paragraphs(text[end:], fields["consequences"]),
    }


def why_not_a_record(document: Document, records: list[Record], source: Source) -> str | None:
    """Give the reason to leave out a template or an index."""
    title = next((section.heading for section in document.sections[1:]), "")
    if records:
        is_unfilled = len(records) == 1 and _is_left_to_fill_in(records[0], document, source.stem)
    elif titles.ADR_NUMBER.match(title):
        is_unfilled = titles.is_placeholder(titles.unnumbered(title))
    else:
        is_unfilled = bool(_NUMBER_TO_FILL_IN.match(title))
    if is_unfilled or (_TEMPLATE_FILE.fullmatch(source.stem) and (records or _numbered_neighbours(source))):
        return "a template, not a decision"
    if not records and source.stem.lower().strip("_") in titles.INDEX_NAMES and _numbered_neighbours(source):
        return "an index, not a decision"
    return None


def _is_left_to_fill_in(record: list[Section], document: Document, stem: str) -> bool:
    """Go by what has been left to fill in, since that looks the same in every language."""
    title = record[0].heading or str(document.front_matter.get("title", ""))
    if titles.is_placeholder(titles.unnumbered(title)) or _NUMBER_TO_FILL_IN.match(title):
        return True
    stated = {**document.front_matter, **Fields(record).stated}
    status = str(stated.get("status", "")).partition("\n")[0]
    number = titles.number_in(stem) or titles.number_in(title)
    parts = [section.text for section in record[1:] if section.text]
    signs = (
        bool(number) and not number.strip("0"),
        bool(re.search(rf"(?i){_TEMPLATE}|sample|example", f"{stem} {title}")),
        bool(_DATE_TO_FILL_IN.search(str(stated.get("date", "")))),
        len(set(statuses_in(status))) > 2 and not re.search(r"\d{4}-\d\d", status),  # a list to choose from
        2 * sum(map(titles.is_placeholder, parts)) > len(parts),
    )
    return sum(signs) > 1
