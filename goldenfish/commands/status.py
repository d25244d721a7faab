"""The three layers at a glance."""

import time
from collections import Counter
from datetime import timedelta
from itertools import islice
from typing import Annotated, get_args

from goldenfish.bubble.plan import Plan
from goldenfish.capture.inbox import Inbox
from goldenfish.castle.discarded import unsettled
from goldenfish.catalog.criteria import Criteria
from goldenfish.catalog.keys import DERIVED, ERASED, GONE, RIVALS, Selection, key
from goldenfish.commands.base import command, require_range
from goldenfish.commands.browsing import BrowseCommands, Browsed, browsed
from goldenfish.commands.tasks import task_list
from goldenfish.flows.forgetting import dialogue_tokens
from goldenfish.flows.recollection import recollect
from goldenfish.records.kinds import KNOWLEDGE, KindName, Record, Task
from goldenfish.records.presence import Presence
from goldenfish.records.time import local_day, seconds
from goldenfish.records.values import Json, Result, Value
from goldenfish.store import hint_log
from goldenfish.store.bubbles import all_bubbles
from goldenfish.tank import Tank
from goldenfish.upkeep.consolidation import is_due_for_consolidation
from goldenfish.upkeep.folding import journal_files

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
    journal: int
    uncommitted: int
    conflicts: int
    proposals: int
    # What left the files before it was committed.
    discarded: list[Record]
    consolidation_due: bool
    stats: Json | None


class AgentBubble(BubbleStatus):
    agent: str
    active_at: str | None


class Overview(Result):
    """`backlog` has the most urgent tasks, and `sessions` the newest snapshots. `gravel` counts them all.
    `elsewhere` has the agents that the live store knows to be at work in other checkouts.

    `growth` gives, for evenly spaced days up to today, how many of the stored records had been made by that day.
    """

    agent: str
    bubbles: list[AgentBubble]
    backlog: list[Browsed]
    sessions: list[Browsed]
    gravel: dict[str, int]
    castle: dict[str, int]
    growth: dict[str, int]
    elsewhere: list[Presence]


class StatusCommands(BrowseCommands):
    @command
    def status(self, *, stats: Annotated[bool, "Add growth, recall time, and how hints fared."] = False) -> Status:
        """Show the three layers at a glance, and what is not yet committed."""
        tank = self._tank()
        plan, store = Plan(tank), tank.store
        return Status(
            store=store.root,
            agent=tank.agent,
            branch=store.branch,
            scope=tank.scope,
            bubble=_bubble_status(plan),
            gravel=_counts(tank, "gravel") | {"task": plan.backlog_size()},
            castle=dict.fromkeys(KNOWLEDGE, 0) | _counts(tank, "castle"),
            journal=len(journal_files(tank)),
            uncommitted=len(store.worktree.changed_files(store.place_in_project)) if store.worktree else 0,
            conflicts=tank.stored.count(Selection(having=[[RIVALS]], without=[ERASED, GONE])),
            proposals=len(Inbox(tank).for_review),
            discarded=[entry.record for entry in unsettled(tank)],
            consolidation_due=is_due_for_consolidation(tank),
            stats=_stats(tank) if stats else None,
        )

    @command
    def overview(self, *, limit: int = 50) -> Overview:
        """Give every agent's Bubble, the first `limit` of the backlog and of the sessions, and the store's growth."""
        require_range("limit", limit, 1)
        tank = self._tank_to_watch()
        plan = Plan(tank)
        urgent = [task.id for task in islice(plan.walk_backlog(), limit)]
        backlog = tank.stored.get_many(urgent)
        snapshots = Selection(having=[[key("kind", "snapshot")]], without=[ERASED, GONE])
        return Overview(
            agent=tank.agent,
            backlog=browsed(tank, [backlog[id] for id in urgent]),
            sessions=browsed(tank, list(islice(tank.everywhere.stream(snapshots, newest_first=True), limit))),
            gravel=_counts(tank, "gravel") | {"task": plan.backlog_size()},
            castle=dict.fromkeys(KNOWLEDGE, 0) | _counts(tank, "castle"),
            growth=_growth(tank),
            bubbles=_every_bubble(self._tank_as_it_is()),
            elsewhere=_agents_elsewhere(tank),
        )


def _bubble_status(plan: Plan) -> BubbleStatus:
    tank = plan.tank
    notes = tank.catalog.overlay.get_many(note.id for note in tank.bubble.notes)
    tree = task_list(plan)
    return BubbleStatus(
        capacity=tree.capacity,
        current=tree.current,
        tasks=tree.tasks,
        turns=len(tank.bubble.turns),
        dialogue_tokens=dialogue_tokens(tank.bubble.turns),
        dialogue_capacity=tank.config.bubble_dialogue_tokens,
        notes=len(Criteria(now=tank.now, config=tank.config).passing(notes)),
    )


def _every_bubble(tank: Tank) -> list[AgentBubble]:
    """The agent that was last at work comes first. The tank acts as each in turn."""
    found = []
    for bubble in sorted(all_bubbles(tank.store), key=lambda each: -seconds(each.active_at)):
        tank.act_as(bubble.agent)
        found.append(AgentBubble(**vars(_bubble_status(Plan(tank))), agent=bubble.agent, active_at=bubble.active_at))
    return found


def _agents_elsewhere(tank: Tank) -> list[Presence]:
    return [each for each in tank.live.agents_at_work(tank) if not each.is_here]


def _growth(tank: Tank) -> dict[str, int]:
    """Each point is one count in the index, and the only record that is read is the oldest."""
    without = [ERASED, DERIVED]
    oldest = next(tank.stored.stream(Selection(without=without, since=1)), None)
    if not oldest:
        return {}
    span = max(_FEWEST_DAYS, timedelta(seconds=tank.now - seconds(oldest.record.created_at)).days + 1)
    step = -(-span // (_GROWTH_POINTS - 1))
    moments = [tank.time - timedelta(days=days) for days in reversed(range(0, span + step, step))]
    return {
        local_day(moment.isoformat()): tank.stored.count(Selection(without=without, until=moment.timestamp()))
        for moment in moments
    }


def _counts(tank: Tank, layer: str) -> dict[str, int]:
    selections = {
        kind: Selection(having=[[key("layer", layer)], [key("kind", kind)]], without=[ERASED, GONE])
        for kind in get_args(KindName)
    }
    return {kind: count for kind, selection in selections.items() if (count := tank.stored.count(selection))}


def _stats(tank: Tank) -> Json:
    records = [entry.record for entry in tank.catalog.find(Selection()) if entry.record.parts()]
    months = Counter(local_day(record.created_at)[:7] for record in records)
    timings = []
    for record in records[:: max(1, len(records) // _TIMED_RECALLS)][:_TIMED_RECALLS]:
        started = time.perf_counter()
        recollect(tank, record.headline(), None, Criteria(now=tank.now, config=tank.config), 5, strict=True)
        timings.append(time.perf_counter() - started)
    return {
        "records": len(records),
        "bytes": sum(file[0] for file in tank.store.every_record_file().values()),
        "growth": dict(sorted(months.items())),
        "recall_latency_ms": round(sorted(timings)[len(timings) // 2] * 1000, 2) if timings else None,
        "hints": _hint_counts(tank),
    }


def _hint_counts(tank: Tank) -> dict[str, int]:
    """Count the fixes that hooks have told lately, and those after which the command passed or failed again."""
    histories = hint_log.histories(tank.store).values()
    happenings: tuple[hint_log.Happening, ...] = ("told", "passed", "failed")
    return {happening: sum(history.count(happening) for history in histories) for happening in happenings}
