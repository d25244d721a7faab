"""From a log to the stored fixes for the failure in it, or to the other records that tell of it.

A hook acts on an `exact` match unasked, so doubt means `similar`.
"""

import re
from collections import Counter
from operator import eq

from goldenfish.core.failures.reading import Failure, Log, is_brief
from goldenfish.core.failures.words import NAME_WEIGHT, Relation, relation, wording
from goldenfish.core.records.kinds import KNOWLEDGE, Record, Turn
from goldenfish.search.catalog import Catalog
from goldenfish.search.criteria import Criteria
from goldenfish.search.entry import Entry
from goldenfish.search.keys import key, role_of
from goldenfish.search.ranking import candidates, signals
from goldenfish.search.ranking.query import Query
from goldenfish.search.ranking.signals import Scored

# At least this many fixes are fetched, and this many of the long errors among them are read through.
_EFFORT = (30, 5)
# A hook has little time and wants only an exact match, which nearly always ranks among the first few.
_HOOK_EFFORT = (10, 3)
# The most characters in each half of the text that fixes are sought by.
_SEARCH_LENGTH = 1000
_LINES_EXPLAINED = 4

# Two failures that score from this up to 2 are the same. Below it they are similar, and at 0 unrelated.
_EXACT = 1.0
_SIMILAR = {"same": 0.5, "reworded": 0.4, "shortened": 0.3, "other numbers": 0.3, "other object": 0.2}
# The fewest specific words that two messages must share, for each way in which they may differ.
_WORDS_NEEDED = {"same": 0, "reworded": 0, "shortened": 2, "other numbers": 2, "other object": 3}
# Two runs took the same path if this many of their innermost functions agree. Stock words need more to back them up.
_SAME_PATH, _SAME_PATH_FOR_STOCK_WORDS = 3, 6
# Where the messages differ, this share of all the frames must agree as well.
_NEAR = 0.6
_PATH = r"(?<!\S)[^\s/\\]*+[/\\]\S+"
# A quotation this long says enough wherever it stands in a log, and may have been cut in the middle of a word.
_LONG_QUOTATION = 24
# A line that has this many words beside an error is prose.
_SENTENCE = 6
# A line is boilerplate once this many stored errors share it with the log and otherwise say something else.
_BOILERPLATE = 3
# Two texts that share less than this of their words are mostly about different things.
_LEAST_OVERLAP = 0.5
_QUOTED_SCORE = 0.2
_ANNOUNCES = r"(?i)[:：]$|\b(?:problems?|issues?|errors|violations?|following|failed\W*$)|失敗しました\W*$"
_MARKS = str.maketrans("", "", "`'\"*‘’“”「」")

# A failure of the log, the stored failure that is most like it, and their likeness.
_Pair = tuple[Failure, Failure, float]


class Match:
    """`lines` holds each line of the log that matched, with its stored line. `score` is from 1 up if it is exact.

    A thin match rests on lines with no exception, file or call path, in two texts that otherwise differ.
    """

    def __init__(self, score: float, lines: list[tuple[str, str]], *, is_thin: bool = False) -> None:
        self.level = "exact" if score >= _EXACT else "similar"
        self.score, self.lines, self.is_thin = score, lines, is_thin

    def hit_for(self, entry: Entry) -> Scored:
        hit = Scored(entry, {"error": self.score}, match=self.level)
        hit.matched_lines = self.lines[:_LINES_EXPLAINED]
        return hit


def known_fixes(
    catalog: Catalog, output: str, query: Query | None, criteria: Criteria, limit: int, *, has_deadline: bool
) -> tuple[list[Scored], set[str]]:
    """Give the fixes that match a command's output, in no order, and the terms that they were sought by.

    The output alone decides what matches. A query adds to the score of the fixes that hold its words.
    """
    log = Log(output)
    if not log.failures:
        return [], set()
    words = search_text(log)
    searches = [Query(words, catalog)]
    if query:  # where very many fixes match the log, those that the query asks for must be among the candidates
        searches.insert(0, Query(f"{query.first_line}\n{words}", catalog))
    fixes = criteria.selection([key("kind", "fix")])
    effort = _HOOK_EFFORT if has_deadline else _EFFORT
    count, most_read = (max(limit, least) for least in effort)
    entries = {entry.id: entry for search in searches for entry in candidates(catalog, search, criteria, fixes, count)}
    # A title often names just an exception's type, so it is used only where there is no error to go by.
    errors = [getattr(entry.record, "error", None) or entry.record.headline() for entry in entries.values()]
    found = []
    for entry, match in zip(entries.values(), matches(log, errors, most_read), strict=True):
        if match:
            found.append(hit := match.hit_for(entry))
            if query:
                hit.parts["query"] = signals.match(query, entry).score
    return found, {term for search in searches for term in search.weights}


def mentions(catalog: Catalog, output: str, criteria: Criteria) -> list[Scored]:
    """Give the turns that met a command's failure, and any prose that quotes it. The best and newest come first."""
    # A task or a handoff may quote it too, but as work in hand.
    log, selection = Log(output), criteria.selection([key("kind", kind) for kind in ("turn", "note", *KNOWLEDGE)])
    if log.rank not in ("diagnosis", "complaint") and not (log.failures and log.is_brief):
        return []
    count, most_read = _EFFORT
    entries = candidates(catalog, Query(search_text(log), catalog), criteria, selection, count)
    entries = [entry for entry in entries if not getattr(entry.record, "error", None)]  # `known_fixes` judges those
    texts = {entry.id: entry.record.body_text() for entry in entries}
    logs = [entry.id for entry in entries if _may_be_a_log(entry.record)]
    matched = dict(zip(logs, matches(log, [texts[id] for id in logs], most_read), strict=True))
    found = []
    for entry in entries:
        role = role_of(entry.record) if isinstance(entry.record, Turn) else None
        match: Match | None = matched.get(entry.id)
        if role != "tool" and not (match and match.level == "exact"):  # of prose, only a quotation counts
            match = _mention(log, texts[entry.id])
        if match:
            found.append(match.hit_for(entry))
    if any(hit.match == "exact" for hit in found):  # other sessions' failures are then only noise
        found = [hit for hit in found if hit.match == "exact" or getattr(hit.entry.record, "role", None) != "tool"]
    return sorted(found, key=lambda hit: (hit.match == "exact", round(hit.score, 1), hit.entry.order), reverse=True)


def _may_be_a_log(record: Record) -> bool:
    """A tool's output has no `name`, and people paste logs too."""
    return isinstance(record, Turn) and (record.role == "user" or (record.role == "tool" and not record.name))


def search_text(log: Log) -> str:
    """Give the words to seek fixes by. The first line, which weighs most, holds the failed tests and the failures.

    The log's other lines follow, since a person may have stored any one of them.
    """
    words = [line.message for line in log.said if line.role == "failed test"][:2]
    for failure in log.foremost:
        words += [failure.line.type, failure.line.file, *failure.wording.as_written[:20], *failure.functions[:12]]
    named = {failure.line for failure in log.foremost}
    others = [failure.line for failure in log.failures] + [line for line in log.lines if "frame" not in line.role]
    rest = "\n".join(dict.fromkeys(f"{line.file} {line.message[:200]}" for line in others if line not in named))
    return f"{' '.join(dict.fromkeys(words))[:_SEARCH_LENGTH]}\n{rest[:_SEARCH_LENGTH]}"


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
    return Match(match.score - _EXACT, match.lines) if match.level == "exact" else None


def _promise(log: Log, error: str) -> int:
    """Count the failures' words and functions that a text holds. A failure of which it holds too few counts nothing."""
    lowered, total = error.lower(), 0
    for failure in log.foremost:
        words = failure.wording.specific or failure.wording.words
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
        return Match(2 * _EXACT, [(each.line.text, each.line.text) for each in log.foremost])
    lines = None
    if log.failures and is_worth_reading:
        stored = Log(error, whole=True)
        if found := _by_failures(log, stored):
            return found
        lines = _quotation(log, stored)
    lines = lines or _marked_quotation(log, error)
    return Match(_QUOTED_SCORE, [lines]) if lines else None


def _by_failures(log: Log, stored: Log) -> Match | None:
    if log.rank == "plain" and stored.verdict and not log.verdict:
        return None  # the stored run said that it failed, and nothing here does
    pairs = _pairs(log, stored)
    if not any(_is_evidence(log, stored, ours, theirs) for ours, theirs, _ in pairs):
        return None
    are_other_tests = log.failed_tests and stored.failed_tests and log.failed_tests.isdisjoint(stored.failed_tests)
    if are_other_tests and not any(_coverage(log, stored, pairs)):
        return None  # other tests failed for other reasons, so the shared lines are only what they all log
    are_bare = all(ours.is_bare for ours, _, _ in pairs)
    is_thin = are_bare and not stored.is_brief and _overlap(log, stored) < _LEAST_OVERLAP
    if is_thin and log.rank in ("plain", "closing"):
        return None
    # Among equals, the stored error that explains more of the log comes first. No likeness is over 2.
    scores = [score for _, _, score in pairs]
    closeness = 0.99 * (max(scores) + 2 * sum(scores) / len(log.failures)) / 6
    is_exact = _is_exact(log, stored, [pair for pair in pairs if pair[2] >= _EXACT], is_thin)
    lines = list(dict.fromkeys((ours.line.text, theirs.line.text) for ours, theirs, _ in pairs))
    return Match(is_exact * _EXACT + closeness, lines, is_thin=is_thin)


def _pairs(log: Log, stored: Log) -> list[_Pair]:
    """Pair each failure with the stored one most like it. Only the foremost are sought in other words too."""
    by_words: dict[object, list[Failure]] = {}
    for theirs in stored.failures:
        by_words.setdefault(theirs.wording.key, []).append(theirs)
    pairs = []
    for ours in log.failures:
        others = stored.failures if ours in log.foremost or stored.is_brief else []
        choices = by_words.get(ours.wording.key, others)
        scores = [_likeness(ours, theirs, is_typed=stored.is_brief or log.is_brief) for theirs in choices]
        if stored.is_brief and not any(scores):
            scores = [_by_other_path(ours, theirs) for theirs in choices]
        if any(scores):
            pairs.append((ours, choices[scores.index(max(scores))], max(scores)))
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
    if all(_is_only_a_banner(log, stored, ours, theirs) for ours, theirs, _ in same):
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


def _is_only_a_banner(log: Log, stored: Log, ours: Failure, theirs: Failure) -> bool:
    """Whether a line only announces problems, and the two texts go on to list different ones."""
    if ours.line.file or not re.search(_ANNOUNCES, ours.line.text):
        return False
    our_list, their_list = log.details_of(ours), stored.details_of(theirs)
    return bool(our_list and their_list) and not (our_list <= their_list or their_list <= our_list)


def _coverage(log: Log, stored: Log, pairs: list[_Pair]) -> tuple[bool, bool]:
    """Say whether these pairs account for all of the log's failures, and whether for all of the stored ones."""
    return len(pairs) == len(log.failures), len({theirs for _, theirs, _ in pairs}) == len(stored.failures)


def _overlap(log: Log, stored: Log) -> float:
    """Give the share of the shorter text, by its words, that stands in lines which the other has too."""
    ours, theirs = ({line.wording.key: len(line.wording.words) for line in each.said} for each in (log, stored))
    shared = sum(ours[key] for key in ours.keys() & theirs.keys())
    return shared / max(1, min(sum(ours.values()), sum(theirs.values())))


def _likeness(ours: Failure, theirs: Failure, *, is_typed: bool) -> float:
    """Score how alike two single failures are, by what they say and by where they happened.

    `is_typed` says that one of the two is all that a person wrote down, and so is meant to be enough.
    """
    our_words, their_words = ours.wording, theirs.wording
    is_one_cut_short = (ours.message == ours.line.message) != (theirs.message == theirs.line.message)
    if is_typed and is_one_cut_short and ours.line.wording.weight:
        our_words, their_words = ours.line.wording, theirs.line.wording  # nobody types the values below a message
    how = relation(our_words, their_words)
    if how is None:
        return 0
    if not _types_agree(ours, theirs):  # but ImportError did become ModuleNotFoundError
        return _SIMILAR[how] if how == "same" and ours.lacks_a_dependency and theirs.lacks_a_dependency else 0
    shared_words = len(our_words.specific.keys() & their_words.specific.keys())
    says_enough = shared_words + min(ours.has_rare_type, theirs.has_rare_type) >= _WORDS_NEEDED[how]
    if ours.trace and theirs.trace:
        return _by_call_path(ours, theirs, how) if says_enough or how == "other numbers" else 0
    if how == "same":
        return _by_message_alone(ours, theirs, is_typed)
    return _SIMILAR[how] if says_enough and (is_typed or not (ours.trace or theirs.trace)) else 0


def _by_other_path(ours: Failure, theirs: Failure) -> float:
    """Score two messages that are one but for a path. They must say more than that a file is missing."""
    if ours.trace or theirs.trace or ours.lacks_a_dependency or ours.line.type != theirs.line.type:
        return 0
    said, stored, line = (wording(re.sub(_PATH, " ", each)) for each in (ours.message, theirs.message, ours.line.text))
    says_enough = len(said.words) > 1 and len(line.specific) > said.tells_of_absence
    return _SIMILAR["other object"] if said.key == stored.key != ours.wording.key and says_enough else 0


def _types_agree(ours: Failure, theirs: Failure) -> bool:
    """A person may leave out an exception's type, if the message is more than one word."""
    if ours.line.type and theirs.line.type:
        return ours.line.type == theirs.line.type
    return ours.line.type == theirs.line.type or len(ours.wording.words) > 1


def _by_call_path(ours: Failure, theirs: Failure, how: Relation) -> float:
    """The less a message says, the more of the call path must agree."""
    nearness = len({*ours.frames} & {*theirs.frames}) / len({*ours.frames, *theirs.frames})
    depth = _SAME_PATH if ours.wording.weight >= NAME_WEIGHT else _SAME_PATH_FOR_STOCK_WORDS
    is_same_path = all(map(eq, ours.functions[:depth], theirs.functions))  # either trace may have been cut short
    shows_statements = bool(ours.statement and theirs.statement)
    is_same_statement = shows_statements and ours.statement == theirs.statement
    if how != "same":
        is_similar = is_same_path and nearness >= _NEAR
    elif ours.lacks_a_dependency or (is_same_path and is_same_statement == shows_statements):
        return _EXACT + nearness
    elif ours.functions[0] == theirs.functions[0] and (is_same_path or is_same_statement or ours.wording.has_name):
        is_similar = True
    else:  # the runtime says "Address already in use" to every program alike
        _, is_own_error = ours.frames[0]
        is_similar = ours.is_distinctive and (ours.wording.has_name or is_own_error)
    return _SIMILAR[how] + 0.4 * nearness if is_similar else 0


def _by_message_alone(ours: Failure, theirs: Failure, is_typed: bool) -> float:
    """Score two failures with the same words, of which at least one has no call path."""
    is_same_type = ours.line.type == theirs.line.type
    is_traced = bool(ours.trace or theirs.trace)
    if ours.lacks_a_dependency:
        is_exact = True
    elif is_traced and not is_typed:  # a passing mention, in a longer text
        return _SIMILAR["same"] if ours.is_distinctive and (is_same_type or ours.wording.has_name) else 0
    elif is_traced:
        if not ours.wording.weight and len(ours.wording.words) < 3:  # a bare "NullPointerException"
            return 0
        is_exact = is_same_type or ours.wording.weight >= NAME_WEIGHT
    else:
        is_exact = ours.line.file == theirs.line.file or not (ours.line.file and theirs.line.file)
    return _EXACT + 0.3 + 0.1 * is_same_type if is_exact else _SIMILAR["same"]


def _quotation(log: Log, stored: Log) -> tuple[str, str] | None:
    """Give a line of the log and a stored line, of which one quotes the other."""
    if stored.is_brief and (line := _line_with(stored.text, log)):
        return line, stored.text
    if log.is_brief and log.rank != "diagnosis" and (line := _line_with(log.text, stored)):
        return log.text, line
    for failure in log.failures[:1] + log.failures[1:][-1:]:
        if line := _in_prose(failure, stored):
            return failure.line.text, line
    return None


def _in_prose(failure: Failure, stored: Log) -> str | None:
    said = failure.wording
    says_enough = said.weight >= NAME_WEIGHT if stored.is_brief else failure.is_distinctive
    if failure.line.role == "plain" or not says_enough or len(said.gist) < 2:
        return None
    has_trace = any(each.trace for each in stored.failures)
    for line in stored.said:
        # In a long text, ordinary words may come together by chance.
        is_marked = stored.is_brief or said.has_name or failure.line.type in line.text
        # A sentence that quotes an error looks like a diagnosis itself, but says much more.
        is_sentence = not has_trace and len(line.text.split()) - len(failure.line.text.split()) >= _SENTENCE
        is_prose = is_sentence if line.role == "diagnosis" else len(line.text) > len(failure.message)
        if is_marked and is_prose and _holds(line.text, failure.message):
            return line.text
    return None


def _mention(log: Log, prose: str) -> Match | None:
    """Find a failure's own words in any text, however it is wrapped and whatever marks quote them."""
    plain = _unmarked(prose)
    for failure in log.foremost:
        said, message = failure.line.wording, _unmarked(failure.line.message).rstrip(".:")
        says_enough = said.weight + failure.has_rare_type + failure.lacks_a_dependency > NAME_WEIGHT
        # Everyday words are a quotation only with the rest of their line, such as the exception's type.
        whole = rf"(?<!\w){re.escape(_unmarked(failure.line.text))}(?!\w)"
        is_whole = log.rank == "diagnosis" and said.weight and re.search(whole, plain, re.ASCII)
        if (is_whole or (says_enough and len(said.words) > 2 and message in plain)) and not failure.has_cause:
            line = next((line for line in prose.split("\n") if message[:_LONG_QUOTATION] in _unmarked(line)), "")
            return Match(_QUOTED_SCORE, [(failure.line.text, line.strip())])
    return None


def _unmarked(text: str) -> str:
    return " ".join(text.translate(_MARKS).lower().split())


def _marked_quotation(log: Log, error: str) -> tuple[str, str] | None:
    """Give a failure's line, and a part of it that stands between backticks or other quotation marks in `error`."""
    between_marks = error.replace("「", "`").replace("」", "`").replace('"', "`").split("`")[1:-1]
    for quote in dict.fromkeys(between_marks):
        for failure in log.foremost:
            line = failure.line.text
            is_part = quote in line and 2 * len(quote) > len(failure.line.message) and line not in error
            least_weight = 1 if quote == failure.line.message else NAME_WEIGHT
            if is_part and len(wording(quote).gist) > 2 and wording(quote).weight >= least_weight:
                return line, quote
    return None


def _line_with(quote: str, log: Log) -> str | None:
    """Any line may hold a long quotation as it was written. A failure's line may hold a short or reworded one."""
    if len(quote) >= _LONG_QUOTATION and quote in log.text:
        return quote
    if len(wording(quote).gist) < 2 and not wording(quote).has_name:
        return None
    return next((failure.line.text for failure in log.failures if _holds(failure.line.text, quote)), None)


def _holds(text: str, quote: str) -> bool:
    lowered, said = text.lower(), wording(quote)
    if not all(word[:4] in lowered for word in said.specific):  # saves working out the gist of most lines
        return False
    return f" {' '.join(said.gist)} " in f" {' '.join(wording(text).gist)} "
