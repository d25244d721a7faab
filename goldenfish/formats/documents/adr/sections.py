"""Which sections of a document make up decisions, and which field of a decision each belongs to."""

import re
from collections.abc import Iterator
from itertools import pairwise

from goldenfish.core.text.decision_words import (
    FIELD_NAMES,
    PLAIN_HEADINGS,
    QUESTION_HEADINGS,
    name_of,
    plain,
    section_role,
    status_of,
    statuses_in,
)
from goldenfish.formats.documents.adr.names import (
    ADR_NUMBER,
    NUMBER,
    is_adr_file,
    is_numbered_file,
    number_in,
    numbered_neighbours,
    unnumbered,
)
from goldenfish.formats.documents.adr.status import Fields, front_fields, outside_options
from goldenfish.formats.documents.outline import Document, Section, label_and_value, prose_of
from goldenfish.formats.source import Source, located, paragraphs

# A decision's sections, its title first.
Record = list[Section]

# A decision's title is a heading of one of these levels. The first level that holds a decision is taken.
_TITLE_LEVELS = (1, 2, 3)
_FOLDER_OF_DECISIONS = re.compile(r"(?i)(?:^|[/_.-])(?:adrs?|decisions?(?:[-_]records)?)/[^/]+$")

_FIELDS = ("context", "decision", "consequences")
# A heading that is kept inside a field must lie below the `##` that starts a decision in our own log.
_INNER_LEVEL = 3
# A whole decision in one sentence: "In the context of A, facing B, we decided for C, to achieve D, accepting E."
_Y_STATEMENT = re.compile(
    r"(?is)\bin the context of\b(?>.{1,1500}?\bfacing\b).{1,1500}?"
    r"(?P<decision>[*_]*\bwe (?:have )?(?:decided?|chose)\b)"
)
_ACCEPTING = re.compile(r"(?i)[*_]*\baccepting\b")
_LONGEST_SEARCHED = 10_000

# Templates and indexes live among the records, and look like them.
_TEMPLATE = (
    r"template|skeleton|vorlage|テンプレート?|ひな[形型]|雛[形型]|模板|範本|템플릿|양식|plantilla|mod[eè]l[eo]|шаблон"
)
_TEMPLATE_FILE = re.compile(
    rf"(?i)(?:(?:\w+-)?m?adr|decision|record|[0xny]+|[-_. ])*+(?:{_TEMPLATE})"
    r"(?:[-_.](?:bare|minimal|full|short|adr|\w\w))*"
)
_PLACEHOLDER = re.compile(
    r"(?i)\{+[^{}]*\}+|<[^<>]*>|\[[^\[\]]*\]|(?:number\. |short )?(?:title|titel|タイトル|标题|제목)|.*\byyyy-mm-dd\b.*"
)
_NUMBER_TO_FILL_IN = re.compile(
    r"(?i)\[?adr[-_ ]?(?:[nx]+\b|[{<\[](?:[nx]+|number|num|id|番号|编号|번호)[}>\]])|[nx]{3,}[.:]"
)
_DATE_TO_FILL_IN = re.compile(r"(?i)yyyy|jjjj")
_INDEX_NAMES = ("index", "readme", "toc")
_LONGEST_PLACEHOLDER = 300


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
    fields = Fields(record)
    has_status = status_of(fields.stated.get("status") or stated_status or fields.unusually_stated("status"))
    return bool(has_status) or len(names & PLAIN_HEADINGS.keys()) > 1


def is_decision_without_parts(document: Document, source: Source) -> bool:
    """A few sentences with a verdict are one. Where decisions are kept, any status or a few numbered sentences do."""
    record = whole(document)
    is_brief = all(map(is_part, record[1:])) and any(section.text for section in record)
    is_filed = is_adr_file(source.stem) or _FOLDER_OF_DECISIONS.search(located(source.path, source.caller))
    if not (is_brief or is_filed) or not set(re.split(r"[\W_]", source.stem.lower())).isdisjoint(_INDEX_NAMES):
        return False
    status = front_fields(document.front_matter).get("status") or Fields(record).stated.get("status")
    if is_filed:
        return status is not None or (is_brief and is_numbered_file(source.stem))
    return bool(re.match("accepted|rejected|proposed|super[cs]eded|採用|却下", plain(status or "")))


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


def y_statement_in(text: str) -> re.Match[str] | None:
    """Find a Y-statement. Its group `decision` starts at "we decided"."""
    return _Y_STATEMENT.search(text, 0, _LONGEST_SEARCHED)


def prose_fields(sections: list[Section], description: str) -> dict[str, str]:
    """Put every section into the field that it names, or else into the field of the section before it."""
    texts: dict[str, list[str]] = {name: [] for name in _FIELDS}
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
    if fields["context"] and fields["decision"]:
        return fields
    text = fields["context"] or fields["decision"]
    statement = y_statement_in(text)
    if not statement:
        return fields
    start = statement.start("decision")
    accepting = _ACCEPTING.search(text, start)
    end = accepting.start() if accepting else len(text)
    return {
        "context": text[:start].rstrip(" \n>-"),
        "decision": text[start:end].rstrip(" \n>-"),
        "consequences": paragraphs(text[end:], fields["consequences"]),
    }


def why_not_a_record(document: Document, records: list[list[Section]], source: Source) -> str | None:
    """Give the reason to leave out a template or an index."""
    if _is_template(document, records, source):
        return "a template, not a decision"
    if not records and source.stem.lower().strip("_") in _INDEX_NAMES and numbered_neighbours(source):
        return "an index, not a decision"
    return None


def is_placeholder(text: str) -> bool:
    return len(text) <= _LONGEST_PLACEHOLDER and bool(_PLACEHOLDER.fullmatch(text.strip("*_- ")))


def _is_template(document: Document, records: list[list[Section]], source: Source) -> bool:
    if _TEMPLATE_FILE.fullmatch(source.stem) and (records or numbered_neighbours(source)):
        return True
    if records:
        return len(records) == 1 and _is_left_to_fill_in(records[0], document, source.stem)
    title = document.first_headed.heading if document.first_headed else ""
    return bool(ADR_NUMBER.match(title) or _NUMBER_TO_FILL_IN.match(title)) and _is_title_to_fill_in(title)


def _is_title_to_fill_in(title: str) -> bool:
    return is_placeholder(unnumbered(title)) or bool(_NUMBER_TO_FILL_IN.match(title))


def _is_left_to_fill_in(record: list[Section], document: Document, stem: str) -> bool:
    """Go by what has been left to fill in, since that looks the same in every language."""
    title = record[0].heading or str(document.front_matter.get("title", ""))
    if _is_title_to_fill_in(title):
        return True
    stated = {**document.front_matter, **Fields(record).stated}
    number = number_in(stem) or number_in(title)
    parts = [section.text for section in record[1:] if section.text]
    signs = (
        bool(number) and not number.strip("0"),
        bool(re.search(rf"(?i){_TEMPLATE}|sample|example", f"{stem} {title}")),
        bool(_DATE_TO_FILL_IN.search(str(stated.get("date", "")))),
        _is_list_of_statuses(str(stated.get("status", ""))),
        2 * sum(map(is_placeholder, parts)) > len(parts),
    )
    return sum(signs) > 1


def _is_list_of_statuses(wording: str) -> bool:
    first_line = wording.partition("\n")[0]
    return len(set(statuses_in(first_line))) > 2 and not re.search(r"\d{4}-\d\d", first_line)
