"""The brief: what an agent with no context needs in order to carry on, essentials first."""

from itertools import islice

from goldenfish.bubble.plan import Plan, by_urgency
from goldenfish.catalog.criteria import Criteria
from goldenfish.catalog.keys import PINNED
from goldenfish.flows.recollection import recollect
from goldenfish.recall.flags import flags_of
from goldenfish.records.kinds import KNOWLEDGE, Snapshot, Task
from goldenfish.records.time import local_day, seconds
from goldenfish.session.context import dialogue, summaries
from goldenfish.session.layout import ESSENTIAL, IMPORTANT, USEFUL, Layout, both_ends, describe_with_id
from goldenfish.store.bubbles import is_hook_agent
from goldenfish.tank import Tank

_SECTIONS = (
    *("Agent", "Goal", "Current task", "Failed attempts", "Finished", "Open tasks", "Handoff", "Pinned rules"),
    *("In git since the snapshot", "Summaries", "Notes", "Loaded memories", "About these files", "Relevant memories"),
    *("Backlog", "Recent dialogue"),
)
_FEW = 5
_MOST_RECENT = 12


def write_brief(tank: Tank, query: str | None, files: list[str], budget: int, *notices: str) -> tuple[str, list[str]]:
    """The text, and the ids left out of it."""
    plan, layout, scope = Plan(tank), Layout(_SECTIONS), tank.scope
    valid = Criteria(now=tank.now, config=tank.config)
    for text in filter(None, (*notices, tank.config.persona, scope and f"Scope: {scope}")):
        layout.offer("Agent", text, tokens=200, need=ESSENTIAL)
    focus = _offer_work_in_hand(plan, layout)
    last, handoff = _last_snapshots(tank)
    if handoff:
        _offer_handoff(plan, layout, handoff)
    for entry in sorted(valid.passing(tank.catalog.having(PINNED)), key=lambda entry: seconds(entry.record.created_at)):
        layout.offer(
            "Pinned rules", describe_with_id(entry.record, flags_of(tank, entry)), entry.id, tokens=600, need=IMPORTANT
        )
    _offer_open_tasks(plan, layout)
    if last:
        _offer_git_changes(tank, layout, last)
    _offer_summaries(tank, layout, scope)
    _offer_bubble_holdings(tank, layout, valid)
    if files:
        about = Criteria(now=tank.now, config=tank.config, file=files)
        _offer_hits(tank, layout, "About these files", None, about, 4 * _FEW)
    topic = query or (focus and "\n".join(text for _, text in focus.parts())) or (handoff and handoff.next)
    kinds = [*KNOWLEDGE, "turn", "note"] if query else list(KNOWLEDGE)
    if topic:
        _offer_hits(
            tank,
            layout,
            "Relevant memories",
            topic[:4000],
            Criteria(now=tank.now, config=tank.config, kind=kinds),
            _FEW,
        )
    overflowed = [
        child for task in plan.bubble.tasks for child in plan.children(task) if not plan.bubble.task(child.id)
    ]
    for task in islice(overflowed if plan.bubble.tasks else plan.walk_backlog(), _FEW):
        layout.offer("Backlog", _task_line(task), task.id)
    for age, turn in enumerate(reversed(dialogue(tank, scope)[0][-_MOST_RECENT:])):
        layout.offer(
            "Recent dialogue", f"{turn.name or turn.role or 'turn'}: {turn.text}", turn.id, tokens=120, place=-age
        )
    return layout.within(budget)


def _offer_work_in_hand(plan: Plan, layout: Layout) -> Task | None:
    """Gives the task that the work is about: the current one, or else the most urgent."""
    current = plan.bubble.task(plan.bubble.current)
    focus = current or min(plan.bubble.tasks, key=by_urgency, default=None)
    if not focus:
        return None
    ancestors = plan.ancestors(focus)
    if current:
        layout.offer("Current task", _task_line(current), current.id, tokens=200, need=ESSENTIAL)
    for depth, goal in enumerate(reversed(ancestors if current else ancestors or [focus])):
        layout.offer("Goal", _task_line(goal), goal.id, need=IMPORTANT if depth else ESSENTIAL)
    for age, attempt in enumerate(reversed(focus.attempts[-_MOST_RECENT:])):
        tried = f"Tried: {str(attempt['tried'])[:300]}. " if attempt.get("tried") else ""
        layout.offer(
            "Failed attempts",
            f"{tried}Error: {both_ends(str(attempt.get('error')))}",
            tokens=150,
            place=-age,
            need=USEFUL if age >= 3 else IMPORTANT if age else ESSENTIAL,
        )
    steps = [step for task in (*ancestors[:1], focus) for step in task.finished]
    for age, step in enumerate(reversed(steps[-_MOST_RECENT:])):
        result = f": {step['result']}" if step.get("result") else ""
        layout.offer(
            "Finished",
            f"[{step.get('status')}] {step.get('title')}{result}",
            str(step.get("id")),
            place=-age,
            need=USEFUL if age >= _FEW else IMPORTANT,
        )
    return focus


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
    if tank.bubble.snapshot and (not handoff or handoff.id != tank.bubble.snapshot):
        resumed = tank.everywhere.get(tank.bubble.snapshot)
        # A live Bubble keeps to its own handoff. An empty one takes whichever is newest.
        if resumed and isinstance(own := resumed.record, Snapshot) and own.has_handoff and not own.has_ended():
            is_newest = not handoff or seconds(own.created_at) >= seconds(handoff.created_at)
            handoff = own if is_newest or tank.bubble.tasks or own not in ours else handoff
    return next(iter(ours), handoff), handoff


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
    if snapshot.commit != worktree.commit and worktree.commit and (not snapshot.commit or snapshot.commit.isalnum()):
        since = f"{snapshot.commit}..HEAD" if snapshot.commit else "HEAD"
        log = worktree.ask(
            "log", f"-{2 * _FEW}", "--no-show-signature", "--format=%x00%h %s", "--name-only", since, "--"
        )
        for commit in (log or "").split("\0")[1:]:
            subject, *paths = filter(None, commit.split("\n"))
            code = [path for path in paths if not path.startswith(tank.store.place_in_project + "/")]
            layout.offer(section, subject + (f" ({', '.join(code[:_FEW])})" if code else ""))
    changed = [path for path in worktree.changed_files() if not path.startswith(tank.store.place_in_project + "/")]
    if changed:
        layout.offer(section, f"Uncommitted now ({len(changed)}): {', '.join(changed[:_MOST_RECENT])}")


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


def _offer_bubble_holdings(tank: Tank, layout: Layout, valid: Criteria) -> None:
    loaded = [id for id, until in tank.bubble.loaded.items() if tank.now < seconds(until)]
    entries = tank.everywhere.get_many(loaded) if loaded else {}
    for entry in valid.passing(entries[id] for id in loaded if id in entries and not entries[id].is_erased):
        if entry.id not in layout.ids:
            layout.offer("Loaded memories", describe_with_id(entry.record, flags_of(tank, entry)), entry.id, tokens=200)
    notes = valid.passing(tank.catalog.overlay.get_many(note.id for note in reversed(tank.bubble.notes)))
    for entry in sorted(notes, key=lambda entry: -getattr(entry.record, "priority", 0))[: 2 * _FEW]:
        if entry.id not in layout.ids:
            layout.offer("Notes", f"{entry.id} {entry.record.body_text()}", entry.id)


def _offer_hits(tank: Tank, layout: Layout, section: str, topic: str | None, criteria: Criteria, limit: int) -> None:
    in_bubble = {record.id for record in tank.bubble.turns[-_MOST_RECENT:]}
    hits = recollect(tank, topic, None, criteria, 2 * limit, strict=True, respell=False).hits
    for hit in [hit for hit in hits if hit.id not in layout.ids and hit.id not in in_bubble][:limit]:
        layout.offer(section, describe_with_id(hit.record, hit.flags), hit.id, tokens=150)


def _task_line(task: Task) -> str:
    return f"{task.id} {task.title}" + (f" — {task.description}" if task.description else "")
