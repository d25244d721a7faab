"""Tokens that their shape gives away, wherever they stand. `token_shapes` lists the shapes."""

from collections.abc import Container, Iterator
from functools import cache

from goldenfish.text.secrets.spans import Span, compiled, places, preceding
from goldenfish.text.secrets.token_shapes import PREFIXED, UNPREFIXED

_PUNCTUATION_TO_SPACE = bytes(byte if bytes([byte]).isalnum() else ord(" ") for byte in range(256))
# A separator that is spelled with letters or digits: `\n`, `\u003d`, `\x20`, `\040`, `%3D` or `%253D`.
_SPELLED_SEPARATOR = r"\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[0-7]{3}|[nrt0])|%(?:25)?[0-9a-fA-F]{2}"
_LONGEST_SEPARATOR = 6


def known_tokens(text: str, runs: list[tuple[int, int]], breaks: Container[int]) -> list[Span]:
    """`runs` are the text's long runs of token characters. `breaks` are where a word starts though nothing shows it."""
    words = _around(runs, text)
    spans: list[Span] = []
    prefixes = _all_prefixes() if breaks else _likely_prefixes(words)
    for row, prefix in prefixes:
        if prefix in words:
            label, _, rest = PREFIXED[row]
            spans += _with_prefix(text, prefix, rest, label, breaks)
    for label, fixed_part, pattern in UNPREFIXED:
        if fixed_part in words:
            spans += [(*found.span(), label) for found in compiled(pattern).finditer(text)]
    return spans


def _around(runs: list[tuple[int, int]], text: str) -> str:
    """The only parts of a text in which a token's prefix can be: each long run, from the space before it."""
    words = []
    done = 0
    for start, end in runs:
        words.append(text[max(text.rfind(" ", done, start), done) : end])
        done = end
    return "".join(words)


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
