"""The stretch of a long text that best shows why it was found."""

from goldenfish.text.analyzer import spans

_SEARCHED = 20_000


def passage(text: str, terms: set[str], length: int) -> str:
    """About `length` characters holding as many of the query's words as they can."""
    if len(text) <= length:
        return text
    found = spans(text[:_SEARCHED], terms)[:200]
    lead = length // 5

    def variety(at: int) -> int:
        return len({text[start:end].lower() for start, end in found if at <= start and end <= at + length - lead})

    first = max((start for start, _ in found), key=variety, default=0)
    start = max(0, min(first - lead, len(text) - length))
    # Begin at a line, failing that at a word, where one is near.
    start = max(text.rfind("\n", start, first) + 1, 0) or (start and (text.find(" ", start, first) + 1 or start))
    end = start + length
    if end < len(text) and (space := text.rfind(" ", end - lead // 2, end)) > 0:
        end = space
    return ("…" if start else "") + text[start:end].strip() + ("…" if end < len(text) else "")
