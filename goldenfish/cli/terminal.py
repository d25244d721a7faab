"""Commands that need a command line: an editor, a confirmation, or a program at the other end."""

import os
from collections.abc import Sequence
from typing import Annotated

from goldenfish.commands.base import Commands, Id, command
from goldenfish.commands.records import Erased, RecordCommands
from goldenfish.errors import GoldenfishError
from goldenfish.importers import FormatName
from goldenfish.records.values import Value
from goldenfish.records.written import Written
from goldenfish.store.config import JournalMode
from goldenfish.store.discovery import FIRST_FILE, STORE_NAME, inside_project, store_of
from goldenfish.store.git import find_worktree
from goldenfish.upkeep.intake import Imported


class Terminal(Commands):
    @command
    def init(
        self,
        *,
        trunk: Annotated[str | None, "The branch that others are merged into, if not main or master.", "NAME"] = None,
        journal: Annotated[JournalMode | None, "Where each write becomes a file of its own."] = None,
        commit_sessions: Annotated[bool, "Let git track pages, snapshots, notes and scopes too."] = False,
    ) -> Value:
        """Make the store, .memory/, and register its merge driver with git. It is safe to repeat."""
        from goldenfish.store.creation import initialise

        return initialise(
            self._place_for_store(), self._caller, trunk=trunk, journal=journal, commit_sessions=commit_sessions
        )

    def _place_for_store(self) -> str:
        """The store that exists; else the folder named; else a new one at the repository's root, or right here."""
        directory, here = self._caller.directory, os.path.realpath(self._caller.folder)
        try:
            return store_of(self._caller)
        except GoldenfishError as error:
            if error.code != "no_store":
                raise
        if not directory:
            worktree = find_worktree(here, self._caller.environment)
            return inside_project(os.path.join(worktree.top if worktree else here, STORE_NAME))
        if _is_a_project(directory):
            return inside_project(os.path.join(directory, STORE_NAME))
        return directory

    @command
    def edit(
        self,
        id: Id,
        *,
        set: Annotated[Sequence[str], "Set a field. Write a list as JSON.", "FIELD=VALUE"] = (),
        unset: Annotated[Sequence[str], "Remove a field.", "FIELD"] = (),
        if_rev: Annotated[int | None, "Only if the record is still at this revision."] = None,
    ) -> Written:
        """Change a record's fields.

        With no option, the record opens in $EDITOR. If it has rival revisions, any edit joins them into one.
        """
        records = RecordCommands(self._caller)
        if set or unset:
            return records.edit(id, fields_set(set), unset=unset, if_rev=if_rev)
        from goldenfish.cli.editor import edited_fields
        from goldenfish.upkeep.editing import joined

        tank, id = self._tank_holding(id)
        entry = tank.own(id)
        self._caller.progress("")  # the editor is about to take the terminal
        with edited_fields(joined(entry)) as changes:
            return records.edit(entry.id, changes, if_rev=entry.record.rev if if_rev is None else if_rev)

    @command
    def erase(self, id: Id, *, yes: Annotated[bool, "Confirm it: there is no way back."] = False) -> Erased:
        """Remove a record's text from every file and the index, for good."""
        if not yes:
            hint = f"Run `fish erase {id} --yes`, or `fish forget {id}` to keep its history."
            raise GoldenfishError("usage", "erasing cannot be undone, so it needs --yes", hint)
        return RecordCommands(self._caller).erase(id)

    @command
    def import_files(
        self,
        *paths: Annotated[str, "A file, a folder, or - for standard input.", "PATH"],
        format: Annotated[FormatName | None, "The format, if it is not to be detected."] = None,
        dry_run: Annotated[bool, "Count what would change, and change nothing."] = False,
        prune: Annotated[bool, "Forget the records that have vanished from these files."] = False,
    ) -> Imported:
        """Bring in what the project already knows.

        It reads records, decisions, notes, transcripts, commits and other tools' memories. It is safe to repeat.
        """
        from goldenfish.commands.upkeep import UpkeepCommands

        upkeep = UpkeepCommands(self._caller)
        return upkeep.import_file(paths, format=format, dry_run=dry_run, prune=prune, progress=self._caller.progress)

    @command
    def hook(self, harness: Annotated[str, "The harness, as `setup` names it."]) -> None:
        """Answer a harness's event, read as JSON from standard input. It always exits with 0."""
        from goldenfish.serve.hook import main

        main([harness])

    @command
    def mcp(self) -> None:
        """Serve the memory over MCP, on standard input and output."""
        from goldenfish.serve.mcp import build_server

        build_server(self._caller).run()

    @command
    def merge_driver(
        self,
        base: Annotated[str, "The common ancestor (%O)."],
        ours: Annotated[str, "Our side, which gets the result (%A)."],
        theirs: Annotated[str, "Their side (%B)."],
        path: Annotated[str | None, "The file's real name (%P)."] = None,
    ) -> None:
        """Merge two versions of a memory file, record by record. Git calls this."""
        from goldenfish.store.merge import merge_files

        merge_files(base, ours, theirs, path)


def fields_set(settings: Sequence[str]) -> dict[str, str]:
    """Read the values of `--set FIELD=VALUE`."""
    if malformed := [setting for setting in settings if "=" not in setting]:
        raise GoldenfishError("usage", f"--set {malformed[0][:60]!r} has no `=`", "Write it as --set FIELD=VALUE.")
    return dict(setting.split("=", 1) for setting in settings)


def _is_a_project(folder: str) -> bool:
    """Whether a folder holds other things than a store, so that a store's files must not be strewn over it."""
    if os.path.basename(os.path.abspath(folder)) == STORE_NAME or not os.path.isdir(folder):
        return False
    return bool(os.listdir(folder)) and not os.path.exists(os.path.join(folder, FIRST_FILE))
