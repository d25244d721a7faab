"""What is kept of a conversation: the words, each command with its outcome, each file's path, and why a call failed.

No successful output is kept, nor any text that was read or written. A call is a turn of the role `tool`, whose `name`
is the tool's and whose text is like `Bash: make test\\n[failed]`. A failure's lines follow, in a turn with no name.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from goldenfish.core.failures.reading import key_lines
from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.values import Json
from goldenfish.core.secrets.redaction import Redactor
from goldenfish.core.text.fitting import trimmed
from goldenfish.core.text.jsonl import Line
from goldenfish.formats import as_object, as_text
from goldenfish.formats.harnesses import steps
from goldenfish.formats.harnesses.outcomes import changes_files, log_of, outcome_of
from goldenfish.formats.harnesses.reader import on_one_line
from goldenfish.formats.harnesses.shell import CommandLine
from goldenfish.formats.harnesses.steps import Command, Edit, FileUse, Place, Request, Speech, Step, ToolUse
from goldenfish.formats.harnesses.transcripts import READERS
from goldenfish.formats.source import Item, Skip, Source, Spoken

# Takes a field's name and a text, and gives the text without its secrets.
Redact = Callable[[str, str], str]

# Names of tools that change nothing.
ONLY_LOOKS = r"(?i)read|grep|glob|search|list|view|fetch"
# In characters. Ids are made from texts that were cut to these lengths, so they cannot change.
_LONGEST_SPEECH, _LONGEST_CALL, _LONGEST_OUTPUT = 50_000, 600, 2_000
# In characters. A longer text of a packed step keeps its two ends.
_LONGEST_TEXT = 16_000
_PATH_KEYS = ("file_path", "filePath", "target_file", "path")
# These tools' results are the user's own answers.
_ASKS_THE_USER = ("AskUserQuestion", "ask_user", "request_user_input", "question")
_SHORTEST_ARGUMENT = 4
_MAY_WRITE = r"\n|\b(?:tee|export|set)\b|\bsed .*-\w*i"


class Utterance(NamedTuple):
    """One turn to be, unless its `text` is empty.

    `source` is the role and the text as the transcript has them. It is never stored, but where a message has no id,
    one is made from it. So a change to it would store known turns a second time.
    """

    place: Place
    role: str
    text: str
    name: str | None
    source: tuple[str, str]


def utterances_of(dialogue: Iterable[Step], first_line: int = 0, redact: Redact | None = None) -> list[Utterance]:
    """List the steps' utterances, from a line of their transcript on. Whatever is shortened is redacted first."""
    redact = redact or Redactor(())
    found: list[Utterance] = []
    # A turn costs several times the room of a path. So one turn lists all that a tool looked at for a request, or all
    # that it changed between two commands. These say where in `found` each tool's list is.
    looks: dict[str, int] = {}
    edits: dict[str, int] = {}
    for step in (step for step in dialogue if step.last_line >= first_line):
        is_a_look = _is_a_look(step)
        if isinstance(step, Request):
            looks.clear()
        if isinstance(step, Request | Command) and not is_a_look:
            edits.clear()
        if isinstance(step, Speech) and step.place:
            # A subagent's requests come from its parent.
            role = "user" if isinstance(step, Request) and "-agent-" not in step.place.session else "assistant"
            text, source = _short(step.text, _LONGEST_SPEECH, redact), trimmed(step.raw_text, _LONGEST_SPEECH)
            found.append(Utterance(step.place, role, text, step.speaker, (role, source)))
        elif isinstance(step, ToolUse):
            account = [each for each in _account_of(step, redact) if each.place.line >= first_line]
            is_an_edit = changes_files(step) and _detail_of(step)
            if (is_a_look or is_an_edit) and account and account[0].name:
                at = (looks if is_a_look else edits).setdefault(step.tool, len(found))
                if at < len(found):
                    found[at], account[0] = _joined(found[at], account[0]), account[0]._replace(text="")
            found += account
    return found


def _is_a_look(step: Step) -> bool:
    """Whether a file was read, or a command of one line showed what is there and changed nothing."""
    if not isinstance(step, Command):
        return isinstance(step, steps.Read) and bool(step.paths) and step.passed is not False
    if not step.passed or not 0 < len(step.text) <= _LONGEST_CALL or re.search(_MAY_WRITE, step.text):
        return False
    return not step.line.does_work and not any(program.writes_a_file for program in step.line.programs)


def _joined(first: Utterance, second: Utterance) -> Utterance:
    """List the lines of two calls once each. An outcome that both have comes last."""
    lines, more = (call.text.removeprefix(f"{call.name}: ").split("\n") for call in (first, second))
    return first._replace(text=f"{first.name}: " + "\n".join([*(each for each in lines if each not in more), *more]))


def _short(text: str, limit: int, redact: Redact) -> str:
    return trimmed(redact("text", text), limit) if len(text) > limit else text


def _account_of(step: ToolUse, redact: Redact) -> Iterator[Utterance]:
    """Give a call and its result. What goldenfish printed is left out, or recalled memories would be stored again."""
    command = steps.command_in(step.arguments)
    line = CommandLine(command if "fish" in command and not isinstance(step, FileUse) else "")
    is_our_tool = "goldenfish" in step.tool + as_text(as_object(step.arguments).get("server"))
    if is_our_tool or line.is_ours or "mcp__goldenfish__" in command:
        return
    if isinstance(step, FileUse) and step.passed is False and step.output.startswith("<tool_use_error>"):
        return  # the harness did not let it touch the file, as when that had not been read first
    tool, outcome, result = step.tool or "tool", outcome_of(step), _kept_output(step, redact)
    has_mark = step.result_place if isinstance(step, Command) else outcome in ("failed", "never ran")
    if step.place:
        detail = _short(_detail_of(step), _LONGEST_SPEECH if isinstance(step, FileUse) else _LONGEST_CALL, redact)
        text = f"{tool}: {detail}".removesuffix(": ") + (f"\n[{outcome}]" if has_mark else "")
        is_dull = not detail and not result and (isinstance(step, steps.PlanChange) or re.search(ONLY_LOOKS, tool))
        given = steps.without_injected(command or (on_one_line(step.arguments) if step.arguments else ""))
        source = f"{tool}: {trimmed(given, _LONGEST_CALL)}".removesuffix(": ")
        yield Utterance(step.place, "tool", "" if is_dull else text, tool, ("assistant", source))
    if step.result_place and step.output and not (isinstance(step, Edit) and step.passed) and not line.prints_memories:
        source = trimmed(step.framed_output or step.raw_output, _LONGEST_OUTPUT)
        yield Utterance(step.result_place, "tool", result, None, ("tool", source))


def _detail_of(step: ToolUse) -> str:
    """Give the command or the paths. Any other argument may be text that was written, or typed into a form."""
    if isinstance(step, Command):
        return steps.without_injected(step.text)
    if isinstance(step, FileUse):
        return "\n".join(step.paths)
    given = as_object(step.arguments)
    paths = (given.get(key) for key in _PATH_KEYS if "pattern" not in given)
    return next((path for path in paths if isinstance(path, str)), "")


def _kept_output(step: ToolUse, redact: Redact) -> str:
    """Give what is kept of a call's output: the user's answers, or why it failed."""
    if step.tool in _ASKS_THE_USER and step.passed is not False:
        return _short(step.output, _LONGEST_OUTPUT, redact)
    if outcome_of(step) != "failed":
        return ""
    if isinstance(step, Command):
        line, lines = step.line, key_lines(log_of(step), redact)
        if not line.does_work:  # it only showed what was there, and its own complaints have its name
            lines = [text for text in lines if any(f"{each.name}: " in text for each in line.programs)]
        return "\n".join(lines)
    # A tool's complaint often goes on to quote what it was given.
    complaint = redact("text", step.output).partition("\n")[0]
    for value in as_object(step.arguments).values():
        if isinstance(value, str) and len(value) >= _SHORTEST_ARGUMENT and value != _detail_of(step):
            complaint = complaint.replace(value.strip().partition("\n")[0] or value, "…")
    return trimmed(complaint, _LONGEST_CALL)


def turns_of(
    dialogue: Iterable[Step], harness: str, path: str, session: str, first_line: int = 0, redact: Redact | None = None
) -> Iterator[tuple[int, Json]]:
    """Make the body of each turn of a transcript, and give it with its line. `session` serves if none is named there.

    A turn's id comes from its `ref`. So a change to how refs are made would store every known turn a second time.
    """
    stem = os.path.splitext(os.path.basename(path))[0]
    counts_lines = READERS[harness].needs_line_numbers
    utterances = utterances_of(dialogue, first_line, redact)
    keys: dict[int, str] = {}
    for place, *_, source in sorted(utterances, key=lambda each: each.place.order):
        if not place.entry and place.line not in keys:  # a message with no id is known by its first utterance
            keys[place.line] = short_hash([*source, place.time or (place.line if counts_lines else 0)])
    seen: set[tuple[str, str]] = set()
    for place, role, text, name, _ in utterances:
        ref = f"{harness}:{place.session or stem}:{place.entry or keys[place.line]}:{place.part}"
        if not text or (ref, text) in seen:
            continue
        seen.add((ref, text))
        body = {"kind": "turn", "text": text, "role": role, "session": place.session or session or stem}
        if name and role == "tool":
            body["name"] = name
        if place.time:
            body["created_at"] = place.time
        yield place.line, {**body, "source": harness, "ref": ref}


def read_transcript(lines: Iterable[Line], source: Source, harness: str) -> Iterator[Item | Skip]:
    reader = READERS[harness]()
    # The entries of an array may share a line, but the reader tells them apart by it. So each gets a place of its own.
    line_at: dict[int, int] = {}
    place = 0
    for number, entry in source.objects(lines):
        if isinstance(entry, Skip):
            yield entry
            continue
        place = max(number, place + 1)
        line_at[place] = number
        reader.feed(entry, place)
    for place, body in turns_of(reader.steps, harness, source.label, source.stem):
        yield Spoken(body=body, path=source.path, line=line_at[place])
    if line_at and not reader.steps:
        yield Skip(path=source.path, line=None, reason=f"no dialogue in the format of {harness}", is_fault=False)


def pack(step: Step, redact: Redact) -> Json:
    """Give a step as JSON, which a job of the spool carries where the harness keeps no transcript.

    It has no secret in it, and of arguments and output no more than a stored turn does.
    """

    def clean(text: str) -> str:
        return trimmed(redact("text", text), _LONGEST_TEXT)

    body: Json = {"step": type(step).__name__, "place": step.place and vars(step.place)}
    if isinstance(step, ToolUse):
        body |= {"tool": step.tool, "passed": step.passed, "outcome": outcome_of(step)}
    match step:
        case Speech():
            body |= {"text": clean(step.text), "is_refusal": isinstance(step, Request) and step.is_refusal}
        case Command():
            body |= {"text": clean(step.text), "output": _kept_output(step, redact), "folder": clean(step.folder)}
        case FileUse():
            body["paths"] = [clean(path) for path in step.paths]
        case steps.PlanChange():
            items = [vars(item) | {"title": clean(item.title), "description": ""} for item in step.items]
            body |= {"items": items, "is_whole": step.is_whole}
    return body


def unpack(body: Json) -> Step:
    """Make a step again from what `pack` gave."""
    kind, tool, step = body["step"], body.get("tool", ""), Step()
    if kind in ("Request", "Reply"):
        step = (Request if kind == "Request" else steps.Reply)(body.get("text", ""))
    elif kind == "Command":
        step = Command(tool, None, body["text"])
    elif kind == "Edit":
        step = Edit(tool, None, body["paths"])
    elif kind == "PlanChange":
        items = [steps.PlanItem(**item) for item in body["items"]]
        step = steps.PlanChange(tool, None, items, is_whole=body["is_whole"])
    elif "tool" in body:
        step = ToolUse(tool, None)
    for name in body.keys() & {"passed", "outcome", "output", "folder", "is_refusal"}:
        setattr(step, name, body[name])
    step.place = body["place"] and Place(**body["place"])
    return step
