"""Architecture decision records: adr-tools, MADR and their relatives, one to a file or many."""

import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import pairwise

from goldenfish.errors import GoldenfishError
from goldenfish.importers import Item, Skip
from goldenfish.importers.documents.outline import Document, Refs, Section
from goldenfish.importers.source import STDIN, Source, as_text, as_texts, located, paragraphs
from goldenfish.records.time import parse_when, stamp
from goldenfish.records.values import Json
from goldenfish.text.decision_words import FIELD_NAMES, PLAIN_HEADINGS, plain, section_role, status_of

_PROSE = ("context", "decision", "consequences")
# The number before a title: "ADR-0003:", "[Decision 3]", "3.", "0003 ".
_NUMBER = re.compile(
    r"(?i)(?:\[?(?:adr|decision)[-_ #]{0,2}\d[\d-]*+\]?\s*+[-–—:：.]?"
    r"|\d++(?:[.:：](?!\d)| [-–—] )|0\d++[ -]|adr[:：])\s*"
)
_ADR_NUMBER = re.compile(r"(?i)\[?adr[-_ #]{0,2}\d")
_NUMBERED_FILE = re.compile(r"(?i)(?:adr[-_]?\d+|\d{3,})[-_.]")
_TEMPLATE_FILE = re.compile(r"(?i)(?:[0x_-]*|adr[-_]?0*[-_]?|madr[-_])template(?:[-_](?:bare|minimal|full|short))*")
_TEMPLATE_TITLE = re.compile(r"(?i)\{[^{}]*\}|\[[^\[\]]*title[^\[\]]*\]|number\. title|(?:adr[- ]?[nx]+: )title")
# A name and its value, in any of the dresses `Status: x`, `* **Status:** x` and `| Status | x |`.
_FIELD = re.compile(r"[-*+|>\s]*+([^:：|]{1,24})[:：|](.*)")
# What starts a remark after a date, as in "2026-03-01 (revised in May)".
_REMARK = re.compile(r"[(（;]| [-–—] ")
_INDEX_NAMES = ("index", "readme", "toc")
# A decision's title is a heading of one of these levels. The first level that holds a decision is taken.
_TITLE_LEVELS = (1, 2, 3)
# A heading that is kept inside a field must lie below the `##` that starts a decision in our own log.
_INNER_LEVEL = 3


def why_not_a_record(document: Document, source: Source) -> str | None:
    """Give the reason to leave out a template or an index, which live among the records and look like them."""
    if _records(document):
        title = document.first_headed.heading if document.first_headed else ""
        if _TEMPLATE_FILE.fullmatch(source.stem) or _TEMPLATE_TITLE.fullmatch(title):
            return "a template, not a decision"
    elif source.stem.lower().strip("_") in _INDEX_NAMES:
        neighbours = os.listdir(os.path.dirname(located(source.path, source.caller)))
        if any(_NUMBERED_FILE.match(name) and name.endswith(".md") for name in neighbours):
            return "an index, not a decision"
    return None


def recognises(document: Document, source: Source) -> bool:
    """Tell whether this is decision records, and not notes that happen to have a "Background" and a "Decisions"."""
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
    # Front matter speaks for a file's one decision, and for none of several.
    front = document.front_matter if len(records) == 1 else {}
    tags = document.tags if front else []
    file_name = "" if source.path == STDIN else source.stem
    for sections in records:
        head = sections[0]
        title = head.heading or as_text(front.get("title")) or file_name
        try:
            body = _decision(title, sections, front)
        except GoldenfishError as error:
            yield source.skip(head.line, f"{error.message}. {error.hint}")
            continue
        ref = refs.part(_key(title)) if is_log else refs.file
        yield source.item(head.line, {**body, "tags": tags, "ref": ref})
    if is_log:
        yield from _left_out_of_log(document, records, source)


def _decision(title: str, sections: list[Section], front: Json) -> Json:
    """Make one decision's fields. Raises `invalid_value` for a date that cannot be read."""
    stated = _front_fields(front)
    fields, prose = _take_fields(sections)
    authors = front.get("decision-makers") or front.get("deciders") or front.get("author")
    return {
        "kind": "decision",
        "title": _unnumbered(title),
        **_prose(prose, front),
        **_status(stated.get("status", ""), fields.get("status", "")),
        "created_at": _moment(stated.get("date") or fields.get("date", "")),
        "author": ", ".join(as_texts(authors)),
    }


def _records(document: Document) -> list[list[Section]]:
    """Return each decision's sections, its title first."""
    for level in _TITLE_LEVELS:
        groups = [group for group in _groups(document.sections, level) if not _is_part(group[0])]
        found = [group for group in groups if _is_decision(group)]
        if level == 1 and len(found) == 1:
            return [_whole(document, found[0][0])]
        if found:
            return found
    whole = _whole(document)
    stated_status = "status" in _front_fields(document.front_matter)
    return [whole] if _is_decision(whole, stated_status=stated_status) else []


def _groups(sections: list[Section], level: int) -> Iterator[list[Section]]:
    """Yield each heading of this level, with the sections under it."""
    starts = [index for index, section in enumerate(sections) if section.level <= level]
    for start, end in pairwise([*starts, len(sections)]):
        if sections[start].level == level:
            yield sections[start:end]


def _whole(document: Document, title: Section | None = None) -> list[Section]:
    """Take the file as one decision. Whatever stands above the title is read as lying just below it."""
    sections = document.sections
    title = title or document.first_headed
    if title is None or _is_part(title):
        return sections
    above = [line for section in sections if section.line < title.line for line in (section.heading, *section.lines)]
    head = Section(level=title.level, heading=title.heading, line=title.line, lines=[*above, *title.lines])
    return [head, *(section for section in sections if section.line > title.line)]


def _is_part(section: Section) -> bool:
    """Tell whether a heading names a part of a decision, such as "Context", and so is no decision's title."""
    name = plain(section.heading)
    return name in PLAIN_HEADINGS or name in FIELD_NAMES


def _is_decision(sections: list[Section], *, stated_status: bool = False) -> bool:
    """Tell whether a title and its sections have enough of a decision's parts. An ADR number is nearly enough."""
    head = sections[0]
    roles = _roles(sections) - {None, "date"}
    if stated_status:
        roles.add("status")
    if _ADR_NUMBER.match(head.heading):
        return bool(roles or head.text)
    return len(roles) > 1 and ("decision" in roles or {"status", "context"} <= roles)


def _roles(sections: list[Section]) -> set[str | None]:
    """Name the parts that lie directly under a title, as headings or as `Name: value` lines."""
    head, *rest = sections
    level = min((section.level for section in rest), default=0)
    roles = set()
    for section in rest:
        is_numbered_title = _NUMBER.match(section.heading) and not _is_part(section)
        if section.level == level and not is_numbered_title:
            roles.add(section_role(section.heading))
    for line in head.lines:
        if "|" not in line and (found := _FIELD.match(line)):
            roles.add(section_role(found[1]))
    return roles


def _front_fields(front: Json) -> dict[str, str]:
    """Return the front matter's status and date. Of two names for one field, the earlier in `FIELD_NAMES` wins."""
    return {FIELD_NAMES[name]: text for name in reversed(FIELD_NAMES) if (text := as_text(front.get(name)))}


def _take_fields(sections: list[Section]) -> tuple[dict[str, str], list[Section]]:
    """Return a decision's status and date, and its sections without them."""
    head, *rest = sections
    fields, prose = _split_head(head)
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


def _split_head(head: Section) -> tuple[dict[str, str], list[Section]]:
    """Split the lines under a title into fields and prose. A line such as `**Context:** ...` opens a section."""
    fields: dict[str, str] = {}
    prose = [Section(level=0, heading="", line=head.line, lines=[])]
    in_fence = False
    for line in head.lines:
        if line.lstrip().startswith(("```", "~~~")):
            in_fence = not in_fence
        name, value = ("", "") if in_fence else _name_and_value(line)
        if value and name in FIELD_NAMES and FIELD_NAMES[name] not in fields:
            fields[FIELD_NAMES[name]] = value
        elif name in PLAIN_HEADINGS:
            prose.append(Section(level=head.level + 1, heading=name, line=head.line, lines=[value]))
        else:
            prose[-1].lines.append(line)
    return fields, prose


def _name_and_value(line: str) -> tuple[str, str]:
    found = _FIELD.match(line)
    return (plain(found[1]), found[2].lstrip("*_").strip(" \t|")) if found else ("", "")


def _prose(sections: list[Section], front: Json) -> dict[str, str]:
    """Put every section into the field that it names, or else into the field of the section before it."""
    texts: dict[str, list[str]] = {name: [] for name in _PROSE}
    texts["context"].append(as_text(front.get("description") or front.get("summary")))
    top = min((section.level for section in sections[1:]), default=0)
    field = outer_field = "context"
    for section in sections:
        role = section_role(section.heading)
        if section.level <= top:
            field = outer_field = role if role in texts else outer_field
        elif section.level == top + 1:  # MADR keeps the consequences inside the outcome
            field = role if role == "consequences" and outer_field == "decision" else outer_field
        only_names_the_field = role == field and plain(section.heading) in PLAIN_HEADINGS
        if section.level and not only_names_the_field:
            marks = "#" * (_INNER_LEVEL + max(0, section.level - top))
            texts[field].append(f"{marks} {section.heading}")
        texts[field].append(section.text)
    return {name: paragraphs(*parts) for name, parts in texts.items()}


def _status(in_front_matter: str, in_text: str) -> Json:
    wordings = [wording for wording in (in_front_matter, in_text) if wording]
    # Wording that we do not know must not pass for a settled decision.
    status = next(filter(None, map(status_of, wordings)), "proposed" if wordings else "accepted")
    notes = [wording for wording in wordings if plain(wording).rstrip(".") != status]
    return {"status": status, "status_note": "; ".join(dict.fromkeys(notes))}


def _moment(wording: str) -> str | None:
    """Read a decision's date, without its emphasis or a remark after it, into the stored form."""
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
    rest = title[number.end() :] if number else title
    return rest or title


def _key(title: str) -> str:
    """Name a decision within a log: by its ADR number, or else by its title, since a list's "3." shifts."""
    number = _NUMBER.match(title)
    return number[0] if number and _ADR_NUMBER.match(title) else _unnumbered(title)


def _left_out_of_log(document: Document, records: list[list[Section]], source: Source) -> Iterator[Skip]:
    taken = {section.line for sections in records for section in sections}
    for section in document.sections:
        if section.level >= records[0][0].level and section.line not in taken and section.text:
            yield source.skip(section.line, f"the section {section.heading!r} is part of no decision")
