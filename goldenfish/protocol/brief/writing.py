"""Writing the brief: each section offers its lines, and the layout keeps what fits, essentials first.

It is written at the start of every session, so each section reads a fixed number of records however large the store is.
"""

from math import prod
from typing import Any

from goldenfish.core.records.kinds import KNOWLEDGE, Fact, Feedback, Record, Snapshot, Task, channel_of, with_parents
from goldenfish.core.records.time import seconds
from goldenfish.core.text.prose import plain
from goldenfish.protocol.brief import rules, work
from goldenfish.protocol.brief.instructions import HOW_TO_USE, Loaded
from goldenfish.protocol.bubble import Plan
from goldenfish.protocol.castle.discarded import unsettled
from goldenfish.protocol.describing import ESSENTIAL, IMPORTANT, UNTITLED, Layout, describe_cure, describe_with_id
from goldenfish.protocol.gravel.summaries import summaries_for
from goldenfish.protocol.trust import feedback, hint_histories, notes_on, priors, reports_on
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.catalog import Catalog
from goldenfish.search.entry import Entry, is_valid
from goldenfish.search.keys import Selection

_DISCARDED, _HOW = "Discarded with uncommitted changes", "How to keep this memory"
_SECTIONS = (
    *(UNTITLED, "Agent", "Goal", "Current task", "Failed attempts", "Finished", "Open tasks", "Handoff", rules.SECTION),
    *(_DISCARDED, "Recurring lessons", "In git since the snapshot", "Summaries", "Notes", "Loaded memories"),
    *("About these files", "Relevant memories", "Decisions and facts", "Backlog", "Recent dialogue", _HOW),
)
_LEVELS = ("thread", "channel", "workspace")

_FEWEST_SESSIONS = 2
_MOST_LESSONS = 3
# A lesson that works is no longer met, so it stays in the brief for a good while after it last was.
_REMEMBERED_SECONDS = 60 * 24 * 3600

_MOST_RELEVANT, _MOST_ABOUT_FILES = 5, 20
_MOST_DISCARDED, _MOST_NOTES, _MOST_TURNS = 5, 10, 12
# In characters.
_LONGEST_TOPIC = 4000

# What is counted, in the singular and the plural: the kinds of record, and the origins that are counted whole.
_KINDS = {
    "decision": ("decision", "decisions"),
    "fact": ("fact", "facts"),
    "fix": ("fix", "fixes"),
    "recipe": ("recipe", "recipes"),
    "turn": ("turn of earlier dialogue", "turns of earlier dialogue"),
}
_ORIGINS = {"document": ("section of a document", "sections of documents"), "commit": ("commit", "commits")}
_LINKED = ("record of another store", "records of other stores")
_HOW_TO_SEARCH = 'Search with `goldenfish recall "QUESTION"`, and read one with `goldenfish show ID`.'

_MOST_TITLES = {"decision": 5, "fact": 7}
# Titles are chosen from so many each of the newest records, those reported on, and those about the files in hand.
_CANDIDATES = 16
_ON_FILES_IN_HAND = 1.5
_TITLE_TOKENS = 90
# In characters.
_SHORTEST_STATEMENT, _LONGEST_READ = 30, 600


def write_brief(
    workspace: Workspace,
    handoffs: work.Handoffs,
    query: str | None,
    files: list[str],
    budget: int | None,
    *notices: str,
    harness: str | None = None,
) -> tuple[str, list[str]]:
    """Give the text, and the ids of what was left out of it. `harness` is the one that will read it, if that is known.

    With no `budget`, it has that of a session's start. Of two lines with the same need, the one that is offered first
    here gets the room.
    """
    plan, layout = Plan(workspace), Layout(_SECTIONS)
    pins, loaded = rules.RulesInBrief(workspace, budget), Loaded(workspace, harness)
    written, recorded, parallel, last = handoffs

    for text in filter(None, (*notices, workspace.config.persona, workspace.scope and f"Scope: {workspace.scope}")):
        layout.offer("Agent", text, tokens=200, need=ESSENTIAL)
    focus = work.offer_work_in_hand(plan, layout)
    if written:
        work.offer_written(plan, layout, written)
    pins.offer(layout)
    _offer_discarded(workspace, layout)
    work.offer_recorded(plan, layout, recorded)
    work.offer_parallel(layout, parallel)
    if not workspace.reads_essentials:
        _offer_recurring(workspace, layout)
        _offer_contents(workspace, layout)
    if harness and not loaded.has_block:
        for line in HOW_TO_USE:
            layout.offer(_HOW, line, need=IMPORTANT)

    work.offer_waiting_tasks(plan, layout)
    _offer_loaded(workspace, layout)
    _offer_notes(workspace, layout)
    if files:
        _offer_hits(workspace, layout, loaded, "About these files", None, _MOST_ABOUT_FILES, file=files)
    if topic := query or _topic_of(focus, written):
        kinds = [*KNOWLEDGE, "turn", "note"] if query else list(KNOWLEDGE)
        _offer_hits(workspace, layout, loaded, "Relevant memories", topic[:_LONGEST_TOPIC], _MOST_RELEVANT, kind=kinds)
    if last:
        work.offer_git_changes(workspace, layout, last)
    if not (query or files or workspace.reads_essentials):  # whoever asks about something wants no overview
        _offer_titles(workspace, layout, [path for each in recorded for path in each.handoff.files], loaded)
    _offer_dialogue(workspace, layout)
    return layout.within(pins.budget)


def _topic_of(focus: Task | None, written: Snapshot | None) -> str | None:
    if focus:
        return "\n".join(text for _, text in focus.parts())
    return written.next if written else None


def _offer_discarded(workspace: Workspace, layout: Layout) -> None:
    entries = unsettled(workspace)
    for entry in entries[-_MOST_DISCARDED:]:
        layout.offer(_DISCARDED, f"{entry.id} {entry.record.headline()}", entry.id, need=IMPORTANT)
    if entries:
        more = f" `fish list --flag discarded` has all {len(entries)}." if entries[_MOST_DISCARDED:] else ""
        advice = f"`goldenfish restore ID` brings one back, and `goldenfish forget ID` lets it go.{more}"
        layout.offer(_DISCARDED, advice, place=1, need=IMPORTANT)


def _offer_recurring(workspace: Workspace, layout: Layout) -> None:
    """Give the valid fixes whose failure the most sessions on this machine have met, less any that do not work."""
    sessions = {
        id: history.count("met", "told")
        for id, history in hint_histories(workspace).items()
        if workspace.now - history.last_at < _REMEMBERED_SECONDS and history.count("failed") <= history.count("passed")
    }
    if not (ids := [id for id, count in sessions.items() if count >= _FEWEST_SESSIONS]):
        return
    found = [entry for entry in workspace.everywhere.get_many(ids).values() if getattr(entry.record, "solution", None)]
    reports = reports_on(workspace.everywhere, ids)
    working = [entry for entry in workspace.criteria().passing(found) if feedback(reports.get(entry.id)) >= 1]
    for entry in sorted(working, key=lambda entry: -sessions[entry.id])[:_MOST_LESSONS]:
        if entry.id not in layout.ids:
            text = describe_cure(entry.record, notes_on(workspace, entry))
            layout.offer("Recurring lessons", text, entry.id, tokens=100, need=IMPORTANT)


def _offer_contents(workspace: Workspace, layout: Layout) -> None:
    """Say how much can be searched, and how."""
    records = _without(workspace, *_ORIGINS, "live")  # the live store repeats much of this one
    counts = {names: records.count(workspace.criteria(kind=[kind]).selection()) for kind, names in _KINDS.items()}
    for origin, names in _ORIGINS.items():
        counts[names] = sum(each.manifest.records for each in workspace.followed_shards if each.origin.type == origin)
    counts[_LINKED] = sum(shard.manifest.records for shard in workspace.linked_shards)
    if parts := [f"{count:,} {one if count == 1 else many}" for (one, many), count in counts.items() if count]:
        layout.offer(UNTITLED, f"Memory holds {', '.join(parts)}. {_HOW_TO_SEARCH}", tokens=120, need=IMPORTANT)


def _offer_loaded(workspace: Workspace, layout: Layout) -> None:
    loaded = [id for id, until in workspace.bubble.loaded.items() if workspace.now < seconds(until)]
    entries = workspace.everywhere.get_many(loaded) if loaded else {}
    for entry in workspace.criteria().passing(entries[id] for id in loaded if id in entries):
        if entry.id not in layout.ids and not entry.is_erased:
            text = describe_with_id(entry.record, notes_on(workspace, entry))
            layout.offer("Loaded memories", text, entry.id, tokens=200)


def _offer_notes(workspace: Workspace, layout: Layout) -> None:
    notes = workspace.catalog.overlay.get_many(note.id for note in reversed(workspace.bubble.notes))
    for shard in workspace.shared_shards:
        notes += Catalog([shard]).stream(Selection(), newest_first=True)
    valid = workspace.criteria().passing(notes)
    for entry in sorted(valid, key=lambda entry: -getattr(entry.record, "priority", 0))[:_MOST_NOTES]:
        if entry.id not in layout.ids:
            sharer = f" (shared by {entry.origin_name})" if entry.origin.type == "live" else ""
            layout.offer("Notes", f"{entry.id}{sharer} {entry.record.body_text()}", entry.id)


def _offer_hits(
    workspace: Workspace, layout: Layout, loaded: Loaded, section: str, topic: str | None, limit: int, **filters: Any
) -> None:
    """Offer the sure hits that the model does not have already."""
    from goldenfish.protocol.flows.recollection import recollect  # a brief with no topic is spared all of ranking

    known = layout.ids | {turn.id for turn in workspace.bubble.turns[-_MOST_TURNS:]}
    found = recollect(workspace, topic, None, workspace.criteria(**filters), 2 * limit, strict=True, respell=False).hits
    hits = [hit for hit in found if hit.is_sure and hit.id not in known]
    entries = workspace.everywhere.get_many(hit.id for hit in hits)
    for hit in [hit for hit in hits if not loaded.has(entries[hit.id])][:limit]:
        text = describe_with_id(hit.record, notes_on(workspace, entries[hit.id]))
        # Each section of a document repeats its description.
        text = layout.not_yet_said(text) if entries[hit.id].origin.type == "document" else text
        layout.offer(section, text, hit.id, tokens=150)


def _offer_dialogue(workspace: Workspace, layout: Layout) -> None:
    """Of the summaries, only those that someone wrote. Generated ones were 46% of the noise in real briefs."""
    summaries = summaries_for(workspace, workspace.scope, with_generated=False)
    for name, summary in sorted(summaries.items(), key=lambda item: _LEVELS.index(item[1].level)):
        label = name.removesuffix("_memory").replace("_", " ").capitalize()
        layout.offer("Summaries", f"{label}: {summary.text}", summary.id, tokens=200)
    channel = channel_of(workspace.scope)
    here = [turn for turn in workspace.bubble.turns if channel_of(turn.scope) in (None, "", channel)]
    for age, turn in enumerate(reversed(here[-_MOST_TURNS:])):
        text = f"{turn.name or turn.role or 'turn'}: {turn.text}"
        layout.offer("Recent dialogue", text, turn.id, tokens=120, place=-age)


def _offer_titles(workspace: Workspace, layout: Layout, files: list[str], loaded: Loaded) -> None:
    """Name the most useful decisions and facts that the brief has not given. `files` are those in hand."""
    reports = (entry.record for entry in _newest(workspace, workspace.stored, "feedback", []))
    targets = {report.target for report in reports if isinstance(report, Feedback) and report.outcome == "worked"}
    reported = _without(workspace).get_many(sorted(targets)) if targets else {}
    # A document's decisions have titles that say something. Its other sections, and commits, are only searched.
    for kind, catalog in (("decision", _without(workspace, "commit")), ("fact", _without(workspace, *_ORIGINS))):
        on_files = _newest(workspace, catalog, kind, files) if files else []
        found = {entry.id: entry for entry in (*on_files, *_newest(workspace, catalog, kind, []))} | reported
        fitting = [entry for entry in found.values() if entry.record.kind == kind and _is_in_force(workspace, entry)]
        fitting = [entry for entry in fitting if not entry.record.pinned]  # rules have a share of their own
        unknown = [entry for entry in fitting if entry.id not in layout.ids and not loaded.has(entry)]
        for entry in _most_useful(workspace, unknown, {entry.id for entry in on_files})[: _MOST_TITLES[kind]]:
            notes = ", ".join([kind, *notes_on(workspace, entry)])
            text = f"{entry.id} ({notes}) {_title_of(entry.record)}"
            layout.offer("Decisions and facts", text, entry.id, tokens=_TITLE_TOKENS)


def _title_of(record: Record) -> str:
    """A fact that was imported may open with a mere heading, such as "Rules", and then needs its next words too."""
    title = plain(record.headline())
    if not isinstance(record, Fact) or len(title) >= _SHORTEST_STATEMENT:
        return title
    rest = plain((record.text or "").strip()[:_LONGEST_READ].partition("\n")[2])
    return f"{title.rstrip(':.')}: {rest}" if rest else title


def _without(workspace: Workspace, *origins: str) -> Catalog:
    """Another store's records are searched, but say nothing of what this project holds."""
    left_out = (*origins, "store", "linked")
    return workspace.beside([shard for shard in workspace.everywhere.shards if shard.origin.type not in left_out])


def _newest(workspace: Workspace, catalog: Catalog, kind: str, files: list[str]) -> list[Entry]:
    """Give the newest few of each origin. A stream would read many more, to put those of one import in exact order."""
    selection = workspace.criteria(kind=[kind], file=files).selection()
    pages = (shard.ask(lambda reader: reader.by_age(selection, True, 0, _CANDIDATES)) for shard in catalog.shards)
    return list(catalog.get_many(entry.id for page in pages for entry in page).values())


def _is_in_force(workspace: Workspace, entry: Entry) -> bool:
    """Whether it holds now, was adopted, and belongs to no other scope than the one in hand."""
    record = entry.record
    if entry.is_erased or not is_valid(record, workspace.now) or getattr(record, "status", "accepted") != "accepted":
        return False
    if not record.scope or not workspace.scope:
        return True
    return record.scope in with_parents(workspace.scope) or workspace.scope in with_parents(record.scope)


def _most_useful(workspace: Workspace, entries: list[Entry], on_files: set[str]) -> list[Entry]:
    """Order records as recall would if they matched equally well, and the newest first among equals."""
    reports = reports_on(workspace.everywhere, (entry.id for entry in entries))

    def worth(entry: Entry) -> tuple[float, int]:
        factors = priors(workspace, entry.record, reports.get(entry.id), workspace.now)
        return prod(factors.values()) * (_ON_FILES_IN_HAND if entry.id in on_files else 1), entry.age

    return sorted(entries, key=worth, reverse=True)
