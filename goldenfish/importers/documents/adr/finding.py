"""Which sections of a document make up decisions."""

from collections.abc import Iterator
from itertools import pairwise

from goldenfish.importers.documents.adr.fields import Fields, outside_options
from goldenfish.importers.documents.adr.prose import y_statement_in
from goldenfish.importers.documents.adr.titles import ADR_NUMBER, NUMBER, is_adr_file, is_numbered_file
from goldenfish.importers.documents.blocks import label_and_value, prose_of
from goldenfish.importers.documents.outline import Document, Section
from goldenfish.text.decision_words import (
    FIELD_NAMES,
    PLAIN_HEADINGS,
    QUESTION_HEADINGS,
    name_of,
    section_role,
    status_of,
)

# A decision's sections, its title first.
Record = list[Section]

# A decision's title is a heading of one of these levels. The first level that holds a decision is taken.
_TITLE_LEVELS = (1, 2, 3)


def records_in(document: Document, stem: str) -> list[Record]:
    may_be_titles = {section.line for section in outside_options(document.sections[2:])}
    for level in _TITLE_LEVELS:
        found = [
            group
            for group in _groups(document.sections, level)
            if not is_part(group[0]) and _may_be_title(group[0], document, may_be_titles) and is_decision(group)
        ]
        if level == 1 and len(found) == 1:
            return [whole(document, found[0][0])]
        if found:
            return found
    record = whole(document)
    has_status = any(FIELD_NAMES.get(name_of(name)) == "status" for name in document.front_matter)
    is_named = is_adr_file(stem) and (has_status or roles_of(record))
    return [record] if is_named or is_decision(record, has_status=has_status) else []


def _may_be_title(section: Section, document: Document, outside: set[int]) -> bool:
    """An option that was weighed may have a rationale and trade-offs, and is still no decision."""
    return section is document.first_headed or section.line in outside or bool(ADR_NUMBER.match(section.heading))


def is_certainly_a_decision(record: Record, stated_status: str, stem: str) -> bool:
    """Tell a decision from notes that happen to have a "Background" and a "Decisions", or a "What" and a "Why"."""
    head = record[0]
    if is_adr_file(stem) or ADR_NUMBER.match(head.heading) or y_statement_in(prose_of(head)):
        return True
    names = {name_of(section.heading) for section in record[1:]}
    if is_numbered_file(stem) and is_decision([each for each in record if not _is_question(each)] or record):
        return True
    has_status = status_of(Fields(record).stated.get("status") or stated_status)
    return bool(has_status) or len(names & PLAIN_HEADINGS.keys()) > 1


def _is_question(section: Section) -> bool:
    return name_of(section.heading) in QUESTION_HEADINGS


def _groups(sections: list[Section], level: int) -> Iterator[Record]:
    """Yield each heading of this level, with the sections under it."""
    starts = [index for index, section in enumerate(sections) if section.level <= level]
    for start, end in pairwise([*starts, len(sections)]):
        if sections[start].level == level:
            yield sections[start:end]


def whole(document: Document, title: Section | None = None) -> Record:
    """Take the file as one decision. Whatever stands above the title is read as lying just below it."""
    sections = document.sections
    title = title or document.first_headed
    if title is None or is_part(title):
        return sections
    above = [section for section in sections if section.line < title.line]
    lines = [line for section in above for line in (section.heading, *section.lines)]
    return [title.but(lines=[*lines, *title.lines]), *(section for section in sections if section.line > title.line)]


def is_part(section: Section) -> bool:
    """Tell whether a heading names a part of a decision, such as "Context", and so is no decision's title."""
    name = name_of(section.heading)
    return name in PLAIN_HEADINGS or name in FIELD_NAMES or name in QUESTION_HEADINGS


def is_decision(sections: list[Section], *, has_status: bool = False) -> bool:
    """Tell whether a title and its sections have enough of a decision's parts. An ADR number is nearly enough."""
    head = sections[0]
    roles = roles_of(sections)
    if has_status:
        roles.add("status")
    if ADR_NUMBER.match(head.heading):
        return bool(roles or head.text)
    return len(roles) > 1 and ("decision" in roles or {"status", "context"} <= roles)


def roles_of(sections: list[Section]) -> set[str]:
    """Name the parts that lie directly under a title: as headings, in `Name: value` lines, or in a table."""
    head, *rest = sections
    level = min((section.level for section in rest), default=0)
    below = [section for section in rest if section.level == level]
    roles = {section_role(each.heading) for each in below if is_part(each) or not NUMBER.match(each.heading)}
    labels = [label_and_value(line)[0] for line in prose_of(head).split("\n") if "|" not in line and _has_colon(line)]
    roles |= {section_role(label) for label in labels if name_of(label) not in QUESTION_HEADINGS}
    if roles - {None, "date"} and "status" in Fields([head, *below[:1]]).stated:
        roles.add("status")
    if any(y_statement_in(prose_of(section)) for section in (head, *below[:2]) if _may_hold_y(section, head)):
        roles |= {"context", "decision"}
    return {role for role in roles if role and role != "date"}


def _has_colon(line: str) -> bool:
    return ":" in line or "：" in line or line.endswith("**")


def _may_hold_y(section: Section, head: Section) -> bool:
    """Under any other heading, a Y-statement is that heading's decision, as in a log."""
    name = name_of(section.heading)
    return section is head or is_part(section) or name == "summary" or "statement" in name
