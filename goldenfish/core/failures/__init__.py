"""Reading a failure from a log. This module is only a glance, for a hook that cannot afford to read each one."""

import re

# Nearly every failure prints one of these.
_TROUBLE = (
    *("error", "fail", "exception", "fatal", "panic", "not found", "no such", "cannot", "denied", "undefined"),
    *("エラー", "失敗", "例外"),
)
# A compiler or a linter may say only where the fault is, and what.
_LINE_AND_COLUMN = r":\d++:\d++: "
_COUNT_OF_NONE = r"\b0 (?:errors?|fail\w*)"


def sounds_like_trouble(text: str) -> bool:
    lowered = text.lower()
    if any(word in lowered for word in _TROUBLE):
        lowered = re.sub(_COUNT_OF_NONE, "", lowered)
    return any(word in lowered for word in _TROUBLE) or bool(": " in text and re.search(_LINE_AND_COLUMN, text))
