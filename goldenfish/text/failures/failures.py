"""Find the failures in a log.

A log can be 50 MB, so it is never split into lines: `str.find` leads to the few places that are worth reading.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import cached_property

from goldenfish.records.values import Value
from goldenfish.text.failures.frames import CallPath, call_path
from goldenfish.text.failures.lines import (
    COMPLAINT,
    COMPLAINTS,
    DIAGNOSIS,
    JEST_HEADING,
    JEST_MATCHERS,
    MAX_MESSAGE,
    SUMMARY,
    SYMPTOMS,
    Headline,
    headline,
    line_around,
    named_error,
    plain_text,
    unprefixed,
)
from goldenfish.text.failures.words import Wording, without_digits, wording

MAX_FAILURES = 6
_MAX_SEARCH_TEXT = 1000
_MAX_CAUSES = 8
_TRACEBACK = "Traceback (most recent"
_MARKERS = (_TRACEBACK, "Error", "Error: ", "Exception", "Throwable", "Failure:", "Caused by: ", "E   ", "error: ",
            "error[", "error TS", "error C", "error LNK", "npm error", "npm ERR!", "fatal: ", "panic: ", "panicked at",
            ".go:", ".java:[", JEST_HEADING, *JEST_MATCHERS, *SYMPTOMS, *COMPLAINTS)  # fmt: skip
_LINES_PER_MARKER = 30  # distinct ones, from each end of the log
_MAX_SIGHTINGS = 100_000  # of one marker, before skipping to the log's end


class Failure(Value):
    """One thing that went wrong. Its call path and cause are read from the log only when asked for."""

    type: str  # an exception's short name, a compiler's code, "panic" or ""
    message: str
    rank: int
    log: str
    start: int
    end: int

    @cached_property
    def wording(self) -> Wording:
        return wording(self.message)

    @cached_property
    def path(self) -> CallPath:
        return call_path(self.log, self.start, self.end)

    @cached_property
    def root_cause(self) -> "Failure | None":
        root = self
        for _ in range(_MAX_CAUSES):
            at = root.path.cause_at
            if at is None or (cause := failure_at(self.log, at, is_exception=True)) is None:
                break
            root = cause
        return None if root is self else root

    def __repr__(self) -> str:
        return f"Failure(type={self.type!r}, message={self.message!r})"


def find_failures(log: str) -> list[Failure]:
    """The few most telling, distinct failures. A short text of no known shape is itself the failure."""
    log = plain_text(log)
    sightings: dict[int, Failure] = {}
    for marker in filter(log.__contains__, _MARKERS):
        for start, at in _distinct_lines(log, marker):
            if marker == _TRACEBACK:
                failure = _end_of_traceback(log, at)
            elif marker == JEST_HEADING:
                failure = _below_heading(log, at)
            else:
                failure = None if start in sightings else failure_at(log, at, is_exception=marker == "Caused by: ")
            if failure and (failure.type or failure.wording.words):
                sightings[failure.start] = failure
    found = [failure for _, failure in sorted(sightings.items()) if not _repeats_pytest(failure)]
    best_rank = max((failure.rank for failure in found), default=SUMMARY)
    if best_rank < DIAGNOSIS and is_brief(log) and (best_rank == SUMMARY or "\n" not in log.strip()):
        whole = found[0] if best_rank == COMPLAINT else as_failure(log, 0, len(log))
        return [whole] if whole.wording.words else []
    if best_rank == SUMMARY:
        return []
    return _most_telling(_distinct([failure for failure in found if failure.rank == best_rank]))


def search_text(failures: Sequence[Failure]) -> str:
    """The failures' stable words, for a keyword search. Each failure gets an equal share of about 1 KB."""
    lines = []
    for failure in failures:
        lowered = failure.message.lower()
        # As written, so that the index can split `readBlock` in the way that it did for the stored text.
        words = [_as_written(word, failure.message, lowered) for word in failure.wording.words]
        frames = (failure.path.own_frames or failure.path.frames)[:20]
        line = " ".join(dict.fromkeys([failure.type, *words[:12], *frames[:4], *words[12:], *frames[4:]])).strip()
        share = _MAX_SEARCH_TEXT // len(failures)
        lines.append(line if len(line) <= share else line[:share].rsplit(" ", 1)[0])
    if len(failures) == 1 and not failures[0].message.isascii():  # its words alone would lose the index's bigrams
        lines.insert(0, failures[0].message[:100])
    return "\n".join(lines)[:_MAX_SEARCH_TEXT]


def _as_written(word: str, message: str, lowered: str) -> str:
    at = lowered.find(word)
    return message[at : at + len(word)] if at >= 0 and len(lowered) == len(message) else word


def is_brief(text: str) -> bool:
    """Whether this is short enough to be one error, as a person would type or paste it."""
    return len(text) <= MAX_MESSAGE and text.strip().count("\n") < 3


def failure_at(log: str, at: int, is_exception: bool = False) -> Failure | None:
    """The failure that the line around `at` announces. `is_exception` accepts any class name there."""
    start, end = line_around(log, at)
    line = log[start:end]
    found = headline(line, log, end)
    if is_exception and not (found and found.type):
        found = named_error(unprefixed(line).rpartition("Caused by: ")[2]) or found
    return failure_from(found, log, start, end) if found else None


def failure_from(found: Headline, log: str, start: int, end: int) -> Failure:
    return Failure(type=found.type, message=found.message, rank=found.rank, log=log, start=start, end=end)


def as_failure(log: str, start: int, end: int) -> Failure:
    """Take text of no known shape at its word."""
    message = " ".join(unprefixed(line).strip() for line in log[start:end].split("\n")).strip()
    return Failure(type="", message=message[:MAX_MESSAGE], rank=COMPLAINT, log=log, start=start, end=end)


def _distinct_lines(log: str, marker: str) -> Iterator[tuple[int, int]]:
    """Line start and place of the first and last sightings of `marker` that differ in more than numbers."""
    seen: set[int] = set()
    last: deque[tuple[int, int]] = deque(maxlen=_LINES_PER_MARKER)
    # Alike lines may head different traces, so the text that follows counts too.
    context = 300 if marker in (_TRACEBACK, "Exception", "Error", "E   ", JEST_HEADING, *JEST_MATCHERS) else 0
    at, count = log.find(marker), 0
    while at >= 0:
        start, end = line_around(log, at)
        key = hash(log[start : end + context].encode("utf-8", "replace").translate(None, b"0123456789"))
        if key not in seen or count < _LINES_PER_MARKER:
            seen.add(key)
            if len(seen) <= _LINES_PER_MARKER:
                yield start, at
            else:
                last.append((start, at))
        count += 1
        at = log.find(marker, max(end, len(log) - 100_000) if count == _MAX_SIGHTINGS else end)
    yield from last


def _end_of_traceback(log: str, at: int) -> Failure | None:
    """Python's exceptions can have any name: the first line that is not indented holds it."""
    end = line_around(log, at)[1]
    for _ in range(1000):
        if end >= len(log):
            break
        start, end = line_around(log, end + 1)
        line = unprefixed(log[start:end])
        if line and not line.startswith((" ", "\t", "File ")):
            return failure_at(log, start, is_exception=True)
    return None


def _below_heading(log: str, at: int) -> Failure | None:
    """jest names the test, leaves a line blank, and then says what went wrong in any words."""
    for _ in range(2):
        at = min(line_around(log, at)[1] + 1, len(log))
    return failure_at(log, at)


def _repeats_pytest(failure: Failure) -> bool:
    """pytest says each failure three times. Only the first of its "E" lines is needed."""
    log, start = failure.log, failure.start
    line = unprefixed(log[start : failure.end])
    if line.startswith("E   "):
        above = unprefixed(log[line_around(log, max(start - 1, 0))[0] : start])
        return start > 0 and above.startswith("E") and above[1:2] in " " and not line[4:].startswith("Syntax")
    is_summary = line.startswith(("FAILED ", "ERROR ")) or line.endswith(f": {failure.type}")
    return is_summary and ".py" in line and log.rfind("E   ", max(start - 200_000, 0), start) >= 0


def _distinct(failures: list[Failure]) -> list[Failure]:
    kept: dict[tuple[str, ...], Failure] = {}
    traced = {(failure.type, *failure.wording.words) for failure in failures if failure.path.frames}
    for failure in failures:
        said = (failure.type, *failure.wording.words)
        if failure.path.frames or said not in traced:
            kept.setdefault((*said, *map(without_digits, failure.path.own_frames[:3])), failure)
    return list(kept.values())


def _most_telling(failures: list[Failure]) -> list[Failure]:
    """Compilers put the cause first and crashes put it last, so keep both ends. A trace outranks a mention."""

    def order(index: int) -> tuple[bool, int]:
        failure = failures[index]
        return not (failure.path.frames or (failure.type and failure.message)), min(index, len(failures) - 1 - index)

    chosen = sorted(range(len(failures)), key=order)[:MAX_FAILURES]
    if not any(index == len(failures) - 1 for index in chosen):
        chosen[-1] = len(failures) - 1
    return [failures[index] for index in sorted(chosen)]
