"""Finding what the user has asked, in so many words, to have remembered.

It counts only as a message's own opening or closing request. Words such as "always" and "prefer" mark something lasting
in about one message of eighteen, so they are not looked for.
"""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from goldenfish.core.secrets import PRIVATE
from goldenfish.formats.harnesses.steps import Request, Rewind, Step

# In characters.
_SHORTEST_FACT, _LONGEST_FACT, _LONGEST_LEAD = 4, 4000, 400

_PLEASANTRIES = r"(?i)\A(?:(?:thanks|thank you|great|good|ok|okay|yes|no|ありがとう|了解|谢谢|好的)[.!,。！，、]\s*)+"
_POLITE = (
    r"(?:(?:please|pls|also|and|oh|hey|btw|so|sorry|actually|correction|for the future"
    r"|(?:can|could) you|i (?:want|need) you to)[,: ]+)*"
)
_LATER = r"(?: (?:for (?:the )?(?:future|later|next time)|for future \w+|from now on|going forward|please))*"
_ENGLISH = rf"{_POLITE}remember(?: this| that| the following| these(?: \w+)?)?{_LATER}"
_JAPANESE = (
    r"(?:(?:これ|それ|このこと|以下|次のこと|今後のために)[をはも]?[、 ]?)*"
    r"(?:覚え|おぼえ|憶え|記憶し)(?:てお|と)(?:いて|くこと)(?:[ 　]?(?:ください|下さい)|ほしい|欲しい|くれ|ね|よ)*"
)
_CHINESE = r"[请請]?(?:你|帮我|幫我)?(?:[记記]住|牢[记記])(?:[这這](?:一?[点點]|[个個]|件事)|以下(?:[内內]容)?)?"
_KOREAN = r"(?:(?:이것|이거|이걸|이 점|다음|꼭)[을은]? ?)*기억해 ?(?:[줘둬]요?|[주두]세요|주십시오|라|요)?"
_OTHERS = r"(?:bitte )?merke? dir(?: das| bitte)*|retiens(?: ceci)?|recuerda(?: esto)?|lembre-se(?: disso)?|запомни"
# Every request holds one of these. Compiling the other patterns takes 6 ms, which most turns are thus spared.
_SIGN = r"(?i)remember|覚え|おぼえ|憶え|记|記|기억|merk|retiens|recuerda|lembre-se|запомни"
_REQUEST = rf"(?:{_ENGLISH}|{_JAPANESE}|{_CHINESE}|{_KOREAN}|{_OTHERS})"

# The fact follows the request, or comes before it.
_PUNCTUATION = (
    r"\s*[:：，、—](?:\*\*(?=\s))?| -|(?<!remember),|[.。!]?(?=\n)|(?<=this)\.|。"
    r"|(?<=remember) to(?= (?:always|never) )"
)
# Japanese and Chinese have no spaces between words, so one parts a sentence too, unless the verb goes on after it.
_AND_A_SPACE = rf"(?:{_JAPANESE}|{_CHINESE})[ 　]++(?!くだ|下さ|ほし|欲し|くれ|もら|いただ|頂|って|と[言い思])"
_FACT_AFTER = rf"(?is)\**(?:{_REQUEST}\**(?:{_PUNCTUATION})|{_AND_A_SPACE})\s*(.+)"
_FACT_BEFORE = (
    r"(?i)(.+?)(?:(?<=[.!。！])|[,;—、，]| -|ということを|ことを|ってこと|って|ので|から|と"
    rf"|(?<![をはも 　])[ 　]+(?={_JAPANESE}|{_CHINESE}))[、 ]*{_REQUEST}(?<!and remember)[.!。！]*"
)
# "Remember that" also begins a reminiscence, as in "that bug we had".
_FACT_AFTER_THAT = (
    rf"(?is){_POLITE}remember{_LATER} that (?!(?:\w+ ){{1,3}}(?:we|i|you|from|where|when|which|that|about)\b)"
    r"(?![\w ]{0,40}\b(?:yesterday|last \w+|earlier)\b|[^.!\n]*\?\s)(\w\S* \S+ .+)"
)
_SENTENCE_START = r"(?<=[.!?] )|(?<=[。！？])"
# What comes after these is pasted, and its "remember" is addressed to some other reader.
_INTRODUCES_A_TEXT = (
    r"(?i)[:：](?:\s|$)|：|[\n\"“「>]|translat|proofread|summari[sz]|rewrite|reword|says|wrote|following|below"
    r"|翻訳|要約|以下|翻译|번역"
)
# The fact runs to the end of its paragraph, with any list or code, or else to where the user turns to other work.
_END_OF_FACT = (
    r"\n\s*\n(?![ \t]|[-*・•]|\d+[.)]|```)|(?:(?<=[.!])\s+|(?<=[。！])|\n)"
    r"(?=(?:Now|Next|Anyway|Please|(?:Can|Could) you|Let's|Thanks)\b|では|それでは|じゃあ|现在|이제|[^.。\n]*[?？])"
)
_FOR_THE_MOMENT = (
    r"(?i)\b(?:for now|right now|today|tonight|for the moment|this (?:time|once|session|task|pr))\b"
    r"|今は|今回|今日|とりあえず|暂时|这次|今天|일단|이번|오늘"
)

_CORRECTING = (
    r"(?i)\b(?:wrong|mistake|correction|actually|sorry|instead|no longer|changed|i meant|scratch that)\b"
    r"|間違|訂正|ごめん|ではなく|変更|错了|更正|抱歉|잘못|정정|아니라"
)
_WORD = r"[a-z]+(?:'t)?|\d+(?:\.\d+)*|\w"
# Of these a sentence has one at a time: a number, a day, or a denial.
_VALUE = r"(?:[\d.]+|\w+days?|not|never|always|do|\w+n't|[月火水木金土日一二三四五六월화수목금토일])*"
# The share of their words by which two statements are about the same thing.
_SAME_SUBJECT = 0.6


class Remembered(NamedTuple):
    """A fact that the user asked to have remembered, and the message that asked."""

    request: Request
    fact: str
    is_taken_back: bool


def remembered_in(steps: list[Step], *, is_taken_back: bool = False) -> Iterator[Remembered]:
    for step in steps:
        if isinstance(step, Rewind):
            yield from remembered_in(step.steps, is_taken_back=True)
        elif isinstance(step, Request) and (fact := fact_to_remember(step.text)) and PRIVATE not in fact:
            yield Remembered(step, fact, is_taken_back)


def fact_to_remember(message: str) -> str | None:
    """Give the statement that a user's message asks to have remembered, whole and in the user's own words."""
    if not re.search(_SIGN, message):
        return None
    text = re.sub(_PLEASANTRIES, "", message.strip())
    fact = (_opening(text) or _closing(text)).strip()
    if "\n" not in fact:
        fact = fact.removeprefix("- ")
    if re.match(r"(?i)(?:can|could) you", text):
        fact = fact.removesuffix("?")
    is_lasting = not fact.endswith(("?", "？")) and not re.search(_FOR_THE_MOMENT, fact)
    return fact if is_lasting and _SHORTEST_FACT <= len(fact) <= _LONGEST_FACT else None


def _opening(text: str) -> str:
    found = re.match(_FACT_AFTER, text) or re.match(_FACT_AFTER_THAT, text)
    return re.split(_END_OF_FACT, found[1], maxsplit=1)[0] if found else ""


def _closing(text: str) -> str:
    """The request ends a short message that brings in nobody else's words."""
    for start in re.finditer(rf"{_SENTENCE_START}|(?<=[.!。！]\n)|(?<=[.!。！]\n\n)", text[:_LONGEST_LEAD]):
        lead, found = text[: start.end()].strip(), re.match(_FACT_AFTER, text[start.end() :])
        if found and not re.search(_INTRODUCES_A_TEXT, lead):
            return _opening(found[0])
    found = re.fullmatch(_FACT_BEFORE, text) if len(text) <= _LONGEST_LEAD else None
    return found[1] if found and not re.search(_INTRODUCES_A_TEXT, found[1]) else ""


def corrects(message: str, fact: str, earlier: str) -> bool:
    """Whether a fact says nearly what an earlier one did, and is called a correction or has another value."""
    old, new = (re.findall(_WORD, text.casefold()) for text in (earlier, fact))
    comparison = SequenceMatcher(None, old, new, autojunk=False)
    changes = [each for each in comparison.get_opcodes() if each[0] != "equal"]
    if not changes or comparison.ratio() < _SAME_SUBJECT:
        return False
    # A value at the very start, as in "Node 20 is supported", names the subject.
    is_a_value = (i > 1 and re.fullmatch(_VALUE, "".join(old[i:j] + new[k:m])[:24]) for _, i, j, k, m in changes)
    return bool(re.search(_CORRECTING, message)) or all(is_a_value)
