"""Cutting a text into its front matter and sections, in Markdown and its dialects, AsciiDoc or reStructuredText."""

import re
import tomllib
from collections.abc import Iterator
from itertools import pairwise, takewhile, zip_longest
from typing import NamedTuple

import yaml
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block
from markdown_it.token import Token

from goldenfish.core import limits
from goldenfish.core.records.values import Json
from goldenfish.formats import BLOCK_BEGIN, BLOCK_END, as_object
from goldenfish.formats.documents.outline import Document, Markup, Section

# A long manual has a few thousand lines and blocks (paragraphs, list items, headings). These take seconds to parse.
MOST_LINES = 500_000
MOST_BLOCKS = 200_000
# The longest manuals have a fifth of this.
MOST_RST_LINES = 50_000
# The parser reads no heading after a list that is nested deeper than half of this.
_DEEPEST_NESTING = 100
_LONGEST_FRONT_MATTER = 20_000
_SPLIT_IT = "Split it into several files."

# A line that starts with a name, and the lines below it up to the next such.
_YAML_FIELD = re.compile(r"(?m)^[\w-]+:.*(?:\n(?![\w-]+:).*)*")

# Markdown.
_HASH_HEADING = re.compile(r" {0,3}#")
# Japanese input methods type a full-width space after the marks.
_WIDE_SPACE_AFTER_MARKS = re.compile(r"(?m)^( {0,3}#{1,6})\u3000")
# The parser scans a line of `- - - -` once for each level, and the rest of a long bullet changes nothing.
_LONG_BULLET = re.compile(r"(?m)^([ \t]*+(?:[-*+]|\d+[.)])[ \t].{200}).+")
_LITERAL_HTML = re.compile(r"(?i)<(?:!--|(?:pre|script|style|textarea)\b)")
# The start of a tag, a quotation, a table row, a placeholder, an image or a field such as `**Status:** accepted`.
_NOT_A_TITLE = re.compile(r"[<>|{]|\[?!\[|\*\*[^*]+(?:[:：]\*\*|\*\*[:：])\s*\S")
# A paragraph that only instructs a site's generator: MDX's imports, MyST's targets and cell breaks, Markdoc's partials.
_SITE_MARKUP = re.compile(
    r"""import .{1,300}['"];?|export (?:const|default) .*|\([\w.:-]+\)=|\+\+\+|\{% partial .*%\}"""
)

# AsciiDoc.
_ASCIIDOC_HEADING = re.compile(r"(={1,6}|#{1,6})[ \t\u3000]+(\S.*)")
# The older way: a title, and under it a line of these that is as long.
_UNDERLINES = {"=": 1, "-": 2, "~": 3, "^": 4}
_DELIMITER = re.compile(r"([-.=*_+/])\1{3,}|--|[|,:!]={3,}|```")
_ATTRIBUTE = re.compile(r":(!?[\w-]+!?):(?:\s+(.*))?")
# `[[install]]` or `[appendix]`, which belongs to the heading below it.
_BLOCK_ATTRIBUTES = re.compile(r"\[.*\]")
_REVISION = re.compile(r"(?:v?\d[\w.]*, )?(\d{4}-\d\d-\d\d)(?::.*)?")

# reStructuredText.
_LONGEST_LINE = 200
_ADORNMENT = re.compile(r"([!-/:-@\[-`{-~])\1+")
_RST_FIELD = re.compile(r"\s*:([\w -]+):(?:\s+(.*))?")
_STARTS_WITH_ROLE = re.compile(r":[\w:-]+:`")
_TARGET = re.compile(r"\.\. _[^:]+:")
# What would open a quotation, a directive, a list, a field or a table, none of which can hold a section.
_OTHER_BLOCK = re.compile(r"\s|\.\.(?:\s|$)|[-*+•|](?:\s|$)|\+[-=]|=+ +=|:\S|__ |>>>(?: |$)|--?\w|/\w")


class _Heading(NamedTuple):
    """A heading, which takes up the lines from index `start` to just before `end`."""

    level: int
    text: str
    start: int
    end: int


def parse(lines: list[str], markup: str, name: str) -> Document:
    """Raises `too_large`, with `name`, for a text that would take minutes."""
    most = MOST_RST_LINES if markup == "rst" else MOST_LINES
    if len(lines) > most:
        raise limits.too_large(name, f"{most:,} lines", _SPLIT_IT)
    if markup == "rst":
        return _parse_rst(lines, name)
    front_matter, start = split_front_matter(lines)  # site generators put it above AsciiDoc's own header too
    lines = [""] * start + lines[start:]  # it is blanked, so that every line keeps its number
    if markup == "asciidoc":
        return _parse_asciidoc(lines, front_matter)
    return Document(front_matter=front_matter, sections=list(_markdown_sections(lines, name)))


def split_front_matter(lines: list[str]) -> tuple[Json, int]:
    """Return the fields, in YAML or TOML, with lower-case names, and the index of the line after them."""
    first = next((index for index, line in enumerate(lines) if line), 0)
    fence = lines[first].strip()
    last = next((index for index in range(first + 1, len(lines)) if lines[index] in (fence, "...")), first)
    text = "\n".join(lines[first + 1 : last])
    if fence not in ("---", "+++") or len(text) > _LONGEST_FRONT_MATTER:
        return {}, 0
    fields = _yaml_fields(text) if fence == "---" else _toml_fields(text)
    # Claude Code's memory files and skills keep some of their fields under `metadata`, and some decisions under `adr`.
    fields = as_object(fields.get("adr")) | as_object(fields.get("metadata")) | fields
    return {name.lower(): value for name, value in fields.items()}, last + 1 if fields else 0


def _yaml_fields(text: str) -> Json:
    """People write `title: Cache: why not`, which is not YAML but is clear enough. It must not cost other fields."""
    if (fields := _valid_yaml(text)) is None:
        fields = {}
        for field in _YAML_FIELD.findall(text):
            fields |= _valid_yaml(field) or _field_as_meant(field)
    return fields


def _valid_yaml(text: str) -> Json | None:
    try:
        return as_object(yaml.load(text, yaml.BaseLoader))  # this loader keeps `no` and `2026-01-05` as text
    except (yaml.YAMLError, RecursionError):
        return None


def _field_as_meant(field: str) -> Json:
    name, _, value = field.partition(":")
    lines = [line.strip() for line in value.split("\n") if line.strip()]
    if lines and all(line.startswith("- ") for line in lines):  # such as globs that start with `*`
        return {name: [line.removeprefix("- ").strip(" \"'") for line in lines]}
    return {name: " ".join(lines).strip("\"'")}


def _toml_fields(text: str) -> Json:
    try:
        fields = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError):
        return {}
    return {name: value if isinstance(value, list | dict) else str(value) for name, value in fields.items()}


def _cut(lines: list[str], headings: list[_Heading], markup: Markup, left_out: set[int]) -> Iterator[Section]:
    """Cut lines into sections at their headings. The lines at the indexes in `left_out` belong to no section."""
    top = _Heading(level=0, text="", start=0, end=0)
    for heading, following in zip_longest([top, *headings], headings):
        end = following.start if following else len(lines)
        kept = (index for index in range(heading.end, end) if lines[index] and index not in left_out)
        first = next(kept, end)
        yield Section(
            level=heading.level,
            heading=heading.text,
            line=(heading.start if heading.level else first) + 1,
            lines=[lines[index] for index in range(first, end) if index not in left_out],
            body_line=first + 1,
            markup=markup,
        )


def _markdown_sections(lines: list[str], name: str) -> Iterator[Section]:
    """markdown-it finds the blocks, and writers' habits are allowed for. What `fish setup` wrote is left out."""
    tokens: list[Token] = []
    text = _WIDE_SPACE_AFTER_MARKS.sub(r"\1 ", "\n".join(lines))
    text = _LONG_BULLET.sub(r"\1", text)
    _PARSER.block.parse(text, _PARSER, {"name": name, "blocks": 0}, tokens)
    our_lines = _our_lines(tokens, lines)
    headings = [heading for heading in _markdown_headings(tokens, lines) if heading.start not in our_lines]
    prose = (range(*token.map) for token in tokens if token.type == "paragraph_open" and token.map and not token.level)
    for_site = {index for span in prose if all(_SITE_MARKUP.fullmatch(lines[at]) for at in span) for index in span}
    return _cut(lines, headings, "markdown", our_lines | for_site)


def _markdown_headings(tokens: list[Token], lines: list[str]) -> Iterator[_Heading]:
    for opening, inline in pairwise(tokens):
        if opening.type != "heading_open" or not opening.map or not inline.content:
            continue
        start, end = opening.map
        if opening.markup.startswith("#"):
            starts_a_section = bool(_HASH_HEADING.match(lines[start]))  # and is not deep in a list item
        else:
            starts_a_section = opening.level == 0 and _is_underlined_title(inline.content, lines[end - 1].strip())
        if starts_a_section:
            title = " ".join(line.strip() for line in inline.content.split("\n"))
            yield _Heading(int(opening.tag.removeprefix("h")), title, start, end)


def _is_underlined_title(text: str, underline: str) -> bool:
    """Tell a title from prose above a rule. CommonMark takes both for headings, but people end a section with `---`."""
    is_prose = "\n" in text or text.endswith((".", "。")) or _NOT_A_TITLE.match(text)
    return underline.startswith("=") or not (is_prose or underline == "-")  # a lone dash is an empty list item


def _our_lines(tokens: list[Token], lines: list[str]) -> set[int]:
    """Find each block between our two markers. A marker in a code fence is only an example."""
    found: set[int] = set()
    begin = None
    for index in (token.map[0] for token in tokens if token.type == "html_block" and token.map):
        if begin is None and lines[index].strip() == BLOCK_BEGIN:
            begin = index
        elif begin is not None and lines[index].strip() == BLOCK_END:
            found.update(range(begin, index + 1))
            begin = None
    return found


def _literal_html(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Let only `<pre>`, comments and their like hide a heading. One just below `<div>` or `<rules>` is meant."""
    first = state.bMarks[start] + state.tShift[start]
    is_literal = state.src.startswith("<", first) and _LITERAL_HTML.search(state.src, first, state.eMarks[start])
    return bool(is_literal) and html_block(state, start, end, silent)


def _count_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A rule that is tried first for every block and never matches. It stops a parse that would take minutes."""
    state.env["blocks"] += 1
    if state.env["blocks"] > MOST_BLOCKS:
        raise limits.too_large(state.env["name"], f"{MOST_BLOCKS:,} Markdown blocks", _SPLIT_IT)
    return False


# Quotations and link definitions hold no section, and a long run of either takes quadratic time.
_PARSER = MarkdownIt("commonmark", {"maxNesting": _DEEPEST_NESTING}).disable(["blockquote", "reference"])
_PARSER.block.ruler.at("html_block", _literal_html, {"alt": ["paragraph"]})
_PARSER.block.ruler.before("code", "count", _count_block)


def _parse_asciidoc(lines: list[str], front_matter: Json) -> Document:
    """Nothing is included or substituted."""
    headings = list(_asciidoc_headings(lines))
    attributes, left_out = _asciidoc_header(lines, headings)
    for heading in headings:
        left_out.update(takewhile(lambda at: _BLOCK_ATTRIBUTES.fullmatch(lines[at]), reversed(range(heading.start))))
    return Document(front_matter=attributes | front_matter, sections=list(_cut(lines, headings, "asciidoc", left_out)))


def _asciidoc_headings(lines: list[str]) -> Iterator[_Heading]:
    """Find the headings that lie outside delimited blocks, such as listings, comments and tables."""
    closer = None
    for index, (above, line, below) in enumerate(_with_neighbours(lines)):
        starts_a_block = not above or _BLOCK_ATTRIBUTES.fullmatch(above)
        may_be_underlined = starts_a_block and line[:1].isalnum() and not line.endswith(":")
        if closer:
            closer = None if line == closer else closer
        elif _DELIMITER.fullmatch(line) or line.startswith("```"):
            closer = "```" if line.startswith("```") else line
        elif found := _ASCIIDOC_HEADING.fullmatch(line):
            yield _Heading(len(found[1]), found[2].removesuffix(f" {found[1]}").strip(), index, index + 1)
        elif may_be_underlined and below[:1] in _UNDERLINES and below == below[0] * len(line):
            closer = below  # the underline would otherwise open a block
            yield _Heading(_UNDERLINES[below[0]], line, index, index + 2)


def _with_neighbours(lines: list[str]) -> Iterator[tuple[str, str, str]]:
    return zip(["", *lines], lines, [*lines[1:], ""], strict=False)


def _asciidoc_header(lines: list[str], headings: list[_Heading]) -> tuple[Json, set[int]]:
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


def _parse_rst(lines: list[str], name: str) -> Document:
    # A target such as `.. _install:` only gives the next section a name to link to.
    targets = {index for index, line in enumerate(lines) if _TARGET.fullmatch(line)}
    sections = list(_cut(lines, list(_rst_headings(lines, name)), "rst", targets))
    # A field list, or a `meta` directive, counts if it stands first in the file or first under its title.
    fields: Json = {}
    for section in sections[:2]:
        opening = (_RST_FIELD.fullmatch(line) for line in section.lines if line not in ("", ".. meta::"))
        for found in filter(None, takewhile(bool, opening)):
            fields.setdefault(found[1].lower(), found[2] or "")
    return Document(front_matter=fields, sections=sections)


def _rst_headings(lines: list[str], name: str) -> Iterator[_Heading]:
    """docutils finds the titles, and is never shown a directive or a role."""
    from docutils import frontend, nodes, utils  # slow to load, and most projects have no such file
    from docutils.parsers.rst import Parser

    settings = frontend.get_default_settings(Parser)
    settings.file_insertion_enabled = settings.raw_enabled = False
    settings.report_level = settings.halt_level = 5  # above every level, so that a flaw neither prints nor stops it
    tree = utils.new_document(name, settings)
    Parser().parse("\n".join(_rst_skeleton(lines)), tree)
    for section in tree.findall(nodes.section):
        end = section[0].line or 0  # docutils gives a title the number of its underline
        title, level = end - 2, 1
        is_overlined = title > 0 and lines[title - 1] == lines[end - 1] and (title < 2 or not lines[title - 2])
        while isinstance(section.parent, nodes.section):
            section, level = section.parent, level + 1
        yield _Heading(level, lines[title].strip(), title - 1 if is_overlined else title, end)


def _rst_skeleton(lines: list[str]) -> list[str]:
    """Keep the adornments, put letters for what may be a title or a paragraph above one, and blank the rest.

    Nothing but sections can then nest, and there are only 64 ways to adorn those, so docutils never runs out of stack.
    """
    skeleton = ["", ""]
    for above, line, below in _with_neighbours(lines):
        is_overlined = above == below and not skeleton[-2].isalpha()  # under letters, an adornment is an underline
        is_adorned = _ADORNMENT.fullmatch(below) and (is_overlined or _STARTS_WITH_ROLE.match(line))
        if _ADORNMENT.fullmatch(line):
            skeleton.append(line[:_LONGEST_LINE])
        elif (is_adorned and not line.lstrip().startswith(".. ")) or not _OTHER_BLOCK.match(line):
            skeleton.append("x" * len(line[:_LONGEST_LINE]))
        else:
            skeleton.append("")
    return skeleton[2:]
