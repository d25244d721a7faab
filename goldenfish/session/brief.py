"""The brief: what an agent with no context needs in order to carry on, essentials first."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from goldenfish.bubble.plan import Plan, by_urgency
from goldenfish.catalog.criteria import Criteria
from goldenfish.catalog.keys import PINNED
from goldenfish.flows.recollection import recollect
from goldenfish.recall.flags import flags_of
from goldenfish.records.kinds import KNOWLEDGE, Snapshot, Task
from goldenfish.records.time import local_day, seconds
from goldenfish.records.values import Json
from goldenfish.session.layout import ESSENTIAL, IMPORTANT, USEFUL, Layout, both_ends, describe_with_id
from goldenfish.session.surroundings import dialogue, summaries
from goldenfish.store.bubbles import is_hook_agent
from goldenfish.store.git import Worktree
from goldenfish.tank import Tank

_SECTIONS = (
    *("Agent", "Goal", "Current task", "Failed attempts", "Finished", "Open tasks", "Handoff", "Pinned rules"),
    *("In git since the snapshot", "Summaries", "Notes", "Loaded memories", "About these files", "Relevant memories"),
    *("Backlog", "Recent dialogue"),
)
_FEW = 5
_MOST_RECENT = 12
_MOST_ABOUT_FILES = 20
_MOST_COMMITS = _MOST_NOTES = 10
# So many of the latest failed attempts come before the optional parts of a brief.
_IMPORTANT_ATTEMPTS = 3
# In characters.
_LONGEST_TOPIC, _LONGEST_TRIED = 4000, 300


def write_brief(tank: Tank, query: str | None, files: list[str], budget: int, *notices: str) -> tuple[str, list[str]]:
    """Give the text, and the ids of what was left out of it. Each part is offered, and the layout keeps what fits."""
    plan, layout, scope = Plan(tank), Layout(_SECTIONS), tank.scope
    for text in filter(None, (*notices, tank.config.persona, scope and f"Scope: {scope}")):
        layout.offer("Agent", text, tokens=200, need=ESSENTIAL)
    focus = _offer_work_in_hand(plan, layout)
    last, handoff = _last_snapshots(tank)
    if handoff:
        _offer_handoff(plan, layout, handoff)
    _offer_pinned(tank, layout)
    _offer_open_tasks(plan, layout)
    if last:
        _offer_git_changes(tank, layout, last)
    _offer_summaries(tank, layout, scope)
    _offer_loaded(tank, layout)
    _offer_notes(tank, layout)
    if files:
        _offer_hits(tank, layout, "About these files", None, _valid(tank, file=files), _MOST_ABOUT_FILES)
    if topic := query or _topic_of(focus, handoff):
        kinds = [*KNOWLEDGE, "turn", "note"] if query else list(KNOWLEDGE)
        _offer_hits(tank, layout, "Relevant memories", topic[:_LONGEST_TOPIC], _valid(tank, kind=kinds), _FEW)
    _offer_backlog(plan, layout)
    _offer_dialogue(tank, layout, scope)
    return layout.within(budget)


def _valid(tank: Tank, **filters: Any) -> Criteria:
    return Criteria(now=tank.now, config=tank.config, **filters)


def _topic_of(focus: Task | None, handoff: Snapshot | None) -> str | None:
    if focus:
        return "\n".join(text for _, text in focus.parts())
    return handoff.next if handoff else None


def _offer_work_in_hand(plan: Plan, layout: Layout) -> Task | None:
    """Give the task that the work is about: the current one, or else the most urgent."""
    current = plan.bubble.task(plan.bubble.current)
    focus = current or min(plan.bubble.tasks, key=by_urgency, default=None)
    if not focus:
        return None
    goals = ancestors = plan.ancestors(focus)
    if current:
        layout.offer("Current task", _task_line(current), current.id, tokens=200, need=ESSENTIAL)
    elif not ancestors:
        goals = [focus]
    for depth, goal in enumerate(reversed(goals)):
        layout.offer("Goal", _task_line(goal), goal.id, need=IMPORTANT if depth else ESSENTIAL)
    _offer_attempts(focus, layout)
    _offer_finished([step for task in (*ancestors[:1], focus) for step in task.finished], layout)
    return focus


def _offer_attempts(task: Task, layout: Layout) -> None:
    for age, attempt in enumerate(reversed(task.attempts[-_MOST_RECENT:])):
        tried = f"Tried: {str(attempt['tried'])[:_LONGEST_TRIED]}. " if attempt.get("tried") else ""
        text = f"{tried}Error: {both_ends(str(attempt.get('error')))}"
        layout.offer("Failed attempts", text, tokens=150, place=-age, need=_need_of_attempt(age))


def _need_of_attempt(age: int) -> int:
    if age == 0:
        return ESSENTIAL
    return IMPORTANT if age < _IMPORTANT_ATTEMPTS else USEFUL


def _offer_finished(steps: list[Json], layout: Layout) -> None:
    for age, step in enumerate(reversed(steps[-_MOST_RECENT:])):
        result = f": {step['result']}" if step.get("result") else ""
        text = f"[{step.get('status')}] {step.get('title')}{result}"
        layout.offer("Finished", text, str(step.get("id")), place=-age, need=IMPORTANT if age < _FEW else USEFUL)


def _offer_pinned(tank: Tank, layout: Layout) -> None:
    pinned = _valid(tank).passing(tank.catalog.having(PINNED))
    for entry in sorted(pinned, key=lambda entry: seconds(entry.record.created_at)):
        text = describe_with_id(entry.record, flags_of(tank, entry))
        layout.offer("Pinned rules", text, entry.id, tokens=600, need=IMPORTANT)


def _offer_backlog(plan: Plan, layout: Layout) -> None:
    """With tasks in hand, only their subtasks that overflowed are worth the room."""
    waiting: Iterable[Task] = plan.walk_backlog()
    if plan.bubble.tasks:
        children = (child for task in plan.bubble.tasks for child in plan.children(task))
        waiting = (child for child in children if not plan.bubble.task(child.id))
    for task in islice(waiting, _FEW):
        layout.offer("Backlog", _task_line(task), task.id)


def _offer_dialogue(tank: Tank, layout: Layout, scope: str | None) -> None:
    here, _ = dialogue(tank, scope)
    for age, turn in enumerate(reversed(here[-_MOST_RECENT:])):
        text = f"{turn.name or turn.role or 'turn'}: {turn.text}"
        layout.offer("Recent dialogue", text, turn.id, tokens=120, place=-age)


def _offer_open_tasks(plan: Plan, layout: Layout) -> None:
    for task in sorted(plan.bubble.tasks, key=by_urgency):
        if task.id not in layout.ids:
            waits = f", after {' '.join(blockers)}" if (blockers := plan.blockers(task)) else ""
            layout.offer("Open tasks", f"{task.id} (p{task.priority}{waits}) {task.title}", task.id)


def _last_snapshots(tank: Tank) -> tuple[Snapshot | None, Snapshot | None]:
    """The latest snapshot of this line of work, and the latest with a handoff."""

    def is_ours(snapshot: Snapshot) -> bool:
        agents = {snapshot.agent, tank.agent}
        return len(agents) == 1 or snapshot.shared or all(map(is_hook_agent, agents))

    ours = sorted(filter(is_ours, tank.stored.live(Snapshot)), key=lambda snapshot: -seconds(snapshot.created_at))
    handoff = next((snapshot for snapshot in ours if snapshot.has_handoff), None)
    own = _own_handoff(tank)
    # A live Bubble keeps to its own handoff, as does one resumed from elsewhere. An empty one takes the newest.
    if own and (
        not handoff or tank.bubble.tasks or own not in ours or seconds(own.created_at) >= seconds(handoff.created_at)
    ):
        handoff = own
    return next(iter(ours), handoff), handoff


def _own_handoff(tank: Tank) -> Snapshot | None:
    """The snapshot that this Bubble last saved or resumed, if it has a handoff."""
    if not tank.bubble.snapshot:
        return None
    entry = tank.stored.get(tank.bubble.snapshot) or tank.everywhere.get(tank.bubble.snapshot)
    if entry and isinstance(own := entry.record, Snapshot) and own.has_handoff and not own.has_ended():
        return own
    return None


def _offer_handoff(plan: Plan, layout: Layout, snapshot: Snapshot) -> None:
    for place, name in ((2, "next"), (1, "done"), (3, "unsure")):
        if text := getattr(snapshot, name):
            layout.offer(
                "Handoff", f"{name.capitalize()}: {text}", snapshot.id, tokens=400, place=place, need=ESSENTIAL
            )
    waiting = [id for id in snapshot.task_ids if not plan.bubble.task(id) and plan.free(id)]
    resume = f"; `goldenfish session resume {snapshot.id}` brings back its tasks" if waiting else ""
    layout.offer(
        "Handoff", f"From {snapshot.agent} on {local_day(snapshot.created_at)}{resume}", place=4, need=IMPORTANT
    )


def _offer_git_changes(tank: Tank, layout: Layout, snapshot: Snapshot) -> None:
    worktree, section = tank.store.worktree, "In git since the snapshot"
    if not worktree:
        return
    if snapshot.branch and snapshot.branch != worktree.branch:
        layout.offer(section, f"The branch was {snapshot.branch}, and is now {worktree.branch or 'detached'}")
    in_store = tank.store.place_in_project + "/"
    for subject, *paths in _commits_since(worktree, snapshot.commit):
        code = [path for path in paths if not path.startswith(in_store)]
        layout.offer(section, f"{subject} ({', '.join(code[:_FEW])})" if code else subject)
    if changed := [path for path in worktree.changed_files() if not path.startswith(in_store)]:
        layout.offer(section, f"Uncommitted now ({len(changed)}): {', '.join(changed[:_MOST_RECENT])}")


def _commits_since(worktree: Worktree, commit: str | None) -> list[list[str]]:
    """For each commit, its hash and subject and then its paths."""
    is_a_hash = not commit or commit.isalnum()  # a snapshot may come with a clone, and must not pass git an option
    if not worktree.commit or commit == worktree.commit or not is_a_hash:
        return []
    options = (f"-{_MOST_COMMITS}", "--no-show-signature", "--format=%x00%h %s", "--name-only")
    log = worktree.ask("log", *options, f"{commit}..HEAD" if commit else "HEAD", "--") or ""
    return [[line for line in each.split("\n") if line] for each in log.split("\0")[1:]]


def _offer_summaries(tank: Tank, layout: Layout, scope: str | None) -> None:
    for age, digest in enumerate(reversed(tank.bubble.digests)):
        pages = (
            f"page {digest.last_page}"
            if digest.page_count == 1
            else f"{digest.page_count} pages, {digest.first_page} to {digest.last_page}"
        )
        layout.offer(
            "Summaries", f"Earlier dialogue ({pages}): {digest.text}", digest.last_page, tokens=160, place=-age
        )
    for name, summary in sorted(
        summaries(tank, scope).items(), key=lambda item: ("thread", "channel", "workspace").index(item[1].level)
    ):
        label = name.removesuffix("_memory").replace("_", " ").capitalize()
        layout.offer("Summaries", f"{label}: {summary.text}", summary.id, tokens=200, place=1)


def _offer_loaded(tank: Tank, layout: Layout) -> None:
    loaded = [id for id, until in tank.bubble.loaded.items() if tank.now < seconds(until)]
    if not loaded:
        return
    entries = tank.everywhere.get_many(loaded)
    for entry in _valid(tank).passing(entries[id] for id in loaded if id in entries):
        if entry.id not in layout.ids and not entry.is_erased:
            layout.offer("Loaded memories", describe_with_id(entry.record, flags_of(tank, entry)), entry.id, tokens=200)


def _offer_notes(tank: Tank, layout: Layout) -> None:
    notes = _valid(tank).passing(tank.catalog.overlay.get_many(note.id for note in reversed(tank.bubble.notes)))
    for entry in sorted(notes, key=lambda entry: -getattr(entry.record, "priority", 0))[:_MOST_NOTES]:
        if entry.id not in layout.ids:
            layout.offer("Notes", f"{entry.id} {entry.record.body_text()}", entry.id)


def _offer_hits(tank: Tank, layout: Layout, section: str, topic: str | None, criteria: Criteria, limit: int) -> None:
    in_bubble = {record.id for record in tank.bubble.turns[-_MOST_RECENT:]}
    hits = recollect(tank, topic, None, criteria, 2 * limit, strict=True, respell=False).hits
    for hit in [hit for hit in hits if hit.id not in layout.ids and hit.id not in in_bubble][:limit]:
        layout.offer(section, describe_with_id(hit.record, hit.flags), hit.id, tokens=150)


def _task_line(task: Task) -> str:
    return f"{task.id} {task.title}" + (f" — {task.description}" if task.description else "")
