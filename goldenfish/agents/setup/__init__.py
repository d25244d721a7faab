"""Connecting a harness to a project's memory, checking that, and disconnecting it."""

import json
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy

from goldenfish.agents.setup.draft import Change, Draft, empty_text
from goldenfish.agents.setup.harnesses import HARNESSES, HOOK_COMMAND, Harness
from goldenfish.agents.setup.instructions import Instructions, find_blocks
from goldenfish.agents.setup.settings import HookSettings, ServerSettings, Settings, parse_settings
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.values import Result
from goldenfish.formats.harnesses import NAMES, OWN_HOOKS_BESIDE_CLAUDES, HarnessName, program_name
from goldenfish.store import disk
from goldenfish.store.places import user_file
from goldenfish.store.state import ORIGINALS

_RUNS_BOTH = "also runs the hooks of claude-code. With both installed, only its own answer."


class SetupResult(Result):
    """What `setup` did, or on a dry run would do, to each file, and what is left for the user."""

    harness: HarnessName
    dry_run: bool
    changes: list[Change]
    notes: list[str]


class Setup:
    """One run of `setup`, in a project's folder or, with none, for the user. Nothing is written until `finish`."""

    def __init__(self, name: HarnessName, project: str | Draft | None, environment: Mapping[str, str]) -> None:
        self._harness = HARNESSES[name]
        self._environment = environment
        self._draft = Draft(project) if isinstance(project, str) else project or self._harness.users_draft(environment)
        self._installation = self._harness.for_user if self._draft.is_users else self._harness.in_project
        self.notes: list[str] = []

    def install(self, *, mcp: bool = False, prompt_hook: bool = False) -> None:
        """Draft the hooks and approvals, and in a project the instructions and on request the MCP server."""
        draft, harness, installation = self._draft, self._harness, self._installation
        mcp = not draft.is_users and (mcp or ServerSettings(draft, harness).is_installed)
        if harness.hooks:
            hooks = HookSettings(draft, harness, installation.hooks_file)
            hooks.install(prompt_hook=prompt_hook and not draft.is_users)
        for items in installation.lists:
            if mcp or not items.are_for_mcp:
                Settings(draft, harness, items.path).add_items(items)
        for path, text in installation.own_files.items():
            # Git may have given the file other line ends.
            draft.write(path, draft.read(path) if draft.read(path).replace("\r\n", "\n") == text else text)
        if mcp:
            ServerSettings(draft, harness).install()
        self.notes += installation.notes
        if draft.is_users:
            self.notes.append("No instructions or MCP server were added, since those go into a project's own files.")
        else:
            Instructions(draft, harness, self._environment, self.notes).install()
            for runner in OWN_HOOKS_BESIDE_CLAUDES:
                both = (runner, "claude-code")
                if harness.name in both and all(HARNESSES[name].is_connected(draft) for name in both):
                    self.notes.append(f"{runner} {_RUNS_BOTH}")
        if prompt_hook and not harness.prompt_hook:
            self.notes.append(f"{harness.name} has no hook that adds context to each prompt, so that was left out.")
        if not _is_on_path(self._environment):
            self.notes.append("`goldenfish` is not on PATH, so the hooks will do nothing until it is installed.")

    def remove(self) -> None:
        """Draft the removal of all that `install` can put in. A file that was there first is left as it was."""
        self.notes += self._take_out(self._draft)
        for path, file in self._draft.written.items():
            with suppress(OSError, ValueError, TypeError):
                left, original = json.loads(disk.read(self._original_of(path)) or b"")
                if file.after in (left, None):
                    self._draft.write(path, original if file.after == left else empty_text(path))

    def _take_out(self, draft: Draft) -> list[str]:
        harness, installation, notes = self._harness, self._installation, []
        if harness.hooks and "goldenfish" in draft.read(installation.hooks_file):
            notes += HookSettings(draft, harness, installation.hooks_file).remove()
        for items in installation.lists:
            if "goldenfish" in draft.read(items.path):
                Settings(draft, harness, items.path).remove_items(items)
        for path in filter(draft.read, installation.own_files):
            draft.write(path, None)
        if not draft.is_users:
            server, others = ServerSettings(draft, harness), harness.others_connected(draft)
            if server.is_installed and all(ServerSettings(draft, each).path != server.path for each in others):
                server.remove()
            Instructions(draft, harness, self._environment, notes).remove()
        return notes

    def finish(self, *, dry_run: bool = False) -> SetupResult:
        draft = self._draft
        if not dry_run:
            were_empty = list(draft.empty_folders())
            draft.apply()
            with suppress(OSError):
                for folder in draft.empty_folders():  # it goes, unless it was there first
                    if os.path.exists(note := self._original_of(folder)):
                        disk.remove(note)
                    else:
                        os.rmdir(folder)
            with suppress(OSError):
                self._keep_originals(were_empty)
        return SetupResult(harness=self._harness.name, dry_run=dry_run, changes=draft.changes(), notes=self.notes)

    def _keep_originals(self, empty_folders: list[str]) -> None:
        """Note each file and folder that a removal would not give back, such as one that was empty."""
        for folder in empty_folders:
            disk.replace(self._original_of(folder), b"[]")
        undone = deepcopy(self._draft)
        self._take_out(undone)
        for path, file in self._draft.written.items():
            left = undone.written[path].after
            if "goldenfish" not in (file.after or ""):
                disk.remove(self._original_of(path))
            elif file.before is not None and "goldenfish" not in file.before and left != file.before:
                disk.replace(self._original_of(path), json.dumps([left, file.before]).encode())

    def _original_of(self, path: str) -> str:
        return user_file(ORIGINALS, os.path.normpath(os.path.join(self._draft.folder, path)), self._environment)


def harnesses_in_use(project: str, environment: Mapping[str, str]) -> list[HarnessName]:
    """Name the harnesses of which a project's files, or this machine, show signs."""

    def is_used(harness: Harness) -> bool:
        paths = [harness.users_draft(environment).folder, *harness.signs]
        has_files = any(os.path.exists(os.path.join(project, path)) for path in paths)
        return has_files or bool(shutil.which(program_name(harness.name), path=environment.get("PATH")))

    return [harness.name for harness in HARNESSES.values() if is_used(harness)]


def _is_on_path(environment: Mapping[str, str]) -> bool:
    return bool(shutil.which("goldenfish", path=environment.get("PATH")))


def setup_problems(project: str, environment: Mapping[str, str]) -> list[tuple[str, str]]:
    """List the path and a message for each fault. A file that does not mention goldenfish is none of our business."""
    draft, problems = Draft(project), []
    for harness in HARNESSES.values():
        hooks_file = harness.in_project.hooks_file
        for path in (hooks_file, *harness.mcp_files, *harness.instruction_files):
            text = ""
            try:
                text = draft.read(path)
                if path in harness.instruction_files:
                    find_blocks(text, path)
                elif path.endswith((".json", ".jsonc", ".toml")):
                    parse_settings(text, path, allows_comments=harness.allows_comments)
            except (OSError, GoldenfishError) as error:
                if "goldenfish" in text:
                    problems.append((path, str(error).removeprefix(f"{path} ")))
            if path == hooks_file and HOOK_COMMAND in text and not _is_on_path(environment):
                problems.append((path, "has hooks that do nothing here, because `goldenfish` is not on PATH"))
    return list(dict.fromkeys(problems))


def planned_changes(project: str, environment: Mapping[str, str], *, prompt_hook: bool) -> dict[str, list[Change]]:
    """For each connected harness, say what running `setup` again would do to each of its files."""
    planned: dict[str, list[Change]] = {}
    for name in NAMES:
        with suppress(OSError, GoldenfishError):  # a file that `setup` would refuse is among the problems
            if HARNESSES[name].is_connected(Draft(project)):
                setup = Setup(name, project, environment)
                setup.install(prompt_hook=prompt_hook)
                planned[name] = setup.finish(dry_run=True).changes
    return planned
