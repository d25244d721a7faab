"""The brief: what an agent with no context needs in order to carry on, essentials first.

Each module here offers the lines of some sections, and the layout keeps what fits.
"""

from goldenfish.core.records.kinds import Snapshot, Task
from goldenfish.protocol.brief import dialogue, knowledge, rules, work
from goldenfish.protocol.brief.instructions import Loaded
from goldenfish.protocol.brief.layout import ESSENTIAL, UNTITLED, Layout
from goldenfish.protocol.bubble.plan import Plan
from goldenfish.protocol.workspace import Workspace

_SECTIONS = (
    *(UNTITLED, "Agent", "Goal", "Current task", "Failed attempts", "Finished", "Open tasks", "Handoff"),
    *(
        rules.SECTION,
        knowledge.DISCARDED,
        "Recurring lessons",
        "In git since the snapshot",
        "Summaries",
        "Notes",
        "Loaded memories",
    ),
    *("About these files", "Relevant memories", "Decisions and facts", "Backlog", "Recent dialogue", knowledge.HOW),
)


def write_brief(
    workspace: Workspace,
    handoffs: work.Handoffs,
    query: str | None,
    files: list[str],
    budget: int | None,
    *notices: str,
    harness: str | None = None,
) -> tuple[str, list[str]]:
    """Give the text, and the ids of what was left out of it. `harness` is the one that will read it, if that is known.

    With no `budget`, it has that of a session's start. Of two lines with the same need, the one that is offered first
    here gets the room.
    """
    plan, layout = Plan(workspace), Layout(_SECTIONS)
    pins, loaded = rules.RulesInBrief(workspace, budget), Loaded(workspace, harness)
    written, recorded, parallel, last = handoffs
    worktree = workspace.store.worktree

    for text in filter(None, (*notices, workspace.config.persona, workspace.scope and f"Scope: {workspace.scope}")):
        layout.offer("Agent", text, tokens=200, need=ESSENTIAL)
    focus = work.offer_work_in_hand(plan, layout)
    if written:
        work.offer_written(plan, layout, written)
    pins.offer(layout)
    knowledge.offer_discarded(workspace, layout)
    work.offer_recorded(plan, layout, recorded)
    work.offer_parallel(layout, parallel)
    if not workspace.reads_essentials:
        knowledge.offer_recurring(workspace, layout)
        knowledge.offer_contents(workspace, layout)
    if harness and not loaded.has_block:
        knowledge.offer_how_to_use(layout)

    work.offer_open_tasks(plan, layout)
    work.offer_backlog(plan, layout)
    knowledge.offer_loaded(workspace, layout)
    dialogue.offer_notes(workspace, layout)
    if files:
        knowledge.offer_about_files(workspace, layout, files, loaded)
    if topic := query or _topic_of(focus, written):
        knowledge.offer_relevant(workspace, layout, topic, loaded, with_dialogue=bool(query))
    if last:
        work.offer_git_changes(workspace, layout, last, worktree.changed_files() if worktree else [])
    if not (
        query or files or workspace.reads_essentials
    ):  # whoever asks about something in particular wants no overview
        knowledge.offer_titles(workspace, layout, [path for each in recorded for path in each.handoff.files], loaded)
    dialogue.offer_summaries(workspace, layout)
    dialogue.offer_dialogue(workspace, layout)
    return layout.within(pins.budget)


def _topic_of(focus: Task | None, written: Snapshot | None) -> str | None:
    if focus:
        return "\n".join(text for _, text in focus.parts())
    return written.next if written else None
