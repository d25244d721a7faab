"""Replacing secrets before they reach a file.

This runs on every string that is written, and nearly all of them hold no secret. So each finder is imported and run
only when the text has its cue: a few characters without which it could find nothing. One character is found
many times faster than a word, so a cue often starts with its rarest character.
"""

from bisect import bisect_right
from collections.abc import Container, Sequence
from functools import lru_cache

from goldenfish.core.secrets.private import without_private
from goldenfish.core.secrets.spans import MARKER, WHOLE_MARKER, Span, compiled, lower_in_place

# Removing one secret can lay bare the start of another.
_MOST_PASSES = 4
# A colour code, whose escape character is often lost in pasting, or any code after a spelled-out escape character.
_COLOUR_CUE = r"\[(?:[0-9;]+m|(?<=1[bB]\[|33\[|\^\[\[|\\e\[))"
# What a tool puts before each line of a file: its number, its name and number as `grep` does, and a diff's mark.
_LINE_NUMBER = r"(?:>? *+\d++(?:[\t:-]|→| ?[|│])|[^\s:]{1,200}?[:-]\d++[:-]|[\w./-]{0,200}\.\w{1,8}[:-])"
_MARGIN_CUE = rf"(?m)^(?:{_LINE_NUMBER}|[+<>]|-(?! \S))"
_MARGIN = rf"(?m)^{_LINE_NUMBER}?(?:[ +]|[<>] |-(?!--\s*$|----[A-Z]))?"
# The start of any flag that `commands` reads.
_FLAG_CUE = r"-(?<= -)-?[abBckmnpPSuUw]"
# Every token holds 20 token characters in a row, which few other words do. `_RUN_SHAPE` turns each of those
# characters into an x and any other into a space, so that `find` can look for such a run.
_LONG_RUN = b"x" * 20
_TOKEN_CHARACTERS = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_-"
_RUN_SHAPE = bytes(ord("x") if byte in _TOKEN_CHARACTERS else ord(" ") for byte in range(256))
# Stack traces are full of long runs of letters. A token that has no digit or dash is longer than nearly all of them.
_SHORTEST_TOKEN_OF_LETTERS = 30
# A hash or a UUID holds no token's prefix, and after one of these characters it is no token's tail either.
_HASH_CHARACTERS = "0123456789abcdef-"
_BEFORE_A_HASH = " \n:\"'"
# Labels such as a role or a session come again in record after record. Clean ones up to this length are remembered.
_LONGEST_LABEL = 64


class Redactor:
    """Takes secrets out of the texts of one write, and collects their labels in `found`.

    `patterns` are the user's own. They share one time limit over all the texts, and `PatternTimeout` is raised when
    it is reached. Text marked `<private>` goes too, and `for_dialogue` even if its tag is never closed.
    """

    def __init__(self, patterns: Sequence[str], *, for_dialogue: bool = False) -> None:
        self._is_for_dialogue = for_dialogue
        self.found: list[str] = []
        self._clean_labels: set[tuple[str, str]] = set()
        self._own_patterns = None
        if patterns:
            from goldenfish.core.secrets.own_patterns import OwnPatterns

            self._own_patterns = OwnPatterns(patterns)

    def __call__(self, name: str, text: str) -> str:
        """The text without its secrets. `name` is the field or key that holds it, which may give it away."""
        is_label = len(text) <= _LONGEST_LABEL and not self._own_patterns
        if is_label and (name, text) in self._clean_labels:
            return text
        cleaned = without_private(text, even_unclosed=self._is_for_dialogue)
        labels = [] if cleaned == text else ["private"]
        for _ in range(_MOST_PASSES):
            spans = self._find(cleaned)
            if not spans:
                break
            cleaned = _replace(cleaned, spans, labels)
        if not labels and is_secret_field(name, text):
            cleaned = _replace(text, [(0, len(text), "secret")], labels)
        if is_label and not labels:
            self._clean_labels.add((name, text))
        self.found += labels
        return cleaned

    def _find(self, text: str) -> list[Span]:
        if "\x1b" in text or "\x9b" in text or ("[" in text and compiled(_COLOUR_CUE).search(text)):
            spans = self._find_through_colours(text)
        else:
            spans = _given_away_by_shape(text) + _given_away_by_surroundings(text)
        if self._own_patterns:
            spans += self._own_patterns.matches(text)
        return _outside_markers(text, spans) if spans and MARKER in text else spans

    def _find_through_colours(self, text: str) -> list[Span]:
        """A colour code may stand inside a secret, or be all that separates it from the next word."""

        shown = Stripped(text, CODE)
        spans = _given_away_by_shape(shown.text, shown.breaks) + _given_away_by_surroundings(shown.text)
        if self._own_patterns:
            spans += self._own_patterns.matches(shown.text)
        return [*map(shown.in_original, spans), *_given_away_by_shape(shown.blanked)]


def _replace(text: str, spans: list[Span], labels: list[str]) -> str:
    """Spans that overlap become one marker, with the label of the first. New labels are added to `labels`."""
    pieces = []
    done = 0
    for start, end, label in sorted(spans, key=lambda span: span[0]):
        if start >= done:
            pieces += [text[done:start], MARKER, label, "]"]
            if label not in labels:
                labels.append(label)
        done = max(done, end)
    return "".join(pieces) + text[done:]


def _outside_markers(text: str, spans: list[Span]) -> list[Span]:
    """A marker looks like `user:password`, but redacting twice must change nothing."""
    in_markers = {at for marker in compiled(WHOLE_MARKER).finditer(text) for at in range(*marker.span())}
    return [span for span in spans if span[0] not in in_markers]


def _given_away_by_shape(text: str, breaks: Container[int] = ()) -> list[Span]:
    is_webhook = "T" in text and "/" in text and "hooks.slack" in text  # its parts may all be short
    runs = [(0, len(text))] if is_webhook else _long_runs(text)
    if not runs:
        return []
    from goldenfish.core.secrets.tokens import known_tokens

    return known_tokens(text, runs, breaks)


def _long_runs(text: str) -> list[tuple[int, int]]:
    shape = text.encode("ascii", "replace").translate(_RUN_SHAPE) + b" "
    runs = []
    start = shape.find(_LONG_RUN)
    while start >= 0:
        end = shape.find(b" ", start)
        run = text[start:end]
        is_hash = not run.strip(_HASH_CHARACTERS) and text[start - 1 : start] in _BEFORE_A_HASH
        if not is_hash and (len(run) >= _SHORTEST_TOKEN_OF_LETTERS or not run.isalpha() or run.isupper()):
            runs.append((start, end))
        start = shape.find(_LONG_RUN, end)
    return runs


def _given_away_by_surroundings(text: str) -> list[Span]:
    spans: list[Span] = []
    lowered = lower_in_place(text)
    if "@" in text and ":" in text:
        from goldenfish.core.secrets.tokens import url_credentials

        spans += url_credentials(text)
    if "-" in text and compiled(_FLAG_CUE).search(text):
        from goldenfish.core.secrets.assignments import command_passwords

        spans += command_passwords(text)
    if (
        ("b" in lowered and "bearer " in lowered)
        or ("z" in lowered and "authorization" in lowered)
        or ("=" in text and "cookie" in lowered)
    ):
        from goldenfish.core.secrets.tokens import header_credentials

        spans += header_credentials(text, lowered)
    stems = _stems_of_names(text, lowered)
    if not stems and "Private-Lines" not in text:
        return spans
    spans += _given_away_by_names(text, lowered, stems)
    if compiled(_MARGIN_CUE).search(text):
        bare = Stripped(text, _MARGIN)
        spans += map(bare.in_original, _given_away_by_names(bare.text, lower_in_place(bare.text), stems))
    return spans


def _given_away_by_names(text: str, lowered: str, stems: list[str]) -> list[Span]:
    """These go by how lines start, or by what stands on the lines around."""
    from goldenfish.core.secrets.names import secret_names

    spans: list[Span] = []
    if ("Y" in text and "PRIVATE KEY" in text) or ("L" in text and "Private-Lines" in text):
        from goldenfish.core.secrets.tokens import private_keys

        spans += private_keys(text)
    if names := secret_names(text, lowered, stems):
        from goldenfish.core.secrets.assignments import assigned_secrets

        spans += assigned_secrets(text, names)
    if "secret" in stems and "kind: Secret" in text:
        from goldenfish.core.secrets.tokens import kubernetes_secrets

        spans += kubernetes_secrets(text)
    return spans


def _stems_of_names(text: str, lowered: str) -> list[str]:
    """The words in a text with which the last word of a secret's name can start."""
    stems = []
    for stem in ("pass", "pw", "token", "key", "auth"):
        if stem in lowered:
            stems.append(stem)
    if "cre" in lowered:
        stems += [stem for stem in ("secret", "cred") if stem in lowered]
    if "P" in text and "_" in text and "_PAT" in text:  # a personal access token
        stems.append("pat")
    if "=" in text and ("&" in text or "?" in text) and "sig" in lowered:
        stems.append("sig")
    if ("B" in text and "IDENTIFIED" in text) or ("'" in text and "identified " in lowered):
        stems.append("identified")
    if "ー" in text:
        stems += [word for word in ("パスワード", "トークン", "シークレット", "キー") if word in text]
    return stems


def redact(text: str, extra_patterns: Sequence[str] = ()) -> tuple[str, list[str]]:
    """The text with each secret replaced by `[REDACTED:label]`, and the distinct labels in order of appearance."""
    redactor = Redactor(extra_patterns)
    return redactor("", text), redactor.found


def is_secret_field(field: str, value: str) -> bool:
    """Whether a pair in structured data, such as `{"password": "hunter2x9"}`, holds a secret."""
    if not _may_name_a_secret(field):
        return False
    from goldenfish.core.secrets.judging import is_secret
    from goldenfish.core.secrets.names import field_name

    name = field_name(field)
    return name is not None and is_secret(name, value, is_literal=True)


@lru_cache(maxsize=256)  # it is asked of every field of every record
def _may_name_a_secret(field: str) -> bool:
    return bool(_stems_of_names(field, lower_in_place(field)))


def pattern_problem(pattern: str) -> str | None:
    """Why a pattern from the settings cannot be used, or None if it can."""
    from goldenfish.core.secrets.own_patterns import problem_with

    return problem_with(pattern)


# Reading text as a terminal would show it, since a colour code can stand before, after or inside a secret.


# The escape character, and the ways in which JSON, source code, shells, `cat -v` and XML spell it.
_ESCAPE = r"(?:\x1b|\\{1,4}(?:x1[bB]|u001[bB]|u\{1[bB]\}|0?33|[eE])|\^\[|␛|&?#(?:x1[bB]|27);?|<?ESC>?)"
_KINDS_OF_CODE = "|".join(
    (
        rf"(?:{_ESCAPE}\[|\x9b)(?!REDACTED:)[0-9;:?]{{0,40}}[A-Za-z]",  # a colour, or a move of the cursor
        rf"{_ESCAPE}(?:\(B|\]8;;|\]\d;)",  # a character set, or the start of a link or title
        r"\x1b[\\78=>]",
        r"\[(?:[0-9;]{1,40}m|[mK](?=\[))",  # a colour whose escape character was lost
    )
)
# Looking at one character first is several times quicker than trying every kind at every place.
CODE = rf"(?=[\x1b\x9b\\^␛&#<E\[])(?:{_KINDS_OF_CODE})"


class Stripped:
    """A text without some codes, such as a terminal's or line numbers, and the way back to the original.

    `text` has the codes removed, and `breaks` are the indexes in it at which one stood. `blanked` has spaces in their
    place, so its indexes are those of the original.
    """

    def __init__(self, original: str, codes: str) -> None:
        pieces = []
        blanks = []
        self._starts = [0]  # where each piece between two codes starts in `text`
        self._removed = [0]  # how many characters were removed before that piece
        done = 0
        for code in compiled(codes).finditer(original):
            pieces.append(original[done : code.start()])
            blanks += [pieces[-1], " " * len(code[0])]
            done = code.end()
            self._starts.append(code.start() - self._removed[-1])
            self._removed.append(self._removed[-1] + len(code[0]))
        self.text = "".join(pieces) + original[done:]
        self.breaks = set(self._starts)
        self.blanked = "".join(blanks) + original[done:]

    def in_original(self, span: Span) -> Span:
        """The same secret in the original text. Codes inside it go with it, and those around it stay."""
        start, end, label = span
        return self._original_index(start), self._original_index(end - 1) + 1, label

    def _original_index(self, index: int) -> int:
        return index + self._removed[bisect_right(self._starts, index) - 1]
