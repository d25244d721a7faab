"""reStructuredText, cut into sections. docutils finds the titles, and is never shown a directive."""

import re
from collections.abc import Iterator
from typing import Any

from docutils import nodes
from docutils.frontend import get_default_settings
from docutils.parsers.rst import Parser
from docutils.parsers.rst.states import Inliner
from docutils.utils import new_document

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.values import Json
from goldenfish.formats.documents.outline import SPLIT_IT, Document, Heading, cut

# The longest manuals have a fifth of this.
MOST_LINES = 50_000
_LONGEST_LINE = 200
_ADORNMENT = re.compile(r"([!-/:-@\[-`{-~])\1+")
_FIELD = re.compile(r"\s*:([\w -]+):(?:\s+(.*))?")
_STARTS_WITH_ROLE = re.compile(r":[\w:-]+:`")
_TARGET = re.compile(r"\.\. _[^:]+:")
# What would open a directive, a list, a field or a table, none of which can hold a section.
_OTHER_BLOCK = re.compile(r"\.\.(?:\s|$)|[-*+•|](?:\s|$)|\+[-=]|=+ +=|:\S|__ |>>>(?: |$)|--?\w|/\w")
# Python ends a line at each of these too, which would shift every later line's number.
_OTHER_LINE_ENDS = dict.fromkeys(map(ord, "\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"), " ")


class _PlainText(Inliner):
    """Leaves inline markup as it is. No role is looked up, and a title keeps its spelling."""

    def init_customizations(self, settings: Any) -> None:
        """It needs none of the patterns that would be compiled here."""

    def parse(self, text: str, lineno: int, memo: Any, parent: Any) -> tuple[list[nodes.Node], list[Any]]:
        return [nodes.Text(text)], []


def parse(lines: list[str], name: str) -> Document:
    try:
        headings = _headings(lines, name)
    except RecursionError:
        raise GoldenfishError("bad_file", f"{name}: its sections or lists are nested too deeply", SPLIT_IT) from None
    # A target such as `.. _install:` only gives the next section a name to link to.
    targets = {index for index, line in enumerate(lines) if _TARGET.fullmatch(line)}
    sections = cut(lines, headings, "rst", targets)
    return Document(front_matter=_fields([section.lines for section in sections[:2]]), sections=sections)


def _headings(lines: list[str], name: str) -> list[Heading]:
    settings = get_default_settings(Parser)
    settings.file_insertion_enabled = settings.raw_enabled = False
    settings.report_level = settings.halt_level = 5  # above every level, so that a flaw neither prints nor stops it
    tree = new_document(name, settings)
    Parser(inliner=_PlainText()).parse("\n".join(_skeleton(lines)), tree)
    return [_heading(section, lines) for section in tree.findall(nodes.section)]


def _skeleton(lines: list[str]) -> Iterator[str]:
    """Blank the lines that cannot be part of a title or of a paragraph above one, and cut long lines short."""
    for above, line, below in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
        if _ADORNMENT.fullmatch(line):
            yield line[:_LONGEST_LINE]
        elif _may_be_title(above, line, below):
            # With its code blanked, a closing `::` would announce whatever comes next as code.
            yield line[:_LONGEST_LINE].translate(_OTHER_LINE_ENDS).rstrip(": ")
        else:
            yield ""


def _may_be_title(above: str, line: str, below: str) -> bool:
    if line.lstrip().startswith(".. "):
        return False
    if _ADORNMENT.fullmatch(below) and (above == below or _STARTS_WITH_ROLE.match(line)):
        return True
    return not (line[:1].isspace() or _OTHER_BLOCK.match(line))


def _heading(section: nodes.section, lines: list[str]) -> Heading:
    end = section[0].line or 0  # docutils gives a title the number of its underline
    title = end - 2
    is_overlined = title > 0 and lines[title - 1] == lines[end - 1] and (title < 2 or not lines[title - 2])
    level = 1
    while isinstance(section.parent, nodes.section):
        section, level = section.parent, level + 1
    return Heading(level, lines[title].strip(), title - 1 if is_overlined else title, end)


def _fields(openings: list[list[str]]) -> Json:
    """Read the field list, or the `meta` directive, that stands first in the file or first under its title."""
    fields: Json = {}
    for lines in openings:
        for line in lines:
            if found := _FIELD.fullmatch(line):
                fields.setdefault(found[1].lower(), found[2] or "")
            elif line not in ("", ".. meta::"):
                break
    return fields
