"""Finding what the user has asked, in so many words, to be remembered.

Words such as "always" and "prefer" mark a lasting wish in about one message of eighteen, so they are not looked for.
"""

import re
from collections.abc import Iterator

# In characters. Past this a message is a pasted document, and its "remember that" is addressed to a reader.
_LONGEST_MESSAGE = 2000
_SHORTEST_FACT, _LONGEST_FACT = 4, 400

_QUOTED = r"(?ms)^\s*(```|~~~).*?(?:^\s*\1|\Z)|^\s*>[^\n]*"
_SENTENCE_END = r"(?<=[.!?])\s+|(?<=[。！？])\s*|\n+"
_POLITE = r"(?:(?:please|pls|also|and|oh|ok|okay|btw|so|(?:can|could) you|i (?:want|need) you to)[, ]+)*"
_LATER = r"(?: (?:for (?:the )?(?:future|later|next time)|for future \w+|from now on|going forward|please))*"
_REMEMBER_JA = r"(?:覚え|おぼえ|憶え|記憶し)(?:てお|と)(?:いて|くこと)(?:ください|下さい|ほしい|欲しい|くれ|ね|よ)*"
_THIS_JA = r"(?:(?:これ|それ|このこと|以下|次のこと|今後のために)[をはも]?[、 ]?)*"

# The fact follows the request, or comes before it, or stands in a sentence of its own.
_FACT_AFTER = (
    rf"(?i){_POLITE}remember(?:(?: this| the following)?{_LATER}\s*(?::|—| -)| this{_LATER},|{_LATER} that)\s*(.+)",
    rf"{_THIS_JA}{_REMEMBER_JA}[、:：,]\s*(.+)",
)
_FACT_BEFORE = (
    rf"(?i)(.+?)(?:,|;|—| -)\s*{_POLITE}remember (?:this|that){_LATER}\W*",
    rf"(.+?)(?:ということを|ことを|ってこと|って|ので|から|と|、| )[、 ]?{_THIS_JA}{_REMEMBER_JA}\W*",
)
_ALONE = (rf"(?i){_POLITE}remember(?: this| that| the following|(?=:)){_LATER}\W*", rf"{_THIS_JA}{_REMEMBER_JA}\W*")


def facts_to_remember(message: str) -> Iterator[str]:
    """Give each statement that a user's message asks to have remembered, in the user's own words."""
    if len(message) > _LONGEST_MESSAGE or not re.search(r"(?i)remember|覚え|おぼえ|憶え|記憶", message):
        return
    sentences = [each.strip() for each in re.split(_SENTENCE_END, re.sub(_QUOTED, "", message)) if each.strip()]
    for place in range(len(sentences)):
        fact = _fact_at(sentences, place).removeprefix("- ")
        if _SHORTEST_FACT <= len(fact) <= _LONGEST_FACT and not fact.endswith(("?", "？")):
            yield fact


def _fact_at(sentences: list[str], place: int) -> str:
    sentence = sentences[place]
    if any(re.fullmatch(pattern, sentence) for pattern in _ALONE):
        points_ahead = place == 0 or sentence.endswith((":", "："))
        return "".join(sentences[place + 1 : place + 2]) if points_ahead else sentences[place - 1]
    for pattern in (*_FACT_AFTER, *_FACT_BEFORE):
        if found := re.fullmatch(pattern, sentence):
            is_a_polite_question = re.match(r"(?i)(?:can|could) you", sentence)
            return found[1].strip().rstrip("?" if is_a_polite_question else "")
    return ""
