"""Markdown and its dialects, cut into sections. markdown-it finds the blocks, and writers' habits are allowed for."""

import re
from collections.abc import Iterator
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block
from markdown_it.token import Token

from goldenfish.core import limits
from goldenfish.formats import BLOCK_BEGIN, BLOCK_END
from goldenfish.formats.documents.front_matter import split_front_matter
from goldenfish.formats.documents.outline import SPLIT_IT, Document, Heading, cut

# A long manual has a few thousand lines and blocks (paragraphs, list items, headings). These take seconds to parse.
MOST_LINES = 500_000
MOST_BLOCKS = 200_000
# The parser reads no heading after a list that is nested deeper than half of this.
_DEEPEST_NESTING = 100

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


def parse(lines: list[str], name: str) -> Document:
    """The block that `fish setup` wrote is left out. Raises `too_large`, with `name`, past `MOST_BLOCKS`."""
    front_matter, start = split_front_matter(lines)
    lines = [""] * start + lines[start:]  # the front matter is blanked, so that every line keeps its number
    tokens: list[Token] = []
    text = _WIDE_SPACE_AFTER_MARKS.sub(r"\1 ", "\n".join(lines))
    text = _LONG_BULLET.sub(r"\1", text)
    _PARSER.block.parse(text, _PARSER, {"name": name, "blocks": 0}, tokens)
    our_lines = _our_lines(tokens, lines)
    headings = [heading for heading in _headings(tokens, lines) if heading.start not in our_lines]
    prose = (range(*token.map) for token in tokens if token.type == "paragraph_open" and token.map and not token.level)
    for_site = {index for span in prose if all(_SITE_MARKUP.fullmatch(lines[at]) for at in span) for index in span}
    return Document(front_matter=front_matter, sections=cut(lines, headings, "markdown", our_lines | for_site))


def _headings(tokens: list[Token], lines: list[str]) -> Iterator[Heading]:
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
            yield Heading(int(opening.tag.removeprefix("h")), title, start, end)


def _is_underlined_title(text: str, underline: str) -> bool:
    """Tell a title from prose above a rule. CommonMark takes both for headings, but people end a section with `---`."""
    if underline.startswith("="):
        return True
    is_prose = "\n" in text or text.endswith((".", "。")) or _NOT_A_TITLE.match(text)
    return not is_prose and underline != "-"  # a lone dash is an empty list item


def _our_lines(tokens: list[Token], lines: list[str]) -> set[int]:
    """Find each block between our two markers. A marker in a code fence is only an example."""
    found: set[int] = set()
    begin = None
    for token in tokens:
        if token.type != "html_block" or not token.map:
            continue
        index = token.map[0]
        if begin is None and lines[index].strip() == BLOCK_BEGIN:
            begin = index
        elif begin is not None and lines[index].strip() == BLOCK_END:
            found.update(range(begin, index + 1))
            begin = None
    return found


def _literal_html(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Let only `<pre>`, comments and their like hide a heading. One just below `<div>` or `<rules>` is meant."""
    first = state.bMarks[start] + state.tShift[start]
    if not state.src.startswith("<", first) or not _LITERAL_HTML.search(state.src, first, state.eMarks[start]):
        return False
    return html_block(state, start, end, silent)


def _count_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A rule that is tried first for every block and never matches. It stops a parse that would take minutes."""
    state.env["blocks"] += 1
    if state.env["blocks"] > MOST_BLOCKS:
        raise limits.too_large(state.env["name"], f"{MOST_BLOCKS:,} Markdown blocks", SPLIT_IT)
    return False


# Quotations and link definitions hold no section, and a long run of either takes quadratic time.
_PARSER = MarkdownIt("commonmark", {"maxNesting": _DEEPEST_NESTING}).disable(["blockquote", "reference"])
_PARSER.block.ruler.at("html_block", _literal_html, {"alt": ["paragraph"]})
_PARSER.block.ruler.before("code", "count", _count_block)
