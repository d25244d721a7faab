"""Which sections of a document make up decisions, in a record or a log."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from goldenfish.core.records.kinds import as_title
from goldenfish.core.text import decision_words
from goldenfish.core.text.decision_words import FIELD_NAMES, PLAIN_HEADINGS, QUESTION_HEADINGS, name_of, section_role
from goldenfish.formats.documents.adr import titles
from goldenfish.formats.documents.adr.status import STAMP, Fields, front_fields, outside_options, without_stamp
from goldenfish.formats.documents.outline import Document, Section, branches, label_and_value
from goldenfish.formats.source import Source, located

# A decision's sections, its title first.
Record = list[Section]

# A decision's title is a heading of one of these levels. The first level that holds a decision is taken.
_TITLE_LEVELS = (1, 2, 3)
_FOLDER_OF_DECISIONS = re.compile(r"(?i)(?:^|[/_.-])(?:adrs?|decisions?(?:[-_]records)?)/[^/]+$")

# A whole decision in one sentence: "In the context of A, facing B, we decided for C, to achieve D, accepting E."
_Y_STATEMENT = re.compile(
    r"(?is)\bin the context of\b(?>.{1,1500}?\bfacing\b).{1,1500}?"
    r"(?P<decision>[*_]*\bwe (?:have )?(?:decided?|chose)\b)"
)
_LONGEST_SEARCHED = 10_000

_LOG_NAME = re.compile(
    r"(?i)(?:decisions?[-_ ]?(?:log|register|history|journal)|decisions|decision records|\badrs"
    r"|entscheidung(?:en|slog|sprotokoll)|決定(?:ログ|記録|履歴)|决策(?:日志|记录)|결정 ?(?:로그|기록))(?:$| ?[-–—:(])"
)
_PART_NAME = re.compile(
    r"(?:rationale|reason(?:s|ing)?|implications|impact|details|implementation(?: details)?|trade-?offs"
    r"|(?:alternatives|options)(?: considered)?|理由|begründung|이유)"
)
_BULLET = re.compile(r"^(?:[-*+]|\d+\.) +")
# The lines that a memory bank writes about itself.
_HOUSEKEEPING = re.compile(r"(?i)log of updates|initial (?:creation|memory bank)")
_END_OF_TITLE = re.compile(r"(?<=\w\w)\. |。| \| ")
_LINK_TO_DOCUMENT = re.compile(r"\]\([^)]*\.(?:md|rst|adoc)\)")
_LONGEST_INTRODUCTION = 1000


class Found(NamedTuple):
    """A document's decisions, whether they surely are decisions, and the sections that belong to none."""

    records: list[Record]
    is_certain: bool
    rest: list[Section]


def find(document: Document, source: Source) -> Found:
    records = _records_in(document, source.stem)
    status = front_fields(document.front_matter).get("status", "")
    is_certain = bool(records) and _is_certainly_a_decision(records[0], status, source.stem)
    title = document.title_section.heading if document.title_section else ""
    if not titles.is_numbered_file(source.stem) and any(map(_LOG_NAME.search, (source.stem, title))):
        log = _Log(document)
        if len(log.entries) > (len(records) if is_certain else 0) or (log.entries and has_many(records)):
            return Found(log.entries, True, log.rest)
    elif not is_certain and _is_decision_without_parts(whole(document), status, source):
        return Found([whole(document)], True, [])
    taken = {section.line for record in records for section in record}
    rest = [each.but(lines=[]) if each.line in taken else each for each in document.sections]
    return Found(records, is_certain, rest if has_many(records) else [])


def has_many(records: list[Record]) -> bool:
    """A log that holds one decision today gains a second tomorrow, and the first must keep its ref."""
    return len(records) > 1 or (len(records) == 1 and records[0][0].level > 1)


def _records_in(document: Document, stem: str) -> list[Record]:
    sections = document.sections
    # An option that was weighed may have a rationale and trade-offs, and is still no decision.
    no_options = {section.line for section in (*sections[1:2], *outside_options(sections[2:]))}
    for level in _TITLE_LEVELS:
        starts = [at for at, section in enumerate(sections) if section.level <= level]
        runs = (sections[start:end] for start, end in pairwise([*starts, len(sections)]))
        groups = (run for run in runs if run[0].level == level and not _is_part(run[0]))
        titled = (group for group in groups if group[0].line in no_options or titles.ADR_NUMBER.match(group[0].heading))
        if found := list(filter(_is_decision, titled)):
            return [whole(document, found[0][0])] if level == 1 and len(found) == 1 else found
    record = whole(document)
    has_status = any(FIELD_NAMES.get(name_of(name)) == "status" for name in document.front_matter)
    is_named = titles.is_adr_file(stem) and (has_status or _roles_of(record))
    return [record] if is_named or _is_decision(record, has_status=has_status) else []


def _is_certainly_a_decision(record: Record, stated_status: str, stem: str) -> bool:
    """Tell a decision from notes that happen to have a "Background" and a "Decisions", or a "What" and a "Why"."""
    head = record[0]
    if titles.is_adr_file(stem) or titles.ADR_NUMBER.match(head.heading) or y_statement_in(head.prose):
        return True
    without_questions = [each for each in record if name_of(each.heading) not in QUESTION_HEADINGS]
    if titles.is_numbered_file(stem) and _is_decision(without_questions or record):
        return True
    fields = Fields(record)
    if decision_words.status_of(fields.stated.get("status") or stated_status or fields.unusually_stated("status")):
        return True
    return len({name_of(each.heading) for each in record[1:]} & PLAIN_HEADINGS.keys()) > 1


def _is_decision_without_parts(record: Record, stated_status: str, source: Source) -> bool:
    """A few sentences with a verdict are one. Where decisions are kept, any status or a few numbered sentences do."""
    is_brief = all(map(_is_part, record[1:])) and any(section.text for section in record)
    is_filed = titles.is_adr_file(source.stem) or _FOLDER_OF_DECISIONS.search(located(source.path, source.caller))
    if not (is_brief or is_filed) or not set(re.split(r"[\W_]", source.stem.lower())).isdisjoint(titles.INDEX_NAMES):
        return False
    status = stated_status or Fields(record).stated.get("status")
    if is_filed:
        return status is not None or (is_brief and titles.is_numbered_file(source.stem))
    return bool(re.match("accepted|rejected|proposed|super[cs]eded|採用|却下", decision_words.plain(status or "")))


def whole(document: Document, title: Section | None = None) -> Record:
    """Take the file as one decision. Whatever stands above the title is read as lying just below it."""
    sections = document.sections
    title = title or next(iter(sections[1:]), None)
    if title is None or _is_part(title):
        return sections
    above = [section for section in sections if section.line < title.line]
    lines = [line for section in above for line in (section.heading, *section.lines)]
    return [title.but(lines=[*lines, *title.lines]), *(section for section in sections if section.line > title.line)]


def _is_part(section: Section) -> bool:
    """Tell whether a heading names a part of a decision, such as "Context", and so is no decision's title."""
    name = name_of(section.heading)
    return name in PLAIN_HEADINGS or name in FIELD_NAMES or name in QUESTION_HEADINGS


def _is_decision(sections: list[Section], *, has_status: bool = False) -> bool:
    """Tell whether a title and its sections have enough of a decision's parts. An ADR number is nearly enough."""
    head = sections[0]
    roles = (_roles_of(sections) | {"status"}) if has_status else _roles_of(sections)
    if titles.ADR_NUMBER.match(head.heading):
        return bool(roles or head.text)
    return len(roles) > 1 and ("decision" in roles or {"status", "context"} <= roles)


def _roles_of(sections: list[Section]) -> set[str]:
    """Name the parts that lie directly under a title: as headings, in `Name: value` lines, or in a table."""
    head, *rest = sections
    level = min((section.level for section in rest), default=0)
    below = [section for section in rest if section.level == level]
    roles = {section_role(each.heading) for each in below if _is_part(each) or not titles.NUMBER.match(each.heading)}
    labels = [label_and_value(line)[0] for line in head.prose_lines if "|" not in line]
    roles |= {section_role(label) for label in labels if name_of(label) not in QUESTION_HEADINGS}
    if roles - {None, "date"} and "status" in Fields([head, *below[:1]]).stated:
        roles.add("status")
    # Under any other heading, a Y-statement is that heading's decision, as in a log.
    own = [each for each in below[:2] if _is_part(each) or re.search("^summary$|statement", name_of(each.heading))]
    if any(y_statement_in(section.prose) for section in (head, *own)):
        roles |= {"context", "decision"}
    return {role for role in roles if role and role != "date"}


def y_statement_in(text: str) -> re.Match[str] | None:
    """Find a Y-statement. Its group `decision` starts at "we decided"."""
    return _Y_STATEMENT.search(text, 0, _LONGEST_SEARCHED)


class _Log:
    """A log that grows by one short entry at a time, such as a memory bank's `decisionLog.md`.

    An entry is a heading, a run of bare headings such as "Decision" and "Rationale", a dated line, or a table's row.
    `entries` has them in order, and `rest` the log's sections without the lines that became entries.
    """

    def __init__(self, document: Document) -> None:
        self.entries: list[Record] = []
        self.rest: list[Section] = []
        self._title = document.title_section
        self._read(document.sections, day="")
        self.entries.sort(key=lambda record: record[0].line)
        self.rest.sort(key=lambda section: (bool(section.level), section.line))

    def _read(self, sections: list[Section], day: str) -> None:
        """`day` is the date of a heading above these sections."""
        for run in _runs(sections):
            head, *below = run
            title, own_day = without_stamp(head.heading)
            is_at_top = not head.level or head is self._title
            if _is_bare_part(head):
                self._read_bare_parts(run, day)
            elif not is_at_top and _is_titled_entry(run):
                # Where nothing is called the decision, the text under the title is it.
                has_parts = any(section_role(each.heading) for each in below) or _is_decision(run)
                opening = [] if has_parts or any(map(_is_labelled_decision, head.lines)) else ["Decision:"]
                self.entries.append([head.but(lines=[*opening, *head.lines, *_dated("" if own_day else day)]), *below])
            else:
                rest = self._without_entries(head, own_day if not title else "")
                # A few lines at the top only say that this is a log.
                is_introduction = is_at_top and len(rest.text) <= _LONGEST_INTRODUCTION
                self.rest.append(rest.but(lines=[]) if is_introduction else rest)
                self._read(below, own_day or day)

    def _read_bare_parts(self, run: list[Section], day: str) -> None:
        parts = [self._without_entries(section) for section in run]
        decision = next((part for part in parts if _names_the_decision(part.heading)), None)
        lines = [line for line in decision.lines if re.search(r"\w", line)] if decision else []
        if not lines or titles.is_placeholder(lines[0]):
            self.rest += parts
            return
        summary, own_day = without_stamp(_BULLET.sub("", lines[0]))
        head = run[0].but(level=max(1, run[0].level - 1), heading=_title(summary), lines=_dated(own_day or day))
        self.entries.append([head, *(part for part in parts if re.search(r"\w", part.text))])

    def _without_entries(self, section: Section, day: str = "") -> Section:
        """Take a section's lines and rows that are entries. Under a heading that is only a `day`, each bullet is."""
        found = [*_entries_in_lines(section, day), *_entries_in_tables(section)]
        self.entries += [record for _, record in found]
        return section.without(span for span, _ in found)


def _runs(sections: list[Section]) -> list[list[Section]]:
    """List each branch, with the bare parts that follow it and belong to it. A part that repeats starts anew."""
    runs: list[list[Section]] = []
    for branch in branches(sections):
        head, run = branch[0], runs[-1] if runs else []
        is_open = bool(run) and (_is_bare_part(run[0]) or _is_labelled_decision(run[0].heading))
        names = {_part_name(section.heading) for section in run if section.level == head.level}
        if is_open and _is_bare_part(head) and _part_name(head.heading) not in names:
            run += branch
        else:
            runs.append(branch)
    return runs


def _part_name(heading: str) -> str:
    return "decision" if _is_labelled_decision(heading) else name_of(heading).partition(" (")[0]


def _is_labelled_decision(text: str) -> bool:
    return PLAIN_HEADINGS.get(name_of(label_and_value(text)[0])) == "decision"


def _names_the_decision(heading: str) -> bool:
    return PLAIN_HEADINGS.get(_part_name(heading)) == "decision"


def _is_part_name(name: str) -> bool:
    return name in PLAIN_HEADINGS or name in FIELD_NAMES or bool(_PART_NAME.fullmatch(name))


def _is_bare_part(section: Section) -> bool:
    has_title = label_and_value(section.heading)[1] or without_stamp(section.heading)[1]
    return not has_title and _is_part_name(_part_name(section.heading))


def _is_titled_entry(run: list[Section]) -> bool:
    head = run[0]
    title, day = without_stamp(head.heading)
    if titles.is_placeholder(head.heading) or name_of(head.heading) in ("decisions", "template", "format"):
        return False
    decisions = [each for each in run[1:] if each.level == run[1].level and _names_the_decision(each.heading)]
    if len(list(_entries_in_lines(head, ""))) > 1 or len(decisions) > 1:
        return False
    has_children = any(not _is_bare_part(section) for section in run[1:])
    is_announced = bool(title and day) or _is_labelled_decision(head.heading)
    return is_announced or _is_decision(run) or (not has_children and "decision" in _roles_of(run))


def _dated(day: str) -> list[str]:
    return [f"Date: {day}"] if day else []


def _title(summary: str) -> str:
    title = _END_OF_TITLE.split(summary.replace("**", ""), 1)[0].rstrip(".: ")
    return as_title(title)


def _entries_in_lines(section: Section, day: str) -> Iterator[tuple[range, Record]]:
    """An entry runs from its first line to the next entry, or to a rule."""
    prose = section.prose_lines
    starts = [at for at, line in enumerate(prose) if _starts_entry(line, section, day)]
    if len(starts) == 1 and _names_the_decision(section.heading):
        return  # the section itself is the entry
    for start, following in pairwise([*starts, len(prose)]):
        end = next((at for at in range(start, following) if prose[at] == "---"), following)
        first, *others = section.lines[start:end]
        summary, own_day = without_stamp(_BULLET.sub("", first))
        lines = [_without_repeated_stamp(line) for line in others]
        opening = [] if any(map(_is_labelled_decision, lines)) else [f"Decision: {summary}"]
        statement = y_statement_in(summary)
        title = _title(summary[statement.start("decision") :] if statement else summary)
        yield range(start, end), [section.entry(start, f"{own_day or day} {title}".strip(), [*opening, *lines])]


def _starts_entry(line: str, section: Section, day: str) -> bool:
    if line[:1].isspace() or _HOUSEKEEPING.search(line):
        return False
    summary, _ = without_stamp(_BULLET.sub("", line))
    is_bullet = bool(_BULLET.match(line))
    if not summary or titles.is_placeholder(summary) or _is_part_name(name_of(label_and_value(summary)[0])):
        return False
    if is_bullet and _is_bare_part(section) and not _names_the_decision(section.heading):
        return False  # one of the reasons or details of the decision above
    return bool(re.match(STAMP, _BULLET.sub("", line)) or (is_bullet and (day or y_statement_in(summary))))


def _without_repeated_stamp(line: str) -> str:
    """Some logs put the time before each part of an entry too: "[2026-01-05] - Rationale: ..."."""
    rest, day = without_stamp(line)
    return rest if day and line.endswith(rest) else line


def _entries_in_tables(section: Section) -> Iterator[tuple[range, Record]]:
    """Read a table that has a column of decisions, unless it is only an index of other files."""
    for table in section.tables:
        header, *rows = table.rows
        column = next((at for at, cell in enumerate(header) if _names_the_decision(cell)), None)
        if column is None or any(_LINK_TO_DOCUMENT.search(" ".join(row[: column + 1])) for row in rows):
            continue
        # Without a remark such as the one in "Date (UTC)".
        names = [cell.partition(" (")[0].strip("*_# ") or "Number" for cell in header]
        for at, row in table.below_header:
            if len(row) > column and row[column] and not any(cell.lower() == "yyyy-mm-dd" for cell in row):
                lines = [f"{name}: {cell}" for name, cell in zip(names, row, strict=False) if cell]
                yield table.span, [section.entry(at, _title(row[column]), lines)]
