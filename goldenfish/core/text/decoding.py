"""Turning bytes into text. UTF-8, UTF-16 and UTF-32 are read, and a legacy encoding is refused."""

import json
import re

from goldenfish.core.errors import GoldenfishError

NOT_UTF8 = "not UTF-8 (it may be Shift_JIS or Windows-1252); save it as UTF-8"

# A crash can leave a block of zeros where a file's first line was to go. They are damage, and show no encoding.
_UNWRITTEN = bytes(4)


def encoding_of(start: bytes) -> str:
    """Name the codec for data that begins with these bytes. Four bytes are enough."""
    return json.detect_encoding(start[:4].removeprefix(_UNWRITTEN))


def is_wide(start: bytes) -> bool:
    """Tell whether data that begins with these bytes is UTF-16 or UTF-32, and so cannot be cut at a newline byte."""
    return encoding_of(start).startswith(("utf-16", "utf-32"))


def to_utf8(data: bytes) -> bytes:
    """Recode data as UTF-8 with no byte-order mark, for a parser that reports each bad line by itself.

    This never fails. Bad bytes in UTF-8 stay as they are, and those in a wide encoding are spelt out, as `\\xff`.
    """
    errors = "backslashreplace" if is_wide(data) else "surrogateescape"
    return data.decode(encoding_of(data), errors).encode(errors=errors)


def decode_text(data: bytes, name: str) -> str:
    """Read a whole file as text with `\\n` line ends. Raises `bad_file`, with `name` and the line, for bad bytes."""
    try:
        text = data.decode(encoding_of(data))
    except UnicodeDecodeError as error:
        line = to_utf8(error.object[: error.start]).count(b"\n") + 1
        if is_wide(data):
            message = f"{name}:{line}: not UTF-8, and not valid {error.encoding.upper()} either"
            raise GoldenfishError("bad_file", message, "Save it again as UTF-8.") from None
        hint = "Convert it first, for example with: iconv -f CP932 -t UTF-8"
        raise GoldenfishError("bad_file", f"{name}:{line}: {NOT_UTF8}", hint) from None
    return text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")


def without_half_characters(json: bytes) -> bytes:
    """Put U+FFFD for each escaped half of a surrogate pair, as is left where a program has cut an emoji in two."""
    if b"\\ud" not in json and b"\\uD" not in json:
        return json
    escapes = rb"(?i)(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w"
    return re.sub(escapes, lambda found: found[1] or rb"\ufffd", json)
