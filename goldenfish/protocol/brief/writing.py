"""The brief's sections on stored knowledge: what keeps being needed, what was asked for, and an overview of the rest.

They are written at the start of every session, so each reads a fixed number of records however large the store is.
"""

from math import prod
from typing import Any

from goldenfish.core.records.kinds import (
    KNOWLEDGE,
    Fact,
    Feedback,
    Record,
    Snapshot,
    Task,
    channel_of,
    with_parents,
)
from goldenfish.core.records.time import seconds
from goldenfish.core.text.prose import plain
from goldenfish.protocol.brief import rules, work
from goldenfish.protocol.brief.instructions import HOW_TO_USE, Loaded
from goldenfish.protocol.brief.layout import ESSENTIAL, IMPORTANT, UNTITLED, Layout
from goldenfish.protocol.bubble import Plan
from goldenfish.protocol.castle.discarded import unsettled
from goldenfish.protocol.castle.flags import notes_on
from goldenfish.protocol.describing import describe_cure, describe_with_id
from goldenfish.protocol.flows.recollection import recollect
from goldenfish.protocol.gravel.summaries import summaries_for
from goldenfish.protocol.priors import feedback, priors, reports_on
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.catalog import Catalog
from goldenfish.search.criteria import Criteria
from goldenfish.search.entry import Entry, is_valid
from goldenfish.search.keys import ERASED, GONE, Selection, key
from goldenfish.store import hint_log

_FEWEST_SESSIONS = 2
_MOST_LESSONS = 3
# A lesson that works is no longer met, so it stays in the brief for a good while after it last was.
_REMEMBERED_SECONDS = 60 * 24 * 3600

_MOST_RELEVANT, _MOST_ABOUT_FILES = 5, 20
# In characters.
_LONGEST_TOPIC = 4000

DISCARDED, HOW = "Discarded with uncommitted changes", "How to keep this memory"
_MOST_DISCARDED = 5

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


def _valid(workspace: Workspace, **filters: Any) -> Criteria:
    return Criteria(now=workspace.now, config=workspace.config, **filters)


def offer_recurring(workspace: Workspace, layout: Layout) -> None:
    for entry in _recurring_lessons(workspace):
        if entry.id not in layout.ids:
            text = describe_cure(entry.record, notes_on(workspace, entry))
            layout.offer("Recurring lessons", text, entry.id, tokens=100, need=IMPORTANT)


def _recurring_lessons(workspace: Workspace) -> list[Entry]:
    """Find the valid fixes whose failure the most sessions on this machine have met, less any that do not work."""
    histories = hint_log.histories(workspace.store)
    sessions = {
        id: history.count("met", "told")
        for id, history in histories.items()
        if workspace.now - history.last_at < _REMEMBERED_SECONDS and history.count("failed") <= history.count("passed")
    }
    if not (ids := [id for id, count in sessions.items() if count >= _FEWEST_SESSIONS]):
        return []
    found = [entry for entry in workspace.everywhere.get_many(ids).values() if getattr(entry.record, "solution", None)]
    reports = reports_on(workspace.everywhere, ids)
    working = [entry for entry in _valid(workspace).passing(found) if feedback(reports.get(entry.id)) >= 1]
    return sorted(working, key=lambda entry: -sessions[entry.id])[:_MOST_LESSONS]


def offer_loaded(workspace: Workspace, layout: Layout) -> None:
    loaded = [id for id, until in workspace.bubble.loaded.items() if workspace.now < seconds(until)]
    if not loaded:
        return
    entries = workspace.everywhere.get_many(loaded)
    for entry in _valid(workspace).passing(entries[id] for id in loaded if id in entries):
        if entry.id not in layout.ids and not entry.is_erased:
            layout.offer(
                "Loaded memories",
                describe_with_id(entry.record, notes_on(workspace, entry)),
                entry.id,
                tokens=200,
            )


def offer_about_files(workspace: Workspace, layout: Layout, files: list[str], loaded: Loaded) -> None:
    _offer_hits(workspace, layout, "About these files", None, _valid(workspace, file=files), _MOST_ABOUT_FILES, loaded)


def offer_relevant(workspace: Workspace, layout: Layout, topic: str, loaded: Loaded, *, with_dialogue: bool) -> None:
    criteria = _valid(workspace, kind=[*KNOWLEDGE, "turn", "note"] if with_dialogue else list(KNOWLEDGE))
    _offer_hits(workspace, layout, "Relevant memories", topic[:_LONGEST_TOPIC], criteria, _MOST_RELEVANT, loaded)


def _offer_hits(
    workspace: Workspace,
    layout: Layout,
    section: str,
    topic: str | None,
    criteria: Criteria,
    limit: int,
    loaded: Loaded,
) -> None:
    """Offer the sure hits that the model does not have already."""
    known = layout.ids | {turn.id for turn in workspace.bubble.turns[-MOST_TURNS:]}
    found = recollect(workspace, topic, None, criteria, 2 * limit, strict=True, respell=False).hits
    hits = [hit for hit in found if hit.is_sure and hit.id not in known]
    entries = workspace.everywhere.get_many(hit.id for hit in hits)
    for hit in [hit for hit in hits if not loaded.has(entries[hit.id])][:limit]:
        text = describe_with_id(hit.record, notes_on(workspace, entries[hit.id]))
        # Each section of a document repeats its description.
        text = layout.not_yet_said(text) if entries[hit.id].origin.type == "document" else text
        layout.offer(section, text, hit.id, tokens=150)


def offer_discarded(workspace: Workspace, layout: Layout) -> None:
    entries = unsettled(workspace)
    for entry in entries[-_MOST_DISCARDED:]:
        layout.offer(DISCARDED, f"{entry.id} {entry.record.headline()}", entry.id, need=IMPORTANT)
    if entries:
        more = f" `fish list --flag discarded` has all {len(entries)}." if entries[_MOST_DISCARDED:] else ""
        advice = f"`goldenfish restore ID` brings one back, and `goldenfish forget ID` lets it go.{more}"
        layout.offer(DISCARDED, advice, place=1, need=IMPORTANT)


def offer_how_to_use(layout: Layout) -> None:
    for line in HOW_TO_USE:
        layout.offer(HOW, line, need=IMPORTANT)


def offer_contents(workspace: Workspace, layout: Layout) -> None:
    """Say how much can be searched, and how."""
    records = _without(workspace, *_ORIGINS, "live")  # the live store repeats much of this one
    counts = {names: records.count(_live(kind)) for kind, names in _KINDS.items()}
    for origin, names in _ORIGINS.items():
        counts[names] = sum(
            shard.manifest.records for shard in workspace.followed_shards if shard.origin.type == origin
        )
    counts[_LINKED] = sum(shard.manifest.records for shard in workspace.linked_shards)
    if parts := [f"{count:,} {one if count == 1 else many}" for (one, many), count in counts.items() if count]:
        layout.offer(UNTITLED, f"Memory holds {', '.join(parts)}. {_HOW_TO_SEARCH}", tokens=120, need=IMPORTANT)


def offer_titles(workspace: Workspace, layout: Layout, files: list[str], loaded: Loaded) -> None:
    """Name the most useful decisions and facts that the brief has not given. `files` are those in hand."""
    reported = _reported_on(workspace)
    # A document's decisions have titles that say something. Its other sections, and commits, are only searched.
    for kind, catalog in (("decision", _without(workspace, "commit")), ("fact", _without(workspace, *_ORIGINS))):
        on_files = _newest(workspace, catalog, kind, files) if files else []
        found = {entry.id: entry for entry in (*on_files, *_newest(workspace, catalog, kind, []), *reported)}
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


def _live(kind: str) -> Selection:
    return Selection(having=[[key("kind", kind)]], without=[ERASED, GONE])


def _without(workspace: Workspace, *origins: str) -> Catalog:
    """Another store's records are searched, but say nothing of what this project holds."""
    left_out = (*origins, "linked")
    return workspace.beside(
        [shard for shard in workspace.everywhere.shards if shard.origin.type not in ("store", *left_out)]
    )


def _newest(workspace: Workspace, catalog: Catalog, kind: str, files: list[str]) -> list[Entry]:
    """Give the newest few of each origin. A stream would read many more, to put those of one import in exact order."""
    selection = _valid(workspace, kind=[kind], file=files).selection()
    pages = (shard.ask(lambda reader: reader.by_age(selection, True, 0, _CANDIDATES)) for shard in catalog.shards)
    return list(catalog.get_many(entry.id for page in pages for entry in page).values())


def _reported_on(workspace: Workspace) -> list[Entry]:
    reports = (entry.record for entry in _newest(workspace, workspace.stored, "feedback", []))
    targets = {report.target for report in reports if isinstance(report, Feedback) and report.outcome == "worked"}
    return list(_without(workspace).get_many(sorted(targets)).values()) if targets else []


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


_SECTIONS = (
    *(UNTITLED, "Agent", "Goal", "Current task", "Failed attempts", "Finished", "Open tasks", "Handoff"),
    *(
        rules.SECTION,
        DISCARDED,
        "Recurring lessons",
        "In git since the snapshot",
        "Summaries",
        "Notes",
        "Loaded memories",
    ),
    *("About these files", "Relevant memories", "Decisions and facts", "Backlog", "Recent dialogue", HOW),
)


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
    worktree = workspace.store.worktree

    for text in filter(None, (*notices, workspace.config.persona, workspace.scope and f"Scope: {workspace.scope}")):
        layout.offer("Agent", text, tokens=200, need=ESSENTIAL)
    focus = work.offer_work_in_hand(plan, layout)
    if written:
        work.offer_written(plan, layout, written)
    pins.offer(layout)
    offer_discarded(workspace, layout)
    work.offer_recorded(plan, layout, recorded)
    work.offer_parallel(layout, parallel)
    if not workspace.reads_essentials:
        offer_recurring(workspace, layout)
        offer_contents(workspace, layout)
    if harness and not loaded.has_block:
        offer_how_to_use(layout)

    work.offer_open_tasks(plan, layout)
    work.offer_backlog(plan, layout)
    offer_loaded(workspace, layout)
    offer_notes(workspace, layout)
    if files:
        offer_about_files(workspace, layout, files, loaded)
    if topic := query or _topic_of(focus, written):
        offer_relevant(workspace, layout, topic, loaded, with_dialogue=bool(query))
    if last:
        work.offer_git_changes(workspace, layout, last, worktree.changed_files() if worktree else [])
    if not (
        query or files or workspace.reads_essentials
    ):  # whoever asks about something in particular wants no overview
        offer_titles(workspace, layout, [path for each in recorded for path in each.handoff.files], loaded)
    offer_summaries(workspace, layout)
    offer_dialogue(workspace, layout)
    return layout.within(pins.budget)


def _topic_of(focus: Task | None, written: Snapshot | None) -> str | None:
    if focus:
        return "\n".join(text for _, text in focus.parts())
    return written.next if written else None


MOST_TURNS, _MOST_NOTES = 12, 10
_LEVELS = ("thread", "channel", "workspace")


def offer_summaries(workspace: Workspace, layout: Layout) -> None:
    """Only those that someone wrote. Generated ones were 46% of the noise in real briefs."""
    applying = summaries_for(workspace, workspace.scope).items()
    for name, summary in sorted(applying, key=lambda item: _LEVELS.index(item[1].level)):
        if not summary.generated:
            label = name.removesuffix("_memory").replace("_", " ").capitalize()
            layout.offer("Summaries", f"{label}: {summary.text}", summary.id, tokens=200)


def offer_notes(workspace: Workspace, layout: Layout) -> None:
    own = workspace.catalog.overlay.get_many(note.id for note in reversed(workspace.bubble.notes))
    shared = [
        entry for shard in workspace.shared_shards for entry in Catalog([shard]).stream(Selection(), newest_first=True)
    ]
    notes = Criteria(now=workspace.now, config=workspace.config).passing([*own, *shared])
    for entry in sorted(notes, key=lambda entry: -getattr(entry.record, "priority", 0))[:_MOST_NOTES]:
        if entry.id not in layout.ids:
            sharer = f" (shared by {entry.origin_name})" if entry.origin.type == "live" else ""
            layout.offer("Notes", f"{entry.id}{sharer} {entry.record.body_text()}", entry.id)


def offer_dialogue(workspace: Workspace, layout: Layout) -> None:
    here = [turn for turn in workspace.bubble.turns if channel_of(turn.scope) in (None, channel_of(workspace.scope))]
    for age, turn in enumerate(reversed(here[-MOST_TURNS:])):
        text = f"{turn.name or turn.role or 'turn'}: {turn.text}"
        layout.offer("Recent dialogue", text, turn.id, tokens=120, place=-age)
