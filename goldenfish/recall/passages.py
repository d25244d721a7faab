"""The stretch of a long text that best shows why it was found."""

from goldenfish.text.analyzer import spans

# These bound the work for a very long text: the characters that are searched, and the matches that are compared.
_SEARCHED = 20_000
_MOST_MATCHES = 200
# One part in so many of a passage comes before its first match.
_LEAD_PARTS = 5


def passage(text: str, terms: set[str], length: int) -> str:
    """Cut out about `length` characters that hold as many different words of the query as they can."""
    if len(text) <= length:
        return text
    matches = spans(text[:_SEARCHED], terms)[:_MOST_MATCHES]
    lead = length // _LEAD_PARTS

    def variety(at: int) -> int:
        return len({text[start:end].lower() for start, end in matches if at <= start and end <= at + length - lead})

    first_match = max((start for start, _ in matches), key=variety, default=0)
    start = _clean_start(text, max(0, min(first_match - lead, len(text) - length)), first_match)
    end = start + length
    if end < len(text) and (space := text.rfind(" ", end - lead // 2, end)) > 0:
        end = space
    opening = "…" if start else ""
    closing = "…" if end < len(text) else ""
    return opening + text[start:end].strip() + closing


def _clean_start(text: str, start: int, first_match: int) -> int:
    """Move a start forward to the first match's line, or failing that to a word."""
    line_break = text.rfind("\n", start, first_match)
    if line_break >= 0:
        return line_break + 1
    space = text.find(" ", start, first_match)
    return space + 1 if start and space >= 0 else start
