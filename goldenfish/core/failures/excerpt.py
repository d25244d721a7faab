"""Cut a log down to the lines that are worth reading. It can be 50 MB, so only `str.find` ever sees all of it."""

import re
from collections import deque
from collections.abc import Iterator

_COLOUR = r"\x1b\[[0-9;?]{0,40}[A-Za-z]"
# These are in characters. A longer log is read at its two ends, and around each sign of trouble between them.
_READ_WHOLE = 16_000
_EACH_END = 4000
_BEFORE_SIGN = 1000
_AFTER_SIGN = 1500
_LONGEST_LINE = _BEFORE_SIGN + _AFTER_SIGN

_SIGNS = ("Traceback (", "Error", "Exception", "Caused by: ", "error:", "error[", "error ", "ERR", "E   ", "fatal",
          "FATAL", "panic", "FAIL", "ailed", "(fail)", ".go:", "-->", "●", "×", "not found", "No such", "denied",
          "refused", "undefined", "annot ", "ould not ", "nable to ", "fault", "エラー", "失敗", "ません")  # fmt: skip
# Of each sign, this many different places are read from the start of the log, and as many from its end.
_PLACES_READ = 30
# After this many places of one sign, the search for it skips to the end of the log.
_MOST_PLACES = 100_000
# Lines that are alike may head different traces, so this much of what follows also tells two places apart.
_COMPARED = 200


def plain_text(log: str) -> str:
    """Remove colour codes, and make every line end the same."""
    if "\x1b" in log:
        log = re.sub(_COLOUR, "", log)
    return log.replace("\r\n", "\n").replace("\r", "\n")


def excerpt(text: str) -> list[str]:
    """Give the lines worth reading, in order. There is a bound on their number, however long the text is."""
    stretches = [text] if len(text) <= _READ_WHOLE else _stretches(text)
    return [line[:_LONGEST_LINE] for stretch in stretches for line in stretch.split("\n") if line.strip()]


def _stretches(text: str) -> Iterator[str]:
    """Join the spans that overlap. Each stretch starts and ends with a whole line, where a line end is near."""
    spans = [(at - _BEFORE_SIGN, at + _AFTER_SIGN) for sign in _SIGNS for at in _places(text, sign)]
    start, end = 0, _EACH_END
    for next_start, next_end in sorted([*spans, (len(text) - _EACH_END, len(text))]):
        if next_start > end:
            yield text[start : max(text.find("\n", end, end + _AFTER_SIGN), end)]
            start = max(text.find("\n", next_start, next_start + _BEFORE_SIGN), next_start)
        end = max(end, next_end)
    yield text[start:end]


def _places(text: str, sign: str) -> list[int]:
    """Find the first and the last places where `sign` stands, leaving out repeats that differ only in numbers."""
    seen: set[int] = set()
    first: list[int] = []
    last: deque[int] = deque(maxlen=_PLACES_READ)
    at, count = text.find(sign), 0
    while at >= 0:
        gist = hash(text[at : at + _COMPARED].encode(errors="replace").translate(None, b"0123456789"))
        if gist not in seen:
            seen.add(gist)
            (first if len(first) < _PLACES_READ else last).append(at)
        count += 1
        if count == _MOST_PLACES:
            at = max(at, len(text) - _READ_WHOLE)
        at = text.find(sign, at + len(sign))
    return [*first, *last]
