"""Reduce a message to the words that stay the same from one run to the next, and compare two messages by them."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Literal
from unicodedata import normalize

from goldenfish.core.text.analyzer import stems


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# A rewording may add or drop these.
_FILLER = _set(
    "a an the of to in on at for from by with is are was were be been has have had do does did it its this that and or "
    "as while when please error errors err exception fatal no not can cannot could unable"
)
# Each names a different cause, so one in place of another is never the same message about something else.
_CAUSES = _set("refused reset denied timeout closed expired full null undefined read write heap metaspace")
# The stock of every error message. They say little about which error this is.
_STOCK = _FILLER | _CAUSES | _set(
    "failed failure found find such file directory module named object attribute property properties function method "
    "type value values key index range out bounds length size list string str int dict none nonetype nil pointer "
    "memory address invalid illegal unexpected unknown unsupported missing expected expect actual received got want "
    "but true false assert assertion equal equality strictly tobe toequal object.is left right argument arguments "
    "required call called connect connection peer broken pipe socket stream end input output open permission access "
    "operation permitted runtime java space limit exceeded too many use defined zero result unwrap id name data get "
    "test command exit status code errno port after before waiting timed interrupted sleep reading token syntax host "
    "server remote must should empty returned internal occurred"
)  # fmt: skip
# A message with one of these says that something is absent, and then which thing it is makes all the difference.
_ABSENCE = ("no ", "not found", "not find", "not exist", "not defined", "not in ", "not recognized", "404 ",
            "undefined", "undeclared", "unknown", "unresolved", "missing",
            "見 つ", "存在 しません", "ありません")  # fmt: skip

# Addresses and hashes; dates and times; network addresses; durations and sizes; process ids and places in a file.
_VOLATILE = (
    r"0x[0-9a-fA-F]+|@[0-9a-f]{6,8}\b|\b(?=[a-f]*\d)(?=\d*[a-f-])[0-9a-f]{7,}(?:-[0-9a-f]{4,})*\b"
    r"|\b\d+[-/:]\d\d[-/:]\d\d[\d:.,TZ+-]*|\b\d+\.\d+\.\d+\.\d+"
    r"|\b\d[\d.]{0,20} ?(?:[mµn]?s|sec\w*|milli\w*|bytes|[kKMG]i?B)\b|\b(?:pid|PID|process|line|column)[ =]\d+"
)
# Counters, and the ports that the system picks.
_LARGE_NUMBER = r"\d{6,}|\b[3-9]\d{4}\b"
# A word, a path or a dotted name, with its opening quote; or a quoted symbol, as in "expected ';'".
_TOKEN = r"'?[/~]*[\w@$][\w@$./:~+-]*|'[^\w\s']{1,2}(?=')"
_QUOTES = str.maketrans('"`‘’“”「」『』\\', "'" * 10 + "/")
# Japanese has no spaces, but its nouns and stems are the runs between hiragana.
_ONE_SCRIPT = r"[ぁ-ゟ]+|[ァ-ヿ]+|[一-鿿]+"
# E0382, TS2304, ORA-00942, ENOENT and HTTP statuses.
_CODE = r"[A-Z]{1,4}-?\d{3,5}|E[A-Z]{4,}|[45][012]\d"

_LONGEST_MESSAGE = 400
# A name, which is quoted or is an identifier, tells as much about a message as this many ordinary words.
NAME_WEIGHT = 2
# The least share of their words that two versions of one message have in common.
_REWORDED_SHARE = 0.7

Relation = Literal["same", "reworded", "shortened", "other numbers", "other object"]


class Wording:
    """The stable words of a message, in lower case and in order."""

    def __init__(self, message: str) -> None:
        tokens = list(_tokens(message[:_LONGEST_MESSAGE]))
        self.as_written = [token.lstrip("'") for token in tokens]
        self.words = [word.lower() for word in self.as_written]
        self.causes = {token.lower() for token in tokens if token.lower() in _CAUSES or re.fullmatch(_CODE, token)}
        # The words that unrelated errors would not share, and what each of them weighs.
        pairs = zip(self.words, tokens, strict=True)
        self.specific = {word: NAME_WEIGHT if _is_name(token) else 1 for word, token in pairs if _is_specific(word)}
        self.weight = sum(self.specific.values())
        self.has_name = NAME_WEIGHT in self.specific.values()
        # Shells put "command not found" on either side of the name, but "expected a, found b" is not its reverse.
        self.key = (frozenset(self.words), *(word for word in self.words if word not in _STOCK))

    @cached_property
    def gist(self) -> list[str]:
        """The stems of the words, without those that a rewording may add or drop."""
        words = (word for word in self.words if word not in _FILLER and not _is_grammar(word))
        return [min(stems([word])) if word.isalpha() else word for word in words]

    @property
    def tells_of_absence(self) -> bool:
        text = f" {' '.join(self.words)} "
        return any(f" {phrase}" in text for phrase in _ABSENCE)


wording = lru_cache(maxsize=2048)(Wording)


def relation(ours: Wording, theirs: Wording) -> Relation | None:
    """Say how two messages are related, if they are."""
    if ours.key == theirs.key:
        return "same"
    our_gist, their_gist = set(ours.gist), set(theirs.gist)
    only_ours, only_theirs = our_gist - their_gist, their_gist - our_gist
    if ours.causes - theirs.causes and theirs.causes - ours.causes:
        return None
    if our_gist == their_gist:
        return "reworded" if len(our_gist) > 1 else None
    if all(map(_is_incidental, only_ours | only_theirs)):
        return "other numbers"
    # One word may differ in a message of any length.
    if 2 * len(our_gist & their_gist) + 1 < _REWORDED_SHARE * (len(our_gist) + len(their_gist)):
        return None
    if not only_ours or not only_theirs:
        return "shortened"
    return None if ours.tells_of_absence else "other object"


def _tokens(message: str) -> Iterator[str]:
    """Split a message into its stable words. One that was quoted keeps its opening quote."""
    if max(message, default="") >= "ぁ":
        message = re.sub(_ONE_SCRIPT, r" \g<0> ", normalize("NFKC", message))
    message = message.translate(_QUOTES).replace("an't", "an not").replace("n't", " not")
    if any(map(str.isdigit, message)):
        message = re.sub(_VOLATILE, " ", message)
    compares_values = "ssert" in message or "xpected" in message  # then the numbers are what it says
    for token in re.findall(_TOKEN, message):
        if token.isalpha() or not any(map(str.isalnum, token)):
            yield token
            continue
        token = _without_place(token)
        if not compares_values:
            token = re.sub(_LARGE_NUMBER, "", token)
        yield from (part.strip("./~+-") for part in token.split(":") if any(map(str.isalnum, part)))


def _without_place(token: str) -> str:
    """Drop the folders of a path, and the line number after a file's name. A URL keeps its host."""
    token = token.rstrip("./:")
    folders, _, name = token.rpartition("/")
    if "://" in folders:
        return f"{folders.partition('://')[2].partition('/')[0]}:{name}"
    if folders and "." not in name and not folders.lstrip("'").startswith(("/", "~", ".")) and ":" not in folders:
        return token  # a package or a branch, such as @shop/core
    stem, dot, rest = name.partition(".")
    if dot and ":" in rest and (rest.count(".") == 0 or rest.count(":") > 1):
        return f"{stem}.{rest.partition(':')[0]}"
    return name


def _is_specific(word: str) -> bool:
    is_exception = word.endswith(("exception", "error"))  # that another one wraps
    return not (word in _STOCK or word.isdigit() or is_exception or _is_grammar(word))


def _is_name(token: str) -> bool:
    is_identifier = not token.isalpha() or (token.isascii() and not token[1:].islower())
    return is_identifier and len(token) > 3


def _is_grammar(word: str) -> bool:
    """Whether this is a run of hiragana, which holds particles and endings."""
    return "ぁ" <= word[:1] <= "ゟ"


def _is_incidental(word: str) -> bool:
    """Whether this is a number, a version or a temporary name. It may differ by chance, or be the whole difference."""
    if word.startswith("tmp"):
        return any(map(str.isdigit, word))
    return word.removeprefix("v")[:1].isdigit() or word[-1:].isdigit()
