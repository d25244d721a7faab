"""Tokens that their shape gives away, wherever they stand. `token_shapes` lists the shapes."""

from collections.abc import Container, Iterator
from functools import cache

from goldenfish.text.secrets.spans import Span, compiled, places, preceding

# Every token holds 20 token characters in a row, which few other words do. `_RUN_SHAPE` turns each of those
# characters into an x and any other into a space, so that `find` can look for such a run.
_LONG_RUN = b"x" * 20
_ALPHANUMERIC = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
_RUN_SHAPE = bytes(120 if byte in _ALPHANUMERIC + b"_-" else 32 for byte in range(256))
_PUNCTUATION_TO_SPACE = bytes(byte if byte in _ALPHANUMERIC else 32 for byte in range(256))
# Stack traces are full of long runs of letters. A token that has no digit or dash is longer than nearly all of them.
_SHORTEST_TOKEN_OF_LETTERS = 30
# A separator that is spelled with letters or digits: `\n`, `\u003d`, `\x20`, `\040`, `%3D` or `%253D`.
_SPELLED_SEPARATOR = r"\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[0-7]{3}|[nrt0])|%(?:25)?[0-9a-fA-F]{2}"
_LONGEST_SEPARATOR = 6


def known_tokens(text: str, breaks: Container[int] = ()) -> list[Span]:
    """`breaks` are indexes at which a word starts although no character shows it."""
    words = _long_words(text)
    if not words and not ("T" in text and "/" in text and "hooks.slack" in text):  # its parts may all be short
        return []
    from goldenfish.text.secrets.token_shapes import PREFIXED, UNPREFIXED

    words = text if not words or "hooks.slack" in text else words
    spans: list[Span] = []
    for row, prefix in _all_prefixes() if breaks else _likely_prefixes(words):
        if prefix in words:
            label, _, rest = PREFIXED[row]
            spans += _with_prefix(text, prefix, rest, label, breaks)
    for label, fixed_part, pattern in UNPREFIXED:
        if fixed_part in words:
            spans += [(*found.span(), label) for found in compiled(pattern).finditer(text)]
    return spans


def _long_words(text: str) -> str:
    """The only parts of a text in which a token's prefix can be: each long run, from the space before it."""
    shape = text.encode("ascii", "replace").translate(_RUN_SHAPE)
    at = shape.find(_LONG_RUN)
    if at < 0:
        return ""
    shape += b" "
    words = []
    end = 0
    while at >= 0:
        previous_end, end = end, shape.find(b" ", at)
        if end - at >= _SHORTEST_TOKEN_OF_LETTERS or not _is_identifier(text[at:end]):
            words.append(text[max(text.rfind(" ", previous_end, at), previous_end) : end])
        at = shape.find(_LONG_RUN, end)
    return "".join(words)


def _is_identifier(run: str) -> bool:
    return run.isalpha() and not run.isupper()


def _likely_prefixes(words: str) -> list[tuple[int, str]]:
    """The prefixes whose first two characters start a word. Searching for every prefix would take much longer."""
    if "\\" in words or "%" in words:
        words += compiled(_SPELLED_SEPARATOR).sub(" ", " " + words)
    pieces = words.encode("ascii", "replace").translate(_PUNCTUATION_TO_SPACE).split()
    by_head = _prefixes_by_head()
    heads = by_head.keys() & {piece[:2] for piece in pieces}
    return sorted(prefix for head in heads for prefix in by_head[head])


@cache
def _all_prefixes() -> list[tuple[int, str]]:
    """Each prefix, after the number of its row."""
    from goldenfish.text.secrets.token_shapes import PREFIXED

    return [(row, prefix) for row, (_, prefixes, _) in enumerate(PREFIXED) for prefix in prefixes.split()]


@cache
def _prefixes_by_head() -> dict[bytes, list[tuple[int, str]]]:
    by_head: dict[bytes, list[tuple[int, str]]] = {}
    for row, prefix in _all_prefixes():
        head = prefix[:2].encode().translate(_PUNCTUATION_TO_SPACE).strip()
        by_head.setdefault(head, []).append((row, prefix))
    return by_head


def _with_prefix(text: str, prefix: str, rest: str, label: str, breaks: Container[int]) -> Iterator[Span]:
    done = 0
    for at in places(text, prefix):
        if at < done or not (at in breaks or _starts_word(text, at)):
            continue
        if found := compiled(rest).match(text, at + len(prefix)):
            done = found.end()
            is_filler = len(set(found[0].lower()) - {"-", "_"}) <= 1  # as in "ghp_xxxx..."
            if not is_filler:
                yield at, done, label
        elif label == "jwt" and (run := compiled(r"[\w-]+").match(text, at)):
            done = run.end()  # a later start would fail as well, and "eyJ-eyJ-..." would take quadratic time


def _starts_word(text: str, at: int) -> bool:
    before = preceding(text, at, _LONGEST_SEPARATOR)
    last = before[-1:]
    if not (last.isascii() and last.isalnum()):
        return True
    if "\\" not in before and "%" not in before:
        return False
    return compiled(rf"(?:{_SPELLED_SEPARATOR})\Z").search(before) is not None
