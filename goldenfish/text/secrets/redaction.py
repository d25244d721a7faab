"""Replacing secrets before they reach a file.

This runs on every string that is written, and nearly all of them hold no secret. So each finder is imported and run
only when the text has its cue: a few characters without which it could find nothing.
"""

from collections.abc import Sequence

from goldenfish.text.secrets.names import field_name, secret_names
from goldenfish.text.secrets.spans import MARKER, WHOLE_MARKER, Span, compiled, lower_in_place
from goldenfish.text.secrets.tokens import known_tokens

# Removing one secret can lay bare the start of another.
_MOST_PASSES = 4
# A colour code, whose escape character is often lost in pasting, or any code after a spelled-out escape character.
_COLOUR_CUE = r"\[(?:[0-9;]+m|(?<=1[bB]\[|33\[|\^\[\[|\\e\[))"
# The start of any flag that `commands` reads.
_FLAG_CUE = r"-(?<= -)-?[abBckmnpPSuUw]"


class Redactor:
    """Takes secrets out of the texts of one write, and collects their labels in `found`.

    `patterns` are the user's own. They share one time limit over all the texts, and `PatternTimeout` is raised when
    it is reached.
    """

    def __init__(self, patterns: Sequence[str]) -> None:
        self.found: list[str] = []
        self._own_patterns = None
        if patterns:
            from goldenfish.text.secrets.own_patterns import OwnPatterns

            self._own_patterns = OwnPatterns(patterns)

    def __call__(self, name: str, text: str) -> str:
        """The text without its secrets. `name` is the field or key that holds it, which may give it away."""
        cleaned = text
        for _ in range(_MOST_PASSES):
            spans = self._find(cleaned)
            if not spans:
                break
            cleaned = self._replace(cleaned, spans)
        if cleaned is text and is_secret_field(name, text):
            return self._replace(text, [(0, len(text), "secret")])
        return cleaned

    def _find(self, text: str) -> list[Span]:
        if "\x1b" in text or "\x9b" in text or ("[" in text and compiled(_COLOUR_CUE).search(text)):
            spans = self._find_through_colours(text)
        else:
            spans = known_tokens(text) + _given_away_by_surroundings(text)
        if self._own_patterns:
            spans += self._own_patterns.matches(text)
        return _outside_markers(text, spans) if spans and MARKER in text else spans

    def _find_through_colours(self, text: str) -> list[Span]:
        """A colour code may stand inside a secret, or be all that separates it from the next word."""
        from goldenfish.text.secrets.escapes import Uncoloured

        shown = Uncoloured(text)
        spans = known_tokens(shown.text, shown.breaks) + _given_away_by_surroundings(shown.text)
        if self._own_patterns:
            spans += self._own_patterns.matches(shown.text)
        return [*map(shown.in_original, spans), *known_tokens(shown.blanked)]

    def _replace(self, text: str, spans: list[Span]) -> str:
        """Spans that overlap become one marker, with the label of the first."""
        pieces = []
        done = 0
        for start, end, label in sorted(spans, key=lambda span: span[0]):
            if start >= done:
                pieces += [text[done:start], MARKER, label, "]"]
                if label not in self.found:
                    self.found.append(label)
            done = max(done, end)
        return "".join(pieces) + text[done:]


def _outside_markers(text: str, spans: list[Span]) -> list[Span]:
    """A marker looks like `user:password`, but redacting twice must change nothing."""
    in_markers = {at for marker in compiled(WHOLE_MARKER).finditer(text) for at in range(*marker.span())}
    return [span for span in spans if span[0] not in in_markers]


def _given_away_by_surroundings(text: str) -> list[Span]:
    """A single character is found many times faster than a word, so each cue's rarest is looked for first."""
    spans: list[Span] = []
    lowered = lower_in_place(text)
    if "@" in text and ":" in text:
        from goldenfish.text.secrets.urls import url_credentials

        spans += url_credentials(text)
    if "-" in text and compiled(_FLAG_CUE).search(text):
        from goldenfish.text.secrets.commands import command_passwords

        spans += command_passwords(text)
    if (
        ("b" in lowered and "bearer " in lowered)
        or ("z" in lowered and "authorization" in lowered)
        or ("=" in text and "cookie" in lowered)
    ):
        from goldenfish.text.secrets.headers import header_credentials

        spans += header_credentials(text, lowered)
    if ("Y" in text and "PRIVATE KEY" in text) or ("L" in text and "Private-Lines" in text):
        from goldenfish.text.secrets.blocks import private_keys

        spans += private_keys(text)
    if names := secret_names(text, lowered):
        from goldenfish.text.secrets.assignments import assigned_secrets

        spans += assigned_secrets(text, names)
        if "kind: Secret" in text:
            from goldenfish.text.secrets.blocks import kubernetes_secrets

            spans += kubernetes_secrets(text)
    return spans


def redact(text: str, extra_patterns: Sequence[str] = ()) -> tuple[str, list[str]]:
    """The text with each secret replaced by `[REDACTED:label]`, and the distinct labels in order of appearance."""
    redactor = Redactor(extra_patterns)
    return redactor("", text), redactor.found


def is_secret_field(field: str, value: str) -> bool:
    """Whether a pair in structured data, such as `{"password": "hunter2x9"}`, holds a secret."""
    name = field_name(field)
    if name is None:
        return False
    from goldenfish.text.secrets.judging import is_secret

    return is_secret(name, value, is_literal=True)


def pattern_problem(pattern: str) -> str | None:
    """Why a pattern from the settings cannot be used, or None if it can."""
    from goldenfish.text.secrets.own_patterns import problem_with

    return problem_with(pattern)
