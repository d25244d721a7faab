"""Fitting text to where it goes: a budget of tokens, a terminal, or a limit on its length."""

_LETTERS = bytes(range(65, 91)) + bytes(range(97, 123))
_DIGITS = b"0123456789"
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
_ASCII = bytes(range(0x80))

# Stored text is someone else's input: it must not steer a terminal.
_CONTROLS = [code for code in (*range(0x20), *range(0x7F, 0xA0)) if chr(code) not in "\n\t"]
_DIRECTION_OVERRIDES = [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_REPLACEMENTS: dict[int, str] = {
    **{code: f"\\x{code:02x}" for code in _CONTROLS},
    **{code: f"\\u{code:04x}" for code in _DIRECTION_OVERRIDES},
    0x0D: "",
    0x2028: "\n",
    0x2029: "\n",
}

# What stands in a trimmed text for its middle, after the number of characters.
LEFT_OUT = "characters left out"
_KEY_MARK = "PRIVATE KEY-----"


def count_tokens(text: str) -> int:
    """Err high: an ASCII letter or space is 1/4 token, a digit 1/2, other ASCII 1, and any other character 1 1/2."""
    data = text.encode(errors="replace")
    wide = 0 if len(data) == len(text) else len(data.translate(None, _ASCII + _CONTINUATION_BYTES))
    narrow = len(text) - wide
    digits = len(data) - len(data.translate(None, _DIGITS))
    letters = len(data) - len(data.translate(None, _LETTERS + b" "))
    quarters = letters + 2 * digits + 4 * (narrow - letters - digits) + 6 * wide
    return -(-quarters // 4)


def clip(text: str, tokens: int) -> str:
    """The start of the text, within `tokens`, with an ellipsis where it was cut."""
    if len(text) <= 4 * tokens and count_tokens(text) <= tokens:
        return text
    shortest, longest = 0, min(len(text), 4 * tokens)
    while shortest < longest:
        middle = (shortest + longest + 1) // 2
        shortest, longest = (middle, longest) if count_tokens(text[:middle] + "…") <= tokens else (shortest, middle - 1)
    return text[:shortest].rstrip() + "…" if shortest else ""


def printable(text: str) -> str:
    """The text with control characters spelled out. Line breaks and tabs stay."""
    return text if text.isprintable() else text.translate(_REPLACEMENTS)


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def trimmed(text: str, limit: int) -> str:
    """Keep the head and tail of a long text, cut between words. Ids are made from this, so it must not change.

    Redact it first, since a cut may part a secret from the name that gives it away.
    """
    if len(text) > limit and _KEY_MARK in text:  # half a private key would no longer be recognised as one
        above, *_, below = text.split(_KEY_MARK)
        text = f"{above.rpartition('-----')[0]}[private key left out]{below if text.count(_KEY_MARK) % 2 == 0 else ''}"
    if len(text) <= limit:
        return text
    head = text[: limit // 2].rsplit(None, 1)[0]
    tail = text[-limit // 2 :].split(None, 1)[-1]
    return f"{head}\n[… {len(text) - len(head) - len(tail)} {LEFT_OUT} …]\n{tail}"


def counted(count: int, noun: str) -> str:
    plurals = {"fix": "fixes", "summary": "summaries", "feedback": "feedback reports"}
    return f"{count:,} {noun if count == 1 else plurals.get(noun, noun + 's')}"


def first_of(names: list[str], most: int, separator: str = " ") -> str:
    return separator.join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")
