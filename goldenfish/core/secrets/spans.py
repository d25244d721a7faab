"""What every finder of secrets shares: how it reports one, and how it searches cheaply."""

import re
from collections.abc import Iterator
from functools import cache

# Where a secret starts, where it ends, and the label of its kind.
Span = tuple[int, int, str]

MARKER = "[REDACTED:"
WHOLE_MARKER = r"\[REDACTED:[a-z0-9-]+\]"
# The marks around text that goldenfish itself wrote, by which importers leave it out.
BLOCK_BEGIN = "<!-- goldenfish:begin -->"
BLOCK_END = "<!-- goldenfish:end -->"
BRIEF_TAG = "goldenfish-memory"


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """A pattern is compiled when it is first needed, since most commands need none of them."""
    return re.compile(pattern, re.ASCII)


def places(text: str, literal: str) -> Iterator[int]:
    """Each index at which `literal` stands in the text."""
    at = text.find(literal)
    while at >= 0:
        yield at
        at = text.find(literal, at + 1)


def preceding(text: str, at: int, length: int) -> str:
    """Up to `length` characters that come before an index."""
    return text[max(at - length, 0) : at]


def lower_in_place(text: str) -> str:
    """Lower case with every character at its old index. All but ASCII becomes `?`, which is quicker to search."""
    return text.lower() if text.isascii() else text.encode("ascii", "replace").decode().lower()
