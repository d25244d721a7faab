"""Keeping secrets out of what is written. `redaction` finds credentials.

This module has the part that a quiet hook needs too: what is nobody else's business, though it is no credential.
That is text marked `<private>`, and the home folder's path.
"""

import os
import re

# Where a secret starts, where it ends, and the label of its kind.
Span = tuple[int, int, str]

MARKER = "[REDACTED:"
WHOLE_MARKER = r"\[REDACTED:[a-z0-9-]+\]"
PRIVATE = f"{MARKER}private]"
_TAG = r"(?i)(?:<|&lt;)(/?)private(?:\s[^<>&]{0,80})?(?:>|&gt;)"
_SOMEONES_HOME = r"(?:/Users|/home|[A-Z]:\\Users)[/\\][^/\\\s'\"]+(?=[/\\])"


def with_markers(text: str, spans: list[Span], labels: list[str]) -> str:
    """Spans that overlap become one marker, with the label of the first. Each marker's label is added to `labels`."""
    pieces, done = [], 0
    for start, end, label in sorted(spans, key=lambda span: span[0]):
        if start >= done:
            pieces += [text[done:start], MARKER, label, "]"]
            labels.append(label)
        done = max(done, end)
    return "".join(pieces) + text[done:]


def without_private(text: str, *, even_unclosed: bool = True) -> str:
    """Put a marker in place of all that stands between `<private>` and `</private>`, which may be nested.

    A tag that is never closed hides the rest, unless it stands in backticks and so is only talked about. Logs and
    documents have such tags for other reasons, as macOS's logs do, so for them turn `even_unclosed` off.
    """
    if ("<" not in text and "&" not in text) or "private" not in text.lower():
        return text
    spans: list[Span] = []
    opened: list[re.Match[str]] = []
    for tag in re.finditer(_TAG, text):
        if not tag[1]:
            opened.append(tag)
        elif opened:
            spans.append((opened.pop().start(), tag.end(), "private"))
    for tag in opened if even_unclosed else []:
        if not text.startswith(f"`{tag[0]}`", tag.start() - 1):
            spans.append((tag.start(), len(text), "private"))
    return with_markers(text, spans, [])


def without_home(text: str, home: str) -> str:
    """Start each path in a home folder from `~`: the caller's, wherever that is, and anyone's in a usual place."""
    own = {path for path in (os.path.normpath(home), os.path.realpath(home)) if os.path.dirname(path) not in (path, "")}
    patterns = [rf"{re.escape(path)}(?![\w-]|\.\w)" for path in sorted(own, key=len, reverse=True)]
    return re.sub(rf"(?:(?<![\w.~/-])|(?<=file://)|(?<= -[IL]))(?:{'|'.join([*patterns, _SOMEONES_HOME])})", "~", text)
