"""Connecting an agent harness to a project's memory, and disconnecting it."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress

from goldenfish.agents.setup.draft import Change, Draft
from goldenfish.agents.setup.instructions import Instructions, find_blocks
from goldenfish.agents.setup.settings import (
    HookSettings,
    add_items,
    add_server,
    has_server,
    is_connected,
    remove_items,
    remove_server,
    users_draft,
)
from goldenfish.agents.setup.settings_text import parse_settings
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.values import Result
from goldenfish.formats.harnesses import NAMES, HarnessName, every_harness, harness_named
from goldenfish.formats.harnesses.harness import HOOK_COMMAND, Harness, Installation

__all__ = ["Change", "Setup", "SetupResult"]


class SetupResult(Result):
    """What `setup` did, or on a dry run would do, to each file, and what is left for the user."""

    harness: HarnessName
    dry_run: bool
    changes: list[Change]
    notes: list[str]


class Setup:
    """One run of `setup`, in a project's folder or, with none, for the user. Nothing is written until `finish`."""

    def __init__(self, name: HarnessName, project: str | None, environment: Mapping[str, str]) -> None:
        self._name = name
        self._harness = harness_named(name)
        self._environment = environment
        self._draft = Draft(project) if project else users_draft(self._harness, environment)
        self._notes: list[str] = []

    def install(self, *, mcp: bool = False, prompt_hook: bool = False) -> None:
        """Draft the hooks and approvals, and in a project the instructions and on request the MCP server."""
        draft, harness = self._draft, self._harness
        if draft.is_users:
            self._put(harness.for_user(), prompt_hook=False)
            self._notes.append(f"Instructions and the MCP server are a project's: `goldenfish setup {self._name}`.")
        else:
            mcp = mcp or has_server(draft, harness)
            self._put(harness.in_project(mcp=mcp), prompt_hook=prompt_hook)
            if mcp:
                add_server(draft, harness)
            Instructions(draft, harness, self._environment).install()
            self._notes += _hooks_run_twice(draft, harness)
        if prompt_hook and not harness.prompt_hook:
            self._notes.append(f"{self._name} has no hook that adds context to each prompt, so that was left out.")
        if not is_on_path(self._environment):
            self._notes.append("`goldenfish` is not on PATH, so the hooks will do nothing until it is installed.")

    def _put(self, installation: Installation, *, prompt_hook: bool) -> None:
        if self._harness.hooks:
            HookSettings(self._draft, self._harness, installation.hooks_file).install(prompt_hook=prompt_hook)
        for items in installation.lists:
            add_items(self._draft, self._harness, items)
        for path, text in installation.own_files.items():
            # Git may have given the file other line ends.
            if self._draft.read(path).replace("\r\n", "\n") == text:
                text = self._draft.read(path)
            self._draft.write(path, text)
        self._notes += installation.notes

    def remove(self) -> None:
        """Draft the removal of all that `install` can put in."""
        draft, harness = self._draft, self._harness
        installation = harness.for_user() if draft.is_users else harness.in_project(mcp=True)
        if harness.hooks:
            self._notes += HookSettings(draft, harness, installation.hooks_file).remove()
        for items in installation.lists:
            remove_items(draft, harness, items)
        for path in installation.own_files:
            if draft.read(path):
                draft.write(path, None)
        if not draft.is_users:
            if has_server(draft, harness):
                remove_server(draft, harness)
            self._notes += Instructions(draft, harness, self._environment).remove()

    def finish(self, *, dry_run: bool = False) -> SetupResult:
        if not dry_run:
            self._draft.apply()
        return SetupResult(harness=self._name, dry_run=dry_run, changes=self._draft.changes(), notes=self._notes)


def is_on_path(environment: Mapping[str, str]) -> bool:
    return bool(shutil.which("goldenfish", path=environment.get("PATH")))


def _hooks_run_twice(draft: Draft, harness: Harness) -> list[str]:
    pairs = [(each, harness_named(each.also_runs_hooks_of)) for each in every_harness() if each.also_runs_hooks_of]
    return [
        f"{runner.name} also runs the hooks of {other.name}. With both installed, only its own answer."
        for runner, other in pairs
        if harness in (runner, other) and is_connected(draft, runner) and is_connected(draft, other)
    ]


# For the doctor


def setup_problems(project: str, environment: Mapping[str, str]) -> list[tuple[str, str]]:
    """List the path and a message for each fault. A file that does not mention goldenfish is none of our business."""
    draft = Draft(project)
    problems = [problem for harness in every_harness() for problem in _problems(draft, harness, environment)]
    return list(dict.fromkeys(problems))


def _problems(draft: Draft, harness: Harness, environment: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    hooks_file = harness.in_project(mcp=False).hooks_file
    for path in (hooks_file, harness.mcp_file, *harness.instruction_files):
        text = _text_if_ours(draft, path)
        try:
            if path in harness.instruction_files:
                find_blocks(text, path)
            elif path.endswith((".json", ".toml")):
                parse_settings(text, path, allows_comments=harness.allows_comments)
        except GoldenfishError as error:
            yield path, error.message.removeprefix(f"{path} ")
    if HOOK_COMMAND in _text_if_ours(draft, hooks_file) and not is_on_path(environment):
        yield hooks_file, "has hooks that do nothing here, because `goldenfish` is not on PATH"


def _text_if_ours(draft: Draft, path: str) -> str:
    try:
        text = draft.read(path)
    except (OSError, GoldenfishError):
        return ""
    return text if "goldenfish" in text else ""


def planned_changes(project: str, environment: Mapping[str, str], *, prompt_hook: bool) -> dict[str, list[Change]]:
    """For each connected harness, say what running `setup` again would do to each of its files."""
    planned: dict[str, list[Change]] = {}
    for name in NAMES:
        with suppress(OSError, GoldenfishError):  # a file that `setup` would refuse is among the problems
            if is_connected(Draft(project), harness_named(name)):
                setup = Setup(name, project, environment)
                setup.install(prompt_hook=prompt_hook)
                planned[name] = setup.finish(dry_run=True).changes
    return planned
