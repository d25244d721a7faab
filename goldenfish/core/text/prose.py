"""Telling a message's sentences from its markup, its code and its pasted logs."""

import re
from collections.abc import Iterator

_FENCES = ("```", "~~~")
# A line that starts with one of these is a heading, a table, a tag, a quotation, a prompt, a drawing or data.
_NOT_PROSE = (*"#|<>$%{}[]+=/\\│├└┌┃╭╰⎿❯✓✗×", "--", "@@", "    ", "\t", "Traceback (")
# A top heading within so many lines is the title of the message, and counts as its first line.
_TITLE_LINES = 3
_BULLET = r"(?:[-*+•]|\d{1,3}[.)]) +(?:\[[ xX]\] +)?|・"
_LINK = r"!?\[([^\[\]\n]{1,200})\]\([^()\s]{1,500}\)"
# Two stars that touch a slash, as in `src/**/*.py`, belong to a glob.
_BOLD = r"(?<![/*])\*\*(?![\s/*])([^*\n]{1,300})(?<![\s/])\*\*"
_HEADING = r"(?m)^(#{1,6}) +(.+)"
_LINE_MARKUP = r"(?m)^[ \t]*+(?:> ?|(?:```|~~~)[\w+-]*[ \t]*$|[-*_=|: ]{3,}$)"
_SENTENCE_END = r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<! vs\.) +(?=[^a-z ])|(?<=[。！？])(?![」』）)]) *| · "
_FULL_STOPS = (".", "!", "?", "。", "！", "？")
_CLOSERS = "\"')」』）”’"
_CODE_SPAN = r"`[^`]*+`"
# Outside a code span, prose has none of these: the marks of code, of tags, of a place in a file and of a log's time.
_MACHINE_MARKS = r'[{}`\x1b]|\*\*|=>|:=|==|&&|\| |</?\w+>|":|\w:\d+:|\d:\d\d:\d\d|\d→|^at \S+ ?\(|;$'


def plain(text: str) -> str:
    """Give all the words of a text on one line, without its Markdown."""
    if "# " in text:
        text = re.sub(_HEADING, _as_lead_in, text)
    return " ".join(_without_emphasis(re.sub(_LINE_MARKUP, "", text)).split())


def _as_lead_in(heading: re.Match[str]) -> str:
    """A heading has no line of its own any more, so a mark has to show where it ends."""
    words = heading[2].rstrip()
    if words.endswith((*_FULL_STOPS, ":", "：")):
        return words
    return words + ("." if heading[1] == "#" else ":")


def sentences(text: str) -> Iterator[str]:
    """Give the whole sentences of a message, without their Markdown.

    People often leave the full stop off, so the end of the first line counts as one. Any other piece with no full
    stop is an item of a list, a label or a line of a log.
    """
    for number, line in _prose_lines(text):
        for piece in re.split(_SENTENCE_END, " ".join(_without_emphasis(line).split())):
            is_whole = piece.rstrip(_CLOSERS).endswith(_FULL_STOPS) or (number == 0 and not piece.endswith((":", "：")))
            if is_whole and _reads_as_prose(piece):
                yield piece


def _prose_lines(text: str) -> Iterator[tuple[int, str]]:
    is_code = False
    for number, line in enumerate(text.strip().split("\n")):
        if line.lstrip().startswith(_FENCES):
            is_code = not is_code
        elif line and not is_code:
            bullet = re.match(_BULLET, line.lstrip())
            words = line.lstrip()[bullet.end() :] if bullet else line
            if number < _TITLE_LINES and line.startswith("# "):
                yield 0, line[2:]
            elif not words.startswith(_NOT_PROSE) and not words.lstrip().startswith(_NOT_PROSE):
                yield number, words


def _without_emphasis(text: str) -> str:
    if "](" in text:
        text = re.sub(_LINK, r"\1", text)
    return re.sub(_BOLD, r"\1", text) if "**" in text else text


def _reads_as_prose(piece: str) -> bool:
    words = re.sub(_CODE_SPAN, "", piece) if "`" in piece else piece
    return any(map(str.isalpha, words)) and not re.search(_MACHINE_MARKS, words)
