"""Logs that grow by one short entry at a time, such as a memory bank's `decisionLog.md`.

An entry is a heading, a run of bare headings such as "Decision" and "Rationale", a dated line, or a table's row.
"""

import re
from collections.abc import Iterator

from goldenfish.core.records.kinds import TITLE_LENGTH
from goldenfish.core.text.decision_words import FIELD_NAMES, PLAIN_HEADINGS, name_of, section_role
from goldenfish.formats.documents.adr.names import STAMP, is_numbered_file, without_stamp
from goldenfish.formats.documents.adr.sections import Record, is_decision, is_placeholder, roles_of, y_statement_in
from goldenfish.formats.documents.outline import Document, Section, branches, label_and_value, marked_lines, tables_in

_LOG_NAME = re.compile(
    r"(?i)(?:decisions?[-_ ]?(?:log|register|history|journal)|decisions|decision records|\badrs"
    r"|entscheidung(?:en|slog|sprotokoll)|決定(?:ログ|記録|履歴)|决策(?:日志|记录)|결정 ?(?:로그|기록))(?:$| ?[-–—:(])"
)
_PART_NAME = re.compile(
    r"(?:rationale|reason(?:s|ing)?|implications|impact|details|implementation(?: details)?|trade-?offs"
    r"|(?:alternatives|options)(?: considered)?|理由|begründung|이유)"
)
_BULLET = re.compile(r"(?:[-*+]|\d+\.) +")
# The lines that a memory bank writes about itself.
_HOUSEKEEPING = re.compile(r"(?i)log of updates|initial (?:creation|memory bank)")
_END_OF_TITLE = re.compile(r"(?<=\w\w)\. |。| \| ")
_LINK_TO_DOCUMENT = re.compile(r"\]\([^)]*\.(?:md|rst|adoc)\)")


def is_log(document: Document, stem: str) -> bool:
    title = document.title_section.heading if document.title_section else ""
    return not is_numbered_file(stem) and bool(_LOG_NAME.search(stem) or _LOG_NAME.search(title))


class Log:
    """A log's `entries`, in order, and the `rest` of its sections, without the lines that became entries."""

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
            if _is_bare_part(head):
                self._read_bare_parts(run, day)
            elif head.level and head is not self._title and _is_titled_entry(run):
                self.entries.append([_with_decision_first(run, "" if own_day else day), *below])
            else:
                self.rest.append(self._without_entries(head, own_day if not title else ""))
                self._read(below, own_day or day)

    def _read_bare_parts(self, run: list[Section], day: str) -> None:
        parts = [self._without_entries(section) for section in run]
        decision = next((part for part in parts if _names_the_decision(part.heading)), None)
        lines = [line for line in decision.lines if re.search(r"\w", line)] if decision else []
        if not lines or is_placeholder(lines[0]):
            self.rest += parts
            return
        summary, own_day = without_stamp(_unbulleted(lines[0]))
        head = run[0].but(level=max(1, run[0].level - 1), heading=_title(summary), lines=_dated(own_day or day))
        self.entries.append([head, *(part for part in parts if re.search(r"\w", part.text))])

    def _without_entries(self, section: Section, day: str = "") -> Section:
        """Take a section's lines and rows that are entries. Under a heading that is only a `day`, each bullet is."""
        found = [*_entries_in_lines(section, day), *_entries_in_tables(section)]
        self.entries += [record for _, record in found]
        return section.without(span for span, _ in found)


def _runs(sections: list[Section]) -> Iterator[list[Section]]:
    """Yield each branch, with the bare parts that follow it and belong to it. A part that repeats starts anew."""
    run: list[Section] = []
    for branch in branches(sections):
        head = branch[0]
        is_open = bool(run) and (_is_bare_part(run[0]) or _is_labelled_decision(run[0].heading))
        names = {_part_name(section.heading) for section in run if section.level == head.level}
        if is_open and _is_bare_part(head) and _part_name(head.heading) not in names:
            run += branch
            continue
        if run:
            yield run
        run = branch
    if run:
        yield run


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
    if is_placeholder(head.heading) or name_of(head.heading) in ("decisions", "template", "format"):
        return False
    if len(list(_entries_in_lines(head, ""))) > 1 or _has_repeated_parts(run):
        return False
    if is_decision(run):
        return True
    has_children = any(not _is_bare_part(section) for section in run[1:])
    is_announced = bool(title and day) or _is_labelled_decision(head.heading)
    return is_announced or (not has_children and "decision" in roles_of(run))


def _has_repeated_parts(run: list[Section]) -> bool:
    return sum(_names_the_decision(section.heading) for section in run[1:] if section.level == run[1].level) > 1


def _with_decision_first(run: list[Section], day: str) -> Section:
    """Return an entry's head. Where nothing is called the decision, the text under the title is it."""
    head = run[0]
    is_said = any(map(_is_labelled_decision, head.lines)) or any(section_role(each.heading) for each in run[1:])
    opening = [] if is_said or is_decision(run) else ["Decision:"]
    return head.but(lines=[*opening, *head.lines, *_dated(day)])


def _dated(day: str) -> list[str]:
    return [f"Date: {day}"] if day else []


def _unbulleted(line: str) -> str:
    bullet = _BULLET.match(line)
    return line[bullet.end() :] if bullet else line


def _title(summary: str) -> str:
    title = _END_OF_TITLE.split(summary.replace("**", ""), 1)[0].rstrip(".: ")
    return title if len(title) <= TITLE_LENGTH else title[: TITLE_LENGTH - 1] + "…"


def _entries_in_lines(section: Section, day: str) -> Iterator[tuple[range, Record]]:
    """An entry runs from its first line to the next entry, or to a rule."""
    marked = marked_lines(section)
    starts = [at for at, (line, is_code) in enumerate(marked) if not is_code and _starts_entry(line, section, day)]
    if len(starts) == 1 and _names_the_decision(section.heading):
        return  # the section itself is the entry
    for start, following in zip(starts, [*starts[1:], len(marked)], strict=False):
        end = next((at for at in range(start, following) if marked[at] == ("---", False)), following)
        first, *others = section.lines[start:end]
        summary, own_day = without_stamp(_unbulleted(first))
        lines = [_without_repeated_stamp(line) for line in others]
        opening = [] if any(map(_is_labelled_decision, lines)) else [f"Decision: {summary}"]
        statement = y_statement_in(summary)
        title = _title(summary[statement.start("decision") :] if statement else summary)
        heading = f"{own_day or day} {title}".strip()
        head = section.but(level=2, heading=heading, line=section.body_line + start, lines=[*opening, *lines])
        yield range(start, end), [head]


def _starts_entry(line: str, section: Section, day: str) -> bool:
    if line[:1].isspace() or _HOUSEKEEPING.search(line):
        return False
    summary, _ = without_stamp(_unbulleted(line))
    is_bullet = bool(_BULLET.match(line))
    if not summary or is_placeholder(summary) or _is_part_name(name_of(label_and_value(summary)[0])):
        return False
    if is_bullet and _is_bare_part(section) and not _names_the_decision(section.heading):
        return False  # one of the reasons or details of the decision above
    return bool(re.match(STAMP, _unbulleted(line)) or (is_bullet and (day or y_statement_in(summary))))


def _without_repeated_stamp(line: str) -> str:
    """Some logs put the time before each part of an entry too: "[2026-01-05] - Rationale: ..."."""
    rest, day = without_stamp(line)
    return rest if day and line.endswith(rest) else line


def _entries_in_tables(section: Section) -> Iterator[tuple[range, Record]]:
    """Read a table that has a column of decisions, unless it is only an index of other files."""
    for table in tables_in(section):
        header, *rows = table.rows
        column = next((at for at, cell in enumerate(header) if _names_the_decision(cell)), None)
        if column is None or any(_LINK_TO_DOCUMENT.search(" ".join(row[: column + 1])) for row in rows):
            continue
        for offset, row in enumerate(rows, len(table.span) - len(rows)):
            if len(row) > column and row[column] and not any(cell.lower() == "yyyy-mm-dd" for cell in row):
                lines = [f"{_column_name(name)}: {cell}" for name, cell in zip(header, row, strict=False) if cell]
                line = section.body_line + table.span.start + max(0, offset)
                yield table.span, [section.but(level=2, heading=_title(row[column]), line=line, lines=lines)]


def _column_name(cell: str) -> str:
    """Drop a remark such as the one in "Date (UTC)", and name a column of numbers."""
    return cell.partition(" (")[0].strip("*_# ") or "Number"
