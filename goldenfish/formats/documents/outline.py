"""A document in any markup, as its front matter and its sections, and the code, labels and tables in a section."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.values import Json, Value
from goldenfish.formats.documents.front_matter import members
from goldenfish.formats.source import STDIN, Source

Markup = Literal["markdown", "rst", "asciidoc"]

_SLUG_LENGTH = 80

_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})\s*\{?(\w*)")
_LISTING = re.compile(r"(-{4,}|\.{4,})()$")
_SOURCE_LANGUAGE = re.compile(r"\[(?:source)?, ?(\w+)")
_RST_CODE = re.compile(r"\s*\.\. (?:code|code-block|sourcecode):: *(\w*)|(?!\s*\.\. ).*::$")
# Under an item of a list, an indented block is more of the item.
_SENTENCE_BEFORE_CODE = re.compile(r"(?![-*+] |\d+[.)] |\s)().*[:：]\**$")
# A name and its value: `Status: x`, `* **Status:** x`, `| Status | x |`, `:Status: x` or `Status:: x`.
_LABELLED = re.compile(r"[-*+|>:\s]*+([^:：|]{1,40})(?:::|[:：|])(.*)")
_BOLD_LINE = re.compile(r"(?:\*\*?|__)([^*_]{1,40})(?:\*\*?|__)()")
# Lines that only include another file, set an option, or are a comment.
_SILENT = {
    "markdown": re.compile(r"@\S+|<!--(?:(?!-->).)*-->|\{/\*.*\*/\}|"),
    "asciidoc": re.compile(r"//.*|(?:include|toc|ifn?def|endif)::.*|:[\w!-]+:.*|'''|"),
    "rst": re.compile(r"\.\.(?: (?:toctree|include|contents|meta|index|highlight|auto\w+)::.*| (?!\S+::).*)?|:\w+:|"),
}

_RULE = re.compile(r"[-=+|: \t]*[-=][-=+|: \t]*")
_BAR = re.compile(r"(?<!\\)\|")
_SIMPLE_RULE = re.compile(r"=+(?: +=+)+")
_LIST_CELL = re.compile(r"\s+(\* )?-(?: (.*))?")
_LONGEST_RULE = 1000


class Section(Value):
    """A heading and the lines up to the next one. The text above the first heading has level 0.

    `line` is the number of its first line in the file, and `body_line` that of the first of `lines`.
    """

    level: int
    heading: str
    line: int
    lines: list[str]
    body_line: int = 0
    markup: Markup = "markdown"

    @property
    def text(self) -> str:
        """The lines, without the blank ones around them or a closing rule."""
        text = "\n".join(self.lines).rstrip()
        return "" if text.strip() == "---" else text.removesuffix("\n---").rstrip().lstrip("\n")

    @property
    def marked_lines(self) -> list[tuple[str, bool]]:
        """Each line, and whether it is code."""
        in_code = {index for code in code_in(self) for index in code.span}
        return [(line, index in in_code) for index, line in enumerate(self.lines)]

    @property
    def prose(self) -> str:
        """The lines that are not code."""
        return "\n".join(line for line, is_code in self.marked_lines if not is_code)

    def but(self, **changes: object) -> "Section":
        """A copy with some fields changed."""
        return Section(**{**vars(self), **changes})

    def without(self, spans: Iterable[range]) -> "Section":
        """A copy that lacks the lines at these indexes."""
        taken = set[int]().union(*set(spans))
        return self.but(lines=[line for index, line in enumerate(self.lines) if index not in taken])


class Document(Value):
    front_matter: Json
    sections: list[Section]

    @property
    def first_headed(self) -> Section | None:
        """The first section that has a heading."""
        return self.sections[1] if len(self.sections) > 1 else None

    @property
    def title_section(self) -> Section | None:
        """The first section that has a heading, if that is of the top level."""
        first = self.first_headed
        return first if first and first.level == 1 else None

    @property
    def tags(self) -> list[str]:
        """The front matter's tags, whether they are a list or separated by commas."""
        return members(self.front_matter.get("tags") or self.front_matter.get("keywords"))


def branches(sections: list[Section]) -> Iterator[list[Section]]:
    """Yield each section that lies under no other of these, together with those that lie under it."""
    branch: list[Section] = []
    for section in sections:
        if branch and not 0 < branch[0].level < section.level:
            yield branch
            branch = []
        branch.append(section)
    if branch:
        yield branch


class Refs:
    """Refs for the parts of one file, made from their headings so that inserting a part moves no other."""

    def __init__(self, format: str, source: Source, document: Document) -> None:
        self.file = f"{format}:{source.key}"
        # Piped text has no name to be known by, and must not overwrite what was piped before.
        if source.path == STDIN:
            self.file += ":" + short_hash([[section.heading, section.text] for section in document.sections])
        self._uses: Counter[str] = Counter()

    def part(self, *headings: str) -> str:
        """Return the ref for the next part under these headings. A repeat is numbered: `#note`, `#note~2`."""
        slug = "/".join("-".join(re.findall(r"[\w+#]+", heading.lower()))[:_SLUG_LENGTH] for heading in headings)
        self._uses[slug] += 1
        return f"{self.file}#{slug}" + (f"~{self._uses[slug]}" if self._uses[slug] > 1 else "")


class Code(NamedTuple):
    """A block of code. It takes up the indexes in `span`, and `lines` are those between its fences."""

    span: range
    language: str
    lines: list[str]


def code_in(section: Section) -> Iterator[Code]:
    index = 0
    while index < len(section.lines):
        code = _fenced_code(section, index) or _indented_code(section, index)
        if code:
            yield code
        index = code.span.stop if code else index + 1


def _fenced_code(section: Section, start: int) -> Code | None:
    lines = section.lines
    opening = _FENCE.match(lines[start]) or (section.markup == "asciidoc" and _LISTING.match(lines[start]))
    if not opening or section.markup == "rst":
        return None
    end = next((at for at in range(start + 1, len(lines)) if lines[at].lstrip().startswith(opening[1])), len(lines))
    named_above = _SOURCE_LANGUAGE.match(lines[start - 1]) if start else None
    return Code(range(start, end + 1), named_above[1] if named_above else opening[2], lines[start + 1 : end])


def _indented_code(section: Section, start: int) -> Code | None:
    """Read the block under a line that announces code. That line is prose, and is no part of it."""
    lines = section.lines
    announcement = _RST_CODE if section.markup == "rst" else _SENTENCE_BEFORE_CODE
    opening = announcement.match(lines[start - 1]) if start else None
    if not opening or not (section.markup == "rst" or _is_indented_block(lines[start : start + 2])):
        return None
    depth = _indent_of(lines[start - 1])
    end = next((at for at in range(start, len(lines)) if lines[at] and _indent_of(lines[at]) <= depth), len(lines))
    return Code(range(start, end), opening[1] or "", lines[start:end]) if end > start else None


def _is_indented_block(first_lines: list[str]) -> bool:
    blank, first = first_lines[0], first_lines[-1]
    return not blank and first.startswith(("    ", "\t")) and not first.lstrip().startswith(("```", "- ", "* "))


def _indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())


def label_and_value(line: str) -> tuple[str, str]:
    """Split a line such as `**Cause:** a full disk`. A short line all in bold is a label with no value."""
    found = _LABELLED.match(line) or _BOLD_LINE.fullmatch(line)
    if not found:
        return "", ""
    return found[1].strip(" *_"), re.sub(r"^[*_]+", "", found[2]).strip(" \t|")


def says_nothing(section: Section) -> bool:
    lines = section.text.split("\n")
    if section.markup == "rst":  # an indented line belongs to the line above it
        lines = [lines[0].strip(), *(line for line in lines if not _indent_of(line))]
    return all(_SILENT[section.markup].fullmatch(line.strip()) for line in lines)


class Table(NamedTuple):
    """A table takes up the indexes in `span`. Its header, if it has one, is the first of `rows`."""

    span: range
    rows: list[list[str]]


def tables_in(section: Section) -> Iterator[Table]:
    lines = ["" if is_code else line for line, is_code in section.marked_lines]
    index = 0
    while index < len(lines):
        table = _table_at(lines, index)
        if table and table.rows:
            yield table
        index = table.span.stop if table else index + 1


def _table_at(lines: list[str], start: int) -> Table | None:
    line = lines[start].strip()
    if line == "|===":
        return _asciidoc_table(lines, start)
    if line.startswith(".. list-table::"):
        return _list_table(lines, start)
    if _SIMPLE_RULE.fullmatch(line):
        block = _block(lines, start)
        return Table(block, [re.split(r"\s{2,}", lines[at].strip()) for at in block if not _is_rule(lines[at])])
    below = lines[start + 1] if start + 1 < len(lines) else ""
    if line.startswith(("|", "+-")) or ("|" in line and "|" in below and _is_rule(below)):
        block = _block(lines, start, holding="|+")
        return Table(block, [_cells(lines[at]) for at in block if not _is_rule(lines[at])])
    return None


def _is_rule(line: str) -> bool:
    return len(line) < _LONGEST_RULE and bool(_RULE.fullmatch(line))


def _block(lines: list[str], start: int, holding: str = "") -> range:
    """Find the lines up to a blank one, or up to one that has none of the characters in `holding`."""
    end = start + 1
    while end < len(lines) and lines[end] and (not holding or any(mark in lines[end] for mark in holding)):
        end += 1
    return range(start, end)


def _cells(line: str) -> list[str]:
    inner = line.strip().removeprefix("|").removesuffix("|")
    return [cell.strip().replace("\\|", "|") for cell in _BAR.split(inner)]


def _asciidoc_table(lines: list[str], start: int) -> Table:
    """A row's cells share a line, or else each has its own and a blank line ends the row."""
    end = next((at for at in range(start + 1, len(lines)) if lines[at].strip() == "|==="), len(lines))
    text = "\n".join(lines[start + 1 : end]).strip()
    first_line, first_row = text.partition("\n")[0], text.partition("\n\n")[0]
    width = first_line.count("|") if first_line.count("|") > 1 else first_row.count("|")
    cells = [cell.strip() for cell in _BAR.split(re.sub(r"(?m)^[ahs]\|", "|", text))[1:]]
    rows = [cells[at : at + width] for at in range(0, len(cells), width)] if width else []
    has_attributes = start > 0 and lines[start - 1].startswith("[")
    return Table(range(start - 1 if has_attributes else start, end + 1), rows)


def _list_table(lines: list[str], start: int) -> Table:
    end = next((at for at in range(start + 1, len(lines)) if lines[at][:1].strip()), len(lines))
    rows: list[list[str]] = []
    for line in lines[start + 1 : end]:
        cell = _LIST_CELL.fullmatch(line)
        if cell and cell[1]:
            rows.append([cell[2] or ""])
        elif cell and rows:
            rows[-1].append(cell[2] or "")
        elif rows:
            rows[-1][-1] = f"{rows[-1][-1]} {line.strip()}".strip()
    return Table(range(start, end), rows)
