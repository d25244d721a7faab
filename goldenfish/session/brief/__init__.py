"""The brief: what an agent with no context needs in order to carry on, essentials first.

Each module here offers the lines of some sections, and the layout keeps what fits.
"""

from goldenfish.bubble.plan import Plan
from goldenfish.records.kinds import Snapshot, Task
from goldenfish.session.brief import dialogue, handoffs, knowledge, overview, tasks
from goldenfish.session.handoff.choosing import Handoffs
from goldenfish.session.layout import ESSENTIAL, UNTITLED, Layout
from goldenfish.tank import Tank

_SECTIONS = (
    *(UNTITLED, "Agent", "Goal", "Current task", "Failed attempts", "Finished", "Open tasks", "Handoff"),
    *(
        "Pinned rules",
        knowledge.DISCARDED,
        "Recurring lessons",
        "In git since the snapshot",
        "Summaries",
        "Notes",
        "Loaded memories",
    ),
    *("About these files", "Relevant memories", "Decisions and facts", "Backlog", "Recent dialogue"),
)


def write_brief(
    tank: Tank, query: str | None, files: list[str], budget: int, *notices: str, harness: str | None = None
) -> tuple[str, list[str]]:
    """Give the text, and the ids of what was left out of it. `harness` is the one that will read it, if that is known.

    Of two lines with the same need, the one that is offered first here gets the room.
    """
    found = Handoffs(tank)
    plan, layout = Plan(tank), Layout(_SECTIONS)
    written, recorded = found.written(plan), found.recorded(plan)
    last, worktree = next(iter(found.snapshots), written), tank.store.worktree
    uncommitted = worktree.begin_changed_files() if last and worktree else list

    for text in filter(None, (*notices, tank.config.persona, tank.scope and f"Scope: {tank.scope}")):
        layout.offer("Agent", text, tokens=200, need=ESSENTIAL)
    focus = tasks.offer_work_in_hand(plan, layout)
    if written:
        handoffs.offer_written(plan, layout, written)
    knowledge.offer_pinned(tank, layout)
    knowledge.offer_discarded(tank, layout)
    handoffs.offer_recorded(plan, layout, recorded)
    handoffs.offer_parallel(layout, found.parallel())
    if not tank.is_skimming:
        knowledge.offer_recurring(tank, layout)
        overview.offer_contents(tank, layout)

    tasks.offer_open_tasks(plan, layout)
    knowledge.offer_loaded(tank, layout)
    dialogue.offer_notes(tank, layout)
    if files:
        knowledge.offer_about_files(tank, layout, files, harness)
    if topic := query or _topic_of(focus, written):
        knowledge.offer_relevant(tank, layout, topic, harness, with_dialogue=bool(query))
    if last:
        handoffs.offer_git_changes(tank, layout, last, uncommitted())
    if not (query or files or tank.is_skimming):  # whoever asks about something in particular wants no overview
        overview.offer_titles(tank, layout, [path for each in recorded for path in each.handoff.files], harness)
    dialogue.offer_summaries(tank, layout)
    tasks.offer_backlog(plan, layout)
    dialogue.offer_dialogue(tank, layout)
    return layout.within(budget)


def _topic_of(focus: Task | None, written: Snapshot | None) -> str | None:
    if focus:
        return "\n".join(text for _, text in focus.parts())
    return written.next if written else None
