"""Who replaces whom in the wording of a decision's status, and what the wording says of the decision itself."""

import re
from typing import NamedTuple
from unicodedata import normalize

# A link or a number that names a decision.
MENTION = (
    r"(?:\[[^\]\n]{1,200}\]\([^)\n]{1,300}\)|\[{0,2}\badr[-_ #]{0,2}(?:[a-z]{1,12}-)?\d(?:[\d-]*\d)?\]{0,2}"
    r"|(?<![\d-])0\d{2,4}(?!\d)|#\d+)"
)
_MENTION = re.compile(MENTION, re.IGNORECASE | re.ASCII)
_FLAGS = re.IGNORECASE | re.ASCII | re.MULTILINE
_REST = r"(?P<other>(?:\[[^\]\n]*\]|[^;。\n])*?)(?=\.\s|[;。\n]|$)"
_JOINT = r"[\s:*_]*"
_CLAUSE_START = (
    r"(?:^|(?<=[(,;.—–→:])|(?<= - ))[^\w\n\[]{0,6}(?:this (?:\w+ )?(?:is|was|has been) )?(?:(?:but|now|later) ){0,2}"
)
_REPLACED_BY = [
    re.compile(pattern, _FLAGS)
    for pattern in (
        rf"{_CLAUSE_START}(?:super[cs]ee?ded|replaced)(?: on [\d-]+)?[ _-]by{_JOINT}{_REST}",
        rf"(?:ersetzt|abgelöst) (?:durch|von){_JOINT}{_REST}",
        rf"(?:durch|von|被|由) ?(?P<other>{MENTION})[^,;。\n]{{0,40}}?(?:ersetzt|abgelöst|取代|替代|替换)",
        rf"(?P<other>{MENTION}) ?(?:に|で|으로|로|에 의해)[^,;。\n]{{0,12}}?(?:置換|置き換え|대체)",
        rf"(?:置換先|後継|대체됨)[ :*(]*(?P<other>{MENTION})",
    )
]
_REPLACES = [
    re.compile(pattern, _FLAGS)
    for pattern in (
        rf"(?<!which )\b(?:super[cs]edes|replaces|superseding){_JOINT}{_REST}",
        rf"(?:(?<=[ (])(?:super[cs]eded|replaced)|ersetzt|置換対象:?|置換元:?|取代了?|替代了?)"
        rf"[ *]*(?P<other>{MENTION})",
        rf"(?P<other>{MENTION}) ?(?:を|을|를)[^,;。\n]{{0,8}}?(?:置換|置き換え|대체)",
        rf"(?P<other>{MENTION}) (?:is|was) (?:now |hereby )?(?:super[cs]eded|replaced) by this",
    )
]
_IN_PART = re.compile(r"(?i)\bpart(?:s|ly|ial|ially)?\b|teilweise|一部|部分|일부|부분")
# These narrow a remark, but may just as well be part of a title: "Superseded by Queues for printing".
_NARROWING = re.compile(r"(?i)\b(?:for|only|except|sections?|regarding)\b|§|'s\b")
_NOBODY = re.compile(r"(?i)[\W_]*(?:(?:n/?a|none|nothing|null|tbd|keine?|なし|无|無|없음)\b.*)?")
# What is struck out, not ticked or commented out, and a clause about another record.
_UNSAID = re.compile(r"(?s)~~[^~]*~~|\[ \][^\n\[]*|<!--.*?-->|\bwhich (?:is|was|has|itself|super|repl)[^.;)]*")
_ABOUT_ANOTHER = re.compile(
    rf"\b(?:builds on|extends|amends|depends on|related(?: to)?|see|refines|follows){_JOINT}{MENTION}[^.;\n]*", _FLAGS
)
_LONGEST = 2000


class Wording(NamedTuple):
    """`successors` and `forerunners` hold the words that name each record which replaces, or is replaced, wholly."""

    about_itself: str
    successors: list[str]
    forerunners: list[str]
    replaces_any: bool


def read_wording(wording: str) -> Wording:
    text = _UNSAID.sub("", normalize("NFKC", wording[:_LONGEST]))
    text, replacing = _take(_REPLACED_BY, text)
    text, replaced = _take(_REPLACES, text)
    successors = [other for other, is_whole in replacing if is_whole]
    forerunners = [other for other, is_whole in replaced if is_whole]
    text = _ABOUT_ANOTHER.sub("", text)
    # A record that has been replaced only in part is still in force, like one that replaces another.
    return Wording(text, successors, forerunners, bool(replaced or replacing))


def mentions_in(text: str) -> list[str]:
    return _MENTION.findall(text[:_LONGEST])


def names_nobody(text: str) -> bool:
    """Tell whether a field was left empty, or filled with a word such as "N/A"."""
    return bool(_NOBODY.fullmatch(text))


def _take(patterns: list[re.Pattern[str]], text: str) -> tuple[str, list[tuple[str, bool]]]:
    """Cut these phrases out. Returns the rest, and for each phrase the other record and whether all of it is meant."""
    taken = []
    for pattern in patterns:
        for found in pattern.finditer(text):
            if not names_nobody(found["other"]):
                taken.append((found["other"], not _is_in_part(found)))
        text = pattern.sub(" ", text)
    return text, taken


def _is_in_part(found: re.Match[str]) -> bool:
    """Look at the phrase and the words just before it, but not at the title of the record that it names."""
    before = re.split(r"[.;,。\n(]", found.string[: found.start()])[-1]
    phrase = re.sub(rf"{MENTION}(?::[^(]*)?", " ", found[0], flags=_FLAGS)
    opens_the_line = found.re is _REPLACED_BY[0] and found.string[found.start() - 1 : found.start()] in ("", "\n")
    words = f"{before} {phrase}"
    return bool(_IN_PART.search(words) or (not opens_the_line and _NARROWING.search(words)))
