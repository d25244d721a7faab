"""Connecting an agent harness to a project's memory, and disconnecting it."""

import os
import shutil
from collections.abc import Mapping

from goldenfish.harnesses import HarnessName, every_harness, harness_named
from goldenfish.harnesses.harness import Harness, Installation
from goldenfish.harnesses.setup.draft import Change, Draft
from goldenfish.harnesses.setup.hook_settings import HookSettings, is_connected
from goldenfish.harnesses.setup.instructions import Instructions
from goldenfish.harnesses.setup.list_settings import add_items, remove_items
from goldenfish.harnesses.setup.mcp_settings import add_server, has_server, remove_server
from goldenfish.records.values import Result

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
        home = environment.get("USERPROFILE" if os.name == "nt" else "HOME") or os.path.expanduser("~")
        self._draft = Draft(project or self._harness.user_folder(home, environment), is_users=project is None)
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
            Instructions(draft).install(harness)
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
            self._notes += Instructions(draft).remove(harness)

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
