"""What a session's steps teach, by the rules alone. Finding that needs no store."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from goldenfish.agents.lessons.recoveries import Recovery, recoveries
from goldenfish.core.records.kinds import Turn
from goldenfish.core.secrets.private import PRIVATE
from goldenfish.core.text.fitting import LEFT_OUT
from goldenfish.formats.dialogue import ONLY_LOOKS
from goldenfish.formats.harnesses import NAMES, harness_named
from goldenfish.formats.harnesses.steps import Command, Edit, FileUse, Place, Reply, Request, Step, ToolUse, unpacked
from goldenfish.protocol.gravel.pages import is_call, is_speech

# Finding what the user has asked, in so many words, to be remembered.
#
# Words such as "always" and "prefer" mark a lasting wish in about one message of eighteen, so they are not looked for.


# In characters. Past this a message is a pasted document, and its "remember that" is addressed to a reader.
_LONGEST_MESSAGE = 2000
_SHORTEST_FACT, _LONGEST_FACT = 4, 400

_QUOTED = r"(?ms)^\s*(```|~~~).*?(?:^\s*\1|\Z)|^\s*>[^\n]*"
_SENTENCE_END = r"(?<=[.!?])\s+|(?<=[。！？])\s*|\n+"
_POLITE = r"(?:(?:please|pls|also|and|oh|ok|okay|btw|so|(?:can|could) you|i (?:want|need) you to)[, ]+)*"
_LATER = r"(?: (?:for (?:the )?(?:future|later|next time)|for future \w+|from now on|going forward|please))*"
_REMEMBER_JA = r"(?:覚え|おぼえ|憶え|記憶し)(?:てお|と)(?:いて|くこと)(?:ください|下さい|ほしい|欲しい|くれ|ね|よ)*"
_THIS_JA = r"(?:(?:これ|それ|このこと|以下|次のこと|今後のために)[をはも]?[、 ]?)*"

# The fact follows the request, or comes before it, or stands in a sentence of its own.
_FACT_AFTER = (
    rf"(?i){_POLITE}remember(?:(?: this| the following)?{_LATER}\s*(?::|—| -)| this{_LATER},|{_LATER} that)\s*(.+)",
    rf"{_THIS_JA}{_REMEMBER_JA}[、:：,]\s*(.+)",
)
_FACT_BEFORE = (
    rf"(?i)(.+?)(?:,|;|—| -)\s*{_POLITE}remember (?:this|that){_LATER}\W*",
    rf"(.+?)(?:ということを|ことを|ってこと|って|ので|から|と|、| )[、 ]?{_THIS_JA}{_REMEMBER_JA}\W*",
)
_ALONE = (rf"(?i){_POLITE}remember(?: this| that| the following|(?=:)){_LATER}\W*", rf"{_THIS_JA}{_REMEMBER_JA}\W*")


def facts_to_remember(message: str) -> Iterator[str]:
    """Give each statement that a user's message asks to have remembered, in the user's own words."""
    if len(message) > _LONGEST_MESSAGE or not re.search(r"(?i)remember|覚え|おぼえ|憶え|記憶", message):
        return
    sentences = [each.strip() for each in re.split(_SENTENCE_END, re.sub(_QUOTED, "", message)) if each.strip()]
    for place in range(len(sentences)):
        fact = _fact_at(sentences, place).removeprefix("- ")
        if _SHORTEST_FACT <= len(fact) <= _LONGEST_FACT and not fact.endswith(("?", "？")):
            yield fact


def _fact_at(sentences: list[str], place: int) -> str:
    sentence = sentences[place]
    if any(re.fullmatch(pattern, sentence) for pattern in _ALONE):
        points_ahead = place == 0 or sentence.endswith((":", "："))
        return "".join(sentences[place + 1 : place + 2]) if points_ahead else sentences[place - 1]
    for pattern in (*_FACT_AFTER, *_FACT_BEFORE):
        if found := re.fullmatch(pattern, sentence):
            is_a_polite_question = re.match(r"(?i)(?:can|could) you", sentence)
            return found[1].strip().rstrip("?" if is_a_polite_question else "")
    return ""


# What a session's steps teach, by the rules alone. Finding that needs no store.


# A recovery that ends in the new steps may have begun so many steps before them.
_LOOK_BACK = 40


class Wish(NamedTuple):
    """A fact that the user asked to have remembered, and the message that asked."""

    request: Request
    fact: str


Lesson = Recovery | Wish


def lessons_in(steps: list[Step], new: int | None = None, *, is_users: bool = True) -> list[Lesson]:
    """Find the lessons that end in the last `new` steps, or in any.

    Without `is_users`, the requests are an agent's words to its subagent, and ask for nothing to be remembered.
    """
    first_new = 0 if new is None else len(steps) - new
    new_steps = set(steps[first_new:])
    found = (each for each in recoveries(steps[max(0, first_new - _LOOK_BACK) :]) if each.passed.step in new_steps)
    requests = [step for step in steps[first_new:] if isinstance(step, Request) and is_users]
    wishes = (Wish(request, fact) for request in requests for fact in facts_to_remember(request.text))
    return [*found, *(wish for wish in wishes if PRIVATE not in wish.fact)]


# Making steps again from stored turns, for dialogue that came by `import` or `turn add`.
#
# A stored call says how it ended, and its failure's lines come next. But version 0.1 kept no exit status, nor which
# call a result answers. Whatever cannot be told for certain becomes an edit, since the rules propose nothing across an
# edit.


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
