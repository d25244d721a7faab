"""Steps as JSON, so that a job of the spool can carry them where the harness keeps no transcript."""

from goldenfish.core.records.values import Json
from goldenfish.core.text.fitting import trimmed
from goldenfish.formats.dialogue import Redact, kept_output
from goldenfish.formats.harnesses.outcomes import outcome_of
from goldenfish.formats.harnesses.steps import (
    Command,
    Compaction,
    Edit,
    FileUse,
    Place,
    PlanChange,
    PlanItem,
    Reply,
    Request,
    Speech,
    Step,
    ToolUse,
)

# In characters. A longer text of a packed step keeps its two ends.
_LONGEST_TEXT = 16_000


def pack(step: Step, redact: Redact) -> Json:
    """Give a step as JSON, with no secret in it. Of arguments and output it has no more than a stored turn does."""

    def clean(text: str) -> str:
        return trimmed(redact("text", text), _LONGEST_TEXT)

    body: Json = {"step": type(step).__name__, "place": step.place and vars(step.place)}
    if isinstance(step, ToolUse):
        body |= {"tool": step.tool, "passed": step.passed, "outcome": outcome_of(step)}
    match step:
        case Speech():
            body |= {"text": clean(step.text), "is_refusal": isinstance(step, Request) and step.is_refusal}
        case Command():
            body |= {"text": clean(step.text), "output": kept_output(step, redact), "folder": clean(step.folder)}
        case FileUse():
            body["paths"] = [clean(path) for path in step.paths]
        case PlanChange():
            items = [item._replace(title=clean(item.title), description="")._asdict() for item in step.items]
            body |= {"items": items, "is_whole": step.is_whole}
    return body


def unpack(body: Json) -> Step:
    """Make a step again from what `pack` gave."""
    kind, tool, step = body["step"], body.get("tool", ""), Step()
    if kind in ("Request", "Reply", "Compaction"):
        step = {"Request": Request, "Reply": Reply, "Compaction": Compaction}[kind](body.get("text", ""))
    elif kind == "Command":
        step = Command(tool, None, body["text"])
    elif kind == "Edit":
        step = Edit(tool, None, body["paths"])
    elif kind == "PlanChange":
        step = PlanChange(tool, None, [PlanItem(**item) for item in body["items"]], is_whole=body["is_whole"])
    elif "tool" in body:
        step = ToolUse(tool, None)
    for name in body.keys() & {"passed", "outcome", "output", "folder", "is_refusal"}:
        setattr(step, name, body[name])
    step.place = body["place"] and Place(**body["place"])
    return step
