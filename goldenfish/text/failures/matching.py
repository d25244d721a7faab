"""Decide whether a stored error is the failure in hand. A hook acts on `exact` unasked, so doubt means silence."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Literal

from goldenfish.records.values import Value
from goldenfish.text.failures.failures import Failure, as_failure, failure_at, failure_from, is_brief
from goldenfish.text.failures.frames import CallPath
from goldenfish.text.failures.lines import DIAGNOSIS, SUMMARY, headline, line_around, plain_text
from goldenfish.text.failures.messages import REWORDED, Agreement, compare_messages
from goldenfish.text.failures.words import COMMON, is_code

_EXACT = 1.0  # scores from here up are exact; similar ones lie between 0 and this
_NAMES_SOMETHING = 2.0  # the specificity of one quoted name
_DISTINCTIVE = 2.5  # enough to recognise a message without its call path
_UNMISTAKABLE = 4.0  # enough to recognise it against a different call path, even with no name in it
_MAX_PLACES = 20  # that are read in one stored text, for each thing that is looked for
_TOP_FRAMES = 8
_SAME_PATH = 0.9  # the least nearness of two runs through the same code

# Something is not installed: the cure is the same whoever asked for it.
_MISSING_TYPES = ("ModuleNotFoundError", "ImportError", "ClassNotFoundException", "NoClassDefFoundError")
_GENERIC_TYPES = frozenset(
    f"{name}{suffix}"
    for name in ("", "NullPointer", "Assertion", "Runtime", "Type", "Value", "Key", "Index", "Attribute", "Name", "IO",
                 "OS", "IllegalState", "IllegalArgument", "Reference", "Syntax", "ClassCast", "Import", "Timeout",
                 "ModuleNotFound", "ClassNotFound", "FileNotFound", "IndexOutOfBounds", "ArrayIndexOutOfBounds")
    for suffix in ("Error", "Exception")
) | {"", "panic"}  # fmt: skip


class Match(Value):
    level: Literal["exact", "similar"]
    score: float  # exact: 1 to 2; similar: below 1


def match(failures: Sequence[Failure], stored: str) -> Match | None:
    """How well `stored`, which may be one typed line, a log or a bug report, matches any of the failures."""
    brief = is_brief(stored)
    if not brief:
        wanted = [failure for failure in failures if _may_be_in(failure, stored)]
        if not wanted:
            return None
    text = plain_text(stored)
    known: dict[int, Failure | None] = {}
    scores = []
    for failure in failures if brief else wanted:
        rivals = _typed_failures(text) if brief else _sightings(failure, text, known)
        scores.append(max((_score(failure, rival, brief) for rival in rivals), default=0.0))
    best = max(scores, default=0.0)
    if not best:
        return None
    # Among equals, the text that explains more of the log comes first.
    base = _EXACT if best >= _EXACT else 0.0
    score = base + 0.6 * (best - base) + 0.39 * sum(scores) / (2 * len(failures))
    return Match(level="exact" if base else "similar", score=score)


def _site(path: CallPath) -> list[str]:
    return path.own_frames or path.frames


def _function_name(failure: Failure) -> str:
    """The innermost function, in a form that is sure to be written in a trace that has it."""
    frames = _site(failure.path)
    return frames[0].rpartition(" ")[2].rpartition(".")[2].partition("$")[0] if frames else ""


def _keyword(failure: Failure) -> str:
    """The word of the message that unrelated text is least likely to hold, and that leads to the headline."""
    said = failure.wording
    lowered = failure.message.lower()
    words = [word for word in said.words if word in lowered]
    first_line = failure.log[failure.start : failure.end].lower()  # a message may go on below it
    words = [word for word in words if word in first_line] or words
    word = max(words, key=lambda word: (word not in said.details, word not in COMMON, len(word)), default="")
    at = lowered.find(word)
    return failure.message[at : at + len(word)]


def _may_be_in(failure: Failure, stored: str) -> bool:
    if failure.path.frames and failure.wording.specificity < _NAMES_SOMETHING:
        return _function_name(failure) in stored and failure.type in stored
    keyword = _keyword(failure)
    return bool(keyword and keyword in stored) or bool(
        failure.type and failure.type in stored and _function_name(failure) in stored
    )


def _typed_failures(text: str) -> Iterator[Failure]:
    at, recognised = 0, False
    while at < len(text):
        if (failure := failure_at(text, at)) and failure.rank != SUMMARY:
            recognised = True
            yield failure
        at = line_around(text, at)[1] + 1
    if not recognised:
        yield as_failure(text, 0, len(text))


def _places(text: str, literal: str) -> Iterator[int]:
    """Sightings on separate lines: the first ones, and then the last."""
    at = text.find(literal) if literal else -1
    for _ in range(_MAX_PLACES):
        if at < 0:
            return
        yield at
        at = text.find(literal, line_around(text, at)[1])
    yield text.rfind(literal)


def _sightings(failure: Failure, text: str, known: dict[int, Failure | None]) -> Iterator[Failure]:
    """Read only those lines of `text` that share the failure's type or keyword."""
    places = list(_places(text, failure.type))
    if len(places) > _MAX_PLACES:  # too common here: go by the frames, which stand below it or, in Python, above
        for at in islice(_places(text, _function_name(failure)), _MAX_PLACES):
            places += [text.rfind(failure.type, max(at - 3000, 0), at), text.find(failure.type, at, at + 3000)]
    lines = set()
    for at in dict.fromkeys(places):
        if at < 0:
            continue
        if at not in known:
            known[at] = _named_at(text, at, failure.type)
        if rival := known[at]:
            lines.add(rival.start)
            yield rival
    if failure.wording.specificity >= _DISTINCTIVE or not failure.type:
        for at in _places(text, _keyword(failure)):
            start, end = line_around(text, at)
            if start not in lines and not text[start:at].lstrip().startswith("at "):
                rival = failure_at(text, at) or as_failure(text, max(start, at - 200), end)
                is_bare_name = len(rival.wording.words) < min(len(failure.wording.words), 2)  # as in a list or a diff
                if rival.rank != SUMMARY and not is_bare_name:
                    yield rival


def _named_at(text: str, at: int, type: str) -> Failure | None:
    """The failure of this type at `at`, even where a log line or another exception's message leads up to it."""
    rival = failure_at(text, at)
    if rival and rival.type == type:
        return rival
    if text[at - 1 : at].isalnum():
        return None
    start, end = line_around(text, at)
    found = headline(text[at:end], text, end)
    if found and found.type == type:
        return failure_from(found, text, start, end)
    rival = failure_at(text, at, is_exception=True)
    return rival if rival and rival.type == type else None


def _score(ours: Failure, theirs: Failure, typed: bool) -> float:
    score = _score_alone(ours, theirs, typed)
    # A wrapper says little: what matters is whether the same thing lies beneath it.
    if score and ours.root_cause and not theirs.root_cause:
        cause_is_mentioned = ours.wording.words and ours.root_cause.type in theirs.log
        return min(score, 0.9) if typed or ours.wording.names or cause_is_mentioned else 0.0
    if score and ours.root_cause and theirs.root_cause:
        beneath = _score_alone(ours.root_cause, theirs.root_cause, typed=False)
        same_words = compare_messages(ours.root_cause.wording, theirs.root_cause.wording)[0] == "same"
        if not beneath and not (same_words and ours.root_cause.type == theirs.root_cause.type):
            return 0.0
        if beneath < _EXACT:
            return min(score, 0.9)
    return score


def _score_alone(ours: Failure, theirs: Failure, typed: bool) -> float:
    """0 for no match. `typed` says that `theirs` is all that a person wrote down, not a line out of a longer text."""
    same_type = ours.type == theirs.type
    types_clash = bool(ours.type and theirs.type) and not same_type
    if types_clash and is_code(ours.type):
        return 0.0
    if _names_only_the_type(ours, theirs) or _names_only_the_type(theirs, ours):
        return 0.2
    agreement, overlap = compare_messages(ours.wording, theirs.wording)
    if agreement == "contradictory":
        return 0.0
    specificity = min(ours.wording.specificity, theirs.wording.specificity)
    if agreement == "unrelated" and ours.wording.words and theirs.wording.words and not same_type:
        return 0.0
    named = bool(ours.wording.names & theirs.wording.names)
    if types_clash:  # ImportError became ModuleNotFoundError
        return 0.4 * overlap if agreement in ("same", "close") and named and overlap >= REWORDED else 0.0
    if ours.path.frames and theirs.path.frames:
        return _score_traces(ours, theirs, agreement, overlap, specificity)
    if agreement not in ("same", "close") or not specificity:
        return 0.0
    if ours.rank == theirs.rank == DIAGNOSIS and overlap < (0.5 if same_type and ours.type else 0.85):
        return 0.0  # both are a tool's own words, which nobody shortened
    specificity += _NAMES_SOMETHING if is_code(ours.type or theirs.type) else 0
    neither_traced = not (ours.path.frames or theirs.path.frames)
    if agreement == "same":
        if specificity >= _NAMES_SOMETHING and (typed or neither_traced or _is_missing(ours)):
            return _EXACT + 0.3 + 0.1 * same_type
        if typed and (neither_traced or (same_type and _is_all_of_its_text(theirs))) and len(ours.wording.words) > 2:
            return _EXACT + 0.1
    whole = is_brief(ours.log) or _is_all_of_its_text(theirs) or (neither_traced and agreement == "same")
    if typed and named and specificity >= _DISTINCTIVE:
        whole = True
    if not whole:  # a passing mention in a longer text
        convincing = named and overlap >= 0.5 and specificity >= _DISTINCTIVE
        return 0.5 * overlap if convincing else 0.0
    if specificity >= _NAMES_SOMETHING:
        return 0.2 + 0.5 * overlap
    # Stock words such as "connection refused" count only where one side says nothing more.
    is_bare = neither_traced or theirs.wording.bag <= ours.wording.bag
    return 0.5 * overlap if is_bare and specificity >= 0.5 and overlap >= 0.5 else 0.0


def _is_all_of_its_text(failure: Failure) -> bool:
    return len(failure.log) <= len(failure.type) + len(failure.message) + 30  # room for a package's name


def _score_traces(ours: Failure, theirs: Failure, agreement: Agreement, overlap: float, specificity: float) -> float:
    """The less a message says, the more of the call path must agree."""
    our_site, their_site = _site(ours.path), _site(theirs.path)
    shows_source = bool(ours.path.source and theirs.path.source)
    same_statement = shows_source and ours.path.source == theirs.path.source
    if same_statement and len(ours.path.source) > 10:  # the file may have been renamed
        our_site, their_site = ([frame.rpartition(" ")[2] for frame in site] for site in (our_site, their_site))
    nearness = _nearness(our_site, their_site)
    our_frames, their_frames = set(ours.path.frames), set(theirs.path.frames)
    likeness = (nearness + len(our_frames & their_frames) / len(our_frames | their_frames)) / 2
    same_function = our_site[0] == their_site[0]
    # One trace may have been cut short.
    cut_alike = all(mine == other for mine, other in zip(our_site, their_site, strict=False))
    cut_alike = cut_alike and (min(len(our_site), len(their_site)) >= 4 or specificity >= _NAMES_SOMETHING)
    same_path = same_function and (cut_alike or nearness >= _SAME_PATH) and same_statement == shows_source
    named = bool(ours.wording.names & theirs.wording.names)
    rare_type = ours.type not in _GENERIC_TYPES
    distinctive = specificity >= (_DISTINCTIVE if named else _NAMES_SOMETHING if rare_type else _UNMISTAKABLE)
    if agreement == "same" and (same_path or (named and (_is_missing(ours) or (same_function and nearness >= 0.6)))):
        return _EXACT + 0.2 + 0.79 * likeness
    if agreement == "same" or (agreement == "close" and overlap >= REWORDED):
        # The runtime says "Address already in use" to every program alike.
        is_stock = not named and ours.path.frames[0] != our_site[0]
        distinctive = distinctive and (agreement == "same" or (named and overlap >= 0.8) or same_function)
        here = same_function and (named or same_statement or (not shows_source and _is_shallow(ours, specificity)))
        similar = same_path or here or (distinctive and not is_stock) or (same_statement and nearness > 0)
    else:  # the messages differ, though not in what they name
        comparable = agreement != "unrelated" or not (ours.wording.words and theirs.wording.words)
        similar = comparable and same_path and bool(ours.path.own_frames) and likeness >= _SAME_PATH
    return 0.3 * overlap + 0.65 * likeness if similar else 0.0


def _is_shallow(failure: Failure, specificity: float) -> bool:
    """In a short path, the failing function is the program's own. In a long one it may be a framework's."""
    return len(failure.path.own_frames) <= 3 and (specificity > 0 or bool(failure.path.own_frames))


def _is_missing(failure: Failure) -> bool:
    return failure.type in _MISSING_TYPES or failure.message.startswith("Cannot find module")


def _names_only_the_type(full: Failure, terse: Failure) -> bool:
    """Someone wrote down just "E0382" or "OutOfMemoryError"."""
    return full.type not in _GENERIC_TYPES and is_brief(terse.log) and terse.log.strip().rpartition(".")[2] == full.type


def _nearness(ours: list[str], theirs: list[str]) -> float:
    """The share of the innermost frames that both have, where the nearer to the failure counts for more."""
    shared = total = 0.0
    for frames, others in ((ours, theirs), (theirs, ours)):
        nearby = others[: 2 * _TOP_FRAMES]
        for depth, frame in enumerate(frames[:_TOP_FRAMES]):
            total += 1 / (depth + 2)
            shared += (frame in nearby) / (depth + 2)
    return shared / total
