"""Decide which stored errors are the failure in hand. A hook acts on `exact` unasked, so doubt means `similar`."""

from collections import Counter

from goldenfish.text.failures.likeness import EXACT, likeness
from goldenfish.text.failures.quotations import marked_quotation, quotation
from goldenfish.text.failures.reading import Failure, Log, is_brief

# A line is boilerplate once this many stored errors share it with the log and otherwise say something else.
_BOILERPLATE = 3
# Two texts that share less than this of their words are mostly about different things.
_LEAST_OVERLAP = 0.5
_QUOTED_SCORE = 0.2

# A failure of the log, the stored failure that is most like it, and their likeness.
_Pair = tuple[Failure, Failure, float]


class Match:
    """`lines` holds each line of the log that matched, with its stored line. `score` is from 1 up if it is exact.

    A thin match rests on lines with no exception, file or call path, in two texts that otherwise differ.
    """

    def __init__(self, score: float, lines: list[tuple[str, str]], *, is_thin: bool = False) -> None:
        self.level = "exact" if score >= EXACT else "similar"
        self.score, self.lines, self.is_thin = score, lines, is_thin


def matches(log: Log, errors: list[str], most_read: int) -> list[Match | None]:
    """Match each stored error, which may be a typed line, a log or a bug report.

    Reading a long error is most of the work, so only the `most_read` that hold most of the log's words are read.
    """
    promise = {error: _promise(log, error) for error in errors if not is_brief(error)}
    to_read = sorted(filter(promise.get, promise), key=promise.__getitem__, reverse=True)[:most_read]
    found = [_match(log, error, error not in promise or error in to_read) for error in errors]
    sharers = Counter(line for each in found if each and each.is_thin for line, _ in each.lines)
    return [each and _less_boilerplate(each, sharers) for each in found]


def _less_boilerplate(match: Match, sharers: Counter[str]) -> Match | None:
    if not match.is_thin or any(sharers[line] < _BOILERPLATE for line, _ in match.lines):
        return match
    return Match(match.score - EXACT, match.lines) if match.level == "exact" else None


def _promise(log: Log, error: str) -> int:
    """Count the failures' words and functions that a text holds. A failure of which it holds too few counts nothing."""
    lowered, total = error.lower(), 0
    for failure in log.foremost:
        words = failure.wording.telling or failure.wording.words
        absent = sum(word not in lowered for word in words)
        functions = [name.rpartition("$")[2] in error for name in failure.functions]
        if not functions or functions[0] or failure.lacks_a_dependency:
            may_match = 3 * absent <= len(words) + 1
        else:
            may_match = failure.is_distinctive and not absent
        if may_match:
            total += 1 + len(words) - absent + sum(functions)
    return total


def _match(log: Log, error: str, is_worth_reading: bool) -> Match | None:
    if log.failures and error.strip() == log.text:
        return Match(2 * EXACT, [(each.line.text, each.line.text) for each in log.foremost])
    lines = None
    if log.failures and is_worth_reading:
        stored = Log(error, whole=True)
        if found := _by_failures(log, stored):
            return found
        lines = quotation(log, stored)
    lines = lines or marked_quotation(log, error)
    return Match(_QUOTED_SCORE, [lines]) if lines else None


def _by_failures(log: Log, stored: Log) -> Match | None:
    if log.rank == "plain" and stored.verdict and not log.verdict:
        return None  # the stored run said that it failed, and nothing here does
    pairs = _pairs(log, stored)
    if not any(_is_evidence(log, stored, ours, theirs) for ours, theirs, _ in pairs):
        return None
    if _are_other_tests(log, stored) and not any(_coverage(log, stored, pairs)):
        return None  # other tests failed for other reasons, so the shared lines are only what they all log
    is_thin = (
        all(ours.is_bare for ours, _, _ in pairs) and not stored.is_brief and _overlap(log, stored) < _LEAST_OVERLAP
    )
    if is_thin and log.rank in ("plain", "closing"):
        return None
    # Among equals, the stored error that explains more of the log comes first. No likeness is over 2.
    scores = [score for _, _, score in pairs]
    closeness = 0.99 * (max(scores) + 2 * sum(scores) / len(log.failures)) / 6
    is_exact = _is_exact(log, stored, [pair for pair in pairs if pair[2] >= EXACT], is_thin)
    lines = list(dict.fromkeys((ours.line.text, theirs.line.text) for ours, theirs, _ in pairs))
    return Match(is_exact * EXACT + closeness, lines, is_thin=is_thin)


def _pairs(log: Log, stored: Log) -> list[_Pair]:
    """Pair each failure with the stored one most like it. Only the foremost are sought in other words too."""
    by_words: dict[object, list[Failure]] = {}
    for theirs in stored.failures:
        by_words.setdefault(theirs.wording.key, []).append(theirs)
    pairs = []
    for ours in log.failures:
        others = stored.failures if ours in log.foremost or stored.is_brief else []
        rivals = by_words.get(ours.wording.key, others)
        scores = [likeness(ours, theirs, is_typed=stored.is_brief or log.is_brief) for theirs in rivals]
        if any(scores):
            pairs.append((ours, rivals[scores.index(max(scores))], max(scores)))
    return pairs


def _is_evidence(log: Log, stored: Log, ours: Failure, theirs: Failure) -> bool:
    """A wrapper says little. So does a bare line after the first, which is often how a tool ends every failure."""
    if ours.has_cause and theirs.has_cause:
        return False
    return ours is log.failures[0] or theirs is stored.failures[0] or not ours.is_bare


def _is_exact(log: Log, stored: Log, same: list[_Pair], is_thin: bool) -> bool:
    """Whether every failure of one text is in the other. The less sure the lines, the more else must agree."""
    is_log_covered, is_stored_covered = _coverage(log, stored, same)
    if log.rank == "closing" or not (is_log_covered or is_stored_covered):
        return False
    if stored.is_brief and is_stored_covered:
        return True
    if "diagnosis" not in (log.rank, stored.rank):
        return is_log_covered == is_stored_covered if log.rank == "plain" else not is_thin
    # Tests log errors on purpose, so what a run of them prints counts only if the same test failed.
    is_test_run = log.failed_tests or stored.failed_tests or any(ours.is_from_a_stub for ours, _, _ in same)
    if is_test_run and not log.is_brief and log.failed_tests.isdisjoint(stored.failed_tests):
        return all(ours.lacks_a_dependency for ours, _, _ in same)
    return True


def _are_other_tests(log: Log, stored: Log) -> bool:
    return bool(log.failed_tests and stored.failed_tests) and log.failed_tests.isdisjoint(stored.failed_tests)


def _coverage(log: Log, stored: Log, pairs: list[_Pair]) -> tuple[bool, bool]:
    """Say whether these pairs account for all of the log's failures, and whether for all of the stored ones."""
    return len(pairs) == len(log.failures), len({theirs for _, theirs, _ in pairs}) == len(stored.failures)


def _overlap(log: Log, stored: Log) -> float:
    """Give the share of the shorter text, by its words, that stands in lines which the other has too."""
    ours, theirs = ({line.wording.key: len(line.wording.words) for line in each.said} for each in (log, stored))
    shared = sum(ours[key] for key in ours.keys() & theirs.keys())
    return shared / max(1, min(sum(ours.values()), sum(theirs.values())))
