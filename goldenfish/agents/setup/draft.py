"""Edits to the files under one folder, held in memory until all of them are known to be possible."""

import difflib
import json
import os
import re
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.values import Json, Value
from goldenfish.core.text.decoding import encoding_of
from goldenfish.store import disk

# Parsing a harness's settings, which are JSON, JSON with comments, or TOML.


# A string is matched first so that the // of a URL is not taken for a comment.
_STRING_OR_COMMENT = r'(?s)"(?:[^"\\]|\\.)*+"?|(//[^\r\n]*|/\*.*?(?:\*/|\Z))'


def without_comments(text: str) -> str:
    """Turn the comments in JSON to spaces, so that every position stays where it was."""
    return re.sub(_STRING_OR_COMMENT, lambda found: re.sub(r"[^\r\n]", " ", found[0]) if found[1] else found[0], text)


def parse_settings(text: str, path: str, *, allows_comments: bool = False) -> Json:
    """Raises `bad_config` unless the text is empty or holds one object."""
    import tomllib

    try:
        if path.endswith(".toml"):
            return tomllib.loads(text)
        settings = json.loads((without_comments(text) if allows_comments else text).rstrip() or "{}")
    except (ValueError, RecursionError) as error:
        raise bad_settings(path, f"does not parse: {error}") from None
    if not isinstance(settings, dict):
        raise bad_settings(path, "does not hold a JSON object")
    return settings


def bad_settings(path: str, cause: str) -> GoldenfishError:
    return GoldenfishError("bad_config", f"{path} {cause}", "Repair the file, then run `goldenfish setup` again.")


# Edits to the files under one folder, held in memory until all of them are known to be possible.


class Change(Value):
    """What happens to one file, with a unified diff."""

    path: str
    action: Literal["create", "update", "remove", "unchanged"]
    diff: str


class _File(Value):
    """`before` and `after` are None where the file is absent."""

    encoding: str
    before: str | None
    after: str | None

    def encoded(self) -> bytes:
        return (self.after or "").encode(self.encoding, "surrogateescape")


class Draft:
    """A project's files may come from a stranger, so no link may lead out of it. The user's own links are followed."""

    def __init__(self, folder: str, *, is_users: bool = False) -> None:
        self.folder = os.path.realpath(folder)
        self.is_users = is_users
        self._files: dict[str, _File] = {}
        self._written: dict[str, None] = {}

    def resolve(self, path: str) -> str:
        """The path once its links are followed, so that two names for one file are one file."""
        return os.path.relpath(os.path.realpath(os.path.join(self.folder, path)), self.folder).replace(os.sep, "/")

    def is_inside(self, path: str) -> bool:
        return self.is_users or self.resolve(path).partition("/")[0] not in ("..", ".git")

    def read(self, path: str) -> str:
        """The text as drafted so far, with its own line endings. A file that is absent, or outside, is empty."""
        return (self._load(path).after or "") if self.is_inside(path) else ""

    def write(self, path: str, text: str | None) -> None:
        """Draft a file's new text, or with None its deletion."""
        if not self.is_inside(path):
            hint = "Replace the link with a file or folder inside the project, then run `goldenfish setup` again."
            raise GoldenfishError("unsafe_path", f"{path} leads outside the project's files", hint)
        self._load(path).after = text
        self._written[self.resolve(path)] = None

    def write_settings(self, path: str, text: str) -> None:
        """Draft a settings file's new text. If no setting is left in it, the file is deleted."""
        self.write(path, None if "".join(text.split()) in ("", "{}") else text)

    def changes(self) -> list[Change]:
        """List what happens to each file. A project's are named from its folder, and the user's in full."""
        prefix = self.folder if self.is_users else ""
        return [_change(os.path.join(prefix, path), self._files[path]) for path in self._written]

    def apply(self) -> None:
        for path in self._written:
            file, full_path = self._files[path], os.path.join(self.folder, path)
            if file.after == file.before:
                continue
            if file.after is not None:
                disk.replace(full_path, file.encoded())
                continue
            disk.remove(full_path)
            self._remove_empty_folders(path)

    def _remove_empty_folders(self, path: str) -> None:
        with suppress(OSError):  # the folder holds something else
            while (path := os.path.dirname(path)) and not path.startswith(".."):
                os.rmdir(os.path.join(self.folder, path))

    def _load(self, path: str) -> _File:
        path = self.resolve(path)
        if path not in self._files:
            self._files[path] = _read_file(os.path.join(self.folder, path), path)
        return self._files[path]


def _read_file(full_path: str, path: str) -> _File:
    try:
        with open(full_path, "rb") as stream:
            data = stream.read()
    except FileNotFoundError:
        return _File(encoding="utf-8", before=None, after=None)
    encoding = encoding_of(data)
    try:
        # We add only ASCII, so the bytes of a legacy encoding can pass through undecoded.
        text = data.decode(encoding, "surrogateescape")
    except UnicodeError:
        raise bad_settings(path, "is not text in UTF-8") from None
    if "\0" in text:
        raise bad_settings(path, "is not text in UTF-8")
    return _File(encoding=encoding, before=text, after=text)


def _change(path: str, file: _File) -> Change:
    if file.before == file.after:
        return Change(path=path, action="unchanged", diff="")
    before, after = (
        (text or "").encode(errors="surrogateescape").decode(errors="replace").splitlines()
        for text in (file.before, file.after)
    )
    # Little context, since the neighbouring lines of a settings file may hold keys.
    diff = "\n".join(difflib.unified_diff(before, after, f"a/{path}", f"b/{path}", n=1, lineterm="")) + "\n"
    if file.before is None:
        return Change(path=path, action="create", diff=diff)
    return Change(path=path, action="remove" if file.after is None else "update", diff=diff)


def with_line_ends_of(text: str, lines: str) -> str:
    return lines.replace("\n", "\r\n") if "\r\n" in text else lines


def append_paragraph(text: str, paragraph: str) -> str:
    """Add lines after a blank one. A file with no final line break gets none, which lets `cut_paragraph` restore it."""
    if not text:
        return f"{paragraph}\n"
    return text + with_line_ends_of(text, f"\n{paragraph}\n" if text.endswith("\n") else f"\n\n{paragraph}")


def cut_paragraph(text: str, start: int, end: int) -> str:
    """Undo `append_paragraph`, wherever the paragraph has come to lie."""
    newline = with_line_ends_of(text, "\n")
    above, (_, line_break, below) = text[:start], text[end:].partition("\n")
    if not line_break:
        return above.removesuffix(newline).removesuffix(newline)
    is_set_apart = above.endswith(("\n\n", "\n\r\n")) and (not below or below.startswith(newline))
    return (above.removesuffix(newline) if is_set_apart else above) + below


# Adding to and deleting from someone else's JSON file, leaving every other byte where it is.


Place = tuple[str | int, ...]

_SEPARATORS = re.compile(r"[\s,:]*")
_INDENT = re.compile(r"[ \t]*")


class _Member(NamedTuple):
    """Where an object's member or an array's item starts (at its key), where its value starts, and where it ends."""

    key: str | int
    start: int
    value_start: int
    end: int


def add(text: str, place: Place, value: Any) -> str:
    """Put `value` last in its container, making the objects on the way. A number as last key appends to an array."""
    text = text if without_comments(text).strip() else f"{text}{{}}\n"
    bare = without_comments(text)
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
    with_comma = f"{text[: members[-1].end]},{text[members[-1].end : at]}" if members else text[:at]
    is_one_line = "\n" not in text[opening:closing]
    if members and is_one_line:
        return f"{with_comma} {label}{json.dumps(value)}{text[at:]}"
    newline = "\r\n" if "\r\n" in text else "\n"
    step = found[1] if (found := re.search(r'\n([ \t]+)"', bare)) else "  "
    indent = _indent_at(text, members[-1].start) if members else _indent_at(text, opening) + step
    added = f"\n{label}{json.dumps(value, indent=step)}".replace("\n", newline + indent)
    return with_comma + added + (newline + _indent_at(text, opening) if is_one_line else "") + text[at:]


def delete(text: str, place: Place) -> str:
    """Take out the value at `place`, and each container that this leaves with nothing in it."""
    bare = without_comments(text)
    opening = bare.index("{")
    for key in place[:-1]:
        container = _find(bare, opening, key)
        assert container
        opening = container.value_start
    members, closing = _members(bare, opening)
    index = max(index for index, member in enumerate(members) if member.key == place[-1])
    member = members[index]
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
