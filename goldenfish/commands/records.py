"""Reading records: listing and showing them, the reasons behind some code, and what happened when."""

from collections.abc import Callable
from itertools import islice
from typing import Annotated, Unpack

from goldenfish.commands.base import Commands, Id, command, require_range, require_text
from goldenfish.commands.filters import Filters, criteria_from
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.kinds import Page, Turn
from goldenfish.core.records.results import WithRecord
from goldenfish.core.records.revisions import Revision, distinct, name_of
from goldenfish.core.records.time import When
from goldenfish.core.records.values import Json, PythonOnly, Result
from goldenfish.protocol.castle.discarded import discarded, resolve_even_discarded
from goldenfish.protocol.flows.recollection import count_access
from goldenfish.protocol.gravel.pages import turns_around, turns_of
from goldenfish.protocol.history.log import Log, log
from goldenfish.protocol.history.why import Why, explain
from goldenfish.protocol.trust import Reports, flags_of, reports_on
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.catalog import Catalog
from goldenfish.search.criteria import Criteria
from goldenfish.search.entry import Entry, is_expired_note
from goldenfish.store.places import PROJECT

# Only records from outside this store have these.
_FLAGS_OF_OTHERS = {"unreviewed", "unmerged"}

_USUAL_EVENTS, _MOST_EVENTS = 20, 1_000_000


class Shown(WithRecord):
    """A record and where it stands."""

    layer: str
    path: str
    line: int | None
    branch: str | None
    worked: int
    failed: int
    flags: list[str]
    # JSON names it only if it is another than this project's.
    store: PythonOnly[str] = PROJECT
    # For a record from the live store, the agent that sent it, as AGENT@BRANCH. JSON has it only then.
    sender: PythonOnly[str | None] = None

    def as_json(self) -> Json:
        body = super().as_json()
        if self.store != PROJECT:
            body["store"] = self.store
        if self.sender:
            body["sender"] = self.sender
        return body


class Records(Result):
    records: list[Shown]


class RecordCommands(Commands):
    @command("fish list -n 10", "fish list --kind fix --since 7d", "fish list --flag stale")
    def list(
        self,
        *,
        limit: Annotated[int | None, "Only the newest so many.", "-n", "--limit"] = None,
        **filters: Unpack[Filters],
    ) -> Records:
        """List records, oldest first."""
        require_range("limit", limit, 1)
        workspace = self._workspace_to_search(filters.get("store"))
        criteria = criteria_from(workspace, filters)
        workspace.live.fetch_passing(workspace, criteria)
        catalog = _catalog_for(workspace, criteria)
        if limit:
            entries = list(islice(criteria.stream(catalog, newest_first=True), limit))[::-1]
        else:
            entries = criteria.passing(catalog.find(criteria.selection()))
        return Records(records=shown(workspace, sorted(entries, key=lambda entry: entry.order)))

    @command("fish show 7c41", "fish show 7c41 --history")
    def show(
        self,
        *ids: Id,
        history: Annotated[bool, "Every revision, newest first."] = False,
        around: Annotated[int, "With a turn, so many turns before and after it."] = 0,
    ) -> Records:
        """Show records whole. A page comes with its turns, and a conflict with both revisions."""
        require_range("around", around, 0)
        workspace = self._workspace(*ids)
        named = [unexpired(workspace, resolve_even_discarded(workspace, workspace.everywhere, id)) for id in ids]
        count_access(workspace, [entry.record for entry in named])
        if any(workspace.is_shared(entry.id) for entry in named):
            workspace.live.refresh(workspace)  # so that the count that is shown includes this read
        entries = {each.id: each for entry in named for each in _with_company(workspace, entry, around)}
        revisions_of = _newest_first if history else lambda entry: entry.heads
        return Records(records=shown(workspace, [*entries.values()], revisions_of))

    @command("fish why src/billing.py:1", "fish why src/billing.py")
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

    @command('fish log --since "last week"', "fish log --file src -n 5")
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


def shown(
    workspace: Workspace,
    entries: list[Entry],
    revisions_of: Callable[[Entry], list[Revision]] = lambda each: [each.head],
) -> list[Shown]:
    reports = reports_on(workspace.everywhere, (entry.id for entry in entries))
    listed = []
    for entry in entries:
        flags, report = flags_of(workspace, entry), reports.get(entry.id) or Reports()
        listed += [
            Shown(
                record=revision.record,
                layer=entry.layer,
                path=workspace.store.path_from_root(revision.path),
                line=None if revision.sender else revision.line,
                sender=name_of(revision.sender) if revision.sender else None,
                # A snapshot's own `branch` says where it was taken, and an imported record may have one too.
                branch=entry.branch or getattr(revision.record, "branch", None) or revision.record.extra.get("branch"),
                store=entry.origin.store_name,
                worked=report.worked,
                failed=report.failed,
                flags=flags if revision in entry.heads else [],
            )
            for revision in revisions_of(entry)
        ]
    return listed


def unexpired(workspace: Workspace, entry: Entry) -> Entry:
    if is_expired_note(entry.record, workspace.now, workspace.config):
        raise GoldenfishError("not_found", f"note {entry.id} has expired", "Add it again with `fish note add`.")
    return entry


def _newest_first(entry: Entry) -> list[Revision]:
    earlier = [each for each in distinct([*entry.heads, *entry.revisions]) if each not in entry.heads]
    return [*entry.heads, *sorted(earlier, key=lambda each: -each.record.rev)]


def _with_company(workspace: Workspace, entry: Entry, around: int) -> list[Entry]:
    catalog, record = workspace.everywhere, entry.record
    if isinstance(record, Page):
        return [entry, *turns_of(catalog, record)]
    if isinstance(record, Turn) and around:
        return turns_around(catalog, record, around)
    # Read again, since showing a note counts as a use of it.
    return [catalog.get(entry.id) or entry] if record.kind == "note" else [entry]


def _catalog_for(workspace: Workspace, criteria: Criteria) -> Catalog:
    """What `list` goes through: this project's records and shared notes. Others come only if a filter asks."""
    shards = [*workspace.followed_shards, *(workspace.linked_shards if criteria.store else [])]
    asks_for_others = _FLAGS_OF_OTHERS & {*criteria.flag}
    shards += [*workspace.other_shards, *workspace.live_shards] if asks_for_others else workspace.shared_shards
    return workspace.beside(shards).under(discarded(workspace))
