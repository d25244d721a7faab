"""Tell a reworded error message from one about something else."""

from typing import Literal

from goldenfish.text.failures.words import COMMON, Wording

REWORDED = 0.7  # the least share of words that two versions of a message have in common

Agreement = Literal["same", "close", "details differ", "unrelated", "contradictory"]


def compare_messages(ours: Wording, theirs: Wording) -> tuple[Agreement, float]:
    """How two messages relate, and the share of their words that they have in common."""
    only_ours, only_theirs = ours.bag - theirs.bag, theirs.bag - ours.bag
    if not only_ours and not only_theirs:
        is_subject = (ours.subjects & theirs.subjects).__contains__
        swapped = [*filter(is_subject, ours.words)] != [*filter(is_subject, theirs.words)]
        return ("close", 0.9) if swapped else ("same", 1.0)  # "expected `a`, found `b`" is not its reverse
    shared = len(ours.bag & theirs.bag)
    overlap = 2 * shared / (len(ours.bag) + len(theirs.bag))
    if not only_ours or not only_theirs:  # one is part of the other
        terse, full = (ours, theirs) if only_theirs else (theirs, ours)
        # "No module named" is part of many messages, and says nothing of the module.
        lacks_subject = bool(full.names) and terse.specificity < 1 and len(terse.words) > 2
        places = [full.words.index(word) for word in terse.words]
        is_phrase = places and (max(places) - min(places) <= len(places) or overlap >= REWORDED)
        return ("close" if is_phrase and not lacks_subject else "unrelated"), overlap
    our_subjects, their_subjects = only_ours & ours.subjects, only_theirs & theirs.subjects
    if (our_subjects and only_theirs - theirs.details - COMMON) or (
        their_subjects and only_ours - ours.details - COMMON
    ):
        return "contradictory", overlap
    if our_subjects and their_subjects:
        return "contradictory", overlap
    if (only_ours & ours.details or our_subjects) and (only_theirs & theirs.details or their_subjects):
        rest_agrees = len((only_ours - ours.details) | (only_theirs - theirs.details)) <= shared / 4
        return ("details differ" if rest_agrees else "unrelated"), overlap
    if len(only_ours) == len(only_theirs) == 1 and _are_rival_nouns(*only_ours, *only_theirs):
        return "contradictory", overlap
    # In a very short message, one word in place of another makes it another message.
    return ("close" if overlap >= REWORDED and shared > 3 else "unrelated"), overlap


def _are_rival_nouns(one: str, other: str) -> bool:
    """Tools name packages and hosts without quotes: "no version of torch" is no rewording of "no version of numpy"."""
    return one[:4] != other[:4] and not any(word in COMMON or word.endswith(("ed", "ing")) for word in (one, other))
