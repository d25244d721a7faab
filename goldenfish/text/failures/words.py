"""Reduce an error message to the words that stay the same from one run to the next."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby

from goldenfish.records.values import Value


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_FILLER = _set(
    "a an the of to in on at for from by with is are was were be been has have had do does did it its this that and or "
    "as while when please error errors err exception warn info fatal line column pid ms "
    "jan feb mar apr may jun jul aug sep oct nov dec mon tue wed thu fri sat sun utc gmt am pm"
)
_SYNONYMS = {
    **dict.fromkeys(("no", "cannot", "can't", "couldn't", "unable", "doesn't", "isn't", "didn't", "don't"), "not"),
    **dict.fromkeys(("can", "could"), ""),
    **dict.fromkeys(("failure", "fails", "fail"), "failed"),
    "find": "found",
    "properties": "property",
    "reading": "read",
    "timed": "timeout",
    "exists": "exist",
    **dict.fromkeys(("connect", "connecting"), "connection"),
}
# Each names a different cause, so one in place of another is never mere rewording.
_CAUSES = _set("refused reset denied timeout closed expired full null undefined read write heap metaspace already")
# The stock of every error message: together they say little about whose error this is.
COMMON = _CAUSES | _set(
    "not failed found such file directory module named object attribute property function method type value key index "
    "range out bounds length size list string str int dict none nonetype nil pointer dereference memory address "
    "invalid illegal unexpected unknown unsupported missing expected expect actual received got want but true false "
    "assert assertion equal tobe toequal left right argument arguments required positional takes given call called "
    "connection peer broken pipe socket stream end input output open permission access operation permitted exist "
    "runtime java space limit exceeded too many files no further information use defined callable iterable "
    "subscriptable zero division divide divided option result unwrap option.unwrap result.unwrap len id name data get "
    "map self test command exit status code after before waiting milliseconds seconds interrupted sleep because "
    "invoke token syntax host server remote bind an must should empty non-zero returned internal occurred"
)
_NAMING = _set("symbol module package named variable table relation field class method function key target crate user")
_NUMBERING = _set("errno code status http exit signal error err returned")
_MEASURING = _set("line column col pid process position offset index length size row thread after took of char id")
_COMPARING = _set("assert expected: expect ERR_ASSERTION")
_UNITS = _set("ms s sec seconds milliseconds millis bytes kb mb items rows")
_HTTP_STATUSES = _set("400 401 402 403 404 405 406 408 409 410 412 413 415 422 429 500 501 502 503 504")
_FIRST_EPHEMERAL_PORT = 32768

_QUOTES = "'\"`‘’“”"
_SEPARATORS = str.maketrans(",;()[]{}<>=|*「」", " " * 13 + "''")
_NO_DIGITS = str.maketrans("", "", "0123456789")

PLAIN, DETAIL, SUBJECT = range(3)


class Wording(Value):
    """A message's stable words. A subject is what it is about; a detail (a file, a port) may be incidental."""

    words: tuple[str, ...]
    bag: frozenset[str]
    subjects: frozenset[str]
    details: frozenset[str]
    names: frozenset[str]  # the subjects that belong to this error, unlike "refused" or "IOException"
    specificity: float  # about the number of words that unrelated errors would not share


@lru_cache(maxsize=512)
def wording(message: str) -> Wording:
    roles: dict[str, int] = {}
    for word, role in _words(message):
        roles[word] = max(role, roles.get(word, PLAIN))
    return Wording(
        words=tuple(roles),
        bag=frozenset(roles),
        subjects=frozenset(word for word, role in roles.items() if role == SUBJECT),
        details=frozenset(word for word, role in roles.items() if role == DETAIL),
        names=frozenset(word for word, role in roles.items() if _specificity(word, role) > 1),
        specificity=sum(_specificity(word, role) for word, role in roles.items()),
    )


def without_digits(text: str) -> str:
    return text.translate(_NO_DIGITS)


def _specificity(word: str, role: int) -> float:
    if word in COMMON or (not word[0].isalnum() and len(word) < 3):
        return 0.25
    if word.endswith(("exception", "error")) or word.startswith("java."):  # a wrapped exception's name
        return 0.5
    if role != SUBJECT or word.isdigit():
        return 1.0
    return 3.0 if len(word) > 7 else 2.0


def _words(message: str) -> Iterator[tuple[str, int]]:
    for raw in message.split():  # expected ';'
        if 2 < len(raw) < 5 and raw[0] in _QUOTES and raw[-1] in _QUOTES and not any(map(str.isalnum, raw)):
            yield raw[1:-1], SUBJECT
    if not message.isascii():
        message = " ".join(_runs_of_one_script(message.replace("「", " '").replace("」", "' ")))
    raws = message.translate(_SEPARATORS).split()
    previous, in_quotes = "", False
    for index, raw in enumerate(raws):
        bare = raw.strip(":.!?")
        quoted = in_quotes or raw[0] in _QUOTES
        in_quotes = quoted and not (bare[-1:] in _QUOTES and (in_quotes or len(bare) > 1))
        word = raw.lstrip(_QUOTES).rstrip(_QUOTES + ":.!?")
        lowered = word.lower()
        following = raws[index + 1] if index + 1 < len(raws) else ""
        if quoted and len(word) < 6 and word.isalnum() and not word.isdigit():  # too short to be a random id
            yield lowered, SUBJECT
        elif lowered.isalpha() or lowered in _SYNONYMS:
            # "undefined: foo", "foo: command not found", "symbol foo", "FooBar"
            alone = (previous.endswith(":") and not following) or (raw.endswith(":") and previous[-1:] in ("", ":"))
            named = (alone or previous in _NAMING) and lowered not in COMMON and lowered not in _FILLER
            if quoted or (named and lowered not in _SYNONYMS) or _is_identifier(word):
                yield lowered, SUBJECT
            elif lowered not in _FILLER and (lowered := _SYNONYMS.get(lowered, lowered)):
                yield lowered, SUBJECT if lowered in _CAUSES else PLAIN
        elif word.lstrip("-").isdecimal():
            if (role := _role_of_number(word, previous.rstrip(":"), following, raws)) is not None:
                yield word, role
        elif word:
            yield from _compound(lowered, quoted, word)
        previous = raw.lower()


def _is_identifier(word: str) -> bool:
    if word.isupper():
        return word[0] == "E" and len(word) > 4 and word.lower() not in _FILLER  # ENOENT
    return word.isascii() and not word[1:].islower() and len(word) > 2


def _role_of_number(number: str, previous: str, following: str, raws: list[str]) -> int | None:
    """Most numbers vary between runs. Codes and well-known ports do not."""
    if len(number) > 5:
        return None
    if previous in ("port", "ポート"):
        return DETAIL if int(number) < _FIRST_EPHEMERAL_PORT else None
    if previous in _MEASURING or following.rstrip(".") in _UNITS:
        return None
    if previous in _NUMBERING or number in _HTTP_STATUSES:
        return SUBJECT
    is_compared = raws[0] in _COMPARING or "left:" in raws or "equal:" in raws
    return DETAIL if len(number) < 4 and (len(raws) == 1 or is_compared) else None


def _compound(word: str, quoted: bool, cased: str) -> Iterator[tuple[str, int]]:
    """A path, an address, a dotted name or an id."""
    word = word.replace("\\", "/").replace("::", ".")
    role = SUBJECT
    if "://" in word:
        host, _, path = word.partition("://")[2].partition("/")
        yield from ((part, DETAIL) for part, _ in _compound(host, False, ""))
        word = "/" + path.partition("?")[0]
    if "/" in word:
        name = word.rstrip("/").rpartition("/")[2]
        if word.startswith(("/", "~", "file:", "$")) or word[1:3] == ":/":
            word, role = name, DETAIL
        elif word.startswith(".") or "." in name or word.count("/") > 2:
            word, role = name, SUBJECT if quoted and "." not in name else DETAIL
    word, *numbers = word.strip(":").split(":")
    is_host = word == "localhost" or word.count(".") > 1 or "." not in word
    if len(numbers) == 1 and numbers[0].isdecimal() and len(numbers[0]) < 6:
        if is_host and not word.isdigit() and 80 <= int(numbers[0]) < _FIRST_EPHEMERAL_PORT:
            yield numbers[0], DETAIL
        role = DETAIL
    for part in (word, *numbers):
        name = part.partition("@")[0] or part  # Object@1b6d3586, package@1.2.3
        if stable := _stable_name(name.strip("'\"`.-+#$%&^~")):
            if is_code(cased):
                yield word, SUBJECT
                return
            numbered = not quoted and (stable != name or without_digits(name) != name)
            is_prose = not quoted and stable.replace("-", "").replace("'", "").replace("/", "", 1).isalpha()
            yield stable, DETAIL if numbered or role == DETAIL else PLAIN if is_prose else role
        elif is_code(cased):
            yield word, SUBJECT


def is_code(word: str) -> bool:
    """E0382, TS2304, ORA-00942, LNK2019."""
    letters = word.rstrip("0123456789")
    prefix = letters.removesuffix("-")
    return 3 <= len(word) - len(letters) <= 5 and len(prefix) <= 3 and prefix.isalpha() and prefix.isupper()


def _stable_name(name: str) -> str:
    """The name without its counters, hashes and random parts."""
    if name.startswith(("tmp", "temp-", ".tmp")) or (name.startswith("cc") and name[8:] == ".o"):
        return ""
    if without_digits(name) == name:
        return name if name.strip("_/") else ""
    kept = []
    for piece in name.replace("-", ".").replace("_", ".").replace("$", ".").split("."):
        letters = without_digits(piece)
        random = not letters.strip("abcdefx") and (len(piece) > 3 or not letters)
        if not random and len(piece) - len(letters) <= 2 and (letters in piece or len(piece) - len(letters) == 1):
            kept.append(piece)  # psycopg2, int32, log4j
    return ".".join(kept)


def _script(character: str) -> str:
    if "ぁ" <= character <= "ゟ":
        return "hiragana"
    if "ァ" <= character <= "ヿ":
        return "katakana"
    if "一" <= character <= "鿿":
        return "han"
    return "gap" if character in "、。：（）！？，・" else "other"


def _runs_of_one_script(message: str) -> list[str]:
    """Japanese has no spaces, but its nouns and stems are the runs between hiragana."""
    runs = [(script, "".join(run)) for script, run in groupby(message, _script)]
    return [run for script, run in runs if script not in ("hiragana", "gap")] or [run for _, run in runs]
