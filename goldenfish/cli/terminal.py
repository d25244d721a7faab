"""Commands that need a command line: an editor, a confirmation, or a program at the other end."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import orjson

from goldenfish.agents.hooks import entry
from goldenfish.cli import output
from goldenfish.cli.views.upkeep import uninstalled, whole_proposal
from goldenfish.commands.base import Commands, Id, command
from goldenfish.commands.corrections import Erased
from goldenfish.commands.editing import FIXED_FIELDS, joined
from goldenfish.commands.installation import place_for_store, take_steps
from goldenfish.commands.memory import Memory
from goldenfish.commands.review import Proposed, Reviewed
from goldenfish.core.errors import GoldenfishError, invalid, refused
from goldenfish.core.records.results import Written
from goldenfish.core.records.values import Json, Value
from goldenfish.core.text.decoding import decode_text
from goldenfish.formats.harnesses import harness_of_shell
from goldenfish.formats.source import FormatName
from goldenfish.protocol.upkeep.intake import Imported
from goldenfish.store import disk
from goldenfish.store.config import JournalMode
from goldenfish.store.creation import initialise
from goldenfish.store.formats import merge_files


class Terminal(Commands):
    @property
    def _memory(self) -> Memory:
        return Memory(self._caller)

    @command
    def init(
        self,
        *,
        trunk: Annotated[str | None, "The branch that others are merged into, if not main or master.", "NAME"] = None,
        journal: Annotated[JournalMode | None, "Where each write becomes a file of its own."] = None,
        commit_sessions: Annotated[bool, "Let git track pages, snapshots, notes and scopes too."] = False,
        all: Annotated[bool, "Also follow, set up each harness in use, and read their history, unasked."] = False,
        private: Annotated[bool, "Keep the memory to yourself, with nothing that git sees."] = False,
        shared: Annotated[bool, "Let git see a private store after all."] = False,
    ) -> Value:
        """Make the store, .memory/, and register its merge driver with git. It is safe to repeat.

        On a terminal, it then offers the steps of --all one by one.
        """
        root, caller = place_for_store(self._caller), self._caller
        made = initialise(
            root, caller, trunk=trunk, journal=journal, commit_sessions=commit_sessions, private=private, shared=shared
        )
        if all:
            return take_steps(made, caller, lambda _: True)
        if self._is_attended() and not (trunk or journal or commit_sessions):
            return take_steps(made, caller, lambda question: self._confirm(question, usual=True))
        return made

    @command
    def uninstall(
        self,
        *,
        store: Annotated[bool, "Remove .memory/ too."] = False,
        dry_run: Annotated[bool, "List what would go, and remove nothing."] = False,
        yes: Annotated[bool, "Do not ask."] = False,
    ) -> Value:
        """Take out the hooks, approvals, blocks, the merge driver and what hooks gathered.

        It lists them and asks first.
        """
        if not (yes or dry_run):
            if not self._is_attended():
                hint = "See what would go with --dry-run, then run it with --yes."
                raise GoldenfishError("usage", "what hooks gathered cannot be brought back, so this needs --yes", hint)
            output.print_lines(uninstalled(self._memory.uninstall(store=store, dry_run=True)), sys.stderr)
            if not self._confirm("Go ahead?", usual=False):
                raise refused("nothing was removed", "")
        return self._memory.uninstall(store=store, dry_run=dry_run)

    def _is_attended(self) -> bool:
        """An agent's shell may have a terminal with nobody at its keyboard."""
        return sys.stdin.isatty() and output.is_terminal() and not harness_of_shell(self._caller.environment)

    def _confirm(self, question: str, *, usual: bool) -> bool:
        """Enter gives the usual answer, and the end of the input gives no."""
        self._caller.progress("")
        output.write_text(f"{question} [{'Y/n' if usual else 'y/N'}] ", sys.stderr)
        answer = (sys.stdin.readline() or "n").strip().lower()
        return answer.startswith(("y", "ｙ", "は")) if answer else usual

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

        With no option, the record opens in $EDITOR. If it has conflicting revisions, any edit joins them.
        """
        if set or unset:
            return self._memory.edit(id, _fields_set(set), unset=unset, if_rev=if_rev)
        workspace, id = self._workspace_holding(id)
        held = workspace.own(id)
        self._caller.progress("")  # the editor is about to take the terminal
        with _edited_fields(joined(held)) as changes:
            return self._memory.edit(held.id, changes, if_rev=held.record.rev if if_rev is None else if_rev)

    @command
    def erase(self, id: Id, *, yes: Annotated[bool, "Confirm it: there is no way back."] = False) -> Erased:
        """Remove a record's text from every file and the index, for good."""
        if not yes:
            hint = f"Run `fish erase {id} --yes`, or `fish forget {id}` to keep its history."
            raise GoldenfishError("usage", "erasing cannot be undone, so it needs --yes", hint)
        return self._memory.erase(id)

    @command
    def review_accept(
        self, *ids: Id, set: Annotated[Sequence[str], "Change a field first.", "FIELD=VALUE"] = ()
    ) -> Reviewed:
        """Write proposals to the Castle, where git tracks them."""
        return self._memory.review.accept(*ids, set=_fields_set(set))

    @command
    def review_each(self) -> Reviewed:
        """Show the proposals one at a time, and ask what to do with each."""
        proposals, outcome = self._memory.review.list().proposals, Reviewed()
        self._caller.progress("")
        for number, proposal in enumerate(proposals, 1):
            # On standard error, no pager takes the proposal away before the question is asked.
            output.print_lines([[], [(f"{number} of {len(proposals)}", "dim")], *whole_proposal(proposal)], sys.stderr)
            if not (done := self._ask(proposal)):
                break
            outcome.accepted += done.accepted
            outcome.rejected += done.rejected
            outcome.records += done.records
        return outcome

    def _ask(self, proposal: Proposed) -> Reviewed | None:
        """Ask until there is an answer that can be carried out. None is for quitting."""
        review = self._memory.review
        while True:
            output.write_text("[a]ccept  [e]dit and accept  [r]eject  [s]kip  [q]uit: ", sys.stderr)
            try:
                match (sys.stdin.readline() or "q").strip().lower()[:1]:
                    case "a":
                        return review.accept(proposal.id)
                    case "e":
                        with _edited_fields(proposal.record.as_json()) as changes:
                            return review.accept(proposal.id, set=changes)
                    case "r":
                        return review.reject(proposal.id)
                    case "s":
                        return Reviewed()
                    case "q":
                        return None
            except GoldenfishError as error:
                output.print_error(error.message, error.hint, sys.stderr)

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
        progress = self._caller.progress
        return self._memory.import_file(paths, format=format, dry_run=dry_run, prune=prune, progress=progress)

    @command
    def ui(self, query: Annotated[str | None, "Words or filters to start the search with."] = None) -> None:
        """Look through the memory and correct it, on the whole screen."""
        if not (sys.stdin.isatty() and sys.stdout.isatty()) or self._caller.environment.get("TERM") == "dumb":
            raise refused("`fish ui` needs a terminal", "In a pipe or a script, use `fish recall` or `fish list`.")
        # Textual is slow to import, so it loads only once there is a terminal to draw on.
        from goldenfish.ui.app import MemoryApp

        agent = self._caller.agent if self._caller.names_agent else None
        app = MemoryApp(Memory.open(self._workspace().store.root, agent=agent), query or "")
        app.run()
        for message in app.last_words:
            self._caller.warn(message)
        if app.return_code:
            raise refused("the UI has stopped on a fault of its own", "Please report the lines above.")

    @command
    def hook(self, harness: Annotated[str, "The harness, as `setup` names it."]) -> None:
        """Answer a harness's event, read as JSON from standard input. It always exits with 0."""
        entry.main([harness])

    @command
    def mcp(self) -> None:
        """Serve the memory over MCP, on standard input and output."""
        from goldenfish.cli.mcp import serve  # pydantic is slow to import

        serve(self._caller)

    @command
    def merge_driver(
        self,
        base: Annotated[str, "The common ancestor (%O)."],
        ours: Annotated[str, "Our side, which gets the result (%A)."],
        theirs: Annotated[str, "Their side (%B)."],
        path: Annotated[str | None, "The file's real name (%P)."] = None,
    ) -> None:
        """Merge two versions of a memory file, record by record. Git calls this."""
        merge_files(base, ours, theirs, path)


def _fields_set(settings: Sequence[str]) -> dict[str, str]:
    """Read the values of `--set FIELD=VALUE`."""
    if malformed := [setting for setting in settings if "=" not in setting]:
        raise GoldenfishError("usage", f"--set {malformed[0][:60]!r} has no `=`", "Write it as --set FIELD=VALUE.")
    return dict(setting.split("=", 1) for setting in settings)


@contextmanager
def _edited_fields(body: Json) -> Iterator[Json]:
    """Let the user edit fields as JSON, and give those that changed, with None for one that was removed.

    If they cannot be read, or the block refuses them, the edited file is kept and the error says where it is.
    """
    before = {name: value for name, value in body.items() if name not in FIXED_FIELDS}
    draft = _open_in_editor(before)
    try:
        after = _read_draft(draft)
        yield {name: after.get(name) for name in before | after if before.get(name) != after.get(name)}
    except GoldenfishError as error:
        hint = f"Nothing was changed. Your text is kept in {draft}."
        raise GoldenfishError(error.code, error.message, hint) from None
    os.unlink(draft)


def _open_in_editor(fields: Json) -> str:
    """Let the user edit the fields in a temporary file, and give its path."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not editor:
        raise refused("nothing to change was given, and $EDITOR is not set", "Use --set FIELD=VALUE, or set EDITOR.")
    descriptor, draft = tempfile.mkstemp(prefix="goldenfish-", suffix=".json")
    with open(descriptor, "wb") as file:
        file.write(orjson.dumps(fields, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))
    if subprocess.call(f'{editor} "{draft}"', shell=True):
        os.unlink(draft)
        hint = "Check $EDITOR, or use --set FIELD=VALUE."
        raise refused(f"the editor ({editor}) failed, so nothing was changed", hint)
    return draft


def _read_draft(draft: str) -> Json:
    try:
        return {**orjson.loads(decode_text(disk.read(draft) or b"", draft))}
    except (ValueError, TypeError) as error:
        raise invalid(f"the edited text is not a JSON object: {error}") from None
