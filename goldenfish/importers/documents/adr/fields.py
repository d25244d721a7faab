"""A decision's status, date and links, taken from wherever its writer put them."""

import re
from collections.abc import Iterator

from goldenfish.importers.documents.blocks import label_and_value, marked_lines, prose_of
from goldenfish.importers.documents.dates import dates_in
from goldenfish.importers.documents.outline import Section
from goldenfish.importers.documents.tables import tables_in
from goldenfish.importers.source import paragraphs
from goldenfish.text.decision_words import FIELD_NAMES, PLAIN_HEADINGS, name_of, section_role, status_of
from goldenfish.text.supersession import names_nobody

LINK_NAMES = {
    **dict.fromkeys(("superseded by", "superseded-by", "superceded by", "replaced by"), "Superseded by"),
    **dict.fromkeys(("ersetzt durch", "置換先", "被取代"), "Superseded by"),
    **dict.fromkeys(("supersedes", "supercedes", "replaces", "ersetzt", "置換対象", "取代"), "Supersedes"),
}
_AUTHOR_NAMES = ("author", "authors", "author(s)", "deciders", "decision-makers", "decision makers", "autor", "作成者")
_TITLE_NAMES = ("title", "titel", "タイトル", "标题", "제목")
# These name a status only when one follows, since "State" may be what the decision is about.
_LOOSE_STATUS_NAMES = ("state", "current status")
_LONGEST_LOOSE_STATUS = 60
# Labels besides the plain headings that open a field.
_OPENING_LABELS = ("implications",)
# A rejected option may have a status and a date of its own.
OPTION = re.compile(r"(?:considered |rejected )?(?:alternative|option)|approach \w\b|選択肢|代替案|案\w\b|备选|대안")
# What stands between the fields of "**Status:** Accepted · **Date:** 2026-01-05".
_BETWEEN_FIELDS = re.compile(
    rf"(?i)(?: ?[|·•;,、/] ?|\. | |\u3000|<br ?/?>)"
    rf"(?=[*_]{{0,2}}(?:{'|'.join(FIELD_NAMES)}|deciders|authors?)[*_]{{0,2}}[:：])"
)


class Fields:
    """What a decision's sections state. `stated` may hold "status", "date", "author" and "title".

    `links` holds sentences such as "Supersedes ADR-2", and `prose` the sections without what was taken from them.
    """

    def __init__(self, sections: list[Section]) -> None:
        self.stated: dict[str, str] = {}
        self.links: list[str] = []
        head, *rest = sections
        self.prose = _split_at_labels(self._without_fields(head))
        is_preamble = True
        for above, section in zip(sections, rest, strict=False):
            is_preamble = is_preamble and section_role(section.heading) in (None, "status", "date")
            if self._takes_section(section, above):
                continue
            remainder = self._without_fields(section) if is_preamble else section
            if remainder.text or not section.text:
                self.prose.append(remainder)

    def further_down(self, field: str) -> str:
        """Find a line such as `**Status:** pending` among the prose, outside the options that were weighed."""
        for section in outside_options(self.prose):
            for line in prose_of(section).split("\n"):
                label, value = label_and_value(line)
                if value and "|" not in line and FIELD_NAMES.get(name_of(label)) == field:
                    return value
        return ""

    def _takes_section(self, section: Section, above: Section) -> bool:
        """Take a section such as `## Status`, `## Status: Accepted`, or `### Accepted` under an empty `## Status`."""
        label, value = label_and_value(section.heading)
        name = name_of(label or section.heading)
        is_below_status = section_role(above.heading) == "status" and section.level > above.level
        if is_below_status and self.stated.get("status") == "" and name not in FIELD_NAMES:
            self.stated["status"] = paragraphs(section.heading, section.text)
            return True
        if name in _TITLE_NAMES and not value and "\n" not in section.text:
            self.stated.setdefault("title", section.text)
            return True
        field = _field_named(name, value or section.text)
        if field == "status" and not self.stated.get("status"):
            rest = self._without_fields(section).text.strip()
            self.stated["status"] = paragraphs(value, self.stated.get("status", ""), rest)
            return True
        if field == "date" and "date" not in self.stated:
            self.stated["date"] = value or section.text.strip()
            return "\n" not in paragraphs(value, section.text)
        if name in LINK_NAMES:
            self._take_link(name, value or section.text)
        return False

    def _without_fields(self, section: Section) -> Section:
        """Take the fields that a section has in labelled lines or in a table, and return the rest of it."""
        marked = marked_lines(self._with_tables_as_lines(section))
        kept = []
        taken_below = None
        for index, (line, is_code) in enumerate(marked):
            if is_code:
                kept.append(line)
            elif index != taken_below:
                if below := _value_below(marked, index):
                    line, taken_below = f"{label_and_value(line)[0]}: {marked[below][0].strip()}", below
                kept += [piece for piece in _fields_of_line(line) if not self._takes_line(piece)]
        return section.but(lines=kept)

    def _takes_line(self, line: str) -> bool:
        label, value = label_and_value(line)
        name = name_of(label)
        if name in LINK_NAMES:
            self._take_link(name, value)
            return names_nobody(value)
        field = _field_named(name, value)
        if not field or self.stated.get(field) or line.count("|") > 3:
            return False
        self.stated[field] = value
        return True

    def _take_link(self, name: str, value: str) -> None:
        if not names_nobody(value):
            self.links.append(f"{LINK_NAMES[name]} {value}")

    def _with_tables_as_lines(self, section: Section) -> Section:
        """Write a table of fields as labelled lines, without its empty cells."""
        lines = list(section.lines)
        for table in reversed(list(tables_in(section))):
            pairs = _pairs_in(table.rows)
            if any(name_of(label) in FIELD_NAMES for label, _ in pairs):
                authors = [value for label, value in pairs if name_of(label) in _AUTHOR_NAMES]
                self.stated["author"] = ", ".join(re.sub(r"\[(.*?)\]\(.*?\)", r"\1", each) for each in authors)
                lines[table.span.start : table.span.stop] = [
                    f"{label.strip('*_: ')}: {value}" for label, value in pairs if _is_worth_a_line(label, value)
                ]
        return section.but(lines=lines)


def outside_options(sections: list[Section]) -> Iterator[Section]:
    """Yield the sections that neither describe an option nor lie under one that does."""
    option_level = None
    for section in sections:
        if option_level is None or section.level <= option_level:
            option_level = section.level if OPTION.match(name_of(section.heading)) else None
        if option_level is None:
            yield section


def _field_named(name: str, value: str) -> str | None:
    if name in _LOOSE_STATUS_NAMES and len(value) <= _LONGEST_LOOSE_STATUS and status_of(value):
        return "status"
    return FIELD_NAMES.get(name)


def _fields_of_line(line: str) -> list[str]:
    name = name_of(label_and_value(line)[0])
    if name not in FIELD_NAMES and name not in _AUTHOR_NAMES:
        return [line]
    value_start = line.rfind(label_and_value(line)[1])
    first, *others = _BETWEEN_FIELDS.split(line[value_start:])
    return [line[:value_start] + first, *others]


def _value_below(marked: list[tuple[str, bool]], index: int) -> int | None:
    """For a label that stands alone, such as `**Status**`, find the line below it that holds its value."""
    label, value = label_and_value(marked[index][0])
    field = None if value else FIELD_NAMES.get(name_of(label))
    if not field:
        return None
    for below, (line, is_code) in enumerate(marked[index + 1 : index + 3], index + 1):
        is_another_field = section_role(label_and_value(line)[0])
        if line and not is_code and not is_another_field:
            return below if field == "status" or any(dates_in(line)) else None
        if line:
            break
    return None


def _pairs_in(rows: list[list[str]]) -> list[tuple[str, str]]:
    """Read a table of fields as names and values. Its names are its first row, or else its first column."""
    header, *data = rows
    if data and _is_header(header, data[0]):
        if len(data) == 1:
            return list(zip(header, data[0], strict=False))
        return _history(header, data) if name_of(header[0]) in FIELD_NAMES else []
    if any(len(row) != 2 for row in rows):
        return []
    only_names_the_columns = name_of(header[0]) in ("field", "key", "item", "property", "attribute", "項目", "항목")
    return [(name, value) for name, value in rows[only_names_the_columns:]]


def _is_header(row: list[str], below: list[str]) -> bool:
    if len(row) > 2 or all(name_of(cell) in (*FIELD_NAMES, *_AUTHOR_NAMES) for cell in row):
        return True
    return name_of(row[0]) in FIELD_NAMES and _is_value(below[0]) and not _is_value(row[-1])


def _is_value(cell: str) -> bool:
    return bool(status_of(cell) or any(dates_in(cell)))


def _history(header: list[str], data: list[list[str]]) -> list[tuple[str, str]]:
    """Of a table of changes of status, give the latest status and the first date, and keep each row as prose."""
    fields = [FIELD_NAMES.get(name_of(cell)) for cell in header]
    if "status" not in fields or any(len(row) != len(header) for row in data):
        return []
    pairs = []
    if "date" in fields:
        column = fields.index("date")
        data = sorted(data, key=lambda row: next(dates_in(row[column]), ""))
        pairs.append(("Date", data[0][column]))
    pairs.append(("Status", data[-1][fields.index("status")]))
    return [*pairs, *(("History", ", ".join(filter(None, row))) for row in data)]


def _is_worth_a_line(label: str, value: str) -> bool:
    name = name_of(label)
    return name in FIELD_NAMES or (name not in _AUTHOR_NAMES and not names_nobody(value))


def _split_at_labels(head: Section) -> list[Section]:
    """Cut the lines under a title where one such as `**Context:** ...` opens a field."""
    parts = [head.but(level=0, heading="", lines=[])]
    for line, is_code in marked_lines(head):
        label, value = ("", "") if is_code else label_and_value(line)
        if name_of(label) in (*PLAIN_HEADINGS, *_OPENING_LABELS):
            parts.append(head.but(level=head.level + 1, heading=label, lines=[value]))
        else:
            parts[-1].lines.append(line)
    return parts
