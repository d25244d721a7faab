"""The token estimate. It errs high, so that a budget holds for code and Japanese as well as for prose."""

_LETTERS = bytes(range(65, 91)) + bytes(range(97, 123))
_DIGITS = b"0123456789"
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
_ASCII = bytes(range(0x80))


def count_tokens(text: str) -> int:
    """An ASCII letter or space is 1/4 token, a digit 1/2, other ASCII 1, and any other character 1 1/2."""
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
