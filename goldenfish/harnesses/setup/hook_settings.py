"""Our entries in a harness's file of hooks."""

from collections.abc import Iterator
from typing import NamedTuple

from goldenfish.harnesses.harness import HOOK_COMMAND, Harness, Hook
from goldenfish.harnesses.loose_json import as_list, as_text
from goldenfish.harnesses.setup import json_edits
from goldenfish.harnesses.setup.draft import Draft
from goldenfish.harnesses.setup.json_edits import Place
from goldenfish.harnesses.setup.settings_files import bad_settings, parse_settings, without_comments
from goldenfish.records.values import Json


class _Handler(NamedTuple):
    """A command of ours. `place` is what to delete to be rid of it, which is its whole group if it is alone there."""

    place: Place
    command: str
    matcher: str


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
                self._text = json_edits.add(self._text, (name,), value)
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
        self._text = json_edits.add(self._text, ("hooks", hook.event, 0), entry)

    def _delete_ours(self, event: str) -> None:
        written = (self._command, self._harness.hook_line(self._command))
        for handler in reversed(list(self._our_handlers(event))):
            if handler.command in written:
                self._text = json_edits.delete(self._text, handler.place)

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
