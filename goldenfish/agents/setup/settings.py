"""Our entries in a harness's settings: the hooks, the items in its lists, and the MCP server."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple

from goldenfish.agents.setup.draft import Draft, append_paragraph, cut_paragraph, with_line_ends_of
from goldenfish.agents.setup.harnesses import (
    HOOK_COMMAND,
    Harness,
    Hook,
    Installation,
    ListItems,
    line_without_git,
)
from goldenfish.agents.setup.settings_text import Place, add, bad_settings, delete, parse_settings, without_comments
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.values import Json
from goldenfish.formats.harnesses import user_folder
from goldenfish.formats.loose import as_list, as_object, as_text
from goldenfish.store.places import home_of

_NAME = "goldenfish"


class _Handler(NamedTuple):
    """A command of ours. `place` leads to it, and `whole` to what goes with it: its group, if it is alone there."""

    place: Place
    whole: Place
    command: str
    matcher: str
    body: Json


def users_draft(harness: Harness, environment: Mapping[str, str]) -> Draft:
    return Draft(user_folder(harness.name, home_of(environment), environment), is_users=True)


def installation_in(draft: Draft, harness: Harness) -> Installation:
    return harness.for_user if draft.is_users else harness.in_project


def is_connected(draft: Draft, harness: Harness) -> bool:
    """Whether a project, or the user, has our hooks for this harness."""
    return HOOK_COMMAND in draft.read(installation_in(draft, harness).hooks_file)


class HookSettings:
    def __init__(self, draft: Draft, harness: Harness, path: str, user_flag: str = "--user") -> None:
        self._draft = draft
        self._harness = harness
        self._path = path
        self._text = draft.read(path)
        # By its flag, a hook can tell that the project's own has answered the same event.
        self._command = f"{HOOK_COMMAND} {harness.name}{f' {user_flag}' if draft.is_users else ''}"
        self._line = harness.hook_line(self._command)

    def install(self, *, prompt_hook: bool) -> None:
        """Add the hooks that are missing. One that someone has tuned, or wrapped in a command of their own, stays."""
        wanted = list(self._harness.hooks)
        if optional := self._harness.prompt_hook:
            if prompt_hook:
                wanted.append(optional)
            else:
                self._delete_ours(optional.event)
        self._renew_ours()
        for name, value in self._harness.hooks_header.items():
            if name not in self._settings():
                self._text = add(self._text, (name,), value)
        for hook in wanted:
            if not any(_covers(handler.matcher, hook) for handler in self._our_handlers(hook.event)):
                self._add(hook)
        self._draft.write(self._path, self._text)

    def remove(self) -> list[str]:
        """Take out the hooks that `setup` wrote. Returns notes."""
        original = self._text
        for event in self._events():
            self._delete_ours(event)
        if self._text != original:
            is_bare = self._settings() == self._harness.hooks_header and without_comments(self._text) == self._text
            self._draft.write(self._path, None if is_bare else self._text)
        if HOOK_COMMAND in self._text:
            return [f"{self._path} still runs `{HOOK_COMMAND}` in a command that setup did not write."]
        return []

    def _renew_ours(self) -> None:
        """Give the hooks that an earlier release wrote today's line and environment."""
        self._text = self._text.replace(json.dumps(line_without_git(self._command)), json.dumps(self._line))
        entry = self._harness.hook_entry(Hook(""), self._line)
        wanted = entry.get("hooks", [entry])[0]
        for event in self._events():
            for handler in self._our_handlers(event):
                if handler.command == self._line and "env" in wanted and "env" not in handler.body:
                    self._text = add(self._text, (*handler.place, "env"), wanted["env"])

    def _add(self, hook: Hook) -> None:
        if not isinstance(self._events().get(hook.event, []), list):
            raise bad_settings(self._path, f"has a `hooks.{hook.event}` that is not a list")
        entry = self._harness.hook_entry(hook, self._line)
        if hook.matcher:
            entry = {"matcher": hook.matcher, **entry}
        self._text = add(self._text, ("hooks", hook.event, 0), entry)

    def _delete_ours(self, event: str) -> None:
        written = (self._command, self._line, line_without_git(self._command))
        for handler in reversed(list(self._our_handlers(event))):
            if handler.command in written:
                self._text = delete(self._text, handler.whole)

    def _settings(self) -> Json:
        return parse_settings(self._text, self._path, allows_comments=self._harness.allows_comments)

    def _events(self) -> Json:
        events = self._settings().get("hooks", {})
        if not isinstance(events, dict):
            raise bad_settings(self._path, "has a `hooks` that is not an object")
        return events

    def _our_handlers(self, event: str) -> Iterator[_Handler]:
        for index, entry in enumerate(as_list(self._events().get(event))):
            if not isinstance(entry, dict):
                continue
            group = as_list(entry.get("hooks", [entry]))
            for inner, handler in enumerate(group):
                command = as_text(as_object(handler).get("command") or as_object(handler).get("bash"))
                if HOOK_COMMAND in command:
                    outer = ("hooks", event, index)
                    place = (*outer, "hooks", inner) if "hooks" in entry else outer
                    whole = outer if len(group) == 1 else place
                    yield _Handler(place, whole, command, as_text(entry.get("matcher")), handler)


def _covers(matcher: str, hook: Hook) -> bool:
    """Whether an entry with this matcher stands for a hook, going by the first tool that the hook names."""
    return not hook.matcher or matcher in ("", "*", ".*") or hook.matcher.partition("|")[0] in matcher


# Items in lists, such as the commands that need no approval


def add_items(draft: Draft, harness: Harness, wanted: ListItems) -> None:
    if not wanted.items:
        return
    text, present = draft.read(wanted.path), _present(draft, harness, wanted)
    items = wanted.items if present else [*wanted.defaults, *wanted.items]
    for item in items:
        if item not in present:
            text = add(text, (*wanted.place, 0), item)
    draft.write(wanted.path, text)


def remove_items(draft: Draft, harness: Harness, unwanted: ListItems) -> None:
    text, present = draft.read(unwanted.path), _present(draft, harness, unwanted)
    others = [item for item in present if item not in unwanted.items]
    if others == present:
        return
    # Where only the defaults would be left, the list says nothing.
    doomed = present if others == list(unwanted.defaults) else unwanted.items
    for index, item in reversed(list(enumerate(present))):
        if item in doomed:
            text = delete(text, (*unwanted.place, index))
    draft.write_settings(unwanted.path, text)


def _present(draft: Draft, harness: Harness, items: ListItems) -> list[Any]:
    settings = parse_settings(draft.read(items.path), items.path, allows_comments=harness.allows_comments)
    for name in items.place[:-1]:
        settings = settings.get(name, {})
        if not isinstance(settings, dict):
            raise bad_settings(items.path, f"has a `{name}` that is not an object")
    found = settings.get(items.place[-1], [])
    if not isinstance(found, list):
        raise bad_settings(items.path, f"has a `{'.'.join(items.place)}` that is not a list")
    return found


# The MCP server


class ServerSettings:
    def __init__(self, draft: Draft, harness: Harness) -> None:
        self._draft = draft
        self._harness = harness
        self.path = next(filter(draft.read, harness.mcp_files), harness.mcp_files[0])
        self._text = draft.read(self.path)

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
            if name not in self._settings():  # a top-level key has to come before every table
                self._text = self._top_line(name, value) + self._text
        self._draft.write(self.path, self._text)

    def remove(self) -> None:
        harness, table = self._harness, self._table()
        for name, value in harness.mcp_settings.items():
            self._text = self._text.replace(self._top_line(name, value), "")
        if not self.path.endswith(".toml"):
            text = delete(self._text, (harness.mcp_key, _NAME))
        elif self._servers()[_NAME] == harness.mcp_server and (start := self._text.find(table)) >= 0:
            text = cut_paragraph(self._text, start, start + len(table))
        else:
            import tomlkit

            document = tomlkit.parse(self._text)
            del document[harness.mcp_key][_NAME]
            text = document.as_string()
        self._draft.write_settings(self.path, text)

    def _add_server(self) -> None:
        if self.path.endswith(".toml"):
            with suppress(GoldenfishError):  # the servers are an inline table, which no later header may extend
                appended = append_paragraph(self._text, self._table().replace("\r", ""))
                parse_settings(appended, self.path)
                self._text = appended
                return
        self._add((self._harness.mcp_key, _NAME), self._harness.mcp_server)

    def _add(self, place: Place, value: Any) -> None:
        if not self.path.endswith(".toml"):
            self._text = add(self._text, place, value)
            return
        import tomlkit

        document: Any = tomlkit.parse(self._text)
        written = f"{{{', '.join(_toml_lines(value))}}}" if isinstance(value, dict) else json.dumps(value)
        reduce(getitem, place[:-1], document)[place[-1]] = tomlkit.value(written)
        self._text = document.as_string()

    def _settings(self) -> Json:
        return parse_settings(self._text, self.path, allows_comments=self._harness.allows_comments)

    def _servers(self) -> Json:
        servers = self._settings().get(self._harness.mcp_key, {})
        if not isinstance(servers, dict):
            raise bad_settings(self.path, f"has a `{self._harness.mcp_key}` that is not a table of servers")
        return servers

    def _top_line(self, name: str, value: int) -> str:
        return with_line_ends_of(self._text, f"{name} = {value}  # wait for the goldenfish server\n")

    def _table(self) -> str:
        lines = (f"[{self._harness.mcp_key}.{_NAME}]", *_toml_lines(self._harness.mcp_server))
        return with_line_ends_of(self._text, "\n".join(lines))


def _toml_lines(table: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _toml_lines(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name} = {json.dumps(value)}"
