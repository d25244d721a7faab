"""Replies such as "yes, do 1 and 3", which steer a conversation and ask about nothing."""

from goldenfish.recall.wording import is_framing, words_in
from goldenfish.text.analyzer import analyze_query

_REPLIES = frozenset(
    """
    ahead alright anyway continue cool done fine good great hello hey hi lgtm nice nope now ok okay perfect please
    proceed sounds sure thank thanks yeah yep yes
    了解 承知 大丈夫 願 続 進
    """.split()  # noqa: SIM905
)
# These point at something that was said before. Alone, each may be a keyword.
_POINTERS = frozenset(
    """
    first second third last next option rest two three fix change retry skip stop undo wait right
    番 番目 次 両方 残 直 修正
    """.split()  # noqa: SIM905
)
_LONGEST_ITEM_NUMBER = 2


def is_small_talk(text: str) -> bool:
    """Tell whether a text has no word that could be its topic. A question always has one, and so has a keyword."""
    if text.rstrip().endswith(("?", "？")):
        return False
    words = list(words_in(text))
    if len(words) == 1:
        return words[0][0].lower() in _REPLIES
    return bool(words) and all(_is_empty(word, script, place) for place, (word, script) in enumerate(words))


def _is_empty(word: str, script: str, place: int) -> bool:
    lower = word.lower().replace("’", "'").partition("'")[0]
    if script == "hiragana" or lower in _REPLIES or _is_stop_word(lower):
        return True
    if word.isdecimal():
        return len(word) <= _LONGEST_ITEM_NUMBER
    is_name = place > 0 and word[0].isupper()  # such as Go or Make
    return not is_name and (lower in _POINTERS or is_framing(lower))


def _is_stop_word(word: str) -> bool:
    """A query keeps its stop words only where it has nothing else, so the word is asked about beside another."""
    return analyze_query(f"{word} 0") == ["0"]
