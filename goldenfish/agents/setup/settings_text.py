"""Parsing a harness's settings, and adding to or deleting from its JSON with every other byte left where it is."""

import json
import re
import tomllib
from typing import Any, NamedTuple

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.values import Json

Place = tuple[str | int, ...]

_SEPARATORS = re.compile(r"[\s,:]*")
_INDENT = re.compile(r"[ \t]*")
# A string is matched first so that the // of a URL is not taken for a comment.
_STRING_OR_COMMENT = r'(?s)"(?:[^"\\]|\\.)*+"?|(//[^\r\n]*|/\*.*?(?:\*/|\Z))'
_STRING_OR_TRAILING_COMMA = r'(?s)"(?:[^"\\]|\\.)*+"?|(,)(?=\s*[]}])'


def without_comments(text: str) -> str:
    """Turn the comments in JSON to spaces, so that every position stays where it was."""
    return _blanked(_STRING_OR_COMMENT, text)


def _bare(text: str) -> str:
    """Do the same to the comments and to each comma that ends a list."""
    return _blanked(_STRING_OR_TRAILING_COMMA, without_comments(text))


def _blanked(pattern: str, text: str) -> str:
    return re.sub(pattern, lambda found: re.sub(r"[^\r\n]", " ", found[0]) if found[1] else found[0], text)


def parse_settings(text: str, path: str, *, allows_comments: bool = False) -> Json:
    """Raises `bad_config` unless the text is empty or holds one object."""
    try:
        if path.endswith(".toml"):
            return tomllib.loads(text)
        settings = json.loads((_bare(text) if allows_comments else text).rstrip() or "{}")
    except (ValueError, RecursionError) as error:
        raise bad_settings(path, f"does not parse: {error}") from None
    if not isinstance(settings, dict):
        raise bad_settings(path, "does not hold a JSON object")
    return settings


def bad_settings(path: str, cause: str) -> GoldenfishError:
    return GoldenfishError("bad_config", f"{path} {cause}", "Repair the file, then run `goldenfish setup` again.")


class _Member(NamedTuple):
    """Where an object's member or an array's item starts (at its key), where its value starts, and where it ends."""

    key: str | int
    start: int
    value_start: int
    end: int


def add(text: str, place: Place, value: Any) -> str:
    """Put `value` last in its container, making the objects on the way. A number as last key appends to an array."""
    text = text if without_comments(text).strip() else f"{text}{{}}\n"
    bare = _bare(text)
    opening = bare.index("{")
    depth = 0
    while depth < len(place) - 1 and (member := _find(bare, opening, place[depth])):
        opening, depth = member.value_start, depth + 1
    for key in reversed(place[depth + 1 :]):
        value = {key: value} if isinstance(key, str) else [value]
    label = f"{json.dumps(place[depth])}: " if isinstance(place[depth], str) else ""
    return _insert(text, bare, opening, label, value)


def _insert(text: str, bare: str, opening: int, label: str, value: Any) -> str:
    members, closing = _members(bare, opening)
    at = len(text[:closing].rstrip())  # after any comment that follows the last member
    trailing = "," if members and "," in without_comments(text[members[-1].end : closing]) else ""
    with_comma = f"{text[: members[-1].end]},{text[members[-1].end : at]}" if members and not trailing else text[:at]
    is_one_line = "\n" not in text[opening:closing]
    if members and is_one_line:
        return f"{with_comma} {label}{json.dumps(value)}{trailing}{text[at:]}"
    newline = "\r\n" if "\r\n" in text else "\n"
    step = found[1] if (found := re.search(r'\n([ \t]+)"', bare)) else "  "
    indent = _indent_at(text, members[-1].start) if members else _indent_at(text, opening) + step
    added = f"\n{label}{json.dumps(value, indent=step)}{trailing}".replace("\n", newline + indent)
    return with_comma + added + (newline + _indent_at(text, opening) if is_one_line else "") + text[at:]


def delete(text: str, place: Place) -> str:
    """Take out the value at `place`, and each container that this leaves with nothing in it."""
    bare = _bare(text)
    opening = bare.index("{")
    for key in place[:-1]:
        container = _find(bare, opening, key)
        assert container
        opening = container.value_start
    members, closing = _members(bare, opening)
    index = max(index for index, member in enumerate(members) if member.key == place[-1])
    member = members[index]
    if len(members) == 1 and (comma := without_comments(text).find(",", member.end, closing)) >= 0:
        return delete(text[:comma] + text[comma + 1 :], place)
    if len(members) == 1 and place[1:] and not (text[opening + 1 : member.start] + text[member.end : closing]).strip():
        return delete(text, place[:-1])
    if index + 1 < len(members):
        comma = bare.index(",", member.end)
        return text[: member.start] + (text[member.end : comma] + text[comma + 1 :]).lstrip()
    start = len(text[: member.start].rstrip())
    if text[start - 1] != bare[start - 1] and "\n" not in text[member.end : closing]:
        start = member.start  # the line break still has a comment to end
    if index == 0:
        return text[:start] + text[member.end :]
    comma = bare.index(",", members[index - 1].end)
    return text[:comma] + text[comma + 1 : start] + text[member.end :]


def _find(bare: str, opening: int, key: str | int) -> _Member | None:
    # Of repeated keys the last counts, as it does for a parser.
    return next((member for member in reversed(_members(bare, opening)[0]) if member.key == key), None)


def _members(bare: str, opening: int) -> tuple[list[_Member], int]:
    """The members of the container that opens here, and where it closes. The text is known to parse."""
    decoder = json.JSONDecoder()
    members: list[_Member] = []
    position = _past(_SEPARATORS, bare, opening + 1)
    while bare[position] not in "]}":
        key, value_start = len(members), position
        if bare[opening] == "{":
            key, key_end = decoder.raw_decode(bare, position)
            value_start = _past(_SEPARATORS, bare, key_end)
        members.append(_Member(key, position, value_start, decoder.raw_decode(bare, value_start)[1]))
        position = _past(_SEPARATORS, bare, members[-1].end)
    return members, position


def _past(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position


def _indent_at(text: str, position: int) -> str:
    line_start = text.rfind("\n", 0, position) + 1
    return text[line_start : _past(_INDENT, text, line_start)]
