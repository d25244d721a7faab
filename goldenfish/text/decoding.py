"""Bytes as people save them, turned into text without guessing."""

import codecs

from goldenfish.errors import GoldenfishError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
NOT_UTF8 = "not UTF-8 (it may be Shift_JIS or Windows-1252); save it as UTF-8"


def wide_encoding(start: bytes) -> str | None:
    """The UTF-16 or UTF-32 encoding that a file's first bytes show, if any."""
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    match [byte == 0 for byte in start[:4]]:
        case [False, True, False, _] | [False, True]:
            return "utf-16-le"
        case [True, False, True, False]:
            return "utf-16-be"
    return None


def to_utf8(data: bytes) -> bytes:
    """Drop a byte-order mark and recode UTF-16 or UTF-32. Bytes that fit no such encoding come back as they are."""
    if encoding := wide_encoding(data):
        try:
            return data.decode(encoding).encode()
        except UnicodeError:
            return data
    return data.removeprefix(codecs.BOM_UTF8)


def decode_text(data: bytes, name: str) -> str:
    """A whole file as text with `\\n` line ends. A legacy encoding is refused, since a wrong guess garbles silently."""
    data = to_utf8(data)
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        hint = "Convert it first, for example with: iconv -f CP932 -t UTF-8"
        raise GoldenfishError("bad_file", f"{name}:{line}: {NOT_UTF8}", hint) from None
    return text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")
