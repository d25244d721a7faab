"""The lines of the hits that answer a query, verbatim, and about a page of them in all.

Each block of a hit gets a worth, from its place and from the query's terms in it or near it. The best blocks that fit
are kept, whichever hit they are in, and those that follow one another are joined into excerpts. A text is cut into
blocks where a reader would not mind: between paragraphs, list items, table rows and sentences.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from math import sqrt
from string import ascii_letters, digits

from goldenfish.core.records.values import Value
from goldenfish.core.text.analyzer import analyze

# What a part's first block is worth, where holding all the query's terms adds 1. A reader came for the solution or
# the steps, whether or not the query's words are in them.
_BY_PART = {
    **dict.fromkeys(("solution", "steps", "next", "result"), 4.0),
    **dict.fromkeys(("lesson", "cause", "tried", "done", "unsure"), 2.0),
    "decision": 0.5,
    "context": 0.15,
    "text": 0.3,
    "reply": 0.3,
}
_ANY_PART = 0.05
# The turns around a hit are shown only where they are worth more than its own weaker lines.
_OTHER_TURNS = {"asked": 0.3, "reply": 0.45}
# The opening of a decision says what was decided.
_VERDICT = 1.0
# In characters: how far into a part that worth is halved, and how far a term counts after and before itself.
_PART_REACH, _REACH_AFTER, _REACH_BEFORE = 400, 110, 70
# What terms count for in a code block. Examples repeat a topic's words, and the prose beside them explains it.
_IN_CODE = 0.6
# The source of a diagram is long, and hard to read as text.
_DIAGRAM = 0.3
# What a block gains for looking like the answer to what is asked.
_FITS_INTENT = 0.3
_ANSWERS = {
    "why": r"(?i)because|\bcaus|\bdue to|so that|instead of|rather than|prevent|avoid|\b(?:problem|bug|reason|issue)\b"
    r"|理由|原因|ため",
    "how": "`",
}
# Many scraps are hard to read, so after a few of them a hit's excerpts can only grow. Nor is a tiny one shown.
_MOST_SCRAPS, _SHORTEST_SCRAP = 4, 40
# The line that a log matched comes before all else, and the rest of a stored log takes little room.
_MATCHED_LINE = 10
_ROOM_FOR_ERROR = 300
# What a line costs beside its text: an indent and its end.
_MARGIN = 5
# These bound the work for a very long text.
_SEARCHED, _MOST_OF_A_TERM = 40_000, 100
_LONGEST_WORD, _IN_WORDS = 64, ascii_letters + digits + "_+#"
# A longer stem may end otherwise than its word does: policy becomes `polici`.
_LONGEST_WHOLE_STEM = 3

_LONGEST_PROSE = 260
_LONGEST_CODE = 500
_PADDING = r"(?<=---)-+| +(?= \|)"
_FENCES = ("```", "~~~")
_DIAGRAMS = ("mermaid", "plantuml", "puml", "graphviz")
# Where a long stretch is cut, in order of preference.
_SENTENCE_ENDS = (". ", ".\n", "。", "? ", "! ")
_PAUSES = (("\n",), ("; ", ", ", "、"), (" ",))

_Span = tuple[int, int]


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


class Source:
    """What can be shown of one hit: its named `texts`. `claim` is its right to room, and `most` all it may take."""

    def __init__(self, texts: list[tuple[str, str]], claim: float, most: int, matched_lines: list[str]) -> None:
        self.parts = [_Part(name, text) for name, text in texts if text.strip()]
        self.claim, self.room = claim, most
        self._matched_lines = matched_lines
        self._scraps = 0

    def weigh(self, weights: dict[str, float], intent: str) -> None:
        """Give each block its worth. A term that runs all through the hit points at no place, and so weighs less."""
        places = [_places_of(part.text[:_SEARCHED], weights) for part in self.parts]
        counts = Counter(term for each in places for term, found in each.items() for _ in found)
        total = sum(weights[term] / sqrt(count) for term, count in counts.items())
        shares = {term: weights[term] / sqrt(count) / total for term, count in counts.items()}
        for part, found in zip(self.parts, places, strict=True):
            part.worth = [_worth(part, block, _by_terms(block, found, shares), intent) for block in part.blocks]
            part.mark(self._matched_lines)

    def take(self, part: "_Part", number: int, room: float) -> int:
        """Choose a block if it fits, and give the room that it took."""
        wanted = part.read_with(number) - part.chosen
        is_scrap = number > 0 and part.chosen.isdisjoint((number - 1, number + 1))
        length = part.length_of(wanted)
        is_full = part.name == "error" and part.chosen and part.length_of(part.chosen) + length > _ROOM_FOR_ERROR
        is_too_small = length < _SHORTEST_SCRAP and part.worth[number] < _MATCHED_LINE and part.name != "error"
        if is_full or length > min(room, self.room) or (is_scrap and (is_too_small or self._scraps >= _MOST_SCRAPS)):
            return 0
        part.chosen |= wanted
        self._scraps += is_scrap
        self.room -= length
        return length

    def excerpts(self) -> list[Excerpt]:
        return [excerpt for part in self.parts for excerpt in part.excerpts()]

    def passage(self) -> str:
        """Give the hit's own lines that answer best, shown or not. Steps answer together, and an error is no answer."""
        shown = [each for each in self.excerpts() if each.part not in _OTHER_TURNS]
        if steps := [each.text for each in shown if each.part == "steps"]:
            return "\n".join(steps)
        own = (part for part in self.parts if part.name not in _OTHER_TURNS)
        shown = shown or [part.excerpt(number, number) for part in own for number in range(len(part.blocks))]
        return max(shown, key=lambda each: (each.part != "error", each.worth)).text if shown else ""


def fill_page(sources: list[Source], room: float, weights: dict[str, float], intent: str) -> None:
    """Choose the best blocks of all the hits for a query's terms and intent, in about `room` characters."""
    for source in sources:
        source.weigh(weights, intent)
    blocks = [
        (source, part, number) for source in sources for part in source.parts for number in range(len(part.worth))
    ]
    blocks.sort(key=lambda each: -each[0].claim * each[1].worth[each[2]])
    # A block that was refused as a scrap may have gained a neighbour by the second round.
    for source, part, number in blocks * 2:
        room -= source.take(part, number, room)


def compact(text: str) -> str:
    """Take the padding out of a table's rows, as plain output does. It is often half of their length."""
    lines = text.split("\n")
    return "\n".join(re.sub(_PADDING, "", line) if line.lstrip(" ").startswith("|") else line for line in lines)


class _Part:
    """A part's blocks, what each is worth, and the numbers of those that were chosen."""

    def __init__(self, name: str, text: str) -> None:
        self.name, self.text = name, text
        self.blocks = (_lines_of if name == "error" else blocks_of)(text[:_SEARCHED])
        shown = (compact(text[block.start : block.end]) for block in self.blocks)
        self.lengths = [len(each) + _MARGIN * (1 + each.count("\n")) for each in shown]
        self.worth: list[float] = []
        self.chosen: set[int] = set()

    def read_with(self, number: int) -> set[int]:
        """A table's row needs its header. A heading, a rule or a lead-in needs what follows it."""
        block = self.blocks[number]
        text = self.text[block.start : block.end].strip()
        leads_on = text.startswith(("#", "---")) or text.rstrip("*").endswith((":", "："))
        if leads_on and number + 1 < len(self.blocks) and self.name != "error":
            return {number, number + 1}
        return {number, number if block.header is None else block.header}

    def length_of(self, numbers: set[int]) -> int:
        return sum(map(self.lengths.__getitem__, numbers))

    def mark(self, matched_lines: list[str]) -> None:
        """Mark the lines that a log matched. With no log, mark the last line of a traceback, which has its message."""
        ends = [block.end for block in self.blocks[:-1]]
        for line in matched_lines:
            if (at := self.text.find(line.strip())) >= 0:
                self.worth[bisect_left(ends, at + 1)] += _MATCHED_LINE
        if self.name == "error" and not matched_lines and "Traceback (" in self.text:
            self.worth[-1] += 1

    def excerpts(self) -> Iterator[Excerpt]:
        firsts = sorted(number for number in self.chosen if number - 1 not in self.chosen)
        lasts = sorted(number for number in self.chosen if number + 1 not in self.chosen)
        return map(self.excerpt, firsts, lasts)

    def excerpt(self, first: int, last: int) -> Excerpt:
        end = self.blocks[last].end
        return Excerpt(
            part=self.name,
            text=self.text[self.blocks[first].start : end].rstrip(),
            worth=max(self.worth[first : last + 1]),
            opens_part=first == min(self.chosen, default=0),
            skips=first > 0,
            stops_short=last == max(self.chosen, default=0) and bool(self.text[end:].strip()),
        )


def _worth(part: _Part, block: Block, by_terms: float, intent: str) -> float:
    if part.name == "decision" and block.start == 0:
        worth = _VERDICT
    else:
        worth = _BY_PART.get(part.name, _ANY_PART) * _PART_REACH / (_PART_REACH + block.start)
    worth += by_terms * (_IN_CODE if block.is_code else 1)
    if intent in _ANSWERS and re.search(_ANSWERS[intent], part.text[block.start : block.end]):
        worth += _FITS_INTENT
    return worth * (_DIAGRAM if block.is_diagram else 1) * _OTHER_TURNS.get(part.name, 1)


def _by_terms(block: Block, places: dict[str, list[int]], shares: dict[str, float]) -> float:
    """A term counts fully in its own block, and less with distance. Answers follow it more than they precede it."""
    total = 0.0
    for term, found in places.items():
        later = bisect_left(found, block.end)
        from_earlier = _fading(block.start - found[later - 1], _REACH_AFTER) if later else 0.0
        from_later = _fading(found[later] - block.end + 1, _REACH_BEFORE) if later < len(found) else 0.0
        total += shares[term] * max(from_earlier, from_later)
    return total


def _fading(distance: int, reach: float) -> float:
    return (reach / (reach + max(0, distance))) ** 2


def _places_of(text: str, terms: Iterable[str]) -> dict[str, list[int]]:
    """Find where each term stands in a text. For a few terms, this is many times faster than analysing all of it."""
    lowered = text.lower()
    found: dict[str, list[int]] = {}
    for term in terms:
        sought = term if len(term) <= _LONGEST_WHOLE_STEM else term[:-1]
        at = lowered.find(sought)
        while at >= 0 and len(found.get(term, ())) < _MOST_OF_A_TERM:
            if not term.isascii() or term in analyze(_word_at(text, at)).split():
                found.setdefault(term, []).append(at)
            at = lowered.find(sought, at + len(sought))
    return found


def _word_at(text: str, at: int) -> str:
    before, after = text[max(0, at - _LONGEST_WORD) : at], text[at : at + _LONGEST_WORD]
    return before[len(before.rstrip(_IN_WORDS)) :] + after.removesuffix(after.lstrip(_IN_WORDS))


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
        longest, pauses = (_LONGEST_CODE, _PAUSES) if is_code else (_LONGEST_PROSE, (_SENTENCE_ENDS, *_PAUSES))
        for first, last in _stretches(text, start, end, longest, pauses):
            blocks.append(Block(start=first, end=last, header=header, is_code=is_code, is_diagram=is_diagram))
    return blocks


def _lines_of(text: str) -> list[Block]:
    """Cut a log into blocks, one for each line or each stretch of a very long line."""
    lines = [(start, end) for start, end in _lines(text) if text[start:end].strip()]
    stretches = (each for start, end in lines for each in _stretches(text, start, end, _LONGEST_PROSE, _PAUSES))
    return [Block(start=start, end=end) for start, end in stretches]


def _lines(text: str) -> Iterator[_Span]:
    start = 0
    for line in text.split("\n"):
        yield start, start + len(line)
        start += len(line) + 1


def _paragraphs(text: str) -> list[_Span]:
    """Find each paragraph, list item, table row and code block."""
    found: list[_Span] = []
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


def _stretches(text: str, start: int, end: int, longest: int, pauses: Sequence[Sequence[str]]) -> Iterator[_Span]:
    """Cut a span into short ones, each at the last pause of the best kind that it has."""
    while end - start > longest:
        low, high = start + longest // 5, start + longest
        by_kind = ([at + len(sign) for sign in signs if (at := text.rfind(sign, low, high)) >= 0] for signs in pauses)
        cut = max(next(filter(None, by_kind), [high]))
        yield start, cut
        start = cut
    yield start, end
