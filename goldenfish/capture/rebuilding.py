"""Making steps again from stored turns, for dialogue that came by `import` or `turn add`.

A stored call says how it ended, and its failure's lines come next. But version 0.1 kept no exit status, nor which call
a result answers. Whatever cannot be told for certain becomes an edit, since the rules propose nothing across an edit.
"""

import re
from collections.abc import Iterator

from goldenfish.capture.lessons import Lesson, lessons_in
from goldenfish.gravel.pages import is_call, is_speech
from goldenfish.harnesses import NAMES, harness_named
from goldenfish.harnesses.loose_json import unpacked
from goldenfish.harnesses.steps import Command, Edit, FileUse, Place, Reply, Request, Step, ToolUse
from goldenfish.importers.dialogue import ONLY_LOOKS
from goldenfish.records.kinds import Turn
from goldenfish.text.trimming import LEFT_OUT

_CALL = r"(?s)([\w.-]+)(?:: (.+))?"
_OUTCOME = r"\n\[(passed|failed|ended)\]\Z"
_EXIT_STATUS = r"(?i)\s*exit (?:code|status):? (-?\d+)"
# Its output alone starts with the exit status of every failure, so any other output is that of a pass.
_STATES_EVERY_FAILURE = "claude-code"


def lessons_in_turns(turns: list[Turn], read_to: int) -> list[Lesson]:
    """Run the rules on one session's turns, and give the lessons that end after the place `read_to`."""
    steps = list(steps_of(turns))
    new = sum(_last_place(step) > read_to for step in steps)
    return lessons_in(steps, new, is_users=not any("-agent-" in (turn.session or "") for turn in turns[:1]))


def steps_of(turns: list[Turn]) -> Iterator[Step]:
    """Give the steps of a session. The `line` of each one's place is its turn's `seq`."""
    calls: list[ToolUse] = []
    results: list[Turn] = []
    for before, turn, after in zip([None, *turns], turns, [*turns[1:], None], strict=False):
        if _is_result(turn):
            if not (before and is_call(before)):
                results.append(turn)
            continue
        call = None if is_call(turn) else _call_in(turn, turn.text)
        if results or not call:
            yield from _answered(calls, results)
            calls, results = [], []
        if call:
            calls.append(call)
        elif is_call(turn):
            yield _with_outcome(turn, after if after and _is_result(after) else None)
        elif turn.role in ("user", "assistant"):
            speech = Request(turn.text) if turn.role == "user" else Reply(turn.text)
            speech.place = _place_of(turn)
            yield speech
    yield from _answered(calls, results)


def _is_result(turn: Turn) -> bool:
    return turn.role == "tool" and not is_call(turn)


def _with_outcome(call: Turn, result: Turn | None) -> ToolUse:
    text, outcome, *_ = *re.split(_OUTCOME, call.text), ""
    step = _call_in(call, text)
    if not step or (result and not outcome):  # a result that came late may be another call's
        step = Edit("", None, [])
    elif isinstance(step, FileUse):
        step.paths = text.partition(": ")[2].splitlines()
    step.place = _place_of(call)
    if outcome:
        step.passed = None if outcome == "ended" else outcome == "passed"
        step.output = result.text if result else "ended" if outcome == "ended" else ""
        step.result_place = _place_of(result or call)
    return step


def _call_in(turn: Turn, text: str) -> ToolUse | None:
    found = re.fullmatch(_CALL, text) if turn.role in ("assistant", "tool") else None
    if not found:
        return None
    tool, detail = found[1], found[2] or ""
    is_known = turn.source in NAMES
    harness = harness_named(str(turn.source) if is_known else _STATES_EVERY_FAILURE)
    step = harness.tool_step(tool, unpacked(detail) if detail.startswith("{") else detail)
    is_plain = type(step) is ToolUse
    if is_plain and is_speech(turn):
        return None
    is_cut = isinstance(step, Command) and LEFT_OUT in detail
    # A tool of an unknown harness may change files, unless its name says that it only looks.
    if is_cut or (is_plain and not is_known and not re.search(ONLY_LOOKS, tool)):
        step = Edit(tool, None, [])
    step.place = _place_of(turn)
    return step


def _answered(calls: list[ToolUse], results: list[Turn]) -> list[ToolUse]:
    """Give calls that version 0.1 stored together their results, where it is certain which is whose."""
    # An edit that passed has no turn for its result. Nor has a silent command, which makes the count come out wrong.
    waiting = [call for call in calls if not isinstance(call, Edit)]
    commands = [call for call in calls if isinstance(call, Command)]
    if len(waiting) == len(results) and len(commands) == len(waiting):
        for command, result in zip(commands, results, strict=True):
            command.output, command.passed, command.result_place = result.text, _has_passed(result), _place_of(result)
        return calls
    if not commands and len(results) <= len(calls):
        return calls
    unknown = Edit("", None, [])
    unknown.place = _place_of(results[-1]) if results else calls[-1].place
    return [unknown]


def _has_passed(result: Turn) -> bool | None:
    if status := re.match(_EXIT_STATUS, result.text):
        return status[1] == "0"
    return True if result.source == _STATES_EVERY_FAILURE else None


def _place_of(turn: Turn) -> Place:
    return Place(turn.session or "", turn.id, "", turn.created_at or "", turn.seq or 0, turn.seq or 0)


def _last_place(step: Step) -> int:
    place = (step.result_place if isinstance(step, ToolUse) else None) or step.place
    return place.line if place else 0
