"""Secrets that only their surroundings give away: in a URL, a header, a flag or an assignment."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

Span = tuple[int, int, str]  # start, end, label

MARKER = "[REDACTED:"

_URL_PASSWORD = r"://[^\s/:@\"'<>\[]{0,200}+:([^\s/\"'<>]{1,500})@[\w\[]"
_HEADER_VALUE = r"[ \t]{1,8}([A-Za-z0-9._~+/-]{8,}+=*+)(?![(\[])"
_USER_FLAG = r"curl [^\n]{0,300}?(?<= )(?:-u ?|--user[ =])[\"']?[^\s:]{1,100}+:([^\s\"']++)"

# A name is a secret's name if it ends in one of these. The first of each row finds them all in a text.
_NAME_ENDINGS = (
    ("pass", "password", ("password", "passwd", "passphrase", "pass")),
    ("pwd", "password", ("pwd",)),
    ("secret", "secret", ("secret_key_base", "secret")),
    ("token", "token", ("token",)),
    ("key", "key", ("key",)),
    ("sig=", "key", ("sig",)),
    ("パスワード", "password", ("パスワード",)),
    ("トークン", "token", ("トークン",)),
    ("シークレット", "secret", ("シークレット",)),
    ("キー", "key", ("キー",)),
)
_KEY_KINDS = ("api", "access", "secret", "private", "account", "auth", "encryption", "signing", "master", "license",
              "subscription", "client", "app", "アクセス")  # fmt: skip
_NAME_SUFFIXES = ("", "prod", "production", "dev", "staging", "test", "old", "new", "value")
_BARE_CHARACTER = r"(?:[!#-%(-+\--:=-\[\]-_a-~]|&(?!\w{1,40}=))"  # printable ASCII that does not end a value
_ASSIGNMENT = (
    r"(?P<sign>\\?[\"'`]?\]?\*{0,2}[ \t]{0,20}(?::=|=>|=(?!=)|:(?!:)(?:\*\*(?= )| ?str(?:ing)? ?=)?|[：＝はを])"
    r"[ \t　]{0,20}|>| is | {1,4})"
    r"(?:(?P<quote>\\?[\"'`])(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\n\\])){1,4000}+)(?P=quote)"
    r"|「(?P<bracketed>[!-~]{1,200}+)」|[\"']?(?P<bare>" + _BARE_CHARACTER + "{1,200}+))"
)
_NOT_VALUES = frozenset(
    "none null nil true false yes no undefined empty required optional string boolean number unknown object bytes "  # noqa: SIM905
    "password passwd pass pwd pw secret token key value redacted hidden masked missing invalid incorrect expired "
    "unset prompt stdin env str int any text varchar todo tbd n/a".split()
)
_WORDS_AFTER_FLAGS = ("flag", "option", "argument", "parameter", "switch", "is", "to", "and", "or", "in", "on", "for",
                      "with", "if", "when", "as", "was", "instead", "the", "does", "will", "can")  # fmt: skip


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


def is_secret_field(name: str, value: str) -> bool:
    """Whether a pair in structured data, such as `{"password": "hunter2x9"}`, holds a secret."""
    return any(_is_secret(label, name, value, literal=True) for label in _labels_of_field(name))


@lru_cache(maxsize=256)  # it is asked of every field of every record
def _labels_of_field(name: str) -> list[str]:
    return [label for _, end, label in _secret_names(_lowered(name)) if end == len(name)]


def _lowered(text: str) -> str:
    """Lower case with every character in its place: only the dotted capital I would grow."""
    return text.replace("İ", "i").lower()


def places(text: str, literal: str) -> Iterator[int]:
    at = text.find(literal)
    while at >= 0:
        yield at
        at = text.find(literal, at + 1)


def credentials(text: str) -> Iterator[Span]:
    if "@" in text and "://" in text:
        for found in compiled(_URL_PASSWORD).finditer(text):
            is_port = found[1].isdigit() and "." in found[0].partition(found[1])[0]  # "tcp://10.0.0.1:61616@38805"
            if not is_port and not _is_placeholder(found[1]):
                yield *found.span(1), "password"
    if "curl " in text and (" -u" in text or " --user" in text):
        for found in compiled(_USER_FLAG).finditer(text):
            if not _is_placeholder(found[1]):
                yield *found.span(1), "password"
    lowered = _lowered(text)
    if "bearer " in lowered or "authorization" in lowered:
        yield from _headers(text, lowered)
    done = 0
    for start, end, label in sorted(_secret_names(lowered)):
        if start >= done and (span := _assigned(text, start, end, label)):
            done = span[1]
            yield span


def _headers(text: str, lowered: str) -> Iterator[Span]:
    for scheme in ("bearer", "basic", "token"):
        for at in places(lowered, scheme + " "):
            in_header = "authorization" in lowered[max(at - 22, 0) : at]
            if (in_header or scheme == "bearer") and (found := compiled(_HEADER_VALUE).match(text, at + len(scheme))):
                value = found[1]
                encoded = in_header and not (value[1:].islower() and value.isalpha())
                if (encoded or _looks_random(value, 12)) and not _is_placeholder(value):
                    yield *found.span(1), "authorization"


def _secret_names(lowered: str) -> Iterator[Span]:
    """Where the last word of each secret's name starts, and where the name ends."""
    for literal, label, endings in _NAME_ENDINGS:
        if literal not in lowered:
            continue
        for at in places(lowered, literal):
            before = lowered[max(at - 14, 0) : at]
            if literal in ("key", "キー") and not before.rstrip("_-. ").endswith(_KEY_KINDS):
                continue
            if literal == "sig=" and not before.endswith(("?", "&", "&amp;")):
                continue
            ending = next(ending for ending in endings if lowered.startswith(ending, at))
            if ending == "pass" and not before.endswith(("_", "-", ".", "db", "store", "key", "ssh")):
                continue
            end = at + len(ending)
            tail = lowered[end : end + 14]
            suffix = tail[: len(tail) - len(tail.lstrip("abcdefghijklmnopqrstuvwxyz0123456789_"))]
            if suffix.strip("_0123456789") in _NAME_SUFFIXES:
                yield at, end + len(suffix), label


def _assigned(text: str, word_start: int, end: int, label: str) -> Span | None:
    """The secret that is given to the name ending at `end`, if there is one."""
    before = text[max(word_start - 60, 0) : word_start]
    lead = before.rstrip("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-")
    name = before[len(lead) :] + text[word_start:end]
    is_flag = name.startswith("-") and not name.startswith(("--no-", "--ask-"))
    following = text[end : end + 24]
    if (
        lead.endswith(MARKER)
        or (lead.endswith("`") and name == "pwd")
        or not (
            following.lstrip(" \t\\\"'`]*").startswith((":", "=", ">", "：", "＝", "は", "を", "is "))
            or (is_flag and following.startswith(" "))
        )
    ):
        return None
    if not (found := compiled(_ASSIGNMENT).match(text, end)):
        return None
    sign, group = found["sign"], found.lastgroup or "bare"
    value, start = found[group], found.start(group)
    if group != "bare":
        # In `"password=" + value + "&"` the quote closes a string instead of opening one.
        closes_string = value.startswith((" ", "+", ",", ")", ";"))
        in_prose = sign.strip() in ("is", "は", "を") and not value.isascii()
        secret = not closes_string and not in_prose and _is_secret(label, name, value, literal=True)
        return (start, start + len(value), label) if secret else None
    value = value.rstrip(".:)]}")
    if sign == ":" and value[:1].isdigit() and not name.islower() and not name.isupper():  # "testPassword:153"
        return None
    after = text[start + len(value) : start + len(value) + 2]
    if _is_code(value, after) or (lead.endswith(("/", "$", "${")) and sign.startswith(":")):
        return None
    if sign == ">":
        if not (lead.endswith("<") and after == "</"):
            return None
        literal = True
    elif sign == "=":  # the shell's way, unless it is a keyword argument
        literal = name.isupper() or is_flag or not (after.startswith((",", ")")) or lead.endswith(("(", ", ")))
    elif sign.isspace():
        literal = is_flag and not value.startswith("-") and value not in _WORDS_AFTER_FLAGS
        if not literal:
            return None
    else:  # YAML, where the pair has its line to itself
        alone = lead.rstrip(" -")[-1:] in ("", "\n") and after[:1] in ("", "\r", "\n")
        literal = alone and sign == ": " and value.isalpha() and value.islower() and len(value) > 5
    if not _is_secret(label, name, value, literal):
        return None
    # A long value is judged by its start, and removed whole.
    rest = compiled(_BARE_CHARACTER + "+").match(text, found.end()) if len(found[group]) >= 200 else None
    return start, rest.end() if rest else start + len(value), label


def _is_code(value: str, after: str) -> bool:
    """Whether an unquoted value is a call, a subscript, an attribute, a path or a link."""
    if "://" in value:
        return True
    head = value.replace("[", "(").partition("(")[0].lstrip("&*!@")
    parts = head.replace("::", ".").replace("->", ".").replace("?.", ".").split(".")
    if not all(part.isidentifier() and len(part) < 32 for part in parts):
        return value.startswith(("(", "[", "{", "/", "~/", "./", "../")) and not _looks_random(value, 32)
    return len(parts) > 1 or "(" in value or "[" in value or (after.startswith("<") and after != "</")


def _is_placeholder(value: str) -> bool:
    lowered = value.lower()
    return (
        lowered in _NOT_VALUES
        or (lowered.startswith(("$", "%")) and (value[1:2] in "{(" or value[1:].rstrip("%").isidentifier()))
        or lowered.startswith(("<", "{", "#{", "your", "op://", "vault:", "arn:", "env:"))
        or MARKER in value
        or "..." in value
        or not lowered.strip("*.-_•…?#= ")
        or (len(value) > 2 and not lowered.strip("x"))
        or (value.isupper() and "_" in value and value.replace("_", "").isalpha())  # the name of a variable
    )


def _looks_random(value: str, min_length: int) -> bool:
    if len(value) < min_length or " " in value or not value.isascii():
        return False
    digits = sum(map(str.isdigit, value))
    capitals = sum(map(str.isupper, value)) / len(value)
    return 0 < digits < len(value) or (len(value) >= 20 and 0.3 < capitals < 0.7)


def _is_secret(label: str, name: str, value: str, literal: bool) -> bool:
    """`literal` says that the value is certainly data, and no variable, type or word of a sentence."""
    if _is_placeholder(value):
        return False
    lowered = name.lower()
    if lowered in ("pwd", "oldpwd") and (value.startswith(("/", "~")) or value[1:3] in (":\\", ":/", ":")):
        return False
    if lowered.endswith("pass") and not name.isupper():
        literal = literal and "db" in lowered  # "first_pass", "render.pass"
    if label in ("password", "secret"):
        if literal:
            return value.count(" ") < 2 or "phrase" in lowered or not value[0].isupper()  # not a message about one
        return _looks_random(value, 6) or (len(value) > 5 and (value.isdigit() or any(c in value[:-1] for c in "!@#")))
    # Parsers have tokens and maps have keys, so these need a telling name or a value that looks the part.
    telling = label == "key" or name.isupper() or any(kind in lowered for kind in (*_KEY_KINDS, "refresh", "bot"))
    if telling:
        return _looks_random(value, 6 if literal else 8) or (literal and len(value) > 7 and value.isalnum())
    return _looks_random(value, 8 if literal else 16)
