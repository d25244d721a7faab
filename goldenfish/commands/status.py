"""The three layers at a glance."""

import time
from collections import Counter
from dataclasses import field
from datetime import timedelta
from itertools import islice
from typing import Annotated, get_args

from goldenfish.commands.base import command, require_range
from goldenfish.commands.browsing import BrowseCommands, Browsed, browsed
from goldenfish.commands.tasks import task_list
from goldenfish.core.records.kinds import KNOWLEDGE, KindName, Record, Task
from goldenfish.core.records.results import Presence
from goldenfish.core.records.time import local_day, seconds
from goldenfish.core.records.values import NOT_IN_JSON, Json, Result, Value
from goldenfish.protocol.bubble import Plan
from goldenfish.protocol.castle.discarded import unsettled
from goldenfish.protocol.castle.inbox import Inbox
from goldenfish.protocol.flows.forgetting import dialogue_tokens
from goldenfish.protocol.flows.recollection import recollect
from goldenfish.protocol.upkeep.consolidation import is_due_for_consolidation, journal_files
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.criteria import Criteria
from goldenfish.search.following import searched_documents
from goldenfish.search.keys import CONFLICTING, DERIVED, ERASED, GONE, Selection, key
from goldenfish.store import hint_log
from goldenfish.store.bubbles import all_bubbles

_TIMED_RECALLS = 9
_GROWTH_POINTS, _FEWEST_DAYS = 32, 14


class BubbleStatus(Value):
    capacity: int
    current: str | None
    tasks: list[Task]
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
    hooks_are_off: bool = field(metadata=NOT_IN_JSON)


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


class StatusCommands(BrowseCommands):
    @command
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
            journal=len(journal_files(workspace)),
            uncommitted=len(store.worktree.changed_files(store.place_in_project)) if store.worktree else 0,
            conflicts=workspace.stored.count(Selection(having=[[CONFLICTING]], without=[ERASED, GONE])),
            proposals=len(Inbox(workspace).for_review),
            discarded=[entry.record for entry in unsettled(workspace)],
            consolidation_due=is_due_for_consolidation(workspace),
            stats=_stats(workspace) if stats else None,
            hooks_are_off=store.places.hooks_are_off,
        )

    @command
    def overview(self, *, limit: int = 50) -> Overview:
        """Give every agent's Bubble, the first `limit` of the backlog and of the sessions, and the store's growth."""
        require_range("limit", limit, 1)
        workspace = self._workspace_to_watch()
        plan = Plan(workspace)
        urgent = [task.id for task in islice(plan.walk_backlog(), limit)]
        backlog = workspace.stored.get_many(urgent)
        snapshots = Selection(having=[[key("kind", "snapshot")]], without=[ERASED, GONE])
        return Overview(
            agent=workspace.agent,
            backlog=browsed(workspace, [backlog[id] for id in urgent]),
            sessions=browsed(workspace, list(islice(workspace.everywhere.stream(snapshots, newest_first=True), limit))),
            gravel=_counts(workspace, "gravel") | {"task": plan.backlog_size()},
            castle=dict.fromkeys(KNOWLEDGE, 0) | _counts(workspace, "castle"),
            growth=_growth(workspace),
            bubbles=_every_bubble(self._workspace_as_it_is()),
            remote_agents=[each for each in workspace.live.agents_at_work(workspace) if not each.is_here],
        )


def _bubble_status(plan: Plan) -> BubbleStatus:
    workspace = plan.workspace
    notes = workspace.catalog.overlay.get_many(note.id for note in workspace.bubble.notes)
    tree = task_list(plan)
    return BubbleStatus(
        capacity=tree.capacity,
        current=tree.current,
        tasks=tree.tasks,
        turns=len(workspace.bubble.turns),
        dialogue_tokens=dialogue_tokens(workspace.bubble.turns),
        dialogue_capacity=workspace.config.bubble_dialogue_tokens,
        notes=len(Criteria(now=workspace.now, config=workspace.config).passing(notes)),
    )


def _every_bubble(workspace: Workspace) -> list[AgentBubble]:
    """The agent that was last at work comes first. The workspace acts as each in turn."""
    found = []
    for bubble in sorted(all_bubbles(workspace.store), key=lambda each: -seconds(each.active_at)):
        workspace.act_as(bubble.agent)
        found.append(
            AgentBubble(**vars(_bubble_status(Plan(workspace))), agent=bubble.agent, active_at=bubble.active_at)
        )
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


def _stats(workspace: Workspace) -> Json:
    records = [entry.record for entry in workspace.catalog.find(Selection()) if entry.record.parts()]
    months = Counter(local_day(record.created_at)[:7] for record in records)
    timings = []
    for record in records[:: max(1, len(records) // _TIMED_RECALLS)][:_TIMED_RECALLS]:
        started = time.perf_counter()
        recollect(
            workspace, record.headline(), None, Criteria(now=workspace.now, config=workspace.config), 5, strict=True
        )
        timings.append(time.perf_counter() - started)
    return {
        "records": len(records),
        "bytes": sum(file[0] for file in workspace.store.every_record_file().values()),
        "growth": dict(sorted(months.items())),
        "recall_latency_ms": round(sorted(timings)[len(timings) // 2] * 1000, 2) if timings else None,
        "hints": _hint_counts(workspace),
        "holds": _hold_counts(workspace),
    }


def _hold_counts(workspace: Workspace) -> dict[str, int]:
    """Count the calls that were held lately, and those after which the agent did something else."""
    counts = Counter(happening for _, _, happening, _ in hint_log.lines(workspace.store))
    return {"held": counts["held"], "changed": counts["changed"]}


def _hint_counts(workspace: Workspace) -> dict[str, int]:
    """Count the fixes that hooks have told lately, and those after which the command passed or failed again."""
    histories = hint_log.histories(workspace.store).values()
    happenings: tuple[hint_log.Happening, ...] = ("told", "passed", "failed")
    return {happening: sum(history.count(happening) for history in histories) for happening in happenings}
