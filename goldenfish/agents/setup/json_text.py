"""Adding to JSON and deleting from it in the text, so that every other byte stays where it is, comments included."""

import json
import re
from itertools import count
from typing import Any, NamedTuple

from goldenfish.agents.setup.draft import with_line_ends_of

# The keys and indexes that lead to a value.
Place = tuple[str | int, ...]

# A string is matched first so that the // of a URL is not taken for a comment.
_STRING_OR_COMMENT = r'(?s)"(?:[^"\\]|\\.)*+"?|(//[^\r\n]*|/\*.*?(?:\*/|\Z))'
_STRING_OR_TRAILING_COMMA = r'(?s)"(?:[^"\\]|\\.)*+"?|(,)(?=\s*[]}])'


class _Member(NamedTuple):
    """Where an object's member or an array's item starts, where its key ends, and where it ends."""

    key: str | int
    start: int
    key_end: int
    end: int


def add_to_json(text: str, place: Place, value: Any) -> str:
    """Put `value` last in its container, making the objects on the way. A number as last key appends to an array."""
    text = text if without_comments(text).strip() else f"{text}{{}}\n"
    bare = plain_json(text)
    opening, members, closing, (key, *missing) = _container_of(bare, place)
    for inner in reversed(missing):
        value = {inner: value} if isinstance(inner, str) else [value]
    label = f"{json.dumps(key)}: " if isinstance(key, str) else ""
    at = len(text[:closing].rstrip())  # after any comment that follows the last member
    trailing = "," if members and "," in without_comments(text[members[-1].end : closing]) else ""
    with_comma = f"{text[: members[-1].end]},{text[members[-1].end : at]}" if members and not trailing else text[:at]
    is_one_line = "\n" not in text[opening:closing]
    if members and is_one_line:
        return f"{with_comma} {label}{json.dumps(value)}{trailing}{text[at:]}"
    step = found[1] if (found := re.search(r'\n([ \t]+)"', bare)) else "  "
    indent = _indent_at(text, members[-1].start) if members else _indent_at(text, opening) + step
    added = f"\n{label}{json.dumps(value, indent=step)}{trailing}".replace("\n", f"\n{indent}")
    added += f"\n{_indent_at(text, opening)}" if is_one_line else ""
    return with_comma + with_line_ends_of(text, added) + text[at:]


def delete_from_json(text: str, place: Place) -> str:
    """Take out the value at `place`, and each container that this leaves with nothing in it."""
    bare = plain_json(text)
    opening, members, closing, _ = _container_of(bare, place)
    index = max(index for index, member in enumerate(members) if member.key == place[-1])
    member = members[index]
    if len(members) == 1 and (comma := without_comments(text).find(",", member.end, closing)) >= 0:
        return delete_from_json(text[:comma] + text[comma + 1 :], place)
    if len(members) == 1 and place[1:] and not (text[opening + 1 : member.start] + text[member.end : closing]).strip():
        return delete_from_json(text, place[:-1])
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


def _container_of(bare: str, place: Place, start: int = 0) -> tuple[int, list[_Member], int, Place]:
    """Go into the containers on the way to `place`, as far as they exist. The text is known to parse.

    Gives where the last one opens, its members, where it closes, and the rest of `place` from there.
    """
    decoder = json.JSONDecoder()
    members: list[_Member] = []
    opening = _next_token(bare, start)
    position = _next_token(bare, opening + 1)
    while bare[position] not in "]}":
        key, key_end = decoder.raw_decode(bare, position) if bare[opening] == "{" else (len(members), position)
        members.append(_Member(key, position, key_end, decoder.raw_decode(bare, _next_token(bare, key_end))[1]))
        position = _next_token(bare, members[-1].end)
    inner = {member.key: member for member in members}.get(place[0])  # of repeated keys the last counts, as in a parser
    return _container_of(bare, place[1:], inner.key_end) if inner and place[1:] else (opening, members, position, place)


def _next_token(bare: str, start: int) -> int:
    return next(at for at in count(start) if bare[at] not in " \t\r\n,:")


def _indent_at(text: str, position: int) -> str:
    line = text[:position].rpartition("\n")[2]
    return line.removesuffix(line.lstrip(" \t"))


def without_comments(text: str) -> str:
    """Turn the comments in JSON to spaces, so that every position stays where it was."""
    return _blanked(_STRING_OR_COMMENT, text)


def plain_json(text: str) -> str:
    """Do the same to the comments and to each comma that ends a list."""
    return _blanked(_STRING_OR_TRAILING_COMMA, without_comments(text))


def _blanked(pattern: str, text: str) -> str:
    return re.sub(pattern, lambda found: re.sub(r"[^\r\n]", " ", found[0]) if found[1] else found[0], text)
