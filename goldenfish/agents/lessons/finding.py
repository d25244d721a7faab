"""What a session's steps teach, by the rules alone. Finding that needs no store."""

import re
from collections.abc import Iterator
from typing import NamedTuple, cast

from goldenfish.agents.lessons.recoveries import Recovery, recoveries
from goldenfish.agents.lessons.remembering import fact_to_remember
from goldenfish.core.records.kinds import Turn
from goldenfish.core.secrets.private import PRIVATE
from goldenfish.core.text.fitting import LEFT_OUT
from goldenfish.formats.dialogue import ONLY_LOOKS
from goldenfish.formats.harnesses import NAMES, harness_named
from goldenfish.formats.harnesses.reader import last_line
from goldenfish.formats.harnesses.steps import Command, Edit, Outcome, Place, Request, Rewind, Step, ToolUse
from goldenfish.protocol.gravel.pages import is_call

# A recovery that ends in the new steps may have begun so many steps before them.
_LOOK_BACK = 40
_STORED_CALL = r"(?s)(?P<tool>[\w.-]+)(?:: (?P<detail>.*?))?(?:\n\[(?P<outcome>passed|failed|never ran|unknown)\])?"
_EXIT_STATUS = r"(?i)\s*exit (?:code|status):? (-?\d+)"


class Remembered(NamedTuple):
    """A fact that the user asked to have remembered, and the message that asked."""

    request: Request
    fact: str
    is_taken_back: bool


Lesson = Recovery | Remembered


def lessons_in(steps: list[Step], new: int | None = None, *, is_users: bool = True) -> list[Lesson]:
    """Find the lessons that end in the last `new` steps, or in any.

    Without `is_users`, the requests are an agent's words to its subagent, and ask for nothing to be remembered.
    """
    first_new = 0 if new is None else len(steps) - new
    new_steps = set(steps[first_new:])
    found = (each for each in recoveries(steps[max(0, first_new - _LOOK_BACK) :]) if each.passed.step in new_steps)
    return [*found, *_remembered_in(steps[first_new:] if is_users else [], is_taken_back=False)]


def _remembered_in(steps: list[Step], *, is_taken_back: bool) -> Iterator[Remembered]:
    for step in steps:
        if isinstance(step, Rewind):
            yield from _remembered_in(step.steps, is_taken_back=True)
        elif isinstance(step, Request) and (fact := fact_to_remember(step.text)) and PRIVATE not in fact:
            yield Remembered(step, fact, is_taken_back)


def lessons_in_turns(turns: list[Turn], read_to: int) -> list[Lesson]:
    """Run the rules on one session's stored turns, and give the lessons that end after the place `read_to`."""
    steps = list(_steps_of(turns))
    new = sum(last_line(step) > read_to for step in steps)
    return lessons_in(steps, new, is_users=not any("-agent-" in (turn.session or "") for turn in turns[:1]))


def _steps_of(turns: list[Turn]) -> Iterator[Step]:
    """A stored call is like `Bash: make`, and what it printed comes next. A step's `line` is its turn's `seq`."""
    is_waiting = False
    for turn, after in zip(turns, [*turns[1:], None], strict=False):
        step: Step | None = Request(turn.text) if turn.role == "user" else None
        if not step and not _is_result(turn) and (found := re.fullmatch(_STORED_CALL, turn.text)):
            result = after if after and _is_result(after) else None
            step = call = _call(turn, found["tool"], found["detail"] or "")
            if found["outcome"]:
                call.outcome = cast(Outcome, found["outcome"])
            if result and (found["outcome"] or not is_waiting):
                call.output, call.result_place = result.text, _place_of(result)
            if call.outcome or call.output:
                call.passed = _has_passed(call, turn)
            # Where calls that do not say how they ended come together, nobody knows whose a result is.
            is_waiting = not (call.outcome or result or is_call(turn))
        if step:
            step.place = _place_of(turn)
            yield step


def _has_passed(call: ToolUse, turn: Turn) -> bool | None:
    """Claude Code's output starts with the exit status of every failure. Any other's may well have none."""
    if status := re.match(_EXIT_STATUS, call.output):
        return status[1] == "0"
    return call.outcome != "failed" if call.outcome or turn.source == "claude-code" else None


def _is_result(turn: Turn) -> bool:
    return turn.role == "tool" and not is_call(turn)


def _call(turn: Turn, tool: str, detail: str) -> ToolUse:
    """Whatever cannot be told for certain becomes an edit, since the rules propose nothing across one."""
    is_known = turn.source in NAMES
    step = harness_named(str(turn.source) if is_known else "claude-code").tool_step(tool, detail)
    # A tool of an unknown harness may change files, unless its name says that it only looks.
    may_edit = type(step) is ToolUse and not is_known and not re.search(ONLY_LOOKS, tool)
    return Edit(tool, None, []) if may_edit or (isinstance(step, Command) and LEFT_OUT in detail) else step


def _place_of(turn: Turn) -> Place:
    return Place(turn.session or "", turn.id, "", turn.created_at or "", turn.seq or 0, turn.seq or 0)
