"""Sharing a decision's sections out among its context, its decision and its consequences."""

import re

from goldenfish.importers.documents.outline import Section
from goldenfish.importers.source import paragraphs
from goldenfish.text.decision_words import PLAIN_HEADINGS, name_of, section_role

_FIELDS = ("context", "decision", "consequences")
# A heading that is kept inside a field must lie below the `##` that starts a decision in our own log.
_INNER_LEVEL = 3
# A whole decision in one sentence: "In the context of A, facing B, we decided for C, to achieve D, accepting E."
_Y_STATEMENT = re.compile(
    r"(?is)\bin the context of\b(?>.{1,1500}?\bfacing\b).{1,1500}?"
    r"(?P<decision>[*_]*\bwe (?:have )?(?:decided?|chose)\b)"
)
_ACCEPTING = re.compile(r"(?i)[*_]*\baccepting\b")
_LONGEST_SEARCHED = 10_000


def y_statement_in(text: str) -> re.Match[str] | None:
    """Find a Y-statement. Its group `decision` starts at "we decided"."""
    return _Y_STATEMENT.search(text, 0, _LONGEST_SEARCHED)


def prose_fields(sections: list[Section], description: str) -> dict[str, str]:
    """Put every section into the field that it names, or else into the field of the section before it."""
    texts: dict[str, list[str]] = {name: [] for name in _FIELDS}
    texts["context"].append(description)
    top = min((section.level for section in sections[1:]), default=0)
    field = outer_field = "context"
    for section in sections:
        role = section_role(section.heading)
        if section.level <= top:
            field = outer_field = role if role in texts else outer_field
        elif section.level == top + 1:  # MADR keeps the consequences inside the outcome
            field = role if role == "consequences" and outer_field == "decision" else outer_field
        only_names_the_field = role == field and name_of(section.heading) in (*PLAIN_HEADINGS, "what", "why")
        if section.level and not only_names_the_field:
            marks = "#" * (_INNER_LEVEL + max(0, section.level - top))
            texts[field].append(f"{marks} {section.heading}")
        texts[field].append(section.text)
    return _with_y_statement_split({name: paragraphs(*parts) for name, parts in texts.items()})


def _with_y_statement_split(fields: dict[str, str]) -> dict[str, str]:
    """Where a Y-statement is all that fills the context and the decision, cut it into the three fields."""
    if fields["context"] and fields["decision"]:
        return fields
    text = fields["context"] or fields["decision"]
    statement = y_statement_in(text)
    if not statement:
        return fields
    start = statement.start("decision")
    accepting = _ACCEPTING.search(text, start)
    end = accepting.start() if accepting else len(text)
    return {
        "context": text[:start].rstrip(" \n>-"),
        "decision": text[start:end].rstrip(" \n>-"),
        "consequences": paragraphs(text[end:], fields["consequences"]),
    }
