"""Steps as plain data, for a job whose harness keeps no transcript and sends its messages with the event instead."""

from goldenfish.harnesses.steps import (
    Command,
    Compaction,
    Edit,
    FileUse,
    Place,
    PlanChange,
    PlanItem,
    Read,
    Reply,
    Request,
    Speech,
    Step,
    ToolUse,
)
from goldenfish.importers.dialogue import Redact, result_of
from goldenfish.records.values import Json
from goldenfish.text.trimming import trimmed

# In characters. A longer text keeps its two ends.
_LONGEST_TEXT = 16_000


def pack(step: Step, redact: Redact) -> Json:
    """Give a step as JSON, with no secret in it. Of arguments and output it has no more than a stored turn does."""

    def clean(text: str) -> str:
        return trimmed(redact("text", text), _LONGEST_TEXT)

    body: Json = {"step": type(step).__name__, "place": step.place and vars(step.place)}
    if isinstance(step, ToolUse):
        body |= {"tool": step.tool, "passed": step.passed}
        body["result_place"] = step.result_place and vars(step.result_place)
    match step:
        case Speech():
            body["text"] = clean(step.text)
        case Command():
            outcome, lines = result_of(step, redact)
            body |= {"text": clean(step.text), "output": outcome if outcome == "ended" else lines}
            if outcome == "failed":
                body["passed"] = False
        case FileUse():
            body["paths"] = [clean(path) for path in step.paths]
        case PlanChange():
            items = [item._replace(title=clean(item.title), description="")._asdict() for item in step.items]
            body |= {"items": items, "is_whole": step.is_whole}
    return body


def unpack(body: Json) -> Step:
    """Make a step again from what `pack` gave."""
    step = _bare_step(body)
    step.place = _place(body["place"])
    if isinstance(step, ToolUse):
        step.output, step.passed = body.get("output", ""), body["passed"]
        step.result_place = _place(body["result_place"])
    return step


def _bare_step(body: Json) -> Step:
    match body["step"]:
        case "Request":
            return Request(body["text"])
        case "Reply":
            return Reply(body["text"])
        case "Compaction":
            return Compaction("")
        case "Command":
            return Command(body["tool"], None, body["text"])
        case "Read":
            return Read(body["tool"], None, body["paths"])
        case "Edit":
            return Edit(body["tool"], None, body["paths"])
        case "PlanChange":
            items = [PlanItem(**item) for item in body["items"]]
            return PlanChange(body["tool"], None, items, is_whole=body["is_whole"])
    return ToolUse(body["tool"], None)


def _place(body: Json | None) -> Place | None:
    return Place(**body) if body else None
