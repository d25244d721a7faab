"""A recorded handoff in words, for the brief and for the commands that show a snapshot."""

import re
from collections.abc import Container, Iterator

from goldenfish.session.handoff.state import FAILED, PASSED, QUIET, Handoff, Run

GOAL, REQUEST, THEN, PLAN, EDITED = "Goal", "Last request", "Then the user said", "Plan", "Edited"
CHECKS, FAILING = "Checks", "Still failing"
LAST_WORD, EARLIER_WORD = "The agent's last word", "The agent's last word, before that request"

_MOST_FILES = 12
_OUTCOMES = {PASSED: "passed", FAILED: "failed", QUIET: "showed no failure"}
_PLAN_MARKS = {"done": "done", "active": "in progress"}
_ABSOLUTE = r"[/~]|[A-Za-z]:[/\\]"


def lines_of(handoff: Handoff, listed_tasks: Container[str] = ()) -> Iterator[tuple[str, str]]:
    """Give each line's label and text. Items of the plan whose titles are `listed_tasks` are left out."""
    plan = [item for item in handoff.plan if item.title not in listed_tasks]
    remarks = " / ".join(handoff.remarks)
    lines = [
        (GOAL, handoff.goal if handoff.goal != handoff.request else ""),
        (REQUEST, handoff.request or remarks),
        (THEN, remarks if handoff.request else ""),
        (PLAN, "; ".join(f"[{_PLAN_MARKS.get(item.status, 'to do')}] {item.title}" for item in plan)),
        (EDITED, file_names(handoff)),
        (CHECKS, "; ".join(_check(run) for run in handoff.runs if run.outcome != FAILED)),
        *((FAILING, _failure(run)) for run in reversed(handoff.runs) if run.outcome == FAILED),
        (EARLIER_WORD if handoff.awaits_answer else LAST_WORD, handoff.last_word),
    ]
    return ((label, text) for label, text in lines if text)


def file_names(handoff: Handoff, most: int = _MOST_FILES) -> str:
    """The project's files come first. One that lies elsewhere is named by its folder and itself."""
    inside = [path for path in handoff.files if not re.match(_ABSOLUTE, path)]
    outside = ["/".join(["…", *re.split(r"[/\\]", path)[-2:]]) for path in handoff.files if path not in inside]
    names = [*inside, *outside]
    return ", ".join(names[:most]) + (", and more" if names[most:] else "")


def _check(run: Run) -> str:
    outcome = _OUTCOMES.get(run.outcome, "has no known result")
    return f"`{run.command}` {outcome}{', before later edits' if run.was_edited_since else ''}"


def _failure(run: Run) -> str:
    since = " (not run again since later edits)" if run.was_edited_since else ""
    return f"`{run.command}` failed{since}{': ' if run.error else ''}{run.error}"
