"""Our entries in a harness's settings: the hooks, the items in its lists, and the MCP server."""

import json
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple

from goldenfish.agents.setup.draft import Draft, append_paragraph, bad_settings, cut_paragraph, with_line_ends_of
from goldenfish.agents.setup.harnesses import HOOK_COMMAND, Harness, Hook, ListItems, line_without_git
from goldenfish.agents.setup.json_text import Place, add_to_json, delete_from_json, plain_json, without_comments
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.values import Json
from goldenfish.formats import as_list, as_object, as_text

_NAME = "goldenfish"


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
        settings = json.loads((plain_json(text) if allows_comments else text).rstrip() or "{}")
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
            is_bare = self._object() == self._harness.hooks_header and without_comments(self._text) == self._text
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
