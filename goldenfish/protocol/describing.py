"""A record on one line, as a brief, a hint or a hold gives it to a model."""

from goldenfish.core.records.kinds import Fix, Record
from goldenfish.core.records.time import local_day
from goldenfish.core.text.fitting import clip, one_line
from goldenfish.formats import BRIEF_TAG

# In characters: more than a token can stand for, more than a line can show of a field, and the two ends of an error.
_CHARACTERS_A_TOKEN = 8
_LONGEST_FIELD = 2000
_ERROR_START, _ERROR_END = 120, 180
RULE_TOKENS, _MOST_TRIGGERS = 600, 5


def describe(record: Record) -> str:
    """A record on one line, with what to do before the long details."""
    if isinstance(record, Fix):
        tried = "; ".join(record.tried)
        parts = {
            "Solution": record.solution,
            "Did not work": tried,
            "Cause": record.cause,
            "Error": both_ends(record.error or ""),
        }
        *first, last = [record.title, *(f"{label}: {text}" for label, text in parts.items() if text)]
        return " ".join([*(text if text.endswith((".", "。")) else f"{text}." for text in first), last])
    parts_first = sorted(record.parts(), key=lambda part: part[0] not in ("title", "decision", "lesson"))
    return " — ".join(text[:_LONGEST_FIELD] for _, text in parts_first)


def describe_with_id(record: Record, flags: list[str]) -> str:
    return _labelled(record, [record.kind, local_day(record.created_at), *_status(record), *flags], describe(record))


def describe_rule(rule: Record, flags: list[str]) -> str:
    """Put a pin on one line, with its triggers. Fifty must fit in a brief, so it has no kind and no date."""
    triggers = [f"before `{command}`" for command in getattr(rule, "before", ())]
    triggers += [f"for {each}" for each in rule.files]
    return as_line(_labelled(rule, [*triggers[:_MOST_TRIGGERS], *_status(rule), *flags], describe(rule)), RULE_TOKENS)


def describe_cure(fix: Record, flags: list[str]) -> str:
    """Put a fix on one short line, with what to do first and without its log."""
    solution = getattr(fix, "solution", None)
    return _labelled(fix, flags, f"{solution} Error: {fix.headline()}" if solution else fix.headline())


def _status(record: Record) -> list[str]:
    status = getattr(record, "status", "accepted")
    return [] if status == "accepted" else [status]


def _labelled(record: Record, notes: list[str], text: str) -> str:
    return f"{record.id} ({', '.join(notes)}) {text}" if notes else f"{record.id} {text}"


def as_line(text: str, tokens: int) -> str:
    """Make stored text one line of at most so many tokens, which cannot close the frame."""
    return clip(one_line(text[: tokens * _CHARACTERS_A_TOKEN]).replace(f"{BRIEF_TAG}>", "goldenfish memory>"), tokens)


def both_ends(log: str) -> str:
    """The start and the end of a long error, since either may hold the cause."""
    return log if len(log) <= _ERROR_START + _ERROR_END else f"{log[:_ERROR_START]} … {log[-_ERROR_END:]}"
