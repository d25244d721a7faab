"""Replacing secrets before they reach a file.

This runs on every string that is written, and nearly all of them hold no secret. So each finder first looks for a few
characters without which it could find nothing.
"""

import re
from bisect import bisect_right
from collections.abc import Sequence

from goldenfish.core.secrets import MARKER, WHOLE_MARKER, Span, tokens, with_markers, without_private
from goldenfish.core.secrets.assignments import assigned_secrets, command_passwords
from goldenfish.core.secrets.judging import compiled, field_name, is_secret, lower_in_place, stems_in
from goldenfish.core.secrets.own_patterns import OwnPatterns

# Removing one secret can lay bare the start of another.
_MOST_PASSES = 4
# A colour code, whose escape character is often lost in pasting, or any code after a spelled-out escape character.
_COLOUR_HINT = r"\[(?:[0-9;]+m|(?<=1[bB]\[|33\[|\^\[\[|\\e\[))"
# The escape character, and the ways in which JSON, source code, shells, `cat -v` and XML spell it.
_ESCAPE = r"(?:\x1b|\\{1,4}(?:x1[bB]|u001[bB]|u\{1[bB]\}|0?33|[eE])|\^\[|␛|&?#(?:x1[bB]|27);?|<?ESC>?)"
_KINDS_OF_CODE = (
    rf"(?:{_ESCAPE}\[|\x9b)(?!REDACTED:)[0-9;:?]{{0,40}}[A-Za-z]"  # a colour, or a move of the cursor
    rf"|{_ESCAPE}(?:\(B|\]8;;|\]\d;)|\x1b[\\78=>]"  # a character set, the start of a link or title, or a short code
    r"|\[(?:[0-9;]{1,40}m|[mK](?=\[))"  # a colour whose escape character was lost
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
            cleaned = with_markers(cleaned, spans, labels)
        if not labels and (field := field_name(name)) and is_secret(field, text, is_literal=True):
            cleaned = with_markers(text, [(0, len(text), "secret")], labels)
        if is_label and not labels:
            self._clean_labels.add((name, text))
        self.found += dict.fromkeys(labels)
        return cleaned

    def _find(self, text: str) -> list[Span]:
        if "\x1b" in text or "\x9b" in text or ("[" in text and compiled(_COLOUR_HINT).search(text)):
            # A colour code may stand inside a secret, or be all that separates it from the next word.
            shown = _Stripped(text, _CODE)
            spans = tokens.known_tokens(shown.text, shown.breaks) + _by_surroundings(shown.text) + self._own(shown.text)
            blanked = compiled(_CODE).sub(lambda code: " " * len(code[0]), text)
            spans = [*map(shown.in_original, spans), *tokens.known_tokens(blanked)]
        else:
            spans = tokens.known_tokens(text) + _by_surroundings(text)
        spans += self._own(text)
        return _outside_markers(text, spans) if spans and MARKER in text else spans

    def _own(self, text: str) -> list[Span]:
        return self._own_patterns.matches(text) if self._own_patterns else []


def _outside_markers(text: str, spans: list[Span]) -> list[Span]:
    """A marker looks like `user:password`, but redacting twice must change nothing."""
    in_markers = {at for marker in compiled(WHOLE_MARKER).finditer(text) for at in range(*marker.span())}
    return [span for span in spans if span[0] not in in_markers]


def _by_surroundings(text: str) -> list[Span]:
    lowered = lower_in_place(text)
    spans = [*tokens.url_credentials(text), *command_passwords(text), *tokens.header_credentials(text, lowered)]
    stems = stems_in(text, lowered)
    if stems or "Private-Lines" in text:
        spans += _by_names(text, stems)
        if compiled(_MARGIN_HINT).search(text):
            bare = _Stripped(text, _MARGIN)
            spans += map(bare.in_original, _by_names(bare.text, stems))
    return spans


def _by_names(text: str, stems: list[str]) -> list[Span]:
    """These go by how lines start, or by what stands on the lines around."""
    return [*tokens.private_keys(text), *assigned_secrets(text, stems), *tokens.kubernetes_secrets(text)]


class _Stripped:
    """A text without some codes, such as a terminal's or line numbers, and the way back to the original.

    `text` has the codes removed, and `breaks` are the indexes in it at which one stood.
    """

    def __init__(self, original: str, codes: str) -> None:
        self._starts = [0]  # where each piece between two codes starts in `text`
        self._removed = [0]  # how many characters were removed before that piece
        self.text = compiled(codes).sub(self._remove, original)
        self.breaks = set(self._starts)

    def _remove(self, code: re.Match[str]) -> str:
        self._starts.append(code.start() - self._removed[-1])
        self._removed.append(self._removed[-1] + len(code[0]))
        return ""

    def in_original(self, span: Span) -> Span:
        """The same secret in the original text. Codes inside it go with it, and those around it stay."""
        start, end, label = span
        before, through = (self._removed[bisect_right(self._starts, at) - 1] for at in (start, end - 1))
        return start + before, end + through, label
