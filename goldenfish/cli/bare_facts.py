"""Telling `fish learn "use uv"`, which states a fact, from `fish learn fcat`, which is a slip."""

import re
import unicodedata

from goldenfish.cli.signatures import parameters

# One word in Latin letters, perhaps with a stop after it. Japanese has no spaces, so a word of it may be a sentence.
_LONE_WORD = re.compile(r"[0-9A-Za-zÀ-ɏ_][0-9A-Za-zÀ-ɏ_-]*[.,:;!?]*")


def states_a_fact(words: list[str]) -> bool:
    """Whether the words after `learn` are those of `learn fact`, with nothing in the place of a subcommand."""
    text = _first_argument(words)
    if text is None:
        return any(word.partition("=")[0] == "--subject" for word in words)
    # Full-width letters count as their plain twins, since an input method is easily left on.
    return not _LONE_WORD.fullmatch(unicodedata.normalize("NFKC", text).strip())


def _first_argument(words: list[str]) -> str | None:
    """The first word that is neither an option nor an option's value."""
    taking_a_value = {flag for each in parameters("learn fact") if each.type is not bool for flag in each.flags}
    remaining = iter(words)
    for word in remaining:
        if word == "--":
            return next(remaining, None)
        if word == "-" or not word.startswith("-"):
            return word
        if word in taking_a_value:
            next(remaining, None)
    return None
