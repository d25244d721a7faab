"""Stored text is someone else's input: it must not steer a terminal."""

_CONTROLS = [code for code in (*range(0x20), *range(0x7F, 0xA0)) if chr(code) not in "\n\t"]
_DIRECTION_OVERRIDES = [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_REPLACEMENTS: dict[int, str] = {
    **{code: f"\\x{code:02x}" for code in _CONTROLS},
    **{code: f"\\u{code:04x}" for code in _DIRECTION_OVERRIDES},
    0x0D: "",
    0x2028: "\n",
    0x2029: "\n",
}


def printable(text: str) -> str:
    """The text with control characters spelled out. Line breaks and tabs stay."""
    return text if text.isprintable() else text.translate(_REPLACEMENTS)


def one_line(text: str) -> str:
    return " ".join(printable(text).split())
