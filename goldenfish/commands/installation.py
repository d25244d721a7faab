"""Putting goldenfish into a project: the first steps, connecting harnesses, switching hooks off, and leaving."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from typing import Annotated, TypedDict

from goldenfish.agents.hooks.boundaries import Switch
from goldenfish.agents.hooks.roster import read_sessions
from goldenfish.agents.reflection import Reflected, reflect
from goldenfish.agents.reflection.history import Search
from goldenfish.agents.setup import Setup, SetupResult, harnesses_in_use
from goldenfish.agents.setup.uninstall import Uninstalled, uninstall_clone
from goldenfish.commands.base import Commands, command
from goldenfish.commands.following import FollowCommands, Following
from goldenfish.commands.recall import RecallCommands
from goldenfish.commands.records import RecordCommands
from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError, refused
from goldenfish.core.records.decode import choice
from goldenfish.core.records.kinds import Record
from goldenfish.core.records.values import Json, Result
from goldenfish.formats.harnesses import NAMES, HarnessName
from goldenfish.store.config import JournalMode
from goldenfish.store.creation import Initialised, ignored_files, ignored_store, initialise
from goldenfish.store.places import FIRST_FILE, Places, folders_up_to_repository, inside_project, store_of
from goldenfish.store.safety_copy import is_private
from goldenfish.store.state import STORE_NAME
from goldenfish.store.store import Store
from goldenfish.store.worktree import find_worktree

_MOST_RECORDS_SEEN, _MOST_QUESTIONS_TRIED = 1000, 12
# In characters. A shorter title, such as "Usage", would make a poor question.
_GOOD_LENGTHS = range(12, 70)
_CHANGE = r"(?i)(add|adopt|drop|keep|move|remove|rename|replace|split|stop|switch|use) "


class InitOptions(TypedDict, total=False):
    trunk: Annotated[str | None, "The branch that others are merged into, if not main or master.", "NAME"]
    journal: Annotated[JournalMode | None, "Where each write becomes a file of its own."]
    commit_sessions: Annotated[bool, "Let git track pages, snapshots, notes and scopes too."]
    all: Annotated[bool, "Also follow, set up each harness in use, and read their history, unasked."]
    private: Annotated[bool, "Keep the memory to yourself, with nothing that git sees."]
    shared: Annotated[bool, "Let git see a private store after all."]


class Started(Initialised):
    """What each step gave, if it was taken, and a `question` that this memory can answer."""

    following: Following | None = None
    harnesses: list[SetupResult] = []
    history: Reflected | None = None
    question: str | None = None


class Switched(Result):
    """Whether hooks are now off in this clone, and whether this call made them so."""

    off: bool
    changed: bool


class InstallationCommands(Commands):
    @command("fish setup claude-code", "fish setup codex --mcp --dry-run")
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
        root = None if user else _former_store(self._caller) if remove else store_of(self._caller)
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
            result.notes += map(". ".join, [*ignored_store(store), *ignored_files(store, paths)])
        return result

    @command("fish reflect --history", "fish reflect --dry-run")
    def reflect(
        self,
        *,
        history: Annotated[bool, "First page in this project's earlier transcripts from the harnesses."] = False,
        dry_run: Annotated[bool, "Show what would be proposed, and change nothing."] = False,
    ) -> Reflected:
        """Propose memories from dialogue that has not been read yet.

        The rules read it, and so does GOLDENFISH_EXTRACTOR if that is set. `review` goes through the proposals.
        """
        return reflect(self._workspace(), history=history, dry_run=dry_run)

    @command("fish off")
    def off(self) -> Switched:
        """Let hooks do nothing in this clone, until `on`. What is said meanwhile is never read."""
        return self._switch(store_of(self._caller), off=True)

    @command("fish on")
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
        transcripts += (each.name for each, _ in Search(store).transcripts())
        (switch.turn_off if off else switch.turn_on)(transcripts)
        return Switched(off=off, changed=True)

    @command()
    def uninstall(self, *, store: bool = False, dry_run: bool = False, yes: bool = False) -> Uninstalled:
        """Take out all that goldenfish put in this clone, and with `store` that too. It never asks, `yes` or no."""
        root = _former_store(self._caller)
        plan = uninstall_clone(root, self._caller, with_store=store, dry_run=True)
        if dry_run:
            return plan
        self._switch(root, off=False)  # which keeps what was said while it was off from any later install
        return uninstall_clone(root, self._caller, with_store=store, dry_run=False)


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


def _former_store(caller: Caller) -> str:
    """The nearest store, or the place of a nearer one that was deleted by hand and has left its private folder."""
    root = os.path.realpath(place_for_store(caller))
    for folder in () if caller.directory else folders_up_to_repository(caller.folder):
        candidate = os.path.join(folder, STORE_NAME)
        if candidate == root or os.path.isdir(Places(candidate, caller.environment).private):
            return candidate
    return root


def start(root: str, caller: Caller, options: InitOptions, offer: Callable[[str], bool] | None = None) -> Initialised:
    """Make the store. With `all`, take each of the first steps too, and else those that `offer` says yes to.

    A step that fails is a warning, and the others are still taken.
    """
    settings: Json = dict(options)
    wants = (lambda _: True) if settings.pop("all", False) else offer
    made = initialise(root, caller, **settings)
    if not wants:
        return made
    started, store = Started(**vars(made)), Store(made.path, caller)
    inner = Caller(made.path, caller.agent, caller.clock, environment=caller.environment, progress=caller.progress)

    @contextmanager
    def step(name: str) -> Iterator[None]:
        try:
            yield
        except GoldenfishError as error:
            caller.warn(f"`fish {name}` failed: {error.message}. {error.hint}")
        for warning in inner.warnings:
            caller.warn(warning)

    if wants("Search this project's documents and commits, where they are?"):
        with step("follow"):
            started.following = FollowCommands(inner).follow()
    where = "your own settings" if made.private else "the project"
    for name in harnesses_in_use(os.path.dirname(made.path), caller.environment):
        if wants(f"Connect {name}, with hooks and approvals in {where}?"):
            with step(f"setup {name}"):
                started.harnesses.append(InstallationCommands(inner).setup(name))
    caller.progress("Looking for earlier transcripts")
    if Search(store).transcripts() and wants("Read your earlier sessions here? Git will not see them."):
        with step("reflect --history"):
            started.history = InstallationCommands(inner).reflect(history=True)
    with step("recall"):
        caller.progress("Indexing")
        started.question = _question_to_try(inner)
    return started


def _question_to_try(caller: Caller) -> str | None:
    """Make a question of a title in the project, and check that recall answers it with that very record."""
    records = RecordCommands(caller).list(kind=["decision", "fact"], limit=_MOST_RECORDS_SEEN).records
    questions = [(_question_for(each.record), each.id) for each in reversed(records)]
    questions.sort(key=lambda each: (not each[0].endswith(("?", "？")), len(each[0]) not in _GOOD_LENGTHS))
    for question, id in questions[:_MOST_QUESTIONS_TRIED]:
        answer = RecallCommands(caller).recall(question, limit=1) if question else None
        if answer and answer.sure and [hit.id for hit in answer.hits] == [id]:
            return question
    return None


def _question_for(record: Record) -> str:
    """Ask for the reason of a change or a decision that gives one. Any other title is left as it is."""
    title = re.sub(r"^\w+(\(.*?\))?: |\s*\(#\d+\)$", "", record.headline().rpartition(" > ")[2]).strip()
    if re.match(_CHANGE, title) and len(record.body_text()) > 3 * len(title):
        return f"Why did we {title[0].lower()}{title[1:].rstrip('.')}?"
    return title
