"""Looking back: why some code is as it is, what happened when, and keeping what was found."""

from typing import Annotated, Unpack

from goldenfish.commands.base import Commands, command, require_range, require_text
from goldenfish.commands.options import KnowledgeLabels, criteria_from, labelled
from goldenfish.core.records.results import Written
from goldenfish.core.records.time import When
from goldenfish.protocol.castle.knowledge import remember
from goldenfish.protocol.history.keeping import copy_to_keep
from goldenfish.protocol.history.log import Log, log
from goldenfish.protocol.history.why import Why, explain

_USUAL_EVENTS, _MOST_EVENTS = 20, 1_000_000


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
        draft = labelled(workspace, copy_to_keep(workspace, id, text), labels)
        with workspace.writing():
            return remember(workspace, draft)
