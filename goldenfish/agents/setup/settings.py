"""Our entries in a harness's settings: the hooks, the items in its lists, and the MCP server.

They are added and deleted in the text, so that every other byte stays where it is.
"""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import reduce
from itertools import count
from operator import getitem
from typing import Any, NamedTuple

from goldenfish.agents.setup.draft import Draft, append_paragraph, bad_settings, cut_paragraph, with_line_ends_of
from goldenfish.agents.setup.harnesses import HOOK_COMMAND, Harness, Hook, ListItems, line_without_git
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.values import Json
from goldenfish.formats import as_list, as_object, as_text

# The keys and indexes that lead to a value.
Place = tuple[str | int, ...]

_NAME = "goldenfish"
# A string is matched first so that the // of a URL is not taken for a comment.
_STRING_OR_COMMENT = r'(?s)"(?:[^"\\]|\\.)*+"?|(//[^\r\n]*|/\*.*?(?:\*/|\Z))'
_STRING_OR_TRAILING_COMMA = r'(?s)"(?:[^"\\]|\\.)*+"?|(,)(?=\s*[]}])'


class _Handler(NamedTuple):
    """A command of ours. `place` leads to it, and `whole` to what goes with it: its group, if it is alone there."""

    place: Place
    whole: Place
    command: str
    matcher: str
    body: Json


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


class Settings:
    """One file of a harness's settings. Its text is changed here, and then written to the draft."""

    def __init__(self, draft: Draft, harness: Harness, path: str) -> None:
        self._draft = draft
        self._harness = harness
        self.path = path
        self._text = draft.read(path)

    def add_items(self, ours: ListItems) -> None:
        """Put our items into a list, such as that of the commands that need no approval."""
        present = self._list(*ours.place)
        for item in ours.items if present else [*ours.defaults, *ours.items]:
            if item not in present:
                self._add((*ours.place, 0), item)
        self._draft.write(self.path, self._text)

    def remove_items(self, ours: ListItems) -> None:
        present = self._list(*ours.place)
        others = [item for item in present if item not in ours.items]
        if others != present:
            for index, item in reversed(list(enumerate(present))):
                # Where only the defaults would be left, the list says nothing.
                if item in ours.items or others == list(ours.defaults):
                    self._text = delete_from_json(self._text, (*ours.place, index))
            self._write_what_is_left()

    def _write_what_is_left(self) -> None:
        self._draft.write(self.path, None if "".join(self._text.split()) in ("", "{}") else self._text)

    def _add(self, place: Place, value: Any) -> None:
        if self.path.endswith(".toml"):
            import tomlkit  # heavy

            document: Any = tomlkit.parse(self._text)
            written = f"{{{', '.join(_toml_lines(value))}}}" if isinstance(value, dict) else json.dumps(value)
            reduce(getitem, place[:-1], document)[place[-1]] = tomlkit.value(written)
            self._text = document.as_string()
        else:
            self._text = add_to_json(self._text, place, value)

    def _object(self, *place: str, called: str = "an object") -> Json:
        found = parse_settings(self._text, self.path, allows_comments=self._harness.allows_comments)
        for name in place:
            found = found.get(name, {})
            if not isinstance(found, dict):
                raise bad_settings(self.path, f"has a `{name}` that is not {called}")
        return found

    def _list(self, *place: str) -> list[Any]:
        found = self._object(*place[:-1]).get(place[-1], [])
        if not isinstance(found, list):
            raise bad_settings(self.path, f"has a `{'.'.join(place)}` that is not a list")
        return found


class HookSettings(Settings):
    def __init__(self, draft: Draft, harness: Harness, path: str, user_flag: str = "--user") -> None:
        super().__init__(draft, harness, path)
        # By its flag, a hook can tell that the project's own has answered the same event.
        self._command = f"{HOOK_COMMAND} {harness.name}{f' {user_flag}' if draft.is_users else ''}"
        self._line = harness.hook_line(self._command)

    def install(self, *, prompt_hook: bool) -> None:
        """Add the hooks that are missing. One that someone has tuned, or wrapped in a command of their own, stays."""
        harness, optional = self._harness, self._harness.prompt_hook
        if optional and not prompt_hook:
            self._delete_ours(optional.event)
        self._renew_ours()
        for name, value in harness.hooks_header.items():
            if name not in self._object():
                self._add((name,), value)
        for hook in (*harness.hooks, optional) if optional and prompt_hook else harness.hooks:
            first_tool = hook.matcher.partition("|")[0]  # an entry that runs for this stands for the whole hook
            matchers = (handler.matcher for handler in self._our_handlers(hook.event))
            if not any(first_tool in matcher or matcher in ("", "*", ".*") for matcher in matchers):
                entry = ({"matcher": hook.matcher} if hook.matcher else {}) | harness.hook_entry(hook, self._line)
                self._add(("hooks", hook.event, len(self._list("hooks", hook.event))), entry)
        self._draft.write(self.path, self._text)

    def remove(self) -> list[str]:
        """Take out the hooks that `setup` wrote. Returns notes."""
        if self._delete_ours(*self._object("hooks")):
            is_bare = self._object() == self._harness.hooks_header and _without_comments(self._text) == self._text
            self._draft.write(self.path, None if is_bare else self._text)
        if HOOK_COMMAND in self._text:
            return [f"{self.path} still runs `{HOOK_COMMAND}` in a command that setup did not write."]
        return []

    def _renew_ours(self) -> None:
        """Give the hooks that an earlier release wrote today's line and environment."""
        self._text = self._text.replace(json.dumps(line_without_git(self._command)), json.dumps(self._line))
        entry = self._harness.hook_entry(Hook(""), self._line)
        wanted = entry.get("hooks", [entry])[0]
        for handler in self._our_handlers(*self._object("hooks")):
            if handler.command == self._line and "env" in wanted and "env" not in handler.body:
                self._add((*handler.place, "env"), wanted["env"])

    def _delete_ours(self, *events: str) -> bool:
        written = (self._command, self._line, line_without_git(self._command))
        ours = [handler for handler in self._our_handlers(*events) if handler.command in written]
        for handler in reversed(ours):
            self._text = delete_from_json(self._text, handler.whole)
        return bool(ours)

    def _our_handlers(self, *events: str) -> Iterator[_Handler]:
        hooks = self._object("hooks")
        for event in events:
            for index, entry in enumerate(map(as_object, as_list(hooks.get(event)))):
                group = as_list(entry.get("hooks", [entry]))
                for inner, handler in enumerate(map(as_object, group)):
                    if HOOK_COMMAND in (command := as_text(handler.get("command") or handler.get("bash"))):
                        outer = ("hooks", event, index)
                        place = (*outer, "hooks", inner) if "hooks" in entry else outer
                        whole = outer if len(group) == 1 else place
                        yield _Handler(place, whole, command, as_text(entry.get("matcher")), handler)


class ServerSettings(Settings):
    def __init__(self, draft: Draft, harness: Harness) -> None:
        super().__init__(draft, harness, next(filter(draft.read, harness.mcp_files), harness.mcp_files[0]))

    @property
    def is_installed(self) -> bool:
        return _NAME in self._text and _NAME in self._servers()

    def install(self) -> None:
        """Someone may have changed an entry that is there already, so it only gains the settings that it lacks."""
        harness, present = self._harness, self._servers().get(_NAME)
        if present is None:
            self._add_server()
        for name, value in harness.mcp_server.items():
            if isinstance(present, dict) and name not in present and name not in ("args", "type", "command"):
                self._add((harness.mcp_key, _NAME, name), value)
        for name, value in harness.mcp_settings.items():
            if name not in self._object():  # a top-level key has to come before every table
                self._text = self._top_line(name, value) + self._text
        self._draft.write(self.path, self._text)

    def remove(self) -> None:
        harness, table = self._harness, with_line_ends_of(self._text, self._table())
        for name, value in harness.mcp_settings.items():
            self._text = self._text.replace(self._top_line(name, value), "")
        if not self.path.endswith(".toml"):
            self._text = delete_from_json(self._text, (harness.mcp_key, _NAME))
        elif self._servers()[_NAME] == harness.mcp_server and (start := self._text.find(table)) >= 0:
            self._text = cut_paragraph(self._text, start, start + len(table))
        else:
            import tomlkit  # heavy

            document = tomlkit.parse(self._text)
            del document[harness.mcp_key][_NAME]
            self._text = document.as_string()
        self._write_what_is_left()

    def _add_server(self) -> None:
        if self.path.endswith(".toml"):
            with suppress(GoldenfishError):  # the servers are an inline table, which no later header may extend
                appended = append_paragraph(self._text, self._table())
                parse_settings(appended, self.path)
                self._text = appended
                return
        self._add((self._harness.mcp_key, _NAME), self._harness.mcp_server)

    def _servers(self) -> Json:
        return self._object(self._harness.mcp_key, called="a table of servers")

    def _top_line(self, name: str, value: int) -> str:
        return with_line_ends_of(self._text, f"{name} = {value}  # wait for the goldenfish server\n")

    def _table(self) -> str:
        return "\n".join((f"[{self._harness.mcp_key}.{_NAME}]", *_toml_lines(self._harness.mcp_server)))


def _toml_lines(table: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _toml_lines(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name} = {json.dumps(value)}"


class _Member(NamedTuple):
    """Where an object's member or an array's item starts, where its key ends, and where it ends."""

    key: str | int
    start: int
    key_end: int
    end: int


def add_to_json(text: str, place: Place, value: Any) -> str:
    """Put `value` last in its container, making the objects on the way. A number as last key appends to an array."""
    text = text if _without_comments(text).strip() else f"{text}{{}}\n"
    bare = _bare(text)
    opening, members, closing, (key, *missing) = _container_of(bare, place)
    for inner in reversed(missing):
        value = {inner: value} if isinstance(inner, str) else [value]
    label = f"{json.dumps(key)}: " if isinstance(key, str) else ""
    at = len(text[:closing].rstrip())  # after any comment that follows the last member
    trailing = "," if members and "," in _without_comments(text[members[-1].end : closing]) else ""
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
    bare = _bare(text)
    opening, members, closing, _ = _container_of(bare, place)
    index = max(index for index, member in enumerate(members) if member.key == place[-1])
    member = members[index]
    if len(members) == 1 and (comma := _without_comments(text).find(",", member.end, closing)) >= 0:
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


def _without_comments(text: str) -> str:
    """Turn the comments in JSON to spaces, so that every position stays where it was."""
    return _blanked(_STRING_OR_COMMENT, text)


def _bare(text: str) -> str:
    """Do the same to the comments and to each comma that ends a list."""
    return _blanked(_STRING_OR_TRAILING_COMMA, _without_comments(text))


def _blanked(pattern: str, text: str) -> str:
    return re.sub(pattern, lambda found: re.sub(r"[^\r\n]", " ", found[0]) if found[1] else found[0], text)
