"""Where else records come from: linked stores, the live store, and what is followed."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from goldenfish.cli.output import Line, advice, first_few
from goldenfish.cli.views.reports import skipped
from goldenfish.core.records.revisions import name_of
from goldenfish.core.text.fitting import counted, one_line

if TYPE_CHECKING:
    from goldenfish.commands.live import LiveAcl, LiveKey, LiveStatus
    from goldenfish.commands.stores import StoreList, StoreState
    from goldenfish.core.records.results import Presence
    from goldenfish.protocol.upkeep.following import Following


def linked(result: "StoreList") -> Iterator[Line]:
    return listing(result, "Linked ")


def unlinked(result: "StoreList") -> Iterator[Line]:
    return ([("Unlinked ", "green"), (store.name, "bold"), (f"  {store.path}", "dim")] for store in result.stores)


def listing(result: "StoreList", verb: str = "") -> Iterator[Line]:
    for store in result.stores:
        notes = ", ".join(_notes_on(store))
        name = [(verb, "green"), (store.name, "bold")]
        yield [*name, (f"  {store.path}", "dim"), (f"  [{notes}]" if notes else "", "yellow")]
        if store.problem:
            yield [(f"    left out: {one_line(store.problem)}", "yellow")]


def _notes_on(store: "StoreState") -> Iterator[str]:
    if store.read_only:
        yield "read-only"
    if store.folders:
        yield f"for {' and '.join(store.folders)}"
    if not store.searched and not store.problem:
        yield "not searched here"


def live_key(result: "LiveKey") -> Iterator[Line]:
    yield [(result.key, "")]


def live_acl(result: "LiveAcl") -> Iterator[Line]:
    yield [(result.command, "")]


def disconnected(result: "LiveStatus") -> Iterator[Line]:
    yield [("Disconnected.", "green")]
    yield from _outbox(result)


def live(result: "LiveStatus") -> Iterator[Line]:
    if result.url:
        yield from _status(result)
    else:
        yield advice("This project has no live store. `fish live connect URL` gives it one.")
    yield from _outbox(result)


def _outbox(result: "LiveStatus") -> Iterator[Line]:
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


def following(result: "Following") -> Iterator[Line]:
    if not result.counts and not result.follows_commits:
        yield advice("Nothing is followed. Name a file or folder with `fish follow PATH`.")
        return
    what = f"{counted(result.documents, 'document')} ({counted(result.records - result.commits, 'section')})"
    if result.follows_commits:
        what += f" and {counted(result.commits, 'commit')}"
    yield [("Would follow " if result.dry_run else "Following ", "green"), (what, "")]
    unread = {skip.path for skip in result.skipped}
    paths = [path for path in result.paths if result.counts.get(path) or path not in unread]
    yield from first_few([_path_line(path, result.counts.get(path)) for path in paths])
    if unread:
        yield [(f"Not read: {counted(len(unread), 'file')}", "yellow")]
    yield from skipped(result.skipped)


def _path_line(path: str, documents: int | None) -> Line:
    if documents is None:
        return [(f"  {one_line(path[1:])}", ""), ("  left out", "dim")]
    return [(f"  {one_line(path)}", ""), ("" if documents == 1 else f"  {counted(documents, 'document')}", "dim")]
