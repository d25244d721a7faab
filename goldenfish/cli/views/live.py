"""How the `live` commands answer."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from goldenfish.cli.output import Line
from goldenfish.records.revisions import name_of
from goldenfish.text.printable import one_line

if TYPE_CHECKING:
    from goldenfish.commands.live import LiveStatus
    from goldenfish.records.presence import Presence


def live(command: str, result: Any) -> Iterator[Line]:
    if command in ("live key", "live acl"):
        yield [(result.key if command == "live key" else result.command, "")]
        return
    if result.url:
        yield from _status(result)
    elif command == "live disconnect":
        yield [("Disconnected.", "green")]
    else:
        yield [("This project has no live store. `fish live connect URL` gives it one.", "dim")]
    if result.outbox:
        yield [(f"Waiting in the outbox: {result.outbox:,}", "yellow")]


def _status(result: "LiveStatus") -> Iterator[Line]:
    state = ("Connected to ", "green") if result.connected else ("Cannot reach ", "yellow")
    yield [state, (one_line(result.url or ""), "bold"), ("  [encrypted]" if result.encrypted else "", "yellow")]
    if result.agents and not result.connected:
        yield [("As last seen:", "dim")]
    yield from map(_agent, result.agents)


def _agent(presence: "Presence") -> Line:
    about = [one_line(presence.author or ""), "here" if presence.is_here else "", one_line(presence.scope or "")]
    task = presence.task
    work = [(f"  {task.id}", "bold"), (f"  {one_line(task.headline())}", "")] if task else [("  no task", "dim")]
    note = f"  [{', '.join(filter(None, about))}]" if any(about) else ""
    return [(f"  {one_line(name_of((presence.agent, presence.branch)))}", "cyan"), *work, (note, "dim")]
