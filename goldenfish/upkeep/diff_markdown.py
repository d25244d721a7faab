"""A diff as Markdown for a pull request. Stored text is escaped, so that it stays text there."""

from goldenfish.records.kinds import Record
from goldenfish.records.values import Json, to_json
from goldenfish.session.layout import describe
from goldenfish.text.printable import one_line

_LONGEST_LINE = 400
# Of a long value, so much is shown of what comes before its first difference.
_LEAD_IN = 60
_MARKDOWN_ESCAPES = str.maketrans({sign: "\\" + sign for sign in "\\`*[]<@"})
_WHY_PINS_MATTER = "These enter the prompt of every agent in every session, so read them as you would code."


def as_markdown(heading: str, pinned: list[Record], groups: dict[str, list[Record]], fields: dict[str, Json]) -> str:
    """`fields` has the old and new values of each changed record, by its id."""
    sections = []
    if pinned:  # they are shown whole, since what is cut off would be obeyed all the same
        lines = "\n".join(_line(record, longest=None) for record in pinned)
        sections.append(f"### Pinned ({len(pinned)})\n\n{_WHY_PINS_MATTER}\n\n{lines}")
    for name, records in groups.items():
        if records:
            lines = "\n".join(_line(record) + _old_and_new(fields.get(record.id, {})) for record in records)
            sections.append(f"### {name.capitalize()} ({len(records)})\n\n{lines}")
    return "\n\n".join([f"## {_escaped(heading)}", *(sections or ["None."])])


def _line(record: Record, longest: int | None = _LONGEST_LINE) -> str:
    id = _as_code(record.id)
    if record.kind == "tombstone":
        return f"- {id} was erased"
    text = one_line(describe(record))
    why = f" (superseded by {_as_code(record.superseded_by)})" if record.superseded_by else ""
    why += f" (forgotten: {_escaped(record.forgotten_reason)})" if record.forgotten_reason else ""
    return f"- **{record.kind}** {id} {_escaped(_clipped(text, longest) if longest else text)}{why}"


def _old_and_new(fields: Json) -> str:
    lines = []
    for name, values in fields.items():
        old, new = _as_text(values["old"]), _as_text(values["new"])
        is_long = max(len(old), len(new)) > _LONGEST_LINE
        start = max(0, _first_difference(old, new) - _LEAD_IN) if is_long else 0
        lines.append(f"\n  - {_escaped(name)}: {_value(old, start)} → {_value(new, start)}")
    return "".join(lines)


def _first_difference(old: str, new: str) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((place for place, (ours, theirs) in pairs if ours != theirs), min(len(old), len(new)))


def _as_text(value: object) -> str:
    if value is None:
        return ""
    return one_line(value if isinstance(value, str) else to_json(value).decode())


def _value(text: str, start: int) -> str:
    if not text:
        return "*none*"
    return ("…" if start else "") + _escaped(_clipped(text[start:], _LONGEST_LINE))


def _clipped(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[:longest] + "…"


def _as_code(id: str) -> str:
    """A backtick cannot be escaped in a code span, and would end it."""
    return f"`{one_line(id).replace('`', '')}`"


def _escaped(text: str) -> str:
    return one_line(text).translate(_MARKDOWN_ESCAPES)
