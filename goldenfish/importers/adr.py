"""Architecture decision records: adr-tools, MADR and their relatives, one to a file or many."""

import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import pairwise

from goldenfish.errors import GoldenfishError
from goldenfish.importers import Item, Skip
from goldenfish.importers.outline import Document, Refs, Section
from goldenfish.importers.source import STDIN, Source, as_text, as_texts, paragraphs
from goldenfish.records.time import parse_when, stamp
from goldenfish.records.values import Json
from goldenfish.text.decision_words import FIELD_NAMES, PLAIN_HEADINGS, plain, section_role, status_of

_PROSE = ("context", "decision", "consequences")
_NUMBER = re.compile(
    r"(?i)(?:\[?(?:adr|decision)[-_ #]{0,2}\d[\d-]*+\]?\s*+[-–—:：.]?"
    r"|\d++(?:[.:：](?!\d)| [-–—] )|0\d++[ -]|adr[:：])\s*"
)
_ADR_NUMBER = re.compile(r"(?i)\[?adr[-_ #]{0,2}\d")
_NUMBERED_FILE = re.compile(r"(?i)(?:adr[-_]?\d+|\d{3,})[-_.]")
_TEMPLATE_FILE = re.compile(r"(?i)(?:[0x_-]*|adr[-_]?0*[-_]?|madr[-_])template(?:[-_](?:bare|minimal|full|short))*")
_TEMPLATE_TITLE = re.compile(r"(?i)\{[^{}]*\}|\[[^\[\]]*title[^\[\]]*\]|number\. title|(?:adr[- ]?[nx]+: )title")
_FIELD = re.compile(r"[-*+|>\s]*+([^:：|]{1,24})[:：|](.*)")
_REMARK = re.compile(r"[(（;]| [-–—] ")


def why_not_a_record(document: Document, source: Source) -> str | None:
    """The reason to leave out a template or an index, which live among the records and look like them."""
    has_records = bool(_records(document))
    title = document.sections[1].heading if document.sections[1:] else ""
    if has_records and (_TEMPLATE_FILE.fullmatch(source.stem) or _TEMPLATE_TITLE.fullmatch(title)):
        return "a template, not a decision"
    if not has_records and source.stem.lower().strip("_") in ("index", "readme", "toc"):
        neighbours = os.listdir(os.path.dirname(source.path) or ".")
        if any(_NUMBERED_FILE.match(name) and name.endswith(".md") for name in neighbours):
            return "an index, not a decision"
    return None


def recognises(document: Document, source: Source) -> bool:
    """Whether this is decision records, and not notes that happen to have a "Background" and a "Decisions"."""
    records = _records(document)
    if not records:
        return False
    sections = records[0]
    named = _NUMBERED_FILE.match(os.path.basename(source.label)) or _ADR_NUMBER.match(sections[0].heading)
    fields = {**_front_fields(document.front_matter), **_take_fields(sections)[0]}
    headings = {plain(section.heading) for section in sections[1:]}
    return bool(named or status_of(fields.get("status", "")) or len(headings & PLAIN_HEADINGS) > 1)


def read(document: Document, source: Source) -> Iterator[Item | Skip]:
    refs = Refs("adr", source, document)
    records = _records(document) or [_whole(document)]
    # A log that holds one decision today gains a second tomorrow, and the first must keep its ref.
    is_log = len(records) > 1 or records[0][0].level > 1
    front = document.front_matter if len(records) == 1 else {}
    stated = _front_fields(front)
    for sections in records:
        head = sections[0]
        fields, prose = _take_fields(sections)
        title = head.heading or as_text(front.get("title")) or ("" if source.path == STDIN else source.stem)
        body: Json = {"kind": "decision", "title": _unnumbered(title), **_prose(prose, front)}
        body |= _status(stated.get("status", ""), fields.get("status", ""))
        try:
            body["created_at"] = _moment(stated.get("date") or fields.get("date", ""))
        except GoldenfishError as error:
            yield source.skip(head.line, f"{error.message}. {error.hint}")
            continue
        body["tags"] = [tag for text in as_texts(front.get("tags")) for tag in as_texts(text.split(","))]
        body["author"] = ", ".join(
            as_texts(front.get("decision-makers") or front.get("deciders") or front.get("author"))
        )
        yield source.item(head.line, {**body, "ref": refs.part(_key(title)) if is_log else refs.file})
    if is_log:
        yield from _left_out_of_log(document, records, source)


def _records(document: Document) -> list[list[Section]]:
    """Each decision's sections, its title first."""
    sections = document.sections
    for level in (1, 2, 3):
        groups = [group for group in _groups(sections, level) if not _is_part(group[0])]
        found = [group for group in groups if _is_decision(group)]
        if level == 1 and len(found) == 1:
            return [_whole(document, found[0][0])]
        if found:
            return found
    whole = _whole(document)
    return (
        [whole] if _is_decision(whole, stated_status=bool(_front_fields(document.front_matter).get("status"))) else []
    )


def _groups(sections: list[Section], level: int) -> Iterator[list[Section]]:
    """Each heading of this level, with the sections under it."""
    starts = [index for index, section in enumerate(sections) if section.level <= level]
    for start, end in pairwise([*starts, len(sections)]):
        if sections[start].level == level:
            yield sections[start:end]


def _whole(document: Document, title: Section | None = None) -> list[Section]:
    """The file as one decision. Whatever stands above the title is read as lying just below it."""
    sections = document.sections
    title = title or (sections[1] if sections[1:] and not _is_part(sections[1]) else None)
    if title is None:
        return sections
    above = [line for section in sections if section.line < title.line for line in (section.heading, *section.lines)]
    head = Section(level=title.level, heading=title.heading, line=title.line, lines=[*above, *title.lines])
    return [head, *(section for section in sections if section.line > title.line)]


def _is_part(section: Section) -> bool:
    name = plain(section.heading)
    return name in PLAIN_HEADINGS or name in FIELD_NAMES


def _is_decision(sections: list[Section], *, stated_status: bool = False) -> bool:
    head, *rest = sections
    level = min((section.level for section in rest), default=0)
    parts = [section for section in rest if section.level == level]
    roles = {
        section_role(section.heading) for section in parts if not _NUMBER.match(section.heading) or _is_part(section)
    }
    roles |= {section_role(found[1]) for line in head.lines if (found := _FIELD.match(line)) and "|" not in line}
    roles = (roles | {"status"} if stated_status else roles) - {None, "date"}
    if _ADR_NUMBER.match(head.heading):
        return bool(roles or head.text)
    return len(roles) > 1 and ("decision" in roles or {"status", "context"} <= roles)


def _front_fields(front: Json) -> dict[str, str]:
    return {FIELD_NAMES[name]: text for name in reversed(FIELD_NAMES) if (text := as_text(front.get(name)))}


def _take_fields(sections: list[Section]) -> tuple[dict[str, str], list[Section]]:
    """The status and date, and the sections without them. `**Context:** ...` under the title opens a section too."""
    head, *rest = sections
    fields: dict[str, str] = {}
    prose = [Section(level=0, heading="", line=head.line, lines=[])]
    in_fence = False
    for line in head.lines:
        in_fence ^= line.lstrip().startswith(("```", "~~~"))
        found = None if in_fence else _FIELD.match(line)
        name, value = (plain(found[1]), found[2].lstrip("*_").strip(" \t|")) if found else ("", "")
        if value and name in FIELD_NAMES and FIELD_NAMES[name] not in fields:
            fields[FIELD_NAMES[name]] = value
        elif name in PLAIN_HEADINGS:
            prose.append(Section(level=head.level + 1, heading=name, line=head.line, lines=[value]))
        else:
            prose[-1].lines.append(line)
    for section in rest:
        role = section_role(section.heading)
        label, _, value = section.heading.partition(":")
        if role in ("status", "date") and role not in fields:
            fields[role] = section.text.strip()
        elif plain(label) == "status" and "status" not in fields:
            fields["status"] = paragraphs(value.strip(), section.text)
        else:
            prose.append(section)
    return fields, prose


def _prose(sections: list[Section], front: Json) -> dict[str, str]:
    """Every section in the field that it names, or else in the field of the section before it."""
    texts: dict[str, list[str]] = {name: [] for name in _PROSE}
    top = min((section.level for section in sections[1:]), default=0)
    field = outer_field = "context"
    for section in sections:
        role = section_role(section.heading)
        if section.level <= top:
            field = outer_field = role if role in texts else outer_field
        elif section.level == top + 1:  # MADR keeps the consequences inside the outcome
            field = role if role == "consequences" and outer_field == "decision" else outer_field
        is_plain = not section.level or (role == field and plain(section.heading) in PLAIN_HEADINGS)
        texts[field] += ["" if is_plain else f"{'#' * max(3, section.level - top + 3)} {section.heading}", section.text]
    texts["context"].insert(0, as_text(front.get("description") or front.get("summary")))
    return {name: paragraphs(*parts) for name, parts in texts.items()}


def _status(in_front_matter: str, in_text: str) -> Json:
    wordings = [wording for wording in (in_front_matter, in_text) if wording]
    # Wording that we do not know must not pass for a settled decision.
    status = next(filter(None, map(status_of, wordings)), "proposed" if wordings else "accepted")
    notes = [wording for wording in wordings if plain(wording).rstrip(".") != status]
    return {"status": status, "status_note": "; ".join(dict.fromkeys(notes))}


def _moment(wording: str) -> str | None:
    if not wording:
        return None
    text = _REMARK.split(wording.partition("\n")[0], 1)[0].strip(" \t*_`.") or wording
    moment = parse_when(text, "date")
    if moment != parse_when(text, "date", end_of_day=True):  # a bare day: noon keeps it the same day in every zone
        day = moment.astimezone()
        moment = datetime(day.year, day.month, day.day, 12, tzinfo=UTC)
    return stamp(moment)


def _unnumbered(title: str) -> str:
    number = _NUMBER.match(title)
    return title[number.end() :] or title if number else title


def _key(title: str) -> str:
    """In a log, an ADR number outlasts a change of title. A list's "3." does not outlast an insertion."""
    number = _NUMBER.match(title)
    return number[0] if number and _ADR_NUMBER.match(title) else _unnumbered(title)


def _left_out_of_log(document: Document, records: list[list[Section]], source: Source) -> Iterator[Skip]:
    taken = {section.line for sections in records for section in sections}
    for section in document.sections:
        if section.level >= records[0][0].level and section.line not in taken and section.text:
            yield source.skip(section.line, f"the section {section.heading!r} is part of no decision")
