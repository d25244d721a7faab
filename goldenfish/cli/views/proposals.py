"""The inbox: what `reflect` proposed, what waits, and what a review came to."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from goldenfish.cli.output import Line, advice
from goldenfish.core.records.kinds import Record
from goldenfish.core.text.fitting import counted, one_line

if TYPE_CHECKING:
    from goldenfish.agents.reflection import Reflected
    from goldenfish.commands.review import Proposals, Proposed, Reviewed


# Of a long field, so many lines are shown at each end. `--json` has it all.
_LINES_AT_EACH_END = 3
_LONGEST_LINE = 200
_MOST_EVIDENCE = 2
_LABEL_WIDTH = 10


def listing(result: "Proposals") -> Iterator[Line]:
    for proposal in result.proposals:
        yield from whole(proposal)
        yield []
    if result.proposals:
        yield advice("`fish review accept ID` writes one to the Castle, and `fish review reject ID` drops it.")
    else:
        yield [("No proposal waits for review.", "dim")]


def whole(proposal: "Proposed") -> Iterator[Line]:
    record, sessions = proposal.record, len(proposal.evidence)
    notes = [f"{proposal.action} {record.kind}", "served already" if proposal.sure else "not served"]
    if sessions > 1:
        notes.append(f"evidence from {sessions} sessions")
    yield [(record.id, "bold"), (f"  {', '.join(notes)}  ", "yellow"), (one_line(record.headline()), "bold")]
    if proposal.action != "retire":
        for name, text in _fields(record):
            yield from _labelled(name, text)
    if target := proposal.target_record:
        label = "retires" if proposal.action == "retire" else "replaces"
        yield from _labelled(label, f"{target.id}  {target.headline()}")
    for evidence in proposal.evidence[:_MOST_EVIDENCE]:
        yield from _labelled("evidence", f"{evidence.at[:10]}, session {evidence.session[:8]}\n{evidence.quote}")


def _fields(record: Record) -> list[tuple[str, str]]:
    """Give all that accepting would write, but for what the heading has shown."""
    fields = [(name, text) for name, text in record.parts() if text != record.headline()]
    if command := getattr(record, "command", None):
        fields.append(("before", command))
    if record.pinned:
        fields.append(("rule", "It goes into every brief."))
    fields += [("before", trigger) for trigger in getattr(record, "before", ())]
    labels = [("tags", record.tags), ("entities", record.entities), ("files", record.files)]
    return fields + [(name, ", ".join(values)) for name, values in labels if values]


def _labelled(label: str, text: str) -> Iterator[Line]:
    lines = [line for line in text.splitlines() if line.strip()]
    if label == "error" and len(lines) > 2 * _LINES_AT_EACH_END + 1:
        left_out = f"… {len(lines) - 2 * _LINES_AT_EACH_END} more lines"
        lines = [*lines[:_LINES_AT_EACH_END], left_out, *lines[-_LINES_AT_EACH_END:]]
    for place, line in enumerate(lines):
        is_cut = label == "error" and len(line) > _LONGEST_LINE
        margin = f"  {label if place == 0 else '':{_LABEL_WIDTH}}"
        yield [(margin, "cyan"), (line[:_LONGEST_LINE] + "…" if is_cut else line, "")]


def reviewed(result: "Reviewed") -> Iterator[Line]:
    for record in result.records:
        verb = "Accepted" if record.created else "Accepted, for the stored"
        title = f"  {one_line(record.title)}"
        yield [(f"{verb} {record.kind} ", "green"), (record.id, "bold"), (title, ""), (f"  {record.path}", "dim")]
    for id in result.rejected:
        yield [("Rejected ", "green"), (id, "bold")]
    if not result.accepted and not result.rejected:
        yield [("Nothing was accepted or rejected.", "dim")]


def reflected(result: "Reflected") -> Iterator[Line]:
    if not result.sessions and not result.paged and not result.proposed:
        yield [("No new dialogue was read.", "dim")]
        return
    page_in, propose = ("would page in", "Would propose") if result.dry_run else ("paged in", "Proposed")
    paging = f", and {page_in} {counted(result.paged, 'turn')}" if result.paged else ""
    yield [("Read ", "green"), (f"{counted(result.sessions, 'session')}{paging}.", "")]
    if not result.proposals:
        yield [("Nothing in that is worth proposing.", "dim")]
        return
    yield [(f"{propose} ", "green"), (f"{len(result.proposals):,}:", "")]
    for proposal in result.proposals:
        id = "" if result.dry_run else f"{proposal.id}  "
        what = f"{proposal.action} {proposal.record.kind}{', accepted' if proposal.id in result.accepted else ''}"
        yield [(f"  {id}", "bold"), (f"{what}  ", "yellow"), (one_line(proposal.record.headline()), "")]
    if not result.dry_run and result.proposed != result.accepted:
        yield advice("`fish review` goes through them.")
