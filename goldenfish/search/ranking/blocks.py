"""Cutting a text where a reader would not mind: between paragraphs, list items, table rows and sentences."""

from collections.abc import Iterator
from itertools import pairwise

from goldenfish.core.records.values import Value

_LONGEST_PROSE = 260
_LONGEST_CODE = 500
_FENCES = ("```", "~~~")
_DIAGRAMS = ("mermaid", "plantuml", "puml", "graphviz")
# Where a long stretch is cut, in order of preference.
_SENTENCE_ENDS = (". ", ".\n", "。", "? ", "! ")
_PAUSES = (("\n",), ("; ", ", ", "、"), (" ",))

Span = tuple[int, int]


class Block(Value):
    """The characters from `start` to `end`. A table's row is read with the block whose number is `header`."""

    start: int
    end: int
    header: int | None = None
    is_code: bool = False
    is_diagram: bool = False


def blocks_of(text: str) -> list[Block]:
    """Cut prose into blocks. A code block stays whole if it is short, and is otherwise cut between its lines."""
    blocks: list[Block] = []
    header = None
    for start, end in _paragraphs(text):
        opening = text[start:end].lstrip()
        if not opening.startswith("|"):
            header = None
        elif header is None:
            header = len(blocks)
        is_code = opening.startswith(_FENCES)
        is_diagram = is_code and opening.lstrip("`~ ").startswith(_DIAGRAMS)
        cuts = _cuts(text, start, end, _LONGEST_CODE if is_code else _LONGEST_PROSE, is_prose=not is_code)
        blocks += [
            Block(start=first, end=last, header=header, is_code=is_code, is_diagram=is_diagram)
            for first, last in pairwise(cuts)
        ]
    return blocks


def lines_of(text: str) -> list[Block]:
    """Cut a log into blocks, one for each line or each stretch of a very long line."""
    return [
        Block(start=first, end=last)
        for start, end in _lines(text)
        if text[start:end].strip()
        for first, last in pairwise(_cuts(text, start, end, _LONGEST_PROSE, is_prose=False))
    ]


def _lines(text: str) -> Iterator[Span]:
    start = 0
    for line in text.split("\n"):
        yield start, start + len(line)
        start += len(line) + 1


def _paragraphs(text: str) -> list[Span]:
    """Find each paragraph, list item, table row and code block."""
    found: list[Span] = []
    fence, is_open = "", False
    for start, end in _lines(text):
        line = text[start:end].strip()
        if fence or (is_open and line and not _starts_block(line)):
            found[-1] = (found[-1][0], end)
        elif line:
            found.append((start, end))
        is_open = bool(line) and not line.startswith(("#", *_FENCES))
        if line.startswith(fence or _FENCES) and line[:3] not in line.lstrip(line[0]):
            fence = "" if fence else line[:3]
    return found


def _starts_block(line: str) -> bool:
    if line.startswith("|"):
        return bool(line.strip("|-: "))  # the rule under a table's header belongs to the header
    is_numbered = line[0].isdecimal() and line.lstrip("0123456789").startswith((". ", ") "))
    return is_numbered or line.startswith(("- ", "* ", "+ ", "#", *_FENCES))


def _cuts(text: str, start: int, end: int, longest: int, *, is_prose: bool) -> Iterator[int]:
    pauses = (_SENTENCE_ENDS, *_PAUSES) if is_prose else _PAUSES
    yield start
    while end - start > longest:
        start = _last_pause(text, start + longest // 5, start + longest, pauses)
        yield start
    yield end


def _last_pause(text: str, start: int, end: int, pauses: tuple[tuple[str, ...], ...]) -> int:
    for signs in pauses:
        if ends := [at + len(sign) for sign in signs if (at := text.rfind(sign, start, end)) >= 0]:
            return max(ends)
    return end
