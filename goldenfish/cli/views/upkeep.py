"""How the commands print that set a store up, fill it, and look after it."""

import os
import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

from goldenfish.cli.output import Line
from goldenfish.cli.views import advice, bracketed, place
from goldenfish.cli.views.work import markdown
from goldenfish.cli.views.writes import outcome
from goldenfish.core.records.kinds import Record
from goldenfish.core.records.results import Presence
from goldenfish.core.records.revisions import name_of
from goldenfish.core.text.fitting import counted, first_of, one_line

if TYPE_CHECKING:
    from goldenfish.agents.reflection import Reflected
    from goldenfish.agents.setup import SetupResult
    from goldenfish.agents.setup.uninstall import Uninstalled
    from goldenfish.commands.consolidation import Consolidation
    from goldenfish.commands.diff import Changes
    from goldenfish.commands.doctor import Diagnosis
    from goldenfish.commands.following import Following
    from goldenfish.commands.installation import Started, Switched
    from goldenfish.commands.live import LiveAcl, LiveKey, LiveStatus
    from goldenfish.commands.review import Proposals, Proposed, Reviewed
    from goldenfish.commands.stores import StoreList
    from goldenfish.formats.source import Skip
    from goldenfish.protocol.upkeep.intake import Imported
    from goldenfish.store.creation import Initialised

# A longer list would push the counts off the screen, and --json has all of it.
_MOST_LISTED = 20
_MOST_ALIKE = 5
_DIFF_STYLES = {"+": "green", "-": "red"}
# Of a proposal's long error, so many lines are shown at each end. `--json` has it all.
_LINES_AT_EACH_END = 3
_LONGEST_LINE = 200
_MOST_EVIDENCE = 2
_LABEL_WIDTH = 10


def initialised(result: "Initialised") -> Iterator[Line]:
    yield [("Made the store " if result.created else "The store is ready: ", "green"), (result.path, "bold")]
    if result.private:
        yield advice("It is private: git sees none of it until `fish init --shared`.")
    for each in result.advice:
        yield advice(each, "yellow")
    if any(getattr(result, step, None) for step in ("following", "harnesses", "history")):
        yield from _started(cast("Started", result))
    elif result.created:
        yield advice("Next, `fish follow` makes this project's documents and commits searchable.")
        yield advice('Then try `fish recall QUESTION`, `fish learn "Use uv, not pip"` or `fish setup claude-code`.')


def _started(result: "Started") -> Iterator[Line]:
    if result.following:
        yield next(following(result.following))
    told: set[str] = set()
    for each in result.harnesses:
        yield [("Connected ", "green"), (each.harness, "bold"), (f": {', '.join(c.path for c in each.changes)}", "")]
        yield from ([(f"  {note}", "dim")] for note in each.notes if note not in told)
        told.update(each.notes)
    if not result.harnesses:
        yield advice("No harness was connected. `fish setup HARNESS` does that.")
    if history := result.history:
        lessons = f"; `fish review` has {counted(len(history.proposed), 'lesson')}" if history.proposed else ""
        yield [("Read ", "green"), (counted(history.sessions, "earlier session") + lessons, "")]
    if result.question:
        yield [("Try: ", "green"), (f"fish recall {shlex.quote(one_line(result.question))}", "bold")]
    else:
        yield [("Try: ", "green"), ('fish learn "Use uv, not pip"', "bold")]


def setup(result: "SetupResult") -> Iterator[Line]:
    for change in result.changes:
        yield _action(change.action, change.path, result.dry_run)
        if result.dry_run and change.diff:
            for line in change.diff.rstrip("\n").split("\n"):
                yield [(f"  {line}", _DIFF_STYLES.get(line[:1], "dim"))]
    for note in result.notes:
        yield [(note, "yellow")]


def switched(result: "Switched") -> Iterator[Line]:
    state = f"Hooks {'are' if result.changed else 'were already'} {'off' if result.off else 'on'} in this clone."
    yield [(state, "green"), (" What is said until `fish on` will never be read." if result.off else "", "")]


def uninstalled(result: "Uninstalled") -> Iterator[Line]:
    actions: list[tuple[str, str]] = [(each.action, each.path) for each in result.changes]
    actions += [("remove", path) for path in (*result.removed, *["git's merge driver"] * result.merge_driver)]
    for action, path in actions:
        yield _action(action, path, result.dry_run)
    if not actions:
        yield advice("There is nothing to remove here.")
    for note in result.notes:
        yield [(note, "yellow")]


def _action(action: str, path: str, dry_run: bool) -> Line:
    if action == "unchanged":
        return [("unchanged  ", "dim"), (path, "")]
    return [(f"would {action}  " if dry_run else f"{action}  ", "green"), (path, "")]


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
    yield from _first_few([_path_line(path, result.counts.get(path)) for path in paths])
    if unread:
        yield [(f"Not read: {counted(len(unread), 'file')}", "yellow")]
    yield from _skipped(result.skipped)


def _path_line(path: str, documents: int | None) -> Line:
    if documents is None:
        return [(f"  {one_line(path[1:])}", ""), ("  left out", "dim")]
    return [(f"  {one_line(path)}", ""), ("" if documents == 1 else f"  {counted(documents, 'document')}", "dim")]


def imported(result: "Imported") -> Iterator[Line]:
    counts = f"{result.added} added, {result.updated} updated, {result.unchanged} unchanged"
    verb = "Would import" if result.dry_run else "Imported"
    yield [(f"{verb}: ", "green"), (f"{counts}, {len(result.skipped)} skipped", "")]
    yield from _skipped(result.skipped)
    if ids := result.vanished:
        fate = ("would be " if result.dry_run else "") + ("forgotten" if result.pruned else "flagged `stale`")
        yield [(f"{len(ids)} vanished from the source, {fate}: ", "yellow"), (first_of(ids, _MOST_LISTED), "")]
        if not result.pruned:
            yield advice("  Import again with --prune to forget what has vanished.")


def _skipped(skips: list["Skip"]) -> list[Line]:
    """Files that are left out for the same harmless reason share a line, so that a hundred pictures hide no PDF."""
    alike: dict[tuple[str, object], list[str]] = {}
    for skip in skips:
        kind = (skip.reason, id(skip) if skip.is_fault else os.path.splitext(skip.path)[1])
        alike.setdefault(kind, []).append(place(skip.path, skip.line))
    groups = sorted(alike.items(), key=lambda group: len(group[1]))
    named = [(one_line(first_of(places, _MOST_ALIKE, ", ")), one_line(reason)) for (reason, _), places in groups]
    return _first_few([[(f"  {places}: ", "yellow"), (reason, "")] for places, reason in named])


def _first_few(lines: list[Line]) -> list[Line]:
    more = len(lines) - _MOST_LISTED
    return [*lines[:_MOST_LISTED], advice(f"  and {more} more; --json lists them all")] if more > 0 else lines


def proposals(result: "Proposals") -> Iterator[Line]:
    for proposal in result.proposals:
        yield from whole_proposal(proposal)
        yield []
    if result.proposals:
        yield advice("`fish review accept ID` writes one to the Castle, and `fish review reject ID` drops it.")
    else:
        yield [("No proposal waits for review.", "dim")]


def whole_proposal(proposal: "Proposed") -> Iterator[Line]:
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
    for number, line in enumerate(lines):
        is_cut = label == "error" and len(line) > _LONGEST_LINE
        margin = f"  {label if number == 0 else '':{_LABEL_WIDTH}}"
        yield [(margin, "cyan"), (line[:_LONGEST_LINE] + "…" if is_cut else line, "")]


def reviewed(result: "Reviewed") -> Iterator[Line]:
    for record in result.records:
        yield outcome(record, "Accepted" if record.created else "Accepted, for the stored")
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


def unlinked(result: "StoreList") -> Iterator[Line]:
    return ([("Unlinked ", "green"), (store.name, "bold"), (f"  {store.path}", "dim")] for store in result.stores)


def stores(result: "StoreList", verb: str = "") -> Iterator[Line]:
    for store in result.stores:
        notes = ["read-only"] if store.read_only else []
        if store.folders:
            notes.append(f"for {' and '.join(store.folders)}")
        if not store.searched and not store.problem:
            notes.append("not searched here")
        yield [(verb and f"{verb} ", "green"), (store.name, "bold"), (f"  {store.path}", "dim"), bracketed(notes)]
        if store.problem:
            yield [(f"    left out: {one_line(store.problem)}", "yellow")]


def live_key(result: "LiveKey") -> Iterator[Line]:
    yield [(result.key, "")]


def live_acl(result: "LiveAcl") -> Iterator[Line]:
    yield [(result.command, "")]


def disconnected(result: "LiveStatus") -> Iterator[Line]:
    yield [("Disconnected.", "green")]
    yield from _outbox(result)


def live(result: "LiveStatus") -> Iterator[Line]:
    if result.url:
        state = ("Connected to ", "green") if result.connected else ("Cannot reach ", "yellow")
        yield [state, (one_line(result.url), "bold"), ("  [encrypted]" if result.encrypted else "", "yellow")]
        if result.agents and not result.connected:
            yield advice("As last seen:")
        yield from map(agent_at_work, result.agents)
    else:
        yield advice("This project has no live store. `fish live connect URL` gives it one.")
    yield from _outbox(result)


def _outbox(result: "LiveStatus") -> Iterator[Line]:
    if result.outbox:
        yield [(f"Waiting in the outbox: {result.outbox:,}", "yellow")]


def agent_at_work(presence: Presence) -> Line:
    about = [one_line(presence.author or ""), "here" if presence.is_here else "", one_line(presence.scope or "")]
    task = presence.task
    work = [(f"  {task.id}", "bold"), (f"  {one_line(task.headline())}", "")] if task else [("  no task", "dim")]
    notes = bracketed([each for each in about if each], "dim")
    return [(f"  {one_line(name_of((presence.agent, presence.branch)))}", "cyan"), *work, notes]


def consolidation(result: "Consolidation") -> Iterator[Line]:
    done = {
        "Duplicates merged": [f"{' '.join(group['duplicates'])} into {group['kept']}" for group in result.merged],
        "Expired and retired": result.retired,
        "Notes promoted": result.promoted,
        "Past retention": result.pruned,
        "Summaries refreshed": result.summaries,
        "Journal files folded": result.folded,
    }
    found = {
        "Contradictions, newest first": [" against ".join(ids) for ids in result.contradictions],
        "Stale": result.stale,
    }
    if result.dry_run:
        yield [("The plan; nothing was changed.", "dim")]
    if not any(done.values()):
        yield [("Nothing to consolidate.", "green")]
    yield from _lists(done, "green")
    yield from _lists(found, "yellow")


def _lists(lists: dict[str, list[str]], style: str) -> Iterator[Line]:
    for label, items in lists.items():
        if items:
            yield [(f"{label} ({len(items)})", style)]
        for item in items[:_MOST_LISTED]:
            yield [(f"  {item}", "")]


def diagnosis(result: "Diagnosis") -> Iterator[Line]:
    found = (("fixed", "green", result.fixed), ("problem", "red", result.problems), ("advice", "yellow", result.advice))
    for label, style, findings in found:
        for each in findings:
            about = "".join(f"{part}: " for part in (place(each.path or "", each.line), each.id) if part)
            yield [(f"{label}  ", style), (about, "dim"), (one_line(each.message), "")]
            if each.hint:
                yield advice(f"    {one_line(each.hint)}")
    if fixable := sum(each.fixable for each in (*result.problems, *result.advice)):
        yield advice(f"`fish doctor --fix` repairs {fixable} of these.", "bold")
    if result.ok:
        yield [("The store is healthy.", "green")]


def changes(result: "Changes") -> Iterator[Line]:
    return markdown(result.markdown)
