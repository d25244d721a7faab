"""AsciiDoc, cut into sections. Nothing is included or substituted."""

import re
from collections.abc import Iterator

from goldenfish.core.records.values import Json
from goldenfish.formats.documents.front_matter import split_front_matter
from goldenfish.formats.documents.outline import Document, Heading, cut

MOST_LINES = 500_000
_HEADING = re.compile(r"(={1,6}|#{1,6})[ \t\u3000]+(\S.*)")
# The older way: a title, and under it a line of these that is as long.
_UNDERLINES = {"=": 1, "-": 2, "~": 3, "^": 4}
_DELIMITER = re.compile(r"([-.=*_+/])\1{3,}|--|[|,:!]={3,}|```")
_ATTRIBUTE = re.compile(r":(!?[\w-]+!?):(?:\s+(.*))?")
# `[[install]]` or `[appendix]`, which belongs to the heading below it.
_BLOCK_ATTRIBUTES = re.compile(r"\[.*\]")
_REVISION = re.compile(r"(?:v?\d[\w.]*, )?(\d{4}-\d\d-\d\d)(?::.*)?")


def parse(lines: list[str], name: str) -> Document:
    front_matter, start = split_front_matter(lines)  # site generators put YAML above the header
    lines = [""] * start + lines[start:]
    headings = list(_headings(lines))
    attributes, left_out = _header(lines, headings)
    for heading in headings:
        above = heading.start - 1
        while above >= 0 and _BLOCK_ATTRIBUTES.fullmatch(lines[above]):
            left_out.add(above)
            above -= 1
    return Document(front_matter=attributes | front_matter, sections=cut(lines, headings, "asciidoc", left_out))


def _headings(lines: list[str]) -> Iterator[Heading]:
    """Find the headings that lie outside delimited blocks, such as listings, comments and tables."""
    closer = None
    underline = None
    for index, line in enumerate(lines):
        if closer:
            closer = None if line == closer else closer
        elif index == underline:
            continue
        elif _DELIMITER.fullmatch(line) or line.startswith("```"):
            closer = "```" if line.startswith("```") else line
        elif found := _HEADING.fullmatch(line):
            yield Heading(len(found[1]), found[2].removesuffix(f" {found[1]}").strip(), index, index + 1)
        elif level := _underlined_level(lines, index):
            underline = index + 1
            yield Heading(level, line, index, index + 2)


def _underlined_level(lines: list[str], index: int) -> int | None:
    line, below = lines[index], lines[index + 1] if index + 1 < len(lines) else ""
    starts_a_block = index == 0 or not lines[index - 1] or _BLOCK_ATTRIBUTES.fullmatch(lines[index - 1])
    if not starts_a_block or not line[:1].isalnum() or line.endswith(":") or len(line) != len(below):
        return None
    return _UNDERLINES.get(below[0]) if len(set(below)) == 1 else None


def _header(lines: list[str], headings: list[Heading]) -> tuple[Json, set[int]]:
    """Read the attributes around the title, and the date of its revision line. Returns them and their indexes."""
    title = headings[0] if headings and headings[0].level == 1 else None
    attributes: Json = {}
    indexes = set()
    in_title_block = False
    for index, line in enumerate(lines):
        if title and title.start <= index < title.end:
            in_title_block = True
        elif found := _ATTRIBUTE.fullmatch(line):
            attributes[found[1].lower()] = found[2] or ""
            indexes.add(index)
        elif in_title_block and (found := _REVISION.fullmatch(line)):
            attributes["revdate"] = found[1]
        elif not line:
            in_title_block = False
        elif not in_title_block and not line.startswith(("//", "[", "ifdef::", "ifndef::", "endif::")):
            break
    return attributes, indexes
