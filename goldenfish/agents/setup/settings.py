"""Our entries in a harness's settings: the hooks, the items in its lists, and the MCP server."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from goldenfish.agents.setup.draft import Draft, append_paragraph, cut_paragraph, with_line_ends_of
from goldenfish.agents.setup.settings_text import Place, add, bad_settings, delete, parse_settings, without_comments
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.values import Json
from goldenfish.formats.harnesses.harness import HOOK_COMMAND, Harness, Hook, ListItems
from goldenfish.formats.harnesses.steps import as_list, as_text
from goldenfish.store.discovery import home_of

_NAME = "goldenfish"


class _Handler(NamedTuple):
    """A command of ours. `place` is what to delete to be rid of it, which is its whole group if it is alone there."""

    place: Place
    command: str
    matcher: str


def users_draft(harness: Harness, environment: Mapping[str, str]) -> Draft:
    return Draft(harness.user_folder(home_of(environment), environment), is_users=True)


def is_connected(draft: Draft, harness: Harness) -> bool:
    """Whether a project has our hooks for this harness."""
    return HOOK_COMMAND in draft.read(harness.in_project(mcp=False).hooks_file)


class HookSettings:
    def __init__(self, draft: Draft, harness: Harness, path: str) -> None:
        self._draft = draft
        self._harness = harness
        self._path = path
        self._text = draft.read(path)
        # With `--user`, a hook can tell that the project's own has answered the same event.
        self._command = f"{HOOK_COMMAND} {harness.name}{' --user' if draft.is_users else ''}"

    def install(self, *, prompt_hook: bool) -> None:
        """Add the hooks that are missing. One that someone has tuned, or wrapped in a command of their own, stays."""
        wanted = list(self._harness.hooks)
        if optional := self._harness.prompt_hook:
            if prompt_hook:
                wanted.append(optional)
            else:
                self._delete_ours(optional.event)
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

    def _add(self, hook: Hook) -> None:
        if not isinstance(self._events().get(hook.event, []), list):
            raise bad_settings(self._path, f"has a `hooks.{hook.event}` that is not a list")
        entry = self._harness.hook_entry(hook, self._harness.hook_line(self._command))
        if hook.matcher:
            entry = {"matcher": hook.matcher, **entry}
        self._text = add(self._text, ("hooks", hook.event, 0), entry)

    def _delete_ours(self, event: str) -> None:
        written = (self._command, self._harness.hook_line(self._command))
        for handler in reversed(list(self._our_handlers(event))):
            if handler.command in written:
                self._text = delete(self._text, handler.place)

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
                command = as_text(handler.get("command")) if isinstance(handler, dict) else ""
                if HOOK_COMMAND in command:
                    place = ("hooks", event, index) if len(group) == 1 else ("hooks", event, index, "hooks", inner)
                    yield _Handler(place, command, as_text(entry.get("matcher")))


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


def has_server(draft: Draft, harness: Harness) -> bool:
    text = draft.read(harness.mcp_file)
    return _NAME in text and _NAME in _servers(text, harness)


def add_server(draft: Draft, harness: Harness) -> None:
    """Add the server. An entry that is there already is left as it is, since someone may have changed it."""
    path, text = harness.mcp_file, draft.read(harness.mcp_file)
    is_toml = path.endswith(".toml")
    if _NAME not in _servers(text, harness):
        server = harness.mcp_server
        text = _toml_with_table(text, harness) if is_toml else add(text, (harness.mcp_key, _NAME), server)
    draft.write(path, _toml_with_settings(text, harness) if is_toml else text)


def remove_server(draft: Draft, harness: Harness) -> None:
    path, text = harness.mcp_file, draft.read(harness.mcp_file)
    if path.endswith(".toml"):
        draft.write_settings(path, _toml_without_server(text, harness))
    else:
        draft.write_settings(path, delete(text, (harness.mcp_key, _NAME)))


def _servers(text: str, harness: Harness) -> Json:
    settings = parse_settings(text, harness.mcp_file, allows_comments=harness.allows_comments)
    servers = settings.get(harness.mcp_key, {})
    if not isinstance(servers, dict):
        raise bad_settings(harness.mcp_file, f"has a `{harness.mcp_key}` that is not a table of servers")
    return servers


def _toml_with_settings(text: str, harness: Harness) -> str:
    settings = parse_settings(text, harness.mcp_file)
    for name, value in harness.mcp_settings.items():
        if name not in settings:  # a top-level key has to come before every table
            text = _toml_setting(text, name, value) + text
    return text


def _toml_with_table(text: str, harness: Harness) -> str:
    appended = append_paragraph(text, _toml_table("", harness))
    try:
        parse_settings(appended, harness.mcp_file)
    except GoldenfishError:  # the servers are an inline table, which no later header may extend
        import tomlkit

        document = tomlkit.parse(text)
        document[harness.mcp_key][_NAME] = tomlkit.value(f"{{{', '.join(_toml_lines(harness.mcp_server))}}}")
        return document.as_string()
    return appended


def _toml_without_server(text: str, harness: Harness) -> str:
    import tomlkit

    for name, value in harness.mcp_settings.items():
        text = text.replace(_toml_setting(text, name, value), "")
    if _servers(text, harness)[_NAME] == harness.mcp_server:
        table = _toml_table(text, harness)
        if (start := text.find(table)) >= 0:
            return cut_paragraph(text, start, start + len(table))
    document = tomlkit.parse(text)
    del document[harness.mcp_key][_NAME]
    return document.as_string()


def _toml_setting(text: str, name: str, value: int) -> str:
    return with_line_ends_of(text, f"{name} = {value}  # wait for the goldenfish server\n")


def _toml_table(text: str, harness: Harness) -> str:
    """Write our server's table, with the line ends of the text that it is for."""
    return with_line_ends_of(text, "\n".join((f"[{harness.mcp_key}.{_NAME}]", *_toml_lines(harness.mcp_server))))


def _toml_lines(table: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _toml_lines(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name} = {json.dumps(value)}"
