"""Commands that need a command line: an editor, a confirmation, a progress line, or a program at the other end."""

import os
import sys
from collections.abc import Sequence
from typing import Annotated

import orjson

from goldenfish.commands.base import Commands, Id, command
from goldenfish.commands.records import Erased, RecordCommands
from goldenfish.errors import GoldenfishError, invalid, refused
from goldenfish.importers import FormatName
from goldenfish.records.values import Json, Value
from goldenfish.records.written import Written
from goldenfish.store import disk
from goldenfish.store.config import JournalMode
from goldenfish.store.discovery import STORE_NAME, find_store, inside_project, named_store
from goldenfish.store.git import find_worktree
from goldenfish.text.decoding import decode_text
from goldenfish.text.printable import one_line
from goldenfish.upkeep.editing import FIXED_FIELDS, joined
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
        """Make .memory/ and register the merge driver. It is safe to repeat."""
        from goldenfish.store.creation import initialise

        return initialise(
            self._place_for_store(), self._caller, trunk=trunk, journal=journal, commit_sessions=commit_sessions
        )

    def _place_for_store(self) -> str:
        """The store that exists; else the folder named; else a new one at the repository's root, or right here."""
        directory, here = self._caller.directory, os.path.realpath(self._caller.folder)
        try:
            return named_store(directory) if directory else find_store(here)
        except GoldenfishError as error:
            if error.code != "no_store":
                raise
        # A folder that is in use is a project, and a store's files must not be strewn over it.
        if directory and not (os.path.basename(os.path.abspath(directory)) != STORE_NAME and _is_in_use(directory)):
            return directory
        worktree = None if directory else find_worktree(here, self._caller.environment)
        return inside_project(os.path.join(directory or (worktree.top if worktree else here), STORE_NAME))

    @command
    def edit(
        self,
        id: Id,
        *,
        set: Annotated[Sequence[str], "Set a field. Write a list as JSON.", "FIELD=VALUE"] = (),
        unset: Annotated[Sequence[str], "Remove a field.", "FIELD"] = (),
        if_rev: Annotated[int | None, "Only if the record is still at this revision."] = None,
    ) -> Written:
        """Change a record's fields; with no option, in $EDITOR. Any edit joins rival revisions."""
        records = RecordCommands(self._caller)
        if malformed := [setting for setting in set if "=" not in setting]:
            raise GoldenfishError("usage", f"--set {malformed[0][:60]!r} has no `=`", "Write it as --set FIELD=VALUE.")
        if set or unset:
            return records.edit(id, dict(setting.split("=", 1) for setting in set), unset=unset, if_rev=if_rev)
        entry = self._tank().own(id)
        before = {name: value for name, value in joined(entry).items() if name not in FIXED_FIELDS}
        draft = _open_in_editor(before)
        try:
            after = _read_draft(draft)
            changes = {name: after.get(name) for name in before | after if before.get(name) != after.get(name)}
            result = records.edit(entry.id, changes, if_rev=entry.record.rev if if_rev is None else if_rev)
        except GoldenfishError as error:
            raise GoldenfishError(
                error.code, error.message, f"Nothing was changed. Your text is kept in {draft}."
            ) from None
        os.unlink(draft)
        return result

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
    ) -> Imported:
        """Import records, decisions, notes, transcripts, commits or another tool's memory. It is safe to repeat."""
        from goldenfish.commands.upkeep import UpkeepCommands

        upkeep = UpkeepCommands(self._caller)
        if not sys.stderr.isatty():
            return upkeep.import_file(paths, format=format, dry_run=dry_run)
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status("Reading") as status:
            return upkeep.import_file(
                paths, format=format, dry_run=dry_run, progress=lambda step: status.update(Text(one_line(step)))
            )

    @command
    def hook(self, harness: Annotated[str, "claude-code, codex, gemini or cursor."]) -> None:
        """Answer a harness's event, read as JSON from standard input. It always exits with 0."""
        from goldenfish.serve.hook import main

        main([harness])

    @command
    def mcp(self) -> None:
        """Serve the memory over MCP, on standard input and output."""
        from importlib.util import find_spec

        if not find_spec("mcp"):
            raise GoldenfishError(
                "missing_extra", "the MCP server needs the `mcp` extra", "Install goldenfish again with [mcp]."
            )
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


def _is_in_use(folder: str) -> bool:
    return os.path.isdir(folder) and bool(os.listdir(folder)) and not os.path.exists(os.path.join(folder, ".lock"))


def _open_in_editor(fields: Json) -> str:
    """Gives the path of the edited file."""
    import subprocess
    import tempfile

    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not editor:
        raise refused("nothing to change was given, and $EDITOR is not set", "Use --set FIELD=VALUE, or set EDITOR.")
    descriptor, draft = tempfile.mkstemp(prefix="goldenfish-", suffix=".json")
    with open(descriptor, "wb") as file:
        file.write(orjson.dumps(fields, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))
    if subprocess.call(f'{editor} "{draft}"', shell=True):
        os.unlink(draft)
        raise refused(
            f"the editor ({editor}) failed, so nothing was changed", "Check $EDITOR, or use --set FIELD=VALUE."
        )
    return draft


def _read_draft(draft: str) -> Json:
    try:
        return {**orjson.loads(decode_text(disk.read(draft) or b"", draft))}
    except (ValueError, TypeError) as error:
        raise invalid(f"the edited text is not a JSON object: {error}") from None
