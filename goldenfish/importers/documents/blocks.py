"""What stands inside a section: code, labelled lines, and markup that says nothing."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from goldenfish.importers.documents.outline import Section

_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})\s*(\w*)")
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
    "markdown": re.compile(r"@\S+|<!--(?:(?!-->).)*-->|"),
    "asciidoc": re.compile(r"//.*|(?:include|toc|ifn?def|endif)::.*|:[\w!-]+:.*|'''|"),
    "rst": re.compile(r"\.\.(?: (?:toctree|include|contents|meta|index|highlight|auto\w+)::.*| (?!\S+::).*)?|:\w+:|"),
}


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
    depth = indent_of(lines[start - 1])
    end = next((at for at in range(start, len(lines)) if lines[at] and indent_of(lines[at]) <= depth), len(lines))
    return Code(range(start, end), opening[1] or "", lines[start:end]) if end > start else None


def _is_indented_block(first_lines: list[str]) -> bool:
    blank, first = first_lines[0], first_lines[-1]
    return not blank and first.startswith(("    ", "\t")) and not first.lstrip().startswith(("```", "- ", "* "))


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())


def marked_lines(section: Section) -> list[tuple[str, bool]]:
    """Pair each line with whether it is code."""
    in_code = {index for code in code_in(section) for index in code.span}
    return [(line, index in in_code) for index, line in enumerate(section.lines)]


def prose_of(section: Section) -> str:
    return "\n".join(line for line, is_code in marked_lines(section) if not is_code)


def label_and_value(line: str) -> tuple[str, str]:
    """Split a line such as `**Cause:** a full disk`. A short line all in bold is a label with no value."""
    found = _LABELLED.match(line) or _BOLD_LINE.fullmatch(line)
    if not found:
        return "", ""
    return found[1].strip(" *_"), re.sub(r"^[*_]+", "", found[2]).strip(" \t|")


def says_nothing(section: Section) -> bool:
    lines = section.text.split("\n")
    if section.markup == "rst":  # an indented line belongs to the line above it
        lines = [lines[0].strip(), *(line for line in lines if not indent_of(line))]
    return all(_SILENT[section.markup].fullmatch(line.strip()) for line in lines)
