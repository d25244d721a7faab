"""Score how alike two single failures are, by what they say and by where they happened."""

from operator import eq

from goldenfish.text.failures.reading import Failure
from goldenfish.text.failures.words import NAME_WEIGHT, Relation, relation

# Two failures that score from this up to 2 are the same. Below it they are similar, and at 0 unrelated.
EXACT = 1.0
_SIMILAR = {"same": 0.5, "reworded": 0.4, "shortened": 0.3, "other numbers": 0.3, "other object": 0.2}
# The fewest telling words that two messages must share, for each way in which they may differ.
_WORDS_NEEDED = {"same": 0, "reworded": 0, "shortened": 2, "other numbers": 2, "other object": 3}
# Two runs took the same path if this many of their innermost functions agree. Stock words need more to back them up.
_SAME_PATH, _SAME_PATH_FOR_STOCK_WORDS = 3, 6
# Where the messages differ, this share of all the frames must agree as well.
_NEAR = 0.6


def likeness(ours: Failure, theirs: Failure, *, is_typed: bool) -> float:
    """`is_typed` says that one of the two is all that a person wrote down, and so is meant to be enough."""
    our_words, their_words = ours.wording, theirs.wording
    is_one_cut_short = (ours.message == ours.line.message) != (theirs.message == theirs.line.message)
    if is_typed and is_one_cut_short and ours.line.wording.weight:
        our_words, their_words = ours.line.wording, theirs.line.wording  # nobody types the values below a message
    how = relation(our_words, their_words)
    if how is None:
        return 0
    if not _types_agree(ours, theirs):  # but ImportError did become ModuleNotFoundError
        return _SIMILAR[how] if how == "same" and ours.lacks_a_dependency and theirs.lacks_a_dependency else 0
    shared_words = len(our_words.telling.keys() & their_words.telling.keys())
    says_enough = shared_words + min(ours.has_rare_type, theirs.has_rare_type) >= _WORDS_NEEDED[how]
    if ours.trace and theirs.trace:
        return _by_call_path(ours, theirs, how) if says_enough or how == "other numbers" else 0
    if how == "same":
        return _by_message_alone(ours, theirs, is_typed)
    return _SIMILAR[how] if says_enough and (is_typed or not (ours.trace or theirs.trace)) else 0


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
        return EXACT + nearness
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
    return EXACT + 0.3 + 0.1 * is_same_type if is_exact else _SIMILAR["same"]
