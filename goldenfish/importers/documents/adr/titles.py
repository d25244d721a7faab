"""What a decision's title and its file's name hold besides the title itself: a number, and sometimes a date."""

import re

# The number before a title: "ADR-0003:", "[Decision 3]", "3.", "0003 ".
NUMBER = re.compile(
    r"(?i)(?:\[?(?:adr|decision)[-_ #]{0,2}\d[\d-]*+\]?\s*+[-–—:：.]?"
    r"|\d++(?:[.:：](?!\d)| [-–—] )|0\d++[ -]|adr[:：])\s*"
)
ADR_NUMBER = re.compile(r"(?i)\[?adr[-_ #]{0,2}\d")
# "ADR-7", and with a project's prefix or a team's infix, "HBR-ADR-OPS-0007".
_ADR_NAME = re.compile(r"(?i)(?<![a-z])adr[-_ #]{0,2}(?:[a-z]{1,12}-)?(\d{8}-\d+|\d+)")
_NUMBERED_FILE = re.compile(r"(?i)(?:(?:[a-z]+[-_])?adr[-_]?(?:[a-z]+-)?\d+|\d{3,})(?:[-_. ]|$)")
_LEADING_NUMBER = re.compile(r"(?i)\[?(?:decision[-_ #]{0,2})?(\d{1,4})(?!\d|-\d\d-)")
# When a log's entry was made: "[2026-01-05 09:30:00]", "**2026/01/05**" or "2026年1月5日".
STAMP = r"[\[(（*]*(\d{4}[-/.年]\d\d?[-/.月]\d\d?日?)(?:[ T]\d\d?:\d\d[\d:.]*(?: ?(?:[AP]M|UTC|Z))?)?[\])）*]*"
_STAMP_FIRST = re.compile(rf"{STAMP}[\s*:：|–—-]*")
_STAMP_LAST = re.compile(rf" ?(?:[-–—] |(?=[\[(（])){STAMP}$")
_DECISION_LABEL = re.compile(r"(?i)(?:decision|entscheidung|決定|决策|결정)\**[:：][\s*]*")


def unnumbered(title: str) -> str:
    number = NUMBER.match(title)
    rest = title[number.end() :] if number else title
    return rest or title


def without_stamp(title: str) -> tuple[str, str]:
    """Split "[2026-01-05] - Decision: Use WAL" into "Use WAL" and the day."""
    stamp = _STAMP_FIRST.match(title) or _STAMP_LAST.search(title[-100:])
    rest = title.replace(stamp[0], "", 1) if stamp else title
    label = _DECISION_LABEL.match(rest)
    return rest[label.end() if label else 0 :].strip(), stamp[1] if stamp else ""


def key_of(title: str) -> str:
    """Name a decision within a log: by its ADR number, or else by its title, since a list's "3." shifts."""
    number = NUMBER.match(title)
    return number[0] if number and ADR_NUMBER.match(title) else unnumbered(title)


def is_numbered_file(stem: str) -> bool:
    return bool(_NUMBERED_FILE.match(stem))


def is_adr_file(stem: str) -> bool:
    return is_numbered_file(stem) and bool(_ADR_NAME.search(stem))


def number_in(name: str) -> str:
    """Give the digits by which a title, a file's name or a mention numbers a record, if it does."""
    found = _ADR_NAME.search(name) if is_adr_file(name) else _ADR_NAME.match(name.lstrip("["))
    found = found or _LEADING_NUMBER.match(name.lstrip("#"))
    return found[1] if found else ""
