"""What a viewer of the memory reads, such as `fish ui`. No call here reads the whole store, or changes any of it."""

import os
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from typing import Unpack

from goldenfish.commands.base import Commands, command, require_range
from goldenfish.commands.options import Filters, criteria_from
from goldenfish.commands.records import Shown, shown
from goldenfish.core import limits
from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.kinds import Record
from goldenfish.core.records.revisions import distinct
from goldenfish.core.records.time import stamp
from goldenfish.core.records.values import Result, Value
from goldenfish.protocol.flows.recollection import recollect
from goldenfish.protocol.hits import HitOrigin
from goldenfish.protocol.upkeep import attention
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import Entry
from goldenfish.search.ranking.wording import completed
from goldenfish.store import hint_log
from goldenfish.store.folder import signature
from goldenfish.store.state import BUBBLES, INBOX

# What made a hook speak, by the word that its log has for it.
_OCCASIONS = {"told": "failure", "command": "command", "file": "file", "prompt": "prompt"}


class Browsed(Shown):
    """A record with where it comes from. `history` has its other revisions, newest first."""

    origin: HitOrigin
    history: list[Record]


class Browsing(Result):
    records: list[Browsed]
    has_more: bool


class Failure(Value):
    record: Browsed
    reason: str


class Attention(Result):
    """Each conflict is a list of its sides: the conflicting revisions of one record, or facts that contradict."""

    conflicts: list[list[Browsed]]
    stale: list[Browsed]
    failed: list[Failure]


class Hint(Value):
    """A record that a hook told. `occasion` is a `failure`, `command`, `file` or `prompt`.

    After a failure, `outcome` says whether the command then `passed` or `failed` again, if that is known.
    """

    at: str
    session: str
    occasion: str
    outcome: str | None
    record: Browsed


class Hints(Result):
    hints: list[Hint]


class BrowseCommands(Commands):
    @command
    def browse(self, query: str = "", *, limit: int = 50, **filters: Unpack[Filters]) -> Browsing:
        """Give the best matches for words that are still being typed, or with none the newest records.

        Unlike `recall`, it finishes the last word, never relaxes a filter, and does not count as a use of a note.
        """
        require_range("limit", limit, 1)
        if len(query) > limits.QUERY_CHARACTERS:
            raise limits.too_large("the query", f"{limits.QUERY_CHARACTERS:,} characters", "Use fewer words.")
        workspace = self._workspace_to_watch()
        criteria = criteria_from(workspace, filters)
        catalog = workspace.everywhere
        if query.strip():
            hits = recollect(workspace, completed(query, catalog), None, criteria, limit + 1, strict=True).hits
            found = catalog.get_many(hit.id for hit in hits)
            entries = [found[hit.id] for hit in hits if hit.id in found]
        else:
            entries = list(islice(criteria.stream(catalog, newest_first=True, to_search=True), limit + 1))
        return Browsing(records=browsed(workspace, entries[:limit]), has_more=len(entries) > limit)

    @command
    def attention(self, *, limit: int = 50) -> Attention:
        """Give the conflicts, the stale records and the lessons that failed, at most `limit` of each."""
        require_range("limit", limit, 1)
        workspace = self._workspace_to_watch()
        failed = list(islice(attention.failed(workspace), limit))
        return Attention(
            conflicts=[_sides(workspace, entries) for entries in islice(attention.conflicts(workspace), limit)],
            stale=browsed(workspace, list(islice(attention.stale(workspace), limit))),
            failed=[Failure(record=browsed(workspace, [entry])[0], reason=reason) for entry, reason in failed],
        )

    @command
    def hints(self, *, limit: int = 50) -> Hints:
        """Give what the hooks have told agents in this folder lately, newest first."""
        require_range("limit", limit, 1)
        workspace = self._workspace_to_watch()
        lines = list(hint_log.lines(workspace.store))
        outcomes = {(session, id): word for _, session, word, id in lines if word in ("passed", "failed")}
        told = [(at, session, word, id) for at, session, word, id in reversed(lines) if word in _OCCASIONS]
        entries = workspace.everywhere.get_many({id for *_, id in told})
        told = [line for line in told if line[-1] in entries and not entries[line[-1]].is_erased][:limit]
        records = {each.id: each for each in browsed(workspace, [entries[id] for id in {id for *_, id in told}])}
        hints = [
            Hint(
                at=stamp(datetime.fromtimestamp(at, UTC)),
                session=session,
                occasion=_OCCASIONS[word],
                outcome=outcomes.get((session, id)) if word == "told" else None,
                record=records[id],
            )
            for at, session, word, id in told
        ]
        return Hints(hints=hints)

    @command
    def change_token(self) -> str:
        """Give a short text that differs once any record, Bubble, proposal or hint has changed. It is cheap to ask."""
        workspace = self._workspace_to_watch()
        signatures = [shard.origin.signatures() for shard in workspace.everywhere.shards]
        for file in (*workspace.store.entries(BUBBLES), *workspace.store.entries(INBOX)):
            with suppress(FileNotFoundError):  # a writer's temporary file
                signatures.append({file.path: signature(os.stat(file.path))})
        signatures.append({version: [] for version in workspace.live.versions()})
        return short_hash([sorted(each.items()) for each in signatures])


def browsed(workspace: Workspace, entries: list[Entry]) -> list[Browsed]:
    return [_with_past(workspace, entry, each) for entry, each in zip(entries, shown(workspace, entries), strict=True)]


def _sides(workspace: Workspace, entries: list[Entry]) -> list[Browsed]:
    if len(entries) > 1:
        return browsed(workspace, entries)
    (entry,) = entries
    return [_with_past(workspace, entry, side) for side in shown(workspace, entries, {entry.id: entry.heads})]


def _with_past(workspace: Workspace, entry: Entry, current: Shown) -> Browsed:
    path = entry.origin.repository_path(current.path, workspace.store.place_in_project)
    origin = HitOrigin(type=entry.origin.type, name=entry.origin_name, path=path, line=current.line if path else None)
    others = [each.record for each in distinct(entry.revisions)] if len(entry.revisions) > 1 else []
    history = sorted((each for each in others if each != current.record), key=lambda each: -each.rev)
    return Browsed(**{name: getattr(current, name) for name in Shown.field_names}, origin=origin, history=history)
