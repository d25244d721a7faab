"""Reading the search line: words, and filters such as `source:mem0`."""

import re
from dataclasses import dataclass, field
from typing import Any, get_args

from goldenfish.records.kinds import KindName

KINDS: tuple[str | None, ...] = (None, *get_args(KindName))

_LISTS = {"source": "source", "tag": "tags", "file": "files", "scope": "scope", "flag": "flag"}
_DATES = ("since", "until")
_SWITCHES = ("pinned", "all")
_FILTER = re.compile(rf'(?<!\S)({"|".join([*_LISTS, *_DATES, "is"])}):(?:"([^"]*)"?|(\S*))(\s|$)')


@dataclass
class Search:
    words: str = ""
    filters: dict[str, Any] = field(default_factory=dict)


def read_search(text: str, kind: str | None = None, store: str | None = None) -> Search:
    """A filter counts once a space has ended it, since half of a name or a date would match nothing."""
    filters: dict[str, Any] = {name: value for name, value in (("kind", kind), ("store", store)) if value}
    for name, quoted, plain, ending in _FILTER.findall(text):
        if ending and (value := quoted or plain):
            _add(filters, name, value)
    words = _FILTER.sub("", text)
    return Search(words if words.strip() else "", filters)


def _add(filters: dict[str, Any], name: str, value: str) -> None:
    if name in _DATES:
        filters[name] = value
    elif name == "is" and value in _SWITCHES:
        filters[value] = True
    else:
        filters.setdefault(_LISTS.get(name, "flag"), []).append(value)


def finished(text: str) -> str:
    """Give the text with a space after a filter that is at its very end."""
    return f"{text} " if any(not ending for *_, ending in _FILTER.findall(text)) else text


def source_filter(source: str) -> str:
    return f'source:"{source}" ' if " " in source else f"source:{source} "
