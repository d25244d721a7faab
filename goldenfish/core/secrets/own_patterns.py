"""The user's own patterns, from `redact.patterns`. They may come with a stranger's clone, so they run on a clock."""

import re
import time
from collections.abc import Sequence
from functools import cache
from re import _parser  # type: ignore[attr-defined]  # it tells a match's least length without running the pattern
from typing import TYPE_CHECKING

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.secrets import WHOLE_MARKER, Span

if TYPE_CHECKING:
    import regex

# The processor time that patterns may take beyond what the amount of text explains.
LIMIT_SECONDS = 1.0
# What each pattern is allowed for a text, so that no large import runs out. A pattern for e-mail addresses takes
# about a twentieth of this.
_SECONDS_A_TEXT = 100e-6
_SECONDS_A_CHARACTER = 3e-6

_LONGEST_PATTERN = 500
# Compiling has no time limit, and writes every repeat out. This many copies take about 50 ms.
_MOST_COPIES = 100_000


class PatternTimeout(GoldenfishError):
    """A pattern ran out of time, so the text may still hold a secret and must not be stored."""


class OwnPatterns:
    """Runs the patterns over the texts of one write, which all draw on one allowance of time."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = [_timed_pattern(pattern) for pattern in patterns]
        self._seconds_left = LIMIT_SECONDS
        self._timeout: PatternTimeout | None = None

    def matches(self, text: str) -> list[Span]:
        """Markers are passed over, so that redacting twice changes nothing. After one time-out, every call fails."""
        if self._timeout:
            raise self._timeout.with_traceback(None)
        edges = [0, *(at for marker in re.finditer(WHOLE_MARKER, text) for at in marker.span()), len(text)]
        return [
            (start + first, start + last, "custom")
            for start, end in zip(edges[::2], edges[1::2], strict=True)
            for pattern in self._patterns
            for first, last in self._search(pattern, text[start:end])
        ]

    def _search(self, pattern: "regex.Pattern[str]", text: str) -> list[tuple[int, int]]:
        seconds = self._seconds_left + _SECONDS_A_TEXT + _SECONDS_A_CHARACTER * len(text)
        deadline = time.process_time() + seconds
        try:
            found = [match.span() for match in pattern.finditer(text, timeout=seconds) if match[0]]
        except (TimeoutError, MemoryError):
            problem = f"passed its time limit of {LIMIT_SECONDS:g} s, so the text could not be checked"
            fix = "The text was not stored. Simplify the pattern in .memory/config.toml: look for repeats that overlap."
            self._timeout = PatternTimeout("refused", f"redact.patterns: `{pattern.pattern}` {problem}", fix)
            raise self._timeout from None
        self._seconds_left = min(max(deadline - time.process_time(), 0), LIMIT_SECONDS)
        return found


@cache
def _timed_pattern(pattern: str) -> "regex.Pattern[str]":
    import regex  # about 20 ms, which a command that only reads need not pay

    try:
        return regex.compile(pattern)
    except regex.error as error:
        message = f"redact.patterns: `{pattern}` is not a valid regular expression: {error}"
        raise GoldenfishError("bad_config", message, "Correct it in .memory/config.toml.") from None


def pattern_problem(pattern: str) -> str | None:
    """Why a pattern cannot be used, or None. Every command asks this as it reads the settings, so nothing is run."""
    if len(pattern) > _LONGEST_PATTERN:
        return f"it is longer than {_LONGEST_PATTERN} characters"
    try:
        re.compile(pattern)
        least_length, _ = _parser.parse(pattern).getwidth()
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        return f"it is not a valid regular expression: {error}"
    if least_length == 0:
        return "it matches the empty string"
    if _copies(pattern) > _MOST_COPIES:
        return "its repeats are too large or too deeply nested"
    return None


def _copies(pattern: str) -> int:
    """At most how many times one part of a pattern is written out, taking every repeated group to hold the others."""
    of_groups = of_a_character = 1
    for before, count in re.findall(r"(?s)(?<=(.))(?:\+|\{([\d\s]+)[,}])", pattern):
        copies = int("".join(count.split()) or 1) + 1
        if before == ")" or before.isspace():
            of_groups *= copies
        else:
            of_a_character = max(of_a_character, copies)
    return of_groups * of_a_character
