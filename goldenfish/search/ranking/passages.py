"""The lines of a record that answer a query, verbatim.

Each block of the record gets a worth, from its place and from the query's terms in it or near it. The best blocks that
fit are kept, and those that follow one another are joined into excerpts.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from math import inf, sqrt
from operator import attrgetter

from goldenfish.core.records.kinds import Record
from goldenfish.core.records.values import Value
from goldenfish.search.ranking.documents import heading_and_text
from goldenfish.search.ranking.signals import sightings

# Cutting a text where a reader would not mind: between paragraphs, list items, table rows and sentences.


_LONGEST_PROSE = 260
_LONGEST_CODE = 500
_FENCES = ("```", "~~~")
_DIAGRAMS = ("mermaid", "plantuml", "puml", "graphviz")
# Where a long stretch is cut, in order of preference.
_SENTENCE_ENDS = (". ", ".\n", "。", "? ", "! ")
_PAUSES = (("\n",), ("; ", ", ", "、"), (" ",))

Span = tuple[int, int]


class Excerpt(Value):
    """An unbroken stretch of one part of a record."""

    part: str
    text: str
    worth: float = 0.0
    # Whether it is its part's first excerpt, and whether some of the part is left out before it, or at the very end.
    opens_part: bool = True
    skips: bool = False
    stops_short: bool = False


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


# The lines of a record that answer a query, verbatim.
#
# Each block of the record gets a worth, from its place and from the query's terms in it or near it. The best blocks
# that fit are kept, and those that follow one another are joined into excerpts.


# What a part's first block is worth, where holding all the query's terms adds 1. A reader came for the solution or
# the steps, whether or not the query's words are in them.
_BY_PART = {
    **dict.fromkeys(("solution", "steps", "next", "result"), 4.0),
    **dict.fromkeys(("lesson", "cause", "tried", "done", "unsure"), 2.0),
    "decision": 0.5,
    "context": 0.15,
    "text": 0.3,
}
_ANY_PART = 0.05
# The opening of a decision says what was decided.
_VERDICT = 1.0
# In characters: how far into a part that worth is halved, and how far a term counts after and before itself.
_PART_REACH, _REACH_AFTER, _REACH_BEFORE = 600, 150, 70
# What terms count for in a code block. Examples repeat a topic's words, and the prose beside them explains it.
_IN_CODE = 0.6
# The source of a diagram is long, and hard to read as text.
_DIAGRAM = 0.3
_MOST_SCRAPS = 4
# The line that a log matched comes before all else, and the rest of a stored log takes little room.
_MATCHED_LINE = 10
_ROOM_FOR_ERROR = 300
# What a line costs beside its text: an indent and its end.
_MARGIN = 5
# A block that does not fit is passed over for a shorter one, but only so often.
_MOST_PASSED_OVER = 3
# This bounds the work for a very long text.
_SEARCHED = 40_000


class _Part:
    """A part's blocks, what each is worth, and the numbers of those that were chosen."""

    def __init__(self, name: str, text: str, weights: dict[str, float]) -> None:
        self.name, self.text = name, text
        self.blocks = (lines_of if name == "error" else blocks_of)(text[:_SEARCHED])
        self.sightings = sightings(text[:_SEARCHED], weights)
        self.worth: list[float] = []
        self.chosen: set[int] = set()

    def text_of(self, number: int) -> str:
        return self.text[self.blocks[number].start : self.blocks[number].end]

    def length_of(self, numbers: set[int]) -> int:
        return sum(len(text) + _MARGIN * (1 + text.count("\n")) for text in map(self.text_of, numbers))

    def has_chosen_beside(self, number: int) -> bool:
        return number - 1 in self.chosen or number + 1 in self.chosen


def excerpts(record: Record, weights: dict[str, float], matched_lines: list[str], room: int) -> list[Excerpt]:
    """Choose what to show of a record in about `room` characters, in the record's own order."""
    texts = _texts_below_title(record)
    fits = sum(len(text) for _, text in texts) <= room
    if fits and len(texts) == 1 and texts[0][0] != "error":
        return [Excerpt(part=name, text=text.lstrip("\n").rstrip()) for name, text in texts]
    parts = [_Part(name, text, weights) for name, text in texts]
    telling = _telling_here(weights, parts)
    for part in parts:
        part.worth = [_worth(part, block, telling) for block in part.blocks]
        if part.name == "error":
            _mark_error_lines(part, matched_lines)
    _choose(parts, inf if fits else room)
    return [excerpt for part in parts for excerpt in _joined(part)]


def passage_of(shown: list[Excerpt]) -> str:
    """Give the one excerpt that answers best. A recipe's steps answer together, and an error is no answer."""
    if steps := [each.text for each in shown if each.part == "steps"]:
        return "\n".join(steps)
    return max(shown, key=lambda each: (each.part != "error", each.worth)).text if shown else ""


def _texts_below_title(record: Record) -> list[tuple[str, str]]:
    heading, text = heading_and_text(record)
    parts = [("text", text)] if heading else record.parts()
    return [(name, text) for name, text in parts if name != "title" and text.strip()]


def _telling_here(weights: dict[str, float], parts: list[_Part]) -> dict[str, float]:
    """Weigh the terms anew for one record, as shares of 1. A term that runs all through it points at no place."""
    counts: Counter[str] = Counter()
    for part in parts:
        counts.update({term: len(places) for term, places in part.sightings.items()})
    telling = {term: weights[term] / sqrt(count) for term, count in counts.items()}
    total = sum(telling.values())
    return {term: weight / total for term, weight in telling.items()}


def _worth(part: _Part, block: Block, weights: dict[str, float]) -> float:
    by_terms = _by_terms(block, part.sightings, weights) * (_IN_CODE if block.is_code else 1)
    return (_by_place(part.name, block) + by_terms) * (_DIAGRAM if block.is_diagram else 1)


def _by_place(part: str, block: Block) -> float:
    if part == "decision" and block.start == 0:
        return _VERDICT
    return _BY_PART.get(part, _ANY_PART) * _PART_REACH / (_PART_REACH + block.start)


def _by_terms(block: Block, seen: dict[str, list[int]], weights: dict[str, float]) -> float:
    """A term counts fully in its own block, and less with distance. Answers follow it more than they precede it."""
    total = 0.0
    for term, places in seen.items():
        later = bisect_left(places, block.end)
        from_earlier = _fading(block.start - places[later - 1], _REACH_AFTER) if later else 0.0
        from_later = _fading(places[later] - block.end + 1, _REACH_BEFORE) if later < len(places) else 0.0
        total += weights[term] * max(from_earlier, from_later)
    return total


def _fading(distance: int, reach: float) -> float:
    return (reach / (reach + max(0, distance))) ** 2


def _mark_error_lines(part: _Part, matched_lines: list[str]) -> None:
    """Mark the lines that a log matched. With no log, mark the last line of a traceback, which has its message."""
    for line in matched_lines:
        at = part.text.find(line.strip())
        if at >= 0 and part.blocks:
            part.worth[bisect_left(part.blocks, at + 1, hi=len(part.blocks) - 1, key=attrgetter("end"))] += (
                _MATCHED_LINE
            )
    if not matched_lines and "Traceback (" in part.text:
        part.worth[-1] += 1


def _choose(parts: list[_Part], room: float) -> None:
    """Take the best blocks while they fit, and at least one. A table's row brings the header with it."""
    waiting = [(part, number) for part in parts for number in range(len(part.blocks))]
    waiting.sort(key=lambda each: -each[0].worth[each[1]])
    used = passed_over = 0
    while passed_over <= _MOST_PASSED_OVER and (best := _next_best(waiting, parts)):
        part, number = best
        waiting.remove(best)
        header = part.blocks[number].header
        wanted = {number, number if header is None else header} - part.chosen
        if used and used + part.length_of(wanted) > room:
            passed_over += 1
            continue
        used += part.length_of(wanted)
        part.chosen |= wanted


def _next_best(waiting: list[tuple[_Part, int]], parts: list[_Part]) -> tuple[_Part, int] | None:
    """Many scraps are hard to read, so after a few of them the excerpts can only grow."""
    scraps = sum(number - 1 not in part.chosen for part in parts for number in part.chosen if number)
    for part, number in waiting:
        is_full = part.name == "error" and part.chosen and part.length_of({number, *part.chosen}) > _ROOM_FOR_ERROR
        if not is_full and (scraps < _MOST_SCRAPS or not number or part.has_chosen_beside(number)):
            return part, number
    return None


def _joined(part: _Part) -> Iterator[Excerpt]:
    for first in sorted(number for number in part.chosen if number - 1 not in part.chosen):
        last = first
        while last + 1 in part.chosen:
            last += 1
        end = part.blocks[last].end
        yield Excerpt(
            part=part.name,
            text=part.text[part.blocks[first].start : end].rstrip(),
            worth=max(part.worth[first : last + 1]),
            opens_part=first == min(part.chosen),
            skips=first > 0,
            stops_short=last == max(part.chosen) and bool(part.text[end:].strip()),
        )
