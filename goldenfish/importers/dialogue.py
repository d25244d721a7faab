"""What is worth keeping of a conversation's steps: people's and models' words, and a trimmed account of the tools."""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from goldenfish.harnesses.harness import Harness
from goldenfish.harnesses.injected import without_injected
from goldenfish.harnesses.loose_json import as_object, as_text, on_one_line
from goldenfish.harnesses.shell import CommandLine
from goldenfish.harnesses.steps import Edit, FileUse, Place, Read, Request, Speech, Step, ToolUse
from goldenfish.harnesses.tools import command_in
from goldenfish.records.ids import short_hash
from goldenfish.records.values import Json
from goldenfish.text.trimming import trimmed

SPEECH_CHARACTERS = 50_000
OUTPUT_CHARACTERS = 2_000
CALL_CHARACTERS = 600
# Of a file that was read. Earlier work on it is found about as well by this much as by 2,000, and less well by none.
FILE_CHARACTERS = 600

_NO_COMMAND = CommandLine("")


class Utterance(NamedTuple):
    """One turn to be. `framed_text` is its text as the harness framed it, where that differs."""

    place: Place
    role: str
    text: str
    name: str | None = None
    framed_text: str = ""


def utterances_of(steps: Iterable[Step], first_line: int = 0) -> list[Utterance]:
    """List what is kept of the steps, from a line of their transcript on, in the order in which it was written."""
    found: list[Utterance] = []
    files_shown: set[str] = set()
    for step in steps:
        is_repeat = False
        if isinstance(step, Read) and step.passed and step.paths:
            is_repeat = files_shown.issuperset(step.paths)
            files_shown.update(step.paths)
        if isinstance(step, Speech) and step.place and step.place.line >= first_line:
            role = "user" if isinstance(step, Request) else "assistant"
            found.append(Utterance(step.place, role, trimmed(step.text, SPEECH_CHARACTERS), step.speaker))
        elif isinstance(step, ToolUse) and (last := step.result_place or step.place) and last.line >= first_line:
            found += [each for each in _account_of(step, is_repeat) if each.place.line >= first_line]
    return sorted(found, key=lambda utterance: utterance.place.order)


def _account_of(step: ToolUse, is_repeat: bool) -> Iterator[Utterance]:
    """Give a call and its result. What goldenfish printed is left out, or recalled memories would be stored again."""
    command = command_in(step.arguments)
    line = CommandLine(command) if "fish" in command and not isinstance(step, FileUse) else _NO_COMMAND
    is_our_tool = "goldenfish" in step.tool + as_text(as_object(step.arguments).get("server"))
    if is_our_tool or line.is_ours or "mcp__goldenfish__" in command:
        return
    if step.place:
        detail = without_injected(command or (on_one_line(step.arguments) if step.arguments else ""))
        text = f"{step.tool or 'tool'}: {trimmed(detail, CALL_CHARACTERS)}".removesuffix(": ")
        yield Utterance(step.place, "assistant", text)
    adds_nothing = is_repeat or (isinstance(step, Edit) and step.passed)
    if step.result_place and step.output and not adds_nothing and not line.prints_memories:
        text = trimmed(step.output, FILE_CHARACTERS if isinstance(step, Read) and step.passed else OUTPUT_CHARACTERS)
        yield Utterance(step.result_place, "tool", text, framed_text=trimmed(step.framed_output, OUTPUT_CHARACTERS))


def turns_of(
    steps: Iterable[Step], harness: Harness, path: str, session: str, *, first_line: int = 0
) -> Iterator[tuple[int, Json]]:
    """Make the body of each turn of a transcript, and give it with its line. `session` serves if none is named there.

    A turn's id comes from its `ref`. So a change to how refs are made would store every known turn a second time.
    """
    stem = os.path.splitext(os.path.basename(path))[0]
    counts_lines = harness.reader().needs_line_numbers
    keys: dict[int, str] = {}
    seen: set[tuple[str, str]] = set()
    for place, role, text, _, framed_text in utterances_of(steps, first_line):
        if not place.entry and place.line not in keys:  # a message with no id is known by its first utterance
            keys[place.line] = short_hash(
                [role, framed_text or text, place.time or (place.line if counts_lines else 0)]
            )
        ref = f"{harness.name}:{place.session or stem}:{place.entry or keys[place.line]}:{place.part}"
        if (ref, text) in seen:
            continue
        seen.add((ref, text))
        body = {"kind": "turn", "text": text, "role": role, "session": place.session or session or stem}
        if place.time:
            body["created_at"] = place.time
        yield place.line, {**body, "source": harness.name, "ref": ref}
