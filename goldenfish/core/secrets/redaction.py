"""Replacing secrets before they reach a file.

This runs on every string that is written, and nearly all of them hold no secret. So each finder first looks for a few
characters without which it could find nothing.
"""

from bisect import bisect_right
from collections.abc import Sequence

from goldenfish.core.secrets import MARKER, WHOLE_MARKER, Span, without_private
from goldenfish.core.secrets.assignments import assigned_secrets, command_passwords
from goldenfish.core.secrets.judging import compiled, field_name, is_secret, lower_in_place, secret_names, stems_in
from goldenfish.core.secrets.own_patterns import OwnPatterns
from goldenfish.core.secrets.tokens import (
    header_credentials,
    known_tokens,
    kubernetes_secrets,
    private_keys,
    url_credentials,
)

# Removing one secret can lay bare the start of another.
_MOST_PASSES = 4
# A colour code, whose escape character is often lost in pasting, or any code after a spelled-out escape character.
_COLOUR_HINT = r"\[(?:[0-9;]+m|(?<=1[bB]\[|33\[|\^\[\[|\\e\[))"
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
_CODE = rf"(?=[\x1b\x9b\\^␛&#<E\[])(?:{_KINDS_OF_CODE})"
# What a tool puts before each line of a file: its number, its name and number as `grep` does, and a diff's mark.
_LINE_NUMBER = r"(?:>? *+\d++(?:[\t:-]|→| ?[|│])|[^\s:]{1,200}?[:-]\d++[:-]|[\w./-]{0,200}\.\w{1,8}[:-])"
_MARGIN_HINT = rf"(?m)^(?:{_LINE_NUMBER}|[+<>]|-(?! \S))"
_MARGIN = rf"(?m)^{_LINE_NUMBER}?(?:[ +]|[<>] |-(?!--\s*$|----[A-Z]))?"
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
        self._own_patterns = OwnPatterns(patterns) if patterns else None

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
        if "\x1b" in text or "\x9b" in text or ("[" in text and compiled(_COLOUR_HINT).search(text)):
            # A colour code may stand inside a secret, or be all that separates it from the next word.
            shown = _Stripped(text, _CODE)
            spans = known_tokens(shown.text, shown.breaks) + _by_surroundings(shown.text) + self._own(shown.text)
            spans = [*map(shown.in_original, spans), *known_tokens(shown.blanked)]
        else:
            spans = known_tokens(text) + _by_surroundings(text)
        spans += self._own(text)
        return _outside_markers(text, spans) if spans and MARKER in text else spans

    def _own(self, text: str) -> list[Span]:
        return self._own_patterns.matches(text) if self._own_patterns else []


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


def _by_surroundings(text: str) -> list[Span]:
    lowered = lower_in_place(text)
    spans = [*url_credentials(text), *command_passwords(text), *header_credentials(text, lowered)]
    stems = stems_in(text, lowered)
    if stems or "Private-Lines" in text:
        spans += _by_names(text, stems)
        if compiled(_MARGIN_HINT).search(text):
            bare = _Stripped(text, _MARGIN)
            spans += map(bare.in_original, _by_names(bare.text, stems))
    return spans


def _by_names(text: str, stems: list[str]) -> list[Span]:
    """These go by how lines start, or by what stands on the lines around."""
    return [*private_keys(text), *assigned_secrets(text, secret_names(text, stems)), *kubernetes_secrets(text)]


def is_secret_field(field: str, value: str) -> bool:
    """Whether a pair in structured data, such as `{"password": "hunter2x9"}`, holds a secret."""
    name = field_name(field)
    return name is not None and is_secret(name, value, is_literal=True)


class _Stripped:
    """A text without some codes, such as a terminal's or line numbers, and the way back to the original.

    `text` has the codes removed, and `breaks` are the indexes in it at which one stood. `blanked` has spaces in their
    place, so its indexes are those of the original.
    """

    def __init__(self, original: str, codes: str) -> None:
        pattern = compiled(codes)
        self.text = pattern.sub("", original)
        self.blanked = pattern.sub(lambda code: " " * len(code[0]), original)
        self._starts = [0]  # where each piece between two codes starts in `text`
        self._removed = [0]  # how many characters were removed before that piece
        for code in pattern.finditer(original):
            self._starts.append(code.start() - self._removed[-1])
            self._removed.append(self._removed[-1] + len(code[0]))
        self.breaks = set(self._starts)

    def in_original(self, span: Span) -> Span:
        """The same secret in the original text. Codes inside it go with it, and those around it stay."""
        start, end, label = span
        return self._original_index(start), self._original_index(end - 1) + 1, label

    def _original_index(self, index: int) -> int:
        return index + self._removed[bisect_right(self._starts, index) - 1]
