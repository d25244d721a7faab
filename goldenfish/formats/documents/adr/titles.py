"""What a decision's title or its file's name says: the number that names it, or that it is still to be filled in."""

import re

# The number before a title: "ADR-0003:", "[Decision 3]", "3.", "0003 ".
NUMBER = re.compile(
    r"(?i)^(?:\[?(?:adr|decision)[-_ #]{0,2}\d[\d-]*+\]?\s*+[-–—:：.]?"
    r"|\d++(?:[.:：](?!\d)| [-–—] )|0\d++[ -]|adr[:：])\s*"
)
ADR_NUMBER = re.compile(r"(?i)\[?adr[-_ #]{0,2}\d")
# "ADR-7", and with a project's prefix or a team's infix, "HBR-ADR-OPS-0007".
_ADR_NAME = re.compile(r"(?i)(?<![a-z])adr[-_ #]{0,2}(?:[a-z]{1,12}-)?(\d{8}-\d+|\d+)")
_NUMBERED_FILE = re.compile(r"(?i)(?:(?:[a-z]+[-_])?adr[-_]?(?:[a-z]+-)?\d+|\d{3,})(?:[-_. ]|$)")
_LEADING_NUMBER = re.compile(r"(?i)\[?(?:decision[-_ #]{0,2})?(\d{1,4})(?!\d|-\d\d-)")

_PLACEHOLDER = re.compile(
    r"(?i)\{+[^{}]*\}+|<[^<>]*>|\[[^\[\]]*\]|(?:number\. |short )?(?:title|titel|タイトル|标题|제목)|.*\byyyy-mm-dd\b.*"
)
INDEX_NAMES = ("index", "readme", "toc")
_LONGEST_PLACEHOLDER = 300


def unnumbered(title: str) -> str:
    return NUMBER.sub("", title) or title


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


def is_placeholder(text: str) -> bool:
    return len(text) <= _LONGEST_PLACEHOLDER and bool(_PLACEHOLDER.fullmatch(text.strip("*_- ")))
