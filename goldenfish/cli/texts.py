"""The texts of a call: `-` is read from standard input, and an argument is made valid Unicode."""

import os
import sys
from typing import Any

from goldenfish import limits
from goldenfish.errors import GoldenfishError, invalid
from goldenfish.records.values import Json
from goldenfish.text.decoding import NOT_UTF8, decode_text, to_utf8

# These are not texts: `import -` streams standard input itself, and a path is the system's to spell.
_PATHS = ("paths", "dir", "for_folder", "base", "ours", "theirs")
# The failure in a log can still be found among so many unreadable bytes, or so large a share of them. A log with more
# is in another encoding, and would be garbled.
_STRAY_BYTES = 4
_STRAY_SHARE = 0.01


def with_texts_read(values: Json) -> Json:
    reader = _Reader()
    return {name: reader.read(name, value) for name, value in values.items()}


class _Reader:
    """Reads the values of one call, of which only one can come from standard input."""

    def __init__(self) -> None:
        self._piped_name: str | None = None

    def read(self, name: str, value: Any) -> Any:
        if isinstance(value, list):
            return [self.read(name, item) for item in value]
        if not isinstance(value, str) or name in _PATHS:
            return value
        if name == "set":  # `edit --set FIELD=-`
            field, equals, text = value.partition("=")
            return _as_unicode(name, field) + equals + self._text(field, text)
        return self._text(name, value)

    def _text(self, name: str, text: str) -> str:
        if text != "-":
            return _as_unicode(name, text)
        if self._piped_name is not None:
            message = f"both {self._piped_name} and {name} are `-`"
            raise GoldenfishError("usage", message, "Only one value can come from standard input.")
        self._piped_name = name
        return _standard_input(name).rstrip("\n")


def _as_unicode(name: str, text: str) -> str:
    """Python keeps the bytes of an argument that the locale cannot read as surrogates. Those must be UTF-8."""
    if text.isascii() or not any("\udc80" <= character <= "\udcff" for character in text):
        return text
    try:
        return os.fsencode(text).decode()
    except UnicodeError:
        raise invalid(f"{name}: is not UTF-8 (it may be Shift_JIS or Windows-1252)", "Pass it as UTF-8.") from None


def _standard_input(name: str) -> str:
    data = sys.stdin.buffer.read(limits.INPUT_BYTES + 1)
    if len(data) > limits.INPUT_BYTES:
        limit = f"{limits.INPUT_BYTES // limits.MEGABYTE} MB"
        raise limits.too_large("standard input", limit, "Pipe it through `tail`.")
    refusal = invalid(f"{name}: standard input is {NOT_UTF8}", "Pipe it through `iconv -f CP932 -t UTF-8`.")
    try:
        return decode_text(data, "standard input")
    except GoldenfishError:
        if name != "error":
            raise refusal from None
    log = to_utf8(data).decode(errors="replace")
    if log.count("\ufffd") > max(_STRAY_BYTES, len(log) * _STRAY_SHARE):
        raise refusal
    return log.replace("\r\n", "\n")
