"""Telling a decision from the appendix below it. A top heading, such as `# Appendix`, begins something else.

A decision's own text may hold such a line too, and version 0.1 takes every one of them for part of the decision.
"""

from typing import get_args

from goldenfish.errors import GoldenfishError
from goldenfish.records.ids import short_hash
from goldenfish.records.kinds import DecisionStatus
from goldenfish.records.revisions import Revision
from goldenfish.records.values import Json
from goldenfish.store.decision_log.markup import (
    COMMENTS,
    EXACT,
    TOP_HEADINGS,
    Lines,
    field_heading,
    is_heading,
    outside_fences,
    top_headings,
)
from goldenfish.store.decision_log.sections import DAMAGED, read_comments, read_section

# Each try parses the section again, so a section with very many top headings must not get one for each.
_MOST_ENDS_TRIED = 20


def end_of_decision(section: Lines) -> int:
    """How many of a section's lines are the decision's. Where that cannot be told, they all are.

    Its `sum` shows where it ended when it was written. Once its text has been edited by hand, the comment still says
    how many top headings were its own.
    """
    if not any(is_heading(line, 1) for _, line in section):
        return len(section)
    headings = top_headings(section)
    for end in (len(section), *headings[-_MOST_ENDS_TRIED:]):
        if _matches_its_sum(section[:end]):
            return end
    own = _own_top_headings(section)
    if own is None:
        return len(section)
    last_field = _place_of_last_field(section)
    set_apart = (at for at in headings[own:] if at > last_field and not section[at - 1][1].strip())
    return next(set_apart, len(section))


def _matches_its_sum(section: Lines) -> bool:
    """Whether the section is as it was written, but for its status, which is what people edit most."""
    try:
        body = read_section(section)[0]
    except DAMAGED:
        return False
    claimed = body.pop("sum", None)
    rest = {name: value for name, value in body.items() if name not in ("status", "status_note")}
    as_written = (body, rest, *(rest | {"status": status} for status in get_args(DecisionStatus)))
    return claimed in map(short_hash, as_written)


def _own_top_headings(section: Lines) -> int | None:
    """None for a section that version 0.1 wrote, since it does not say. A hand-written one is taken to have none."""
    try:
        comment = read_comments(section)[0]
        if "sum" not in comment:
            return 0
        _, count = comment[EXACT][TOP_HEADINGS]
    except (*DAMAGED, KeyError):
        return None
    return count if isinstance(count, int) and count >= 0 else None


def _place_of_last_field(section: Lines) -> int:
    markup = [line if is_markup else "" for _, line, is_markup in outside_fences(section)]
    return max((at for at, line in enumerate(markup) if field_heading(line) or line.startswith(COMMENTS)), default=0)


def as_second_reading(body: Json, section: Lines) -> Json:
    """The body of a hand-written decision, put on top of what version 0.1 reads in its whole section.

    That version makes the id from the whole section, and may have stored revisions and feedback under it.
    """
    try:
        whole = Revision.read(read_section(section)[0], "decision")
    except (*DAMAGED, GoldenfishError):
        return body
    return {**body, "id": whole.id, "prev": [*whole.prev, whole.sum]}


def without_second_readings(current: list[Revision]) -> list[Revision]:
    """Of a record's heads, a second reading gives way to any real edit. It is a first revision that has an ancestor."""
    edits = [each for each in current if not (each.record.kind == "decision" and each.record.rev == 1 and each.prev)]
    return edits or current
