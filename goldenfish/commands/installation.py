"""Putting goldenfish into a project, switching its hooks off and on, and taking it out again."""

import os
from copy import copy
from typing import Annotated

from goldenfish.agents.hooks.off import Switch
from goldenfish.agents.hooks.roster import read_sessions
from goldenfish.agents.reflection.search import ProjectSearch
from goldenfish.agents.setup import Setup, SetupResult
from goldenfish.agents.setup.uninstall import Uninstalled, uninstall
from goldenfish.commands.base import Commands, command
from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError, refused
from goldenfish.core.records.decode import choice
from goldenfish.core.records.values import Result
from goldenfish.formats.harnesses import NAMES, HarnessName
from goldenfish.store.creation import ignored_files, ignored_store
from goldenfish.store.git import find_worktree
from goldenfish.store.places import FIRST_FILE, Places, folders_up_to_repository, inside_project, store_of
from goldenfish.store.safety_copy import is_private
from goldenfish.store.state import STORE_NAME
from goldenfish.store.store import Store


class Switched(Result):
    """Whether hooks are now off in this clone, and whether this call made them so."""

    off: bool
    changed: bool


class InstallationCommands(Commands):
    @command
    def setup(
        self,
        harness: Annotated[HarnessName, "The agent's harness."],
        *,
        mcp: Annotated[bool, "Also add the MCP server."] = False,
        dry_run: Annotated[bool, "Show the changes, and make none."] = False,
        remove: Annotated[bool, "Take out what setup put in."] = False,
        user: Annotated[bool, "For every project of yours that has a store, and from any subfolder."] = False,
    ) -> SetupResult:
        """Connect an agent's harness: hooks, approval of the everyday commands, and a short block of instructions.

        For a private store it always works as with --user, since git would see a project's files.
        """
        choice(NAMES, "harness", harness)
        root = None if user else former_store(self._caller) if remove else store_of(self._caller)
        # Beside the store, which in a monorepo may lie below the repository's root.
        project = os.path.dirname(root) if root and not is_private(root) else None
        setup = Setup(harness, project, self._caller.environment)
        if remove:
            setup.remove()
            return setup.finish(dry_run=dry_run)
        store = self._workspace().store if project else None
        setup.install(mcp=mcp, prompt_hook=bool(store and store.config.hooks_every_prompt))
        result = setup.finish(dry_run=dry_run)
        if store:
            paths = [change.path for change in result.changes if change.action != "remove"]
            result.notes += map(str, [*ignored_store(store), *ignored_files(store, paths)])
        return result

    @command
    def off(self) -> Switched:
        """Let hooks do nothing in this clone, until `on`. What is said meanwhile is never read."""
        return self._switch(store_of(self._caller), off=True)

    @command
    def on(self) -> Switched:
        """Let hooks work again in this clone."""
        return self._switch(store_of(self._caller), off=False)

    def _switch(self, root: str, *, off: bool) -> Switched:
        caller = copy(self._caller)
        caller.ignores_config, caller.warnings = True, []  # no fault elsewhere may keep the switch from working
        store = Store(root, caller)
        switch = Switch(store.places, caller.environment)
        if switch.is_off == off:
            return Switched(off=off, changed=False)
        if switch.is_stuck:
            message = "hooks are still off, because git's folder cannot be written from here"
            raise refused(message, "Run it in your own terminal, outside the agent's sandbox.")
        sessions = read_sessions(store).values()
        transcripts = [path for each in sessions for path in (each.transcript, *each.offsets) if path]
        transcripts += (each.name for each, _ in ProjectSearch(store).transcripts())
        (switch.turn_off if off else switch.turn_on)(transcripts)
        return Switched(off=off, changed=True)

    @command
    def uninstall(self, *, store: bool = False, dry_run: bool = False) -> Uninstalled:
        """Take out the hooks, approvals, blocks, the merge driver and what hooks gathered. `store` goes too."""
        root = former_store(self._caller)
        plan = uninstall(root, self._caller, with_store=store, dry_run=True)
        if dry_run:
            return plan
        self._switch(root, off=False)  # which keeps what was said while it was off from any later install
        return uninstall(root, self._caller, with_store=store, dry_run=False)


def place_for_store(caller: Caller) -> str:
    """The store that exists; else the folder named; else a new one at the repository's root, or right here."""
    directory, here = caller.directory, os.path.realpath(caller.folder)
    try:
        return store_of(caller)
    except GoldenfishError as error:
        if error.code != "no_store":
            raise
    if not directory:
        worktree = find_worktree(here, caller.environment)
        return inside_project(os.path.join(worktree.top if worktree else here, STORE_NAME))
    if _is_a_project(directory):
        return inside_project(os.path.join(directory, STORE_NAME))
    return directory


def _is_a_project(folder: str) -> bool:
    """Whether a folder holds other things than a store, so that a store's files must not be strewn over it."""
    if os.path.basename(os.path.abspath(folder)) == STORE_NAME or not os.path.isdir(folder):
        return False
    return bool(os.listdir(folder)) and not os.path.exists(os.path.join(folder, FIRST_FILE))


def former_store(caller: Caller) -> str:
    """The nearest store, or the place of a nearer one that was deleted by hand and has left its private folder."""
    root = os.path.realpath(place_for_store(caller))
    for folder in () if caller.directory else folders_up_to_repository(caller.folder):
        candidate = os.path.join(folder, STORE_NAME)
        if candidate == root or os.path.isdir(Places(candidate, caller.environment).private):
            return candidate
    return root
