"""Shortening a long text. Redact it first, since a cut may part a secret from the name that gives it away."""

# What stands in a trimmed text for its middle, after the number of characters.
LEFT_OUT = "characters left out"
_KEY_MARK = "PRIVATE KEY-----"


def trimmed(text: str, limit: int) -> str:
    """Keep the head and tail of a long text, cut between words. Ids are made from this, so it must not change."""
    if len(text) > limit and _KEY_MARK in text:  # half a private key would no longer be recognised as one
        above, *_, below = text.split(_KEY_MARK)
        text = f"{above.rpartition('-----')[0]}[private key left out]{below if text.count(_KEY_MARK) % 2 == 0 else ''}"
    if len(text) <= limit:
        return text
    head = text[: limit // 2].rsplit(None, 1)[0]
    tail = text[-limit // 2 :].split(None, 1)[-1]
    return f"{head}\n[… {len(text) - len(head) - len(tail)} {LEFT_OUT} …]\n{tail}"
