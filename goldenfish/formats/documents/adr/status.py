"""A decision's status, date, tags and links, taken from wherever its writer put them."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile

from goldenfish.core.records.values import Json
from goldenfish.core.text import decision_words
from goldenfish.core.text.decision_words import FIELD_NAMES, name_of, names_nobody, plain, section_role, status_of
from goldenfish.formats import as_texts
from goldenfish.formats.documents.dates import date_if_clear, dates_in, field_date
from goldenfish.formats.documents.outline import TAG_NAMES, Section, branches, label_and_value, tags_in
from goldenfish.formats.source import paragraphs

_LINK_NAMES = {
    **dict.fromkeys(("superseded by", "superseded-by", "superceded by", "replaced by"), "Superseded by"),
    **dict.fromkeys(("ersetzt durch", "置換先", "被取代"), "Superseded by"),
    **dict.fromkeys(("supersedes", "supercedes", "replaces", "ersetzt", "置換対象", "取代"), "Supersedes"),
}
_AUTHOR_NAMES = ("author", "authors", "author(s)", "deciders", "decision-makers", "decision makers", "autor", "作成者")
_TITLE_NAMES = ("title", "titel", "タイトル", "标题", "제목")
# These name a status only when one follows, since "State" may be what the decision is about.
_LOOSE_STATUS_NAMES = ("state", "current status")
_LONGEST_LOOSE_STATUS = 60
_OPENING_LABELS = (*decision_words.PLAIN_HEADINGS, "implications")
# A rejected option may have a status and a date of its own.
_OPTION = re.compile(r"(?:considered |rejected )?(?:alternative|option)|approach \w\b|選択肢|代替案|案\w\b|备选|대안")
# What stands between the fields of "**Status:** Accepted · **Date:** 2026-01-05".
_BETWEEN_FIELDS = re.compile(
    rf"(?i)(?: ?[|·•;,、/] ?|\. | |\u3000|<br ?/?>)"
    rf"(?=[*_]{{0,2}}(?:{'|'.join(FIELD_NAMES)}|deciders|authors?|tags)[*_]{{0,2}}[:：]|in the context of)"
)
# A field's name in any other markup, such as HTML, a badge or an attribute, and the start of what follows it.
_LOOSE_FIELD = re.compile(
    rf"(?im)(?:(?:^|[^\w\s`])[ _]*|\b(?=\w+=))(?P<name>{'|'.join(FIELD_NAMES)})(?![a-z]| quo| code)"
    r"(?P<joint>[\W_]{1,20})(?=(?P<value>[^|\n\"]{1,100}))"
)
_LONGEST_HEADER = 3000
_SCHEMA_ROW = re.compile(r"\| `?status`? +\| `?(?:str|text|enum|varchar|int|bool|number)")
_HTML_TAG = re.compile(r"</?\w+(?: (?:class|style|align)=[^<>]*)?>")

_VERDICT = r"(?:accepted|approved|adopted|proposed|rejected|withdrawn|deprecated|obsolete|super[cs]eded|draft)"
# A sentence whose subject is the record itself. The group is what it says.
_ABOUT_THIS_RECORD = re.compile(
    r"(?im)(?:^[\W_]{0,8}(?:note|warning|update)?[\W_]{0,8}|(?<=\. ))"
    r"(?:(?:this (?:adr|decision|record|proposal)(?: record)?|the status(?: of this \w+)?) "
    r"(?:(?:is|was|has been) (?:now |still |an? )?)?"
    r"|diese[rs]? (?:entscheidung|adr) |(?:本|この) ?(?:adr|決定|决策|决定)|[이본] (?:결정|adr))"
    r"(.{1,300}?)(?=\. |。|$)"
)
# A sentence that turns down something which it does not name. One group is the verdict, with what follows it.
_TURNED_DOWN = re.compile(
    r"(?im)(?:^[*_> ]*(?:\w+\**:\** )?|(?<=\. )|(?<=。))(?:(?:after|on|in) [^.,]{1,60}, )?(?:"
    r"(?:this(?: \w+)?|it|the (?:proposal|decision|idea|adr|rfc)) (?:was|has(?: since)? been|is(?= no| still| on))"
    r"(?: later| still| \w+ly)? ((?:rejected|declined|withdrawn|abandoned|cancel|revert|reversed|revoked|rolled back"
    r"|deprecated|super[cs]eded|no longer (?:in |valid)|on hold|under (?:discussion|review)"
    r"|(?:not|never)(?: yet)? (?:accepted|adopted|approved))[^.]*)"
    r"|^(rejected on [^.]*)"
    r"|(?:we|the \w+|it was) (?:have |has )?((?:rejected|declined|abandoned|reverted|decided against"
    r"|(?:decided|chose|will) not (?:to )?(?:adopt|accept|approve|pursue|proceed with|go ahead with))"
    r" this(?= prop| on | in | because| for now|\.|$)[^.]*)"
    r"|(?:diese[rs]? \w+ wurde|(?:この|本)(?:提?案|決定|adr)は|[该本]提案|[이본] (?:제안|결정)은)"
    r"([^.。を]{0,30}(?:abgelehnt|verworfen|却下|不採用|採用し(?:な|ません)|見送|被拒绝|被否决|거부되|기각되)[^.。]*))"
)
_OF_OTHER_OPTIONS = re.compile(r"(?i)consider|looked at|alternativ|option|instead|tried|evaluat|also|検討|代替")
# In "We drop the old API. It was deprecated in May", it is not the decision that has ended.
_ALSO_SAID_OF_THINGS = ("abandon", "cancel", "deprecat", "revoked", "super", "no longer", "under", "on hold")
_OUTCOME_HEADING = re.compile(r"decision(?: outcome)?|outcome|consequences|result|conclusion|update|notes?|結論|決定")
# A line under the title that is itself a verdict: "Accepted on 5 January 2026".
_BARE_VERDICT = re.compile(
    rf"(?im)^[\W_]{{0,8}}(?:\d{{4}}-\d\d-\d\d[\W_]{{1,8}})?"
    rf"({_VERDICT}(?:[*_]*(?:[.,:(\])]| on | by | in | [-–—(\d·|]).*|[*_]*))$"
)
_VERDICT_IN_TITLE = re.compile(rf"(?i)[\[(]({_VERDICT}(?: by [^\])]+)?)[\])]")
# Around a decision of one sentence: "(rejected) We ..." or "We ... (Rejected, 2026-01-05)".
_BRACKETED_VERDICT = re.compile(rf"(?i)\A[\[(]({_VERDICT})[\])]|[\[(]({_VERDICT},? (?:on )?[\d-]{{10}})[\])]\.?\Z")
_HISTORY_HEADINGS = ("history", "changelog", "change log", "change history", "revision history", "変更履歴", "更新履歴")
_DAY_IN_FILE_NAME = re.compile(r"(20\d\d)-?(\d\d)-?(\d\d)(?!\d)")
# When a log's entry was made: "[2026-01-05 09:30:00]", "**2026/01/05**" or "2026年1月5日".
STAMP = r"[\[(（*]*(\d{4}[-/.年]\d\d?[-/.月]\d\d?日?)(?:[ T]\d\d?:\d\d[\d:.]*(?: ?(?:[AP]M|UTC|Z))?)?[\])）*]*"
_STAMP_FIRST = re.compile(rf"{STAMP}[\s*:：|–—-]*")
_STAMP_LAST = re.compile(rf" ?(?:[-–—] |(?=[\[(（])){STAMP}$")
_DECISION_LABEL = re.compile(r"(?i)^(?:decision|entscheidung|決定|决策|결정)\**[:：][\s*]*")


class Fields:
    """What a decision's sections state. `stated` may hold "status", "date", "tags", "author" and "title".

    `links` holds sentences such as "Supersedes ADR-2", and `rest` the sections without what was taken from them.
    """

    def __init__(self, sections: list[Section]) -> None:
        self.stated: dict[str, str] = {}
        self.links: list[str] = []
        self.sections = sections
        head, *rest = sections
        self.rest = _split_at_labels(self._without_fields(head))
        is_preamble = True
        for above, section in zip(sections, rest, strict=False):
            is_preamble = is_preamble and section_role(section.heading) in (None, "status", "date")
            if not self._takes_section(section, above):
                remainder = self._without_fields(section) if is_preamble else section
                if remainder.text or not section.text:
                    self.rest.append(remainder)

    def unusually_stated(self, field: str) -> str:
        """Find a field in a line or a table further down, outside the options, or else in any markup in the header."""
        below = (each.stated.get(field) for each in self.further_down)
        return next(filter(None, below), "") or self._in_any_markup(field)

    @cached_property
    def further_down(self) -> list["Fields"]:
        """The fields of each section of the rest. A table that only describes some data's `status` has none."""
        sections = outside_options(self.rest)
        return [Fields([section]) for section in sections if not _SCHEMA_ROW.search(section.text)]

    def _in_any_markup(self, field: str) -> str:
        head, *rest = self.sections
        header = takewhile(lambda each: section_role(each.heading) in (None, "status", "date"), rest[:2])
        text = "\n".join([head.text, *(f"{each.heading}\n{each.text}" for each in header)])[:_LONGEST_HEADER]
        for found in _LOOSE_FIELD.finditer(re.sub(r"\s*\|[\s|]*", "|", _HTML_TAG.sub("|", text))):
            is_set_off = re.fullmatch(r"[^\n,.]*[-–—:：=|*&/\]][^\n,.]*", found["joint"])
            if FIELD_NAMES.get(found["name"].lower()) == field and (is_set_off or _is_value(found["value"])):
                return found["value"].strip()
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
        if field == "tags":
            self.stated.setdefault("tags", value or section.text)
        self.links += _links(name, [value or section.text])
        return False

    def _without_fields(self, section: Section) -> Section:
        """Take the fields that a section has in labelled lines or in a table, and return the rest of it."""
        section = self._with_tables_as_lines(section)
        prose, kept = section.prose_lines, []
        taken_below = None
        for index, line in enumerate(prose):
            if not line:
                kept.append(section.lines[index])
            elif index != taken_below:
                if taken_below := _value_below(section.lines, prose, index):
                    line = f"{label_and_value(line)[0]}: {prose[taken_below].strip()}"
                kept += [piece for piece in _fields_of_line(line) if not self._takes_line(piece)]
        return section.but(lines=kept)

    def _takes_line(self, line: str) -> bool:
        label, value = label_and_value(line)
        name = name_of(label)
        if name in _LINK_NAMES:
            self.links += _links(name, [value])
            return names_nobody(value)
        field = _field_named(name, value)
        if not field or self.stated.get(field) or line.count("|") > 3:
            return False
        self.stated[field] = value
        return True

    def _with_tables_as_lines(self, section: Section) -> Section:
        """Write a table of fields as labelled lines, without its empty cells."""
        lines = list(section.lines)
        for table in reversed(section.tables):
            pairs = _pairs_in(table.rows)
            if any(name_of(label) in FIELD_NAMES for label, _ in pairs):
                authors = [value for label, value in pairs if name_of(label) in _AUTHOR_NAMES]
                self.stated["author"] = ", ".join(re.sub(r"\[(.*?)\]\(.*?\)", r"\1", each) for each in authors)
                lines[table.span.start : table.span.stop] = [
                    f"{label.strip('*_: ')}: {value}"
                    for label, value in pairs
                    if name_of(label) in FIELD_NAMES or not (name_of(label) in _AUTHOR_NAMES or names_nobody(value))
                ]
        return section.but(lines=lines)


def outside_options(sections: list[Section]) -> Iterator[Section]:
    """Yield the sections that neither describe an option nor lie under one that does."""
    for head, *below in branches(sections):
        if not _OPTION.match(name_of(head.heading)):
            yield head
            yield from outside_options(below)


def _field_named(name: str, value: str) -> str | None:
    if name in _LOOSE_STATUS_NAMES and len(value) <= _LONGEST_LOOSE_STATUS and status_of(value):
        return "status"
    if name in ("decision", "outcome", "verdict", "resolution") and re.fullmatch(rf"{_VERDICT}\.?", plain(value)):
        return "status"
    return "tags" if name in TAG_NAMES and tags_in(value) else FIELD_NAMES.get(name)


def _fields_of_line(line: str) -> list[str]:
    label, value = label_and_value(line)
    if name_of(label) not in (*FIELD_NAMES, *_AUTHOR_NAMES, *TAG_NAMES):
        return [line]
    value_start = line.rfind(value)
    first, *others = _BETWEEN_FIELDS.split(line[value_start:])
    return [line[:value_start] + first, *others]


def _value_below(lines: list[str], prose: list[str], index: int) -> int | None:
    """For a label that stands alone, such as `**Status**`, find the line below it that holds its value."""
    label, value = label_and_value(lines[index])
    field = None if value else FIELD_NAMES.get(name_of(label))
    below = next((at for at in range(index + 1, len(lines))[:2] if lines[at]), None)
    if not (field and below and prose[below]) or section_role(label_and_value(prose[below])[0]):
        return None
    return below if field == "status" or any(dates_in(prose[below])) else None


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


def _split_at_labels(head: Section) -> list[Section]:
    """Cut the lines under a title where one such as `**Context:** ...` opens a field."""
    parts = [head.but(level=0, heading="", lines=[])]
    for line, (label, value) in zip(head.lines, map(label_and_value, head.prose_lines), strict=True):
        if name_of(label) in _OPENING_LABELS:
            parts.append(head.but(level=head.level + 1, heading=label, lines=[value]))
        else:
            parts[-1].lines.append(line)
    return parts


def front_fields(front: Json) -> dict[str, str]:
    """Return the front matter's status and date. Of two names for one field, the earlier in `FIELD_NAMES` wins."""
    values = {name_of(name): ", ".join(as_texts(value)) for name, value in front.items()}
    return {FIELD_NAMES[name]: values[name] for name in reversed(FIELD_NAMES) if values.get(name)}


class Verdict:
    """A decision's status and date. `successor` and each of `forerunners` are words that name another record."""

    def __init__(self, title: str, fields: Fields, front: Json) -> None:
        self._fields = fields
        self._front = front_fields(front)
        self._wordings = [each["status"] for each in (self._front, fields.stated) if "status" in each]
        in_front = [link for name, value in front.items() for link in _links(name_of(name), as_texts(value))]
        self._links = in_front + fields.links
        self._remarks = _remarks(title, fields)
        if not self._wordings and (unusual := fields.unusually_stated("status")):
            self._wordings = [unusual]
            self._links += [link for each in fields.further_down if "status" in each.stated for link in each.links]
        refusals = [] if self._wordings else list(_refusals(fields))
        self._remarks += refusals
        verdicts = self._wordings or refusals or self._remarks
        # Wording that we do not know must not pass for a settled decision.
        self.status = next(filter(None, map(status_of, verdicts)), "proposed" if verdicts else "accepted")
        if any(decision_words.read_wording(each).successors for each in (*self._links, *self._remarks)):
            self.status = "superseded"
        said = [decision_words.read_wording(each) for each in (*self._wordings, *self._links, *self._remarks)]
        successors = [other for each in said for other in each.successors] or self._wordings
        forerunners = [other for each in said for other in each.forerunners]
        self.successor = successors[0] if self.status == "superseded" and successors else ""
        # A proposal replaces nothing yet.
        self.forerunners = [] if self.status in ("proposed", "rejected") else forerunners

    @property
    def note(self) -> str:
        """Whatever was written of the status, beyond its own name."""
        notes = [wording for wording in self._wordings if wording and plain(wording).rstrip(".") != self.status]
        noted = decision_words.mentions_in("\n".join(notes))
        notes += [link for link in self._links if set(decision_words.mentions_in(link)).isdisjoint(noted)]
        return "; ".join(dict.fromkeys(notes))

    def date(self, title: str, file_name: str) -> str | None:
        """Raises `invalid_value` if the record has a field for its date, and that would have to be guessed at."""
        is_german = any(name_of(each.heading) in ("kontext", "entscheidung") for each in self._fields.rest)
        stated = self._front.get("date") or self._fields.stated.get("date", "")
        if not names_nobody(stated):
            return field_date(stated, is_german=is_german)
        for text in (without_stamp(title)[1], *self._wordings, *self._remarks):
            # A date after another record's name may be that record's.
            own_words = re.split(f"(?ai){decision_words.MENTION}", text)[0]
            if day := min(dates_in(own_words, is_german=is_german), default=None):
                return day
        histories = [each.text for each in self._fields.rest if name_of(each.heading) in _HISTORY_HEADINGS]
        opening = re.match(r"\W*(?:On )?\d\S*(?: \S+){0,3}", self._fields.rest[0].text)
        named_day = _DAY_IN_FILE_NAME.match(file_name)
        return (
            date_if_clear(self._fields.unusually_stated("date"))
            or next(dates_in(opening[0] if opening else ""), None)
            or date_if_clear("-".join(named_day.groups()) if named_day else "")
            or min(dates_in("\n".join(histories)), default=None)
        )


def _links(name: str, others: list[str]) -> list[str]:
    """If a field names other records, make a sentence such as "Supersedes ADR-2" for each."""
    return [f"{_LINK_NAMES[name]} {other}" for other in others if name in _LINK_NAMES and not names_nobody(other)]


def _remarks(title: str, fields: Fields) -> list[str]:
    """Find what running text says of the record's status, as in "This decision was withdrawn in May"."""
    remarks = _VERDICT_IN_TITLE.findall(title) + _BARE_VERDICT.findall(fields.rest[0].prose)
    for section in outside_options(fields.rest):
        remarks += map("".join, _BRACKETED_VERDICT.findall(section.text) if len(fields.sections) == 1 else ())
        remarks += filter(_is_about_status, _ABOUT_THIS_RECORD.findall(section.prose))
    return remarks


def _refusals(fields: Fields) -> Iterator[str]:
    """Find sentences such as "This was rejected". Amid other text, one with no date may be about an option."""
    for section in outside_options(fields.rest):
        if section is fields.rest[0] or _OUTCOME_HEADING.fullmatch(name_of(section.heading)):
            text = re.sub(r"(?<=.)\n(?=\w)", " ", section.prose[:_LONGEST_HEADER].strip())
            for found in _TURNED_DOWN.finditer(text):
                before, after = text[: found.start()], text[found.end() :]
                verdict, opens_a_line = "".join(found.groups("")), before[-1:] in ("", "\n")
                if not opens_a_line and verdict.startswith(_ALSO_SAID_OF_THINGS):
                    continue
                stands_apart = opens_a_line or not after.strip(".。*_")
                if any(dates_in(found[0])) or (stands_apart and not _OF_OTHER_OPTIONS.search(before)):
                    yield verdict


def _is_about_status(predicate: str) -> bool:
    if re.match(rf"(?i)\W*{_VERDICT}", predicate):
        return True
    if decision_words.read_wording(predicate).replaces_any:
        return bool(decision_words.mentions_in(predicate))
    return not predicate.isascii() and bool(status_of(predicate)) and any(dates_in(predicate))


def without_stamp(title: str) -> tuple[str, str]:
    """Split "[2026-01-05] - Decision: Use WAL" into "Use WAL" and the day."""
    stamp = _STAMP_FIRST.match(title) or _STAMP_LAST.search(title[-100:])
    rest = title.replace(stamp[0], "", 1) if stamp else title
    return _DECISION_LABEL.sub("", rest).strip(), stamp[1] if stamp else ""
