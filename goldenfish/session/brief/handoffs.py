"""The brief's sections on where the last session stopped, and on what has changed in git since."""

from datetime import UTC, datetime

from goldenfish.bubble.plan import Plan
from goldenfish.castle.forgotten import Forgotten
from goldenfish.records.kinds import Snapshot
from goldenfish.records.time import local_day, stamp
from goldenfish.session.handoff import wording
from goldenfish.session.handoff.choosing import Recorded
from goldenfish.session.handoff.state import Handoff
from goldenfish.session.layout import ESSENTIAL, IMPORTANT, USEFUL, Layout
from goldenfish.store.git import Worktree
from goldenfish.tank import Tank
from goldenfish.text.tokens import clip

_FEW = 5
_MOST_COMMITS, _MOST_UNCOMMITTED = 10, 12
# The lines of a handoff written by hand have the places before this one in their section.
_FIRST_RECORDED_PLACE = 5
_ESSENTIAL_LINES = (wording.REQUEST, wording.EDITED, wording.FAILING)
# In tokens: a recorded line, those with another limit, and the request of a session that runs beside this one.
_LINE_TOKENS = 200
_OTHER_TOKENS = {wording.GOAL: 110, wording.REQUEST: 240, wording.EDITED: 260}
_PARALLEL_TOKENS = 40


def offer_written(plan: Plan, layout: Layout, snapshot: Snapshot) -> None:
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


def offer_recorded(plan: Plan, layout: Layout, handoffs: list[Recorded]) -> None:
    """The first has the greater claim to room. Each stands under a line that says whose it is."""
    listed_tasks = {task.title for task in plan.bubble.tasks}
    forgotten = Forgotten(plan.tank) if handoffs else None
    for number, each in enumerate(handoffs):
        place, is_first = _FIRST_RECORDED_PLACE + number, number == 0
        heading = _heading(each, plan.tank.now, is_first=is_first)
        layout.offer("Handoff", heading, place=place, need=ESSENTIAL if is_first else IMPORTANT)
        for label, text in wording.lines_of(each.handoff, listed_tasks):
            if forgotten and forgotten.is_quoted_in(text):
                continue
            tokens = _OTHER_TOKENS.get(label, _LINE_TOKENS)
            need = _need_of(label, is_first=is_first)
            layout.offer("Handoff", f"{label}: {text}", each.snapshot, tokens=tokens, place=place, need=need)


def _need_of(label: str, *, is_first: bool) -> int:
    if label in _ESSENTIAL_LINES:
        return ESSENTIAL if is_first else IMPORTANT
    return IMPORTANT if is_first else USEFUL


def _heading(recorded: Recorded, now: float, *, is_first: bool) -> str:
    if recorded.is_own:
        return "Recorded from this session so far:"
    handoff = recorded.handoff
    day = local_day(stamp(datetime.fromtimestamp(max(0.0, min(handoff.active_at, now)), UTC)))
    about = ", ".join(filter(None, (handoff.harness, day, recorded.snapshot)))
    return f"Recorded from {'the last' if is_first else 'an earlier'} session ({about}):"


def offer_parallel(layout: Layout, handoffs: list[Handoff]) -> None:
    for handoff in handoffs[:_FEW]:
        parts = [clip(handoff.request, _PARALLEL_TOKENS)]
        if handoff.files:
            parts.append(f"(it has edited {wording.file_names(handoff, _FEW)})")
        text = f"Another session is still open here, and its work is not yours: {' '.join(parts).strip()}"
        if handoff.request or handoff.files:
            layout.offer("Agent", text, tokens=_LINE_TOKENS, need=IMPORTANT)


def offer_git_changes(tank: Tank, layout: Layout, snapshot: Snapshot, uncommitted: list[str]) -> None:
    worktree, section = tank.store.worktree, "In git since the snapshot"
    if not worktree:
        return
    if snapshot.branch and snapshot.branch != worktree.branch:
        layout.offer(section, f"The branch was {snapshot.branch}, and is now {worktree.branch or 'detached'}")
    in_store = tank.store.place_in_project + "/"
    for subject, *paths in _commits_since(worktree, snapshot.commit):
        code = [path for path in paths if not path.startswith(in_store)]
        layout.offer(section, f"{subject} ({', '.join(code[:_FEW])})" if code else subject)
    if changed := [path for path in uncommitted if not path.startswith(in_store)]:
        layout.offer(section, f"Uncommitted now ({len(changed)}): {', '.join(changed[:_MOST_UNCOMMITTED])}")


def _commits_since(worktree: Worktree, commit: str | None) -> list[list[str]]:
    """For each commit, its hash and subject and then its paths."""
    is_a_hash = not commit or commit.isalnum()  # a snapshot may come with a clone, and must not pass git an option
    if not worktree.commit or commit == worktree.commit or not is_a_hash:
        return []
    options = (f"-{_MOST_COMMITS}", "--no-show-signature", "--format=%x00%h %s", "--name-only")
    log = worktree.ask("log", *options, f"{commit}..HEAD" if commit else "HEAD", "--") or ""
    return [[line for line in each.split("\n") if line] for each in log.split("\0")[1:]]
