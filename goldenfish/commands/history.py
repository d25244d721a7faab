"""Looking back: why some code is as it is, what happened when, and keeping what was found."""

from typing import Annotated, Unpack

from goldenfish.commands.base import Commands, command, require_range, require_text
from goldenfish.commands.options import KnowledgeLabels, criteria_from, labelled
from goldenfish.core.errors import GoldenfishError, refused
from goldenfish.core.records.kinds import KNOWLEDGE, OWN_FIELDS, Fact, Record, Turn
from goldenfish.core.records.results import Written
from goldenfish.core.records.time import When
from goldenfish.core.secrets import without_home
from goldenfish.protocol.castle.knowledge import remember
from goldenfish.protocol.history.commits import changes, commit_entries, is_commit
from goldenfish.protocol.history.log import Log, log
from goldenfish.protocol.history.why import Why, explain
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import Entry

_USUAL_EVENTS, _MOST_EVENTS = 20, 1_000_000
_SHORTEST_HASH = 7


class HistoryCommands(Commands):
    @command
    def why(
        self,
        path: Annotated[str, "A file or folder, or some lines of a file.", "PATH[:LINE[-LINE]]"],
        *,
        limit: Annotated[int, "The most commits to give, and the most records.", "-n", "--limit"] = 5,
    ) -> Why:
        """Show the commits, sessions, decisions and rules behind some code.

        Commits are followed through renames. A session comes with what was asked, and the reason that was given.
        """
        require_text(path=path)
        require_range("limit", limit, 1)
        return explain(self._workspace_to_watch(), str(path), limit)

    @command
    def log(
        self,
        *,
        since: Annotated[When | None, "Only what happened since then.", "DATE"] = None,
        until: Annotated[When | None, "Only what happened by then.", "DATE"] = None,
        file: Annotated[str | None, "Only what concerns this file or folder.", "PATH"] = None,
        limit: Annotated[int | None, "The most to list, if not 20, or with --since all.", "-n", "--limit"] = None,
    ) -> Log:
        """List the sessions, the commits and what was learned, newest first."""
        require_text(file=file)
        require_range("limit", limit, 1)
        workspace = self._workspace_to_watch()
        wanted = criteria_from(workspace, {"since": since, "until": until, "files": [file] if file else []})
        most = min(limit or (_USUAL_EVENTS if since is None else _MOST_EVENTS), _MOST_EVENTS)
        return log(workspace, wanted.since, wanted.until, next(iter(wanted.file), None), most)

    @command
    def keep(
        self,
        id: Annotated[str, "The id of a hit, or a commit's hash."],
        *,
        text: Annotated[str | None, "What to keep, if not all of its own words."] = None,
        **labels: Unpack[KnowledgeLabels],
    ) -> Written:
        """Copy a turn, a section or a commit into the Castle, with its source.

        Git tracks the Castle, so a session's words are no longer private once they are kept.
        """
        require_text(text=text)
        workspace = self._workspace_for(id)
        draft = labelled(workspace, _copy_to_keep(workspace, id, text), labels)
        with workspace.writing():
            return remember(workspace, draft)


def _copy_to_keep(workspace: Workspace, id: str, text: str | None) -> Record:
    """A fix, a decision or a recipe stays one. All else becomes a fact, and so does whatever is given a new `text`."""
    entry = _found(workspace, id)
    record = entry.record
    if entry.origin.type == "inbox":
        raise refused(f"{entry.id} is a proposal", f"`fish review accept {entry.id}` keeps it.")
    if entry.origin.is_writable and entry.layer == "castle":
        raise refused(f"{entry.id} is in the Castle already", f"`fish edit {entry.id}` changes it.")
    copy: Record
    if text is None and record.kind in KNOWLEDGE:
        copy = type(record)(**{name: getattr(record, name) for name in OWN_FIELDS[record.kind]})
    else:
        copy = Fact(text=text or without_home("\n".join(part for _, part in record.parts()), workspace.caller.home))
    files = [] if entry.is_linked else record.files
    return copy.but(source=_source(entry), tags=record.tags, files=files)


def _found(workspace: Workspace, id: str) -> Entry:
    """A commit may be named by its hash."""
    try:
        return workspace.with_every_bubble().beside(workspace.linked_shards).resolve(id)
    except GoldenfishError as error:
        may_be_a_hash = error.code == "not_found" and len(id) >= _SHORTEST_HASH and not id.strip("0123456789abcdef")
        named = changes(workspace, "--no-walk", f"{id}^{{commit}}", paths=[]) if may_be_a_hash else []
        for entry in commit_entries(workspace, [change.hash for change in named]).values():
            return entry
        raise


def _source(entry: Entry) -> str:
    record = entry.record
    if isinstance(record, Turn):
        return f"session:{record.session}#{entry.id}"
    if is_commit(entry):
        return f"commit:{record.commit}"
    if entry.origin.is_followed:
        return f"document:{(record.ref or '').partition(':')[2] or record.source}"
    return f"{record.kind}:{entry.id}"
