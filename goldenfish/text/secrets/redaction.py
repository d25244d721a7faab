"""Replace secrets before they reach a file.

This runs on every string that we write. So each rule finds its literal text with `str.find`, and a regular
expression is compiled, and tried at that one place, only when the literal is there.
"""

import re
from collections.abc import Iterator, Sequence

from goldenfish.text.secrets.credentials import MARKER, Span, compiled, credentials, is_secret_field, places

__all__ = ["Redactor", "is_secret_field", "pattern_problem", "redact"]

_MAX_PASSES = 4
_SLACK_HOOK = "hooks.slack.com/"

# label, the literals that a token starts with, and what follows them
_TOKENS = (
    ("aws-key", ("AKIA", "ASIA"), r"[A-Z0-9]{16}(?![A-Za-z0-9])"),
    ("github-token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"[A-Za-z0-9]{20,}"),
    ("github-token", ("github_pat_",), r"\w{30,}"),
    ("gitlab-token", ("glpat-", "glrt-", "gldt-", "glptt-"), r"[\w-]{20,}(?:\.\w\w\.\w{9})?"),
    ("slack-token", ("xox",), r"[a-z]-[A-Za-z0-9-]{15,}"),
    ("slack-token", ("xapp-",), r"\d-[A-Za-z0-9-]{15,}"),
    ("slack-webhook", (_SLACK_HOOK,), r"[a-z]+/T[A-Za-z0-9/]{20,}"),
    ("stripe-key", ("sk_live_", "rk_live_", "sk_test_", "rk_test_", "whsec_"), r"[A-Za-z0-9]{16,}"),
    ("google-key", ("AIza",), r"[\w-]{30,}"),
    ("google-token", ("ya29.", "GOCSPX-"), r"[\w-]{20,}"),
    ("anthropic-key", ("sk-ant-",), r"[\w-]{20,}"),
    ("openai-key", ("sk-",), r"(?:(?:proj|svcacct|admin|or-v1)-[\w-]{20,}|[A-Za-z0-9]{20,})"),
    ("npm-token", ("npm_",), r"[A-Za-z0-9]{30,}"),
    ("pypi-token", ("pypi-Ag",), r"[\w-]{30,}"),
    ("huggingface-token", ("hf_",), r"[A-Za-z0-9]{30,}"),
    ("sendgrid-key", ("SG.",), r"[\w-]{20,24}\.[\w-]{30,}"),
    ("jwt", ("eyJ",), r"[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*"),
)
_TOKEN_RULES = {prefix: (label, rest) for label, prefixes, rest in _TOKENS for prefix in prefixes}
# A token holds 20 token characters in a row, which few other words do.
_TOKEN_BYTES = bytes(120 if byte < 128 and (chr(byte).isalnum() or chr(byte) in "_-") else 32 for byte in range(256))
_TOKEN_RUN = b"x" * 20

_PEM_BODY = (
    r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:[\s\"'+,>#]|\\{1,2}[nr])*+"
    r"(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,80}|(?:[A-Za-z0-9+/=]|\\/){16,}+"
    r"|[A-Za-z0-9+/=.]{1,15}+(?=[\"']?(?:[\r\n]|\\{1,2}[nr]|\Z| ?-----END))))++"
    r"(?:(?:[\s\"'+,>#]|\\{1,2}[nr])*+-----END [A-Z0-9 ]{0,50}-----)?"
)


def redact(text: str, extra_patterns: Sequence[str] = ()) -> tuple[str, list[str]]:
    """The text with each secret replaced by `[REDACTED:label]`, and the distinct labels in order of appearance."""
    labels: dict[str, None] = {}
    for _ in range(_MAX_PASSES):  # removing one secret can lay bare the start of another
        spans = [*_tokens(text), *_private_keys(text), *credentials(text), *_custom(text, extra_patterns)]
        if not spans:
            break
        pieces, done = [], 0
        for start, end, label in sorted(spans, key=lambda span: span[0]):
            if start >= done:
                pieces += [text[done:start], MARKER, label, "]"]
                labels[label] = None
            done = max(done, end)
        text = "".join(pieces) + text[done:]
    return text, list(labels)


def _starts_word(text: str, at: int) -> bool:
    before = text[at - 1 : at]
    escaped = text[max(at - 2, 0) : at] in ("\\n", "\\t") or text[max(at - 3, 0) : at - 2] == "%"
    return escaped or not (before.isascii() and before.isalnum())


def _around_long_words(text: str) -> str:
    """The only parts of the text where a token's prefix can be."""
    shape = text.encode("ascii", "replace").translate(_TOKEN_BYTES)
    parts = []
    at = shape.find(_TOKEN_RUN)
    while at >= 0:
        end = shape.find(b" ", at) % (len(shape) + 1)
        parts.append(text[max(at - 8, 0) : end])
        at = shape.find(_TOKEN_RUN, end)
    return " ".join(parts)


def _tokens(text: str) -> Iterator[Span]:
    prefixes = [*filter(words.__contains__, _TOKEN_RULES)] if (words := _around_long_words(text)) else []
    if _SLACK_HOOK in text:
        prefixes.append(_SLACK_HOOK)
    for prefix in dict.fromkeys(prefixes):
        label, rest = _TOKEN_RULES[prefix]
        done = 0
        for at in places(text, prefix):
            # A JWT is tried once in each run of its characters, or "eyJ-eyJ-..." would take quadratic time.
            if at < done or not _starts_word(text, at) or (label == "jwt" and text[at - 1 : at] in ("-", "_")):
                continue
            if found := compiled(rest).match(text, at + len(prefix)):
                done = found.end()
                if len(set(found[0].lower()) - {"-", "_"}) > 1:  # not "xxxx..."
                    yield at, done, label


def _private_keys(text: str) -> Iterator[Span]:
    if "PRIVATE KEY" in text:
        for found in compiled("-----BEGIN " + _PEM_BODY).finditer(text):
            yield *found.span(), "private-key"


def _custom(text: str, patterns: Sequence[str]) -> Iterator[Span]:
    """Matches of the user's patterns, outside earlier markers so that redacting twice changes nothing."""
    if not patterns:
        return
    at = 0
    for index, piece in enumerate(compiled(r"(\[REDACTED:[a-z-]+\])").split(text) if MARKER in text else [text]):
        if index % 2 == 0:
            for pattern in patterns:
                for found in re.finditer(pattern, piece):
                    if found[0]:
                        yield at + found.start(), at + found.end(), "custom"
        at += len(piece)


def pattern_problem(pattern: str) -> str | None:
    """Why a pattern from config cannot be used, or None. Config may come from a stranger's repository."""
    from goldenfish.text.secrets.pattern_check import problem

    return problem(pattern)


class Redactor:
    """Takes secrets out, and remembers what sorts it found."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = tuple(patterns)
        self.found: list[str] = []

    def __call__(self, name: str, text: str) -> str:
        cleaned, labels = redact(text, self._patterns)
        if not labels and is_secret_field(name, text):
            cleaned, labels = "[REDACTED:secret]", ["secret"]
        self.found += labels
        return cleaned
