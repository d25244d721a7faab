"""A document in any markup, as its front matter and sections, and the code, labels, tables and tags in them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Literal, NamedTuple, TypeVar

from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.values import Json, Value
from goldenfish.core.text.decision_words import FIELD_NAMES, name_of, names_nobody
from goldenfish.formats import as_text, as_texts
from goldenfish.formats.documents.dates import date_if_clear
from goldenfish.formats.source import STDIN, Source

Markup = Literal["markdown", "rst", "asciidoc"]

_SLUG_LENGTH = 80
# What Claude Code, Cursor, Copilot and Kiro call the files that a rule is for.
_GLOB_FIELDS = ("paths", "globs", "applyto", "filematchpattern")
TAG_NAMES = ("tags", "tag", "keywords", "labels", "タグ", "キーワード", "标签", "태그", "schlagworte")
_MOST_WORDS_A_TAG = 4
# The names of a document's own date, the best first.
_DATE_NAMES = (
    *(name for name, field in FIELD_NAMES.items() if field == "date"),
    *("created at", "created date", "ms.date", "updated", "updated at", "last updated", "lastupdated", "modified"),
    *("last modified", "lastmod", "更新日", "最終更新", "最終更新日"),
)

_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})\s*\{?(\w*)")
_LISTING = re.compile(r"(-{4,}|\.{4,})()$")
_SOURCE_LANGUAGE = re.compile(r"\[(?:source)?, ?(\w+)")
_RST_CODE = re.compile(r"\s*\.\. (?:code|code-block|sourcecode):: *(\w*)|(?!\s*\.\. ).*::$")
# Under an item of a list, an indented block is more of the item.
_SENTENCE_BEFORE_CODE = re.compile(r"(?![-*+] |\d+[.)] |\s)().*[:：]\**$")
_INDENTED_BLOCK = re.compile(r"\n(?: {4}|\t)\s*+(?!```|[-*] )")
# A name and its value: `Status: x`, `* **Status:** x`, `| Status | x |`, `:Status: x` or `Status:: x`.
_LABELLED = re.compile(r"[-*+|>:\s]*+([^:：|]{1,40})(?:::|[:：|])(.*)")
_BOLD_LINE = re.compile(r"(?:\*\*?|__)([^*_]{1,40})(?:\*\*?|__)()")
# Lines that only include another file, set an option, or are a comment.
_SILENT = {
    "markdown": re.compile(r"@\S+|<!--(?:(?!-->).)*-->|\{/\*.*\*/\}|"),
    "asciidoc": re.compile(r"//.*|(?:include|toc|ifn?def|endif)::.*|:[\w!-]+:.*|'''|"),
    "rst": re.compile(r"\.\.(?: (?:toctree|include|contents|meta|index|highlight|auto\w+)::.*| (?!\S+::).*)?|:\w+:|"),
}

_RULE = re.compile(r"[+|: \t]*[-=][-=+|: \t]*")
_BAR = re.compile(r"(?<!\\)\|")
_SIMPLE_RULE = re.compile(r"=+(?: +=+)+")
_LIST_CELL = re.compile(r"\s+(\* )?-(?: (.*))?")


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
    def code(self) -> Iterator["Code"]:
        return _blocks(self.lines, lambda start: _fenced_code(self, start) or _indented_code(self, start))

    @property
    def tables(self) -> list["Table"]:
        lines = self.prose_lines
        return [table for table in _blocks(lines, lambda start: _table_at(lines, start)) if table.rows]

    @property
    def prose_lines(self) -> list[str]:
        """The lines, with a blank for each that is code."""
        in_code = {index for code in self.code for index in code.span}
        return ["" if index in in_code else line for index, line in enumerate(self.lines)]

    @property
    def prose(self) -> str:
        """The lines that are not code."""
        return "\n".join(self.without(code.span for code in self.code).lines)

    def entry(self, start: int, heading: str, lines: list[str]) -> "Section":
        """Make a section of its own for a row or an item, which starts at this index of the lines."""
        return self.but(level=2, heading=heading, line=self.body_line + start, lines=lines)

    def without(self, spans: Iterable[range]) -> "Section":
        """A copy that lacks the lines at these indexes."""
        taken = set[int]().union(*set(spans))
        return self.but(lines=[line for index, line in enumerate(self.lines) if index not in taken])


class Document(Value):
    front_matter: Json
    sections: list[Section]

    @property
    def title_section(self) -> Section | None:
        """The first section that has a heading, if that is of the top level."""
        return next((first for first in self.sections[1:2] if first.level == 1), None)

    @property
    def top(self) -> list[Section]:
        return self.sections[: 2 if self.title_section else 1]

    @cached_property
    def header(self) -> dict[str, str]:
        """The front matter's texts, and the lines such as "Last updated: ..." at the top."""
        labelled = [label_and_value(line) for section in self.top for line in section.prose_lines]
        in_front = [(name, value) for name, value in self.front_matter.items() if isinstance(value, str)]
        return {name_of(label): value for label, value in (*reversed(labelled), *in_front)}

    @property
    def date(self) -> str | None:
        return next((day for name in _DATE_NAMES if (day := date_if_clear(self.header.get(name, "")))), None)

    @property
    def tags(self) -> list[str]:
        """The front matter's tags, whether they are a list or separated by commas."""
        return members(self.front_matter.get("tags") or self.front_matter.get("keywords"))

    @property
    def globs(self) -> list[str]:
        """The files that a rule is for."""
        return next((globs for name in _GLOB_FIELDS if (globs := members(self.front_matter.get(name)))), [])


def branches(sections: list[Section]) -> list[list[Section]]:
    """List each section that lies under no other of these, together with those that lie under it."""
    found: list[list[Section]] = []
    for section in sections:
        if not (found and 0 < found[-1][0].level < section.level):
            found.append([])
        found[-1].append(section)
    return found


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


class Table(NamedTuple):
    """A table takes up the indexes in `span`. Its header, if it has one, is the first of `rows`."""

    span: range
    rows: list[list[str]]

    @property
    def below_header(self) -> Iterator[tuple[int, list[str]]]:
        """Each further row, with the index that it has if the rows take a line each."""
        return enumerate(self.rows[1:], max(self.span.start, self.span.stop - len(self.rows) + 1))


_Block = TypeVar("_Block", Code, Table)


def _blocks(lines: list[str], block_at: Callable[[int], _Block | None]) -> Iterator[_Block]:
    """Try each index that no block has taken."""
    index = 0
    while index < len(lines):
        if block := block_at(index):
            yield block
        index = block.span.stop if block else index + 1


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
    lines, is_rst = section.lines, section.markup == "rst"
    opening = (_RST_CODE if is_rst else _SENTENCE_BEFORE_CODE).match(lines[start - 1]) if start else None
    if not opening or not (is_rst or _INDENTED_BLOCK.match("\n".join(lines[start : start + 2]))):
        return None
    depth = _indent_of(lines[start - 1])
    end = next((at for at in range(start, len(lines)) if lines[at] and _indent_of(lines[at]) <= depth), len(lines))
    return Code(range(start, end), opening[1] or "", lines[start:end]) if end > start else None


def _indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())


def label_and_value(line: str) -> tuple[str, str]:
    """Split a line such as `**Cause:** a full disk`. A short line all in bold is a label with no value."""
    found = _LABELLED.match(line) or _BOLD_LINE.fullmatch(line)
    return (found[1].strip(" *_"), found[2].lstrip("*_").strip(" \t|")) if found else ("", "")


def says_nothing(section: Section) -> bool:
    lines = section.text.split("\n")
    if section.markup == "rst":  # an indented line belongs to the line above it
        lines = [lines[0].strip(), *(line for line in lines if not _indent_of(line))]
    return all(_SILENT[section.markup].fullmatch(line.strip()) for line in lines)


def _table_at(lines: list[str], start: int) -> Table | None:
    line = lines[start].strip()
    if line == "|===":
        return _asciidoc_table(lines, start)
    if line.startswith(".. list-table::"):
        return _list_table(lines, start)
    if _SIMPLE_RULE.fullmatch(line):
        block = _rows_from(lines, start, holding=".")
        return Table(block, [re.split(r"\s{2,}", lines[at].strip()) for at in block if not _RULE.fullmatch(lines[at])])
    below = lines[start + 1] if start + 1 < len(lines) else ""
    if line.startswith(("|", "+-")) or ("|" in line and "|" in below and _RULE.fullmatch(below)):
        block = _rows_from(lines, start, holding="[|+]")
        return Table(block, [_cells(lines[at]) for at in block if not _RULE.fullmatch(lines[at])])
    return None


def _rows_from(lines: list[str], start: int, holding: str) -> range:
    """Find the lines up to one in which the pattern `holding` is not found."""
    ends = (at for at in range(start + 1, len(lines)) if not re.search(holding, lines[at]))
    return range(start, next(ends, len(lines)))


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


def first_text(front: Json, *names: str) -> str:
    """Return the first of these fields that holds text."""
    return next((text for name in names if (text := as_text(front.get(name)))), "")


def members(value: object) -> list[str]:
    """Read a list, or a text with commas between its members. A comma inside braces is part of a glob."""
    texts = [text[1:-1] if re.fullmatch(r"\[[^\[\]]*\]", text) else text for text in as_texts(value)]
    found = (member.strip(" \"'") for text in texts for member in re.findall(r"(?:\{[^{}]*\}|[^,])+", text))
    return list(dict.fromkeys(member for member in found if member))


def tags_in(text: str) -> list[str]:
    """Read the tags of a line or a list in the text, such as "money, tax" or "#money #tax". A sentence has none."""
    pieces = re.split(r"[,;、，·\n]|(?<!\S)#|(?<=[`\]]) ", text)
    tags = [tag for piece in pieces if (tag := piece.strip(" \t\u3000-*_`[]\"'").removeprefix("#"))]
    return [] if names_nobody(text) or any(len(tag.split()) > _MOST_WORDS_A_TAG for tag in tags) else tags
