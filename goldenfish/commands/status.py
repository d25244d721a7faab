"""The memory at a glance: `status`, and what a viewer such as `fish ui` reads.

No call of a viewer's reads the whole store, or changes any of it.
"""

import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Annotated, Unpack, get_args

from goldenfish.commands.base import Commands, command, require_range
from goldenfish.commands.filters import Filters, criteria_from
from goldenfish.commands.records import Shown, shown
from goldenfish.commands.tasks import TaskList, task_list
from goldenfish.core import limits
from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.kinds import KNOWLEDGE, Feedback, KindName, Record, Summary
from goldenfish.core.records.results import Presence
from goldenfish.core.records.revisions import distinct
from goldenfish.core.records.time import local_day, seconds, stamp
from goldenfish.core.records.values import Json, PythonOnly, Result, Value
from goldenfish.protocol.bubble import Plan
from goldenfish.protocol.castle.discarded import unsettled
from goldenfish.protocol.castle.inbox import Inbox
from goldenfish.protocol.flows.forgetting import dialogue_tokens
from goldenfish.protocol.flows.recollection import recollect
from goldenfish.protocol.hits import HitOrigin
from goldenfish.protocol.trust import conflicts_of, flags_of
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.catalog import Catalog
from goldenfish.search.entry import Entry, is_valid
from goldenfish.search.following import searched_documents
from goldenfish.search.keys import ANCHORED, CONFLICTING, DERIVED, ERASED, GONE, PINNED, Selection, key
from goldenfish.search.ranking.wording import completed
from goldenfish.store import hint_log
from goldenfish.store.bubbles import all_bubbles
from goldenfish.store.folder import signature
from goldenfish.store.state import BUBBLES, INBOX, JOURNAL

_TIMED_RECALLS = 9
_GROWTH_POINTS, _FEWEST_DAYS = 32, 14
# What made a hook speak, by the word that its log has for it.
_OCCASIONS = {"told": "failure", "command": "command", "file": "file", "prompt": "prompt"}
# Whether a record needs attention can only be told by reading it, so this many of the newest of each sort are read.
# `consolidate` reads them all.
_MOST_CHECKED = 500


class BubbleStatus(TaskList):
    turns: int
    dialogue_tokens: int
    dialogue_capacity: int
    notes: int


class Status(Result):
    """`gravel` and `castle` count the records of each kind that are not forgotten or ended."""

    store: str
    agent: str
    branch: str | None
    scope: str | None
    bubble: BubbleStatus
    gravel: dict[str, int]
    castle: dict[str, int]
    # How many `documents`, `sections` of them and `commits` are searched where they are.
    followed: dict[str, int]
    journal: int
    uncommitted: int
    conflicts: int
    proposals: int
    # What left the files before it was committed.
    discarded: list[Record]
    consolidation_due: bool
    stats: Json | None
    hooks_are_off: PythonOnly[bool]


class Browsed(Shown):
    """A record with where it comes from. `history` has its other revisions, newest first."""

    origin: HitOrigin
    history: list[Record]


class AgentBubble(BubbleStatus):
    agent: str
    active_at: str | None


class Overview(Result):
    """`backlog` has the most urgent tasks, and `sessions` the newest snapshots. `gravel` counts them all.
    `remote_agents` has the agents that the live store knows to be at work in other checkouts.

    `growth` gives, for evenly spaced days up to today, how many of the stored records had been made by that day.
    """

    agent: str
    bubbles: list[AgentBubble]
    backlog: list[Browsed]
    sessions: list[Browsed]
    gravel: dict[str, int]
    castle: dict[str, int]
    growth: dict[str, int]
    remote_agents: list[Presence]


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


class StatusCommands(Commands):
    @command("fish status")
    def status(self, *, stats: Annotated[bool, "Add growth, recall time, and how hints fared."] = False) -> Status:
        """Show the three layers at a glance, and what is not yet committed."""
        workspace = self._workspace()
        plan, store = Plan(workspace), workspace.store
        return Status(
            store=store.root,
            agent=workspace.agent,
            branch=store.branch,
            scope=workspace.scope,
            bubble=_bubble_status(plan),
            gravel=_counts(workspace, "gravel") | {"task": plan.backlog_size()},
            castle=dict.fromkeys(KNOWLEDGE, 0) | _counts(workspace, "castle"),
            followed=_followed(workspace),
            journal=len(store.record_files((JOURNAL,))),
            uncommitted=len(store.worktree.changed_files(store.place_in_project)) if store.worktree else 0,
            conflicts=workspace.stored.count(Selection(having=[[CONFLICTING]], without=[ERASED, GONE])),
            proposals=len(Inbox(workspace).for_review),
            discarded=[entry.record for entry in unsettled(workspace)],
            consolidation_due=_is_due_for_consolidation(workspace),
            stats=_stats(workspace) if stats else None,
            hooks_are_off=store.places.hooks_are_off,
        )

    @command()
    def overview(self, limit: int = 50) -> Overview:
        """Give every agent's Bubble, the first `limit` of the backlog and of the sessions, and the store's growth."""
        require_range("limit", limit, 1)
        workspace = self._workspace_to_watch()
        plan = Plan(workspace)
        urgent = [task.id for task in islice(plan.walk_backlog(), limit)]
        backlog = workspace.stored.get_many(urgent)
        return Overview(
            agent=workspace.agent,
            backlog=_browsed(workspace, [backlog[id] for id in urgent]),
            sessions=_browsed(workspace, _newest(workspace.everywhere, key("kind", "snapshot"), most=limit)),
            gravel=_counts(workspace, "gravel") | {"task": plan.backlog_size()},
            castle=dict.fromkeys(KNOWLEDGE, 0) | _counts(workspace, "castle"),
            growth=_growth(workspace),
            bubbles=_every_bubble(self._workspace_as_it_is()),
            remote_agents=[each for each in workspace.live.agents_at_work() if not each.is_here],
        )

    @command()
    def browse(self, query: str = "", limit: int = 50, **filters: Unpack[Filters]) -> Browsing:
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
        return Browsing(records=_browsed(workspace, entries[:limit]), has_more=len(entries) > limit)

    @command()
    def attention(self, limit: int = 50) -> Attention:
        """Give the conflicts, the stale records and the lessons that failed, at most `limit` of each."""
        require_range("limit", limit, 1)
        workspace = self._workspace_to_watch()
        return Attention(
            conflicts=list(islice(_conflicts(workspace), limit)),
            stale=_browsed(workspace, list(islice(_stale(workspace), limit))),
            failed=list(islice(_failed(workspace), limit)),
        )

    @command()
    def hints(self, limit: int = 50) -> Hints:
        """Give what the hooks have told agents in this folder lately, newest first."""
        require_range("limit", limit, 1)
        workspace = self._workspace_to_watch()
        lines = list(hint_log.lines(workspace.store))
        outcomes = {(session, id): word for _, session, word, id in lines if word in ("passed", "failed")}
        told = [(at, session, word, id) for at, session, word, id in reversed(lines) if word in _OCCASIONS]
        entries = workspace.everywhere.get_many({id for *_, id in told})
        told = [line for line in told if line[-1] in entries and not entries[line[-1]].is_erased][:limit]
        records = {each.id: each for each in _browsed(workspace, [entries[id] for id in {id for *_, id in told}])}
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

    @command()
    def change_token(self) -> str:
        """Give a short text that differs once any record, Bubble, proposal or hint has changed. It is cheap to ask."""
        workspace = self._workspace_to_watch()
        signatures = [shard.origin.signatures() | {"": [shard.origin.reading]} for shard in workspace.everywhere.shards]
        for file in (*workspace.store.entries(BUBBLES), *workspace.store.entries(INBOX)):
            with suppress(FileNotFoundError):  # a writer's temporary file
                signatures.append({file.path: signature(os.stat(file.path))})
        signatures.append({version: [] for version in workspace.live.versions()})
        return short_hash([sorted(each.items()) for each in signatures])


def _bubble_status(plan: Plan) -> BubbleStatus:
    workspace = plan.workspace
    notes = workspace.catalog.overlay.get_many(note.id for note in workspace.bubble.notes)
    return BubbleStatus(
        **vars(task_list(plan)),
        turns=len(workspace.bubble.turns),
        dialogue_tokens=dialogue_tokens(workspace.bubble.turns),
        dialogue_capacity=workspace.config.bubble_dialogue_tokens,
        notes=len(workspace.criteria().passing(notes)),
    )


def _every_bubble(workspace: Workspace) -> list[AgentBubble]:
    """The agent that was last at work comes first. The workspace acts as each in turn."""
    found = []
    for bubble in sorted(all_bubbles(workspace.store), key=lambda each: -seconds(each.active_at)):
        workspace.act_as(bubble.agent)
        status = _bubble_status(Plan(workspace))
        found.append(AgentBubble(**vars(status), agent=bubble.agent, active_at=bubble.active_at))
    return found


def _growth(workspace: Workspace) -> dict[str, int]:
    """Each point is one count in the index, and the only record that is read is the oldest."""
    without = [ERASED, DERIVED]
    oldest = next(workspace.stored.stream(Selection(without=without, since=1)), None)
    if not oldest:
        return {}
    span = max(_FEWEST_DAYS, timedelta(seconds=workspace.now - seconds(oldest.record.created_at)).days + 1)
    step = -(-span // (_GROWTH_POINTS - 1))
    moments = [workspace.time - timedelta(days=days) for days in reversed(range(0, span + step, step))]
    return {
        local_day(moment.isoformat()): workspace.stored.count(Selection(without=without, until=moment.timestamp()))
        for moment in moments
    }


def _followed(workspace: Workspace) -> dict[str, int]:
    counts = {"documents": 0, "sections": 0, "commits": 0}
    for shard in workspace.followed_shards:
        if shard.origin.type == "document":
            counts |= {"documents": len(searched_documents(shard)), "sections": shard.manifest.records}
        else:
            counts["commits"] = shard.manifest.records
    return counts


def _counts(workspace: Workspace, layer: str) -> dict[str, int]:
    selections = {
        kind: Selection(having=[[key("layer", layer)], [key("kind", kind)]], without=[ERASED, GONE])
        for kind in get_args(KindName)
    }
    return {kind: count for kind, selection in selections.items() if (count := workspace.stored.count(selection))}


def _is_due_for_consolidation(workspace: Workspace) -> bool:
    """Enough has been added since the summaries were last generated."""
    last = max((seconds(each.updated_at) for each in workspace.stored.live(Summary) if each.generated), default=None)
    added = Selection(having=[[key("kind", kind) for kind in (*KNOWLEDGE, "turn")]], since=last and last + 0.001)
    return workspace.stored.count(added) >= workspace.config.consolidate_due_after


def _stats(workspace: Workspace) -> Json:
    records = [entry.record for entry in workspace.catalog.find(Selection()) if entry.record.parts()]
    months = Counter(local_day(record.created_at)[:7] for record in records)
    criteria, timings = workspace.criteria(), []
    for record in records[:: max(1, len(records) // _TIMED_RECALLS)][:_TIMED_RECALLS]:
        started = time.perf_counter()
        recollect(workspace, record.headline(), None, criteria, 5, strict=True)
        timings.append(time.perf_counter() - started)
    # A fix that a hook told counts once in each session, and a call that it held counts each time.
    happenings = [line[1:] for line in hint_log.lines(workspace.store)]
    hinted = Counter(word for _, word, _ in set(happenings))
    held = Counter(word for _, word, _ in happenings)
    return {
        "records": len(records),
        "bytes": sum(file[0] for file in workspace.store.every_record_file().values()),
        "growth": dict(sorted(months.items())),
        "recall_latency_ms": round(sorted(timings)[len(timings) // 2] * 1000, 2) if timings else None,
        "hints": {word: hinted[word] for word in ("told", "passed", "failed")},
        "holds": {word: held[word] for word in ("held", "changed")},
    }


def _browsed(workspace: Workspace, entries: list[Entry]) -> list[Browsed]:
    return [_with_past(workspace, entry, each) for entry, each in zip(entries, shown(workspace, entries), strict=True)]


def _with_past(workspace: Workspace, entry: Entry, current: Shown) -> Browsed:
    path = entry.origin.repository_path(current.path, workspace.store.place_in_project)
    origin = HitOrigin(type=entry.origin.type, name=entry.origin_name, path=path, line=current.line if path else None)
    others = [each.record for each in distinct(entry.revisions)] if len(entry.revisions) > 1 else []
    history = sorted((each for each in others if each != current.record), key=lambda each: -each.rev)
    return Browsed(**vars(current), origin=origin, history=history)


def _conflicts(workspace: Workspace) -> Iterator[list[Browsed]]:
    """Yield the conflicting revisions of each record, and then each group of facts that contradict."""
    for entry in _newest(workspace.stored, CONFLICTING):
        if len(entry.heads) > 1:
            yield [_with_past(workspace, entry, side) for side in shown(workspace, [entry], lambda each: each.heads)]
    seen: set[str] = set()
    for entry in _valid(workspace, _newest(workspace.stored, PINNED) + _newest(workspace.stored, key("kind", "fact"))):
        if entry.id not in seen and (others := {other.id: other for other in conflicts_of(workspace, entry)}):
            seen.update([entry.id, *others])
            yield _browsed(workspace, [entry, *others.values()])


def _stale(workspace: Workspace) -> Iterator[Entry]:
    """Yield the records whose code has changed, or whose section has left the file that they were imported from."""
    kinds = [key("kind", kind) for kind in KNOWLEDGE]
    entries = _newest(workspace.stored, ANCHORED) + _newest(workspace.stored, *kinds)
    tied = (entry for entry in _valid(workspace, entries) if entry.record.anchors or entry.record.imported)
    return (entry for entry in tied if "stale" in flags_of(workspace, entry))


def _failed(workspace: Workspace) -> Iterator[Failure]:
    """Yield the lessons that have failed and have neither worked nor been changed since."""
    last_reports: dict[str, Feedback] = {}
    for entry in _newest(workspace.stored, key("kind", "feedback")):
        if isinstance(entry.record, Feedback):
            last_reports.setdefault(entry.record.target, entry.record)
    failures = {
        id: (seconds(report.created_at), report.note or "It was reported to have failed.")
        for id, report in last_reports.items()
        if report.outcome == "failed"
    }
    for at, _, happening, id in hint_log.lines(workspace.store):
        is_newest = id not in last_reports or seconds(last_reports[id].created_at) < at
        if happening == "failed" and is_newest:
            failures[id] = (at + 1, "A hook told it, and the command failed in the same way again.")
        elif happening == "passed" and is_newest:
            failures.pop(id, None)
    for entry in _valid(workspace, workspace.everywhere.get_many(failures).values()):
        failed_at, reason = failures[entry.id]
        if entry.record.rev == 1 or seconds(entry.record.updated_at) <= failed_at:
            yield Failure(record=_browsed(workspace, [entry])[0], reason=reason)


def _newest(catalog: Catalog, *keys: str, most: int | None = None) -> list[Entry]:
    selection = Selection(having=[list(keys)], without=[ERASED, GONE])
    return list(islice(catalog.stream(selection, newest_first=True), most or _MOST_CHECKED))


def _valid(workspace: Workspace, entries: Iterable[Entry]) -> Iterable[Entry]:
    return {each.id: each for each in entries if not each.is_erased and is_valid(each.record, workspace.now)}.values()
