"""The number and the date in a decision's title or file name, and which record a link or a number means."""

import os
import re
from urllib.parse import unquote

from goldenfish.core.text.decision_words import mentions_in
from goldenfish.formats.source import STDIN, TEXT_SUFFIXES, Source, located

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


def numbered_neighbours(source: Source) -> list[str]:
    """List the names of the numbered documents beside this one. None is opened."""
    if source.path == STDIN:
        return []
    folder, own_name = os.path.split(located(source.path, source.caller))
    try:
        names = [name for name in os.listdir(folder) if name.lower().endswith(TEXT_SUFFIXES) and name != own_name]
    except OSError:  # a file can be readable in a folder that cannot be listed
        return []
    return sorted(name for name in names if is_numbered_file(name))


def neighbour_meant(words: str, source: Source) -> Source | None:
    """Find the file that words such as "[Queues](0009-queues.md)" or "ADR-9" name, unless several could be meant."""
    names = numbered_neighbours(source)
    text = unquote(words)
    linked = [name for name in names if re.search(rf"(?<![\w-]){re.escape(os.path.splitext(name)[0])}(?![\w-])", text)]
    if linked:
        return source.beside(min(linked, key=lambda name: text.find(os.path.splitext(name)[0])))
    number = number_meant(words)
    numbered = [name for name in names if number and _numbers_it(name, number)]
    return source.beside(numbered[0]) if len(numbered) == 1 else None


def number_meant(words: str) -> str:
    """Give the number of the first record that some words mention, without its leading zeros."""
    mentions = [words] if words.strip().isdecimal() else mentions_in(words)
    return number_in(mentions[0].strip()).lstrip("0") if mentions else ""


def _numbers_it(name: str, number: str) -> bool:
    return number_in(name).lstrip("0") == number or name.startswith(f"{number}-")
