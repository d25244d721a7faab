"""Reading one section of the decision log into the bodies of its revisions."""

from typing import get_args

import orjson

from goldenfish.records.ids import short_hash
from goldenfish.records.kinds import DecisionStatus
from goldenfish.records.values import Json
from goldenfish.store.decision_log.markup import COMMENTS, DAY, EXACT, FIELDS_COMMENT, Lines, utc_day, visible_fields

# What reading a section raises if one of its comments is damaged.
DAMAGED = (ValueError, TypeError, AttributeError)


def read_section(section: Lines) -> tuple[Json, list[Json]]:
    """The body of the current revision, and those of the earlier ones."""
    body, earlier = read_comments(section)
    visible = visible_fields([(number, line) for number, line in section if not line.startswith(COMMENTS)])
    written_day = body.pop(DAY, utc_day(body))
    if (day := visible.pop("date", None)) and day != written_day:
        body["created_at"] = day
    for name, (shown, exact) in body.pop(EXACT, {}).items():
        if shown == short_hash(visible.get(name)):  # nobody has edited it since
            visible.pop(name, None)
            if exact:
                visible[name] = exact[0]
    if str(visible.get("status") or "accepted").strip().lower() not in get_args(DecisionStatus):
        from goldenfish.text.decision_words import status_of

        visible |= {"status": status_of(visible["status"]) or "proposed", "status_note": visible["status"]}
    return {**body, **visible}, earlier


def read_comments(section: Lines) -> tuple[Json, list[Json]]:
    """What the section's own comment holds, and what those of the earlier revisions hold."""
    body: Json | None = None
    earlier = []
    for _, line in section:
        if line.startswith(COMMENTS):
            value = {**orjson.loads(line.strip().partition("fish")[2].removeprefix(":was").removesuffix("-->"))}
            if body is None and line.startswith(FIELDS_COMMENT):
                body = value
            else:
                earlier.append(value)
    return body or {}, earlier
