"""Finding the value that a short sentence gives to something, as in "the batch size is 100".

A number may as well be a name ("worker 1", "port 80 is open") or one of many ("supports Python 3.11"). So it counts as
a value only where the words around it say so. Every recall comes here, which is why no regular expression is used.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple
from unicodedata import normalize

from goldenfish.castle import setting_words as words
from goldenfish.catalog.keys import NEGATIONS

_LONGEST_SENTENCE = 200
# A sentence with none of these has no number, no day and no linking word, and need not be cut into words.
_CUES = (*"0123456789:=はが曜", "day", " is ", " are ", " be ", " equals ")
# These join the parts of a value: 3.11, 1,000, 09:30, eu-west-1, Asia/Tokyo, don't.
_JOINERS = ".,:-_/'"
_FIRST_KANA, _FIRST_KATAKANA, _LAST_KANA = "\u3041", "\u30a1", "\u30ff"


class Value(NamedTuple):
    """What a sentence gives. Durations are in seconds, so that two spellings of one compare equal."""

    amount: str
    unit: str = ""


class Setting(NamedTuple):
    """A sentence cut around its value. `frame` is its other words, without articles and punctuation."""

    before: str
    value: Value
    after: str
    frame: tuple[str, ...]

    def contradicts(self, other: "Setting") -> bool:
        if self.frame != other.frame or {self.value.amount, other.value.amount} == words.WEB_PORTS:
            return False
        if self.value.unit and other.value.unit:
            return self.value != other.value
        return self.value.amount != other.value.amount


class _Word(NamedTuple):
    text: str
    start: int
    end: int


def setting_in(sentence: str) -> Setting | None:
    """Cut a sentence around its first value, if it has one and is a plain statement of how things are."""
    if len(sentence) > _LONGEST_SENTENCE:
        return None
    sentence = normalize("NFKC", sentence)
    if not any(map(sentence.__contains__, _CUES)):
        return None
    found = [word for word in _words(sentence) if word.text not in words.ARTICLES]
    texts = [word.text for word in found]
    if any(map(_rules_out, texts)):
        return None
    for at in range(1, len(texts)):
        if size := _size_of_value(texts, at):
            before = sentence[found[0].start : found[at].start]
            frame = (*texts[:at], "", *texts[at + size :])
            return Setting(before, _value(texts[at : at + size]), sentence[found[at + size - 1].end :], frame)
    return None


def _words(sentence: str) -> Iterator[_Word]:
    """Cut at spaces and punctuation, and where Japanese changes from one script to another."""
    start = 0
    for script, run in groupby(_script(sentence, at) for at in range(len(sentence))):
        end = start + len(list(run))
        if script:
            yield _Word(sentence[start:end].casefold(), start, end)
        start = end


def _script(sentence: str, at: int) -> str:
    character = sentence[at]
    if character in ":=#%" + _JOINERS:
        is_inside = _is_latin(sentence[at - 1 : at]) and _is_latin(sentence[at + 1 : at + 2])
        if is_inside and character in _JOINERS:
            return "latin"
        return character if character in ":=#%" else ""
    if not character.isalnum():
        return ""
    if character < _FIRST_KANA:
        return "latin"
    if character > _LAST_KANA:
        return "han"
    return "hiragana" if character < _FIRST_KATAKANA else "katakana"


def _is_latin(character: str) -> bool:
    return character.isalnum() and character < _FIRST_KANA


def _rules_out(word: str) -> bool:
    """Tell whether a word makes its sentence a denial, a report of an event, or one of a list."""
    if word.isascii():
        return word.replace("'", "") in NEGATIONS or word in words.NOT_A_SETTING
    return word in words.NOT_A_SETTING or word.endswith(words.JAPANESE_PAST_OR_DENIAL)


def _size_of_value(texts: list[str], at: int) -> int:
    """Count the words of the value that starts at an index: none if no value does, and two if it has a unit."""
    if not _is_number(texts[at]):
        return int(_is_chosen_word(texts, at))
    if texts[at - 1] in words.NUMBERED_THINGS or _is_subject(texts, at):
        return 0
    has_unit = any(word in words.UNITS for word in texts[at + 1 : at + 2])
    is_measure = has_unit or _number_and_unit(texts[at])[1] in words.UNITS
    is_given = texts[at - 1] in words.SIGNS or not words.GIVING.isdisjoint(texts[:at])
    is_attribute = texts[at - 1] in words.ATTRIBUTES and at == len(texts) - 1 and at > 1
    return 1 + has_unit if is_measure or is_given or is_attribute else 0


def _is_number(word: str) -> bool:
    return word.removeprefix("v")[:1].isdecimal()


def _is_subject(texts: list[str], at: int) -> bool:
    """Tell whether a number is part of what the sentence is about, because its verb is still to come."""
    return words.COPULAS.isdisjoint(texts[:at]) and not words.COPULAS.isdisjoint(texts[at + 1 :])


def _is_chosen_word(texts: list[str], at: int) -> bool:
    """Tell whether a word is one of a set of choices: a day, a switch's state, or what an attribute "is"."""
    word, previous = texts[at], texts[at - 1]
    is_last = words.JAPANESE_ENDINGS.issuperset(texts[at + 1 :]) and word not in words.JAPANESE_ENDINGS
    follows_link = previous in words.COPULAS or previous in words.SIGNS
    if word in words.DAYS:
        return not _is_subject(texts, at)
    if not (is_last and follows_link):
        return False
    if word in words.SWITCH_STATES:
        return True
    is_description = word in words.QUALITIES or word.endswith(words.DESCRIBING_ENDINGS)
    return at > 1 and f"_{texts[at - 2]}".endswith(words.ATTRIBUTE_ENDINGS) and not is_description


def _number_and_unit(word: str) -> tuple[str, str]:
    number = word.removeprefix("v").rstrip("abcdefghijklmnopqrstuvwxyz")
    return number.replace(",", ""), word.removeprefix("v")[len(number) :]


def _value(texts: list[str]) -> Value:
    word = texts[0]
    if not _is_number(word):
        return Value(words.SWITCH_STATES.get(word) or words.DAYS.get(word) or word)
    number, unit = _number_and_unit(word)
    unit = texts[1] if len(texts) > 1 else unit
    if unit in words.SECONDS and number.replace(".", "", 1).isdecimal():
        return Value(f"{float(number) * words.SECONDS[unit]:.12g}", "s")
    return Value(number, unit.removesuffix("s"))
