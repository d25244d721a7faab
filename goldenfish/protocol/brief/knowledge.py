"""The brief's sections on stored knowledge that was asked for: pinned, loaded, or found by a search."""

from math import prod
from typing import Any

from goldenfish.core.records.kinds import KNOWLEDGE, Fact, Feedback, Record, with_parents
from goldenfish.core.records.time import seconds
from goldenfish.core.text.prose import plain
from goldenfish.protocol.brief.dialogue import MOST_TURNS
from goldenfish.protocol.brief.layout import IMPORTANT, UNTITLED, Layout, describe_with_id, with_store
from goldenfish.protocol.castle.discarded import unsettled
from goldenfish.protocol.castle.flags import flags_of, rivals_of
from goldenfish.protocol.flows.recollection import recollect
from goldenfish.protocol.priors import feedback, priors, reports_on
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.catalog import Catalog
from goldenfish.search.criteria import Criteria
from goldenfish.search.entry import Entry, is_valid
from goldenfish.search.keys import ERASED, GONE, PINNED, Selection, key
from goldenfish.store import hint_log

# The lessons that session after session has needed, which are better said in the brief than at the failure.


_FEWEST_SESSIONS = 2
_MOST_LESSONS = 3
# A lesson that works is no longer met, so it stays in the brief for a good while after it last was.
_REMEMBERED_SECONDS = 60 * 24 * 3600


def recurring_lessons(workspace: Workspace) -> list[Entry]:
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
    valid = Criteria(now=workspace.now, config=workspace.config).passing(found)
    working = [entry for entry in valid if feedback(reports.get(entry.id)) >= 1]
    return sorted(working, key=lambda entry: -sessions[entry.id])[:_MOST_LESSONS]


def describe_cure(fix: Record, flags: list[str]) -> str:
    """Put a fix on one short line, with what to do first and without its log."""
    notes = f" ({', '.join(flags)})" if flags else ""
    solution = getattr(fix, "solution", None)
    return f"{fix.id}{notes} {solution} Error: {fix.headline()}" if solution else f"{fix.id}{notes} {fix.headline()}"


# The files that a harness gives its model by itself. A brief or a hint that quoted one would only repeat it.


# Every harness reads this file, or is told to by `setup`.
_FOR_ALL = "AGENTS.md"
# The names of each harness's own instruction files, which count in any folder.
_FILES = {
    "claude-code": ("CLAUDE.md",),
    "codex": ("AGENTS.override.md",),
    "gemini": ("GEMINI.md",),
    "cursor": (".cursorrules",),
}
# A harness loads a rule in its own folder at the start, or, if the rule has globs, along with a file that they cover.
_RULE_FOLDERS = {"claude-code": ".claude/rules/", "cursor": ".cursor/rules/"}


def is_loaded_by_harness(entry: Entry, harness: str | None = None) -> bool:
    """Tell whether a record is part of a followed file that the harness of this name loads anyway.

    Where the harness is not known, it is whatever any of them loads at the start of a session.
    """
    if entry.origin.type != "document":
        return False
    if harness:
        return _is_among_instructions(entry, harness) or _is_rule_of(entry, harness)
    is_for_some_files = bool(entry.record.files)
    return any(
        _is_among_instructions(entry, each) or (_is_rule_of(entry, each) and not is_for_some_files) for each in _FILES
    )


def _is_among_instructions(entry: Entry, harness: str) -> bool:
    from goldenfish.search.following.documents import Documents

    path, own_files = entry.head.path, _FILES.get(harness, ())
    if path.rpartition("/")[2] in (_FOR_ALL, *own_files):
        return True
    included = entry.origin.included if isinstance(entry.origin, Documents) else {}
    return any(path in included.get(name, ()) for name in own_files)


def _is_rule_of(entry: Entry, harness: str) -> bool:
    return harness in _RULE_FOLDERS and f"/{_RULE_FOLDERS[harness]}" in f"/{entry.head.path}"


# The brief's sections on stored knowledge that was asked for: pinned, loaded, or found by a search.


_MOST_RELEVANT, _MOST_ABOUT_FILES = 5, 20
# In characters.
_LONGEST_TOPIC = 4000

DISCARDED = "Discarded with uncommitted changes"
_MOST_DISCARDED = 5


def _valid(workspace: Workspace, **filters: Any) -> Criteria:
    return Criteria(now=workspace.now, config=workspace.config, **filters)


def offer_pinned(workspace: Workspace, layout: Layout) -> None:
    """The project's rules come first, and a personal one that the project contradicts is left out."""
    pinned = _valid(workspace).passing(workspace.catalog.beside(workspace.personal_shards).having(PINNED))
    standing = [entry for entry in pinned if not (entry.is_linked and any(rivals_of(workspace, entry)))]
    for entry in sorted(standing, key=lambda entry: (entry.is_linked, seconds(entry.record.created_at))):
        text = describe_with_id(entry.record, flags_of(workspace, entry), entry.origin.store_name)
        layout.offer("Pinned rules", text, entry.id, tokens=600, need=IMPORTANT)


def offer_recurring(workspace: Workspace, layout: Layout) -> None:
    for entry in recurring_lessons(workspace):
        if entry.id not in layout.ids:
            text = describe_cure(entry.record, with_store(flags_of(workspace, entry), entry.origin.store_name))
            layout.offer("Recurring lessons", text, entry.id, tokens=100, need=IMPORTANT)


def offer_loaded(workspace: Workspace, layout: Layout) -> None:
    loaded = [id for id, until in workspace.bubble.loaded.items() if workspace.now < seconds(until)]
    if not loaded:
        return
    entries = workspace.everywhere.get_many(loaded)
    for entry in _valid(workspace).passing(entries[id] for id in loaded if id in entries):
        if entry.id not in layout.ids and not entry.is_erased:
            layout.offer(
                "Loaded memories",
                describe_with_id(entry.record, flags_of(workspace, entry), entry.origin.store_name),
                entry.id,
                tokens=200,
            )


def offer_about_files(workspace: Workspace, layout: Layout, files: list[str], harness: str | None) -> None:
    _offer_hits(workspace, layout, "About these files", None, _valid(workspace, file=files), _MOST_ABOUT_FILES, harness)


def offer_relevant(
    workspace: Workspace, layout: Layout, topic: str, harness: str | None, *, with_dialogue: bool
) -> None:
    criteria = _valid(workspace, kind=[*KNOWLEDGE, "turn", "note"] if with_dialogue else list(KNOWLEDGE))
    _offer_hits(workspace, layout, "Relevant memories", topic[:_LONGEST_TOPIC], criteria, _MOST_RELEVANT, harness)


def _offer_hits(
    workspace: Workspace,
    layout: Layout,
    section: str,
    topic: str | None,
    criteria: Criteria,
    limit: int,
    harness: str | None,
) -> None:
    """Offer the sure hits that the model does not have already."""
    known = layout.ids | {turn.id for turn in workspace.bubble.turns[-MOST_TURNS:]}
    found = recollect(workspace, topic, None, criteria, 2 * limit, strict=True, respell=False).hits
    hits = [hit for hit in found if hit.is_sure and hit.id not in known]
    entries = workspace.everywhere.get_many(hit.id for hit in hits)
    for hit in [hit for hit in hits if not is_loaded_by_harness(entries[hit.id], harness)][:limit]:
        layout.offer(section, describe_with_id(hit.record, hit.flags, hit.store), hit.id, tokens=150)


def offer_discarded(workspace: Workspace, layout: Layout) -> None:
    entries = unsettled(workspace)
    for entry in entries[-_MOST_DISCARDED:]:
        layout.offer(DISCARDED, f"{entry.id} {entry.record.headline()}", entry.id, need=IMPORTANT)
    if entries:
        more = f" `fish list --flag discarded` has all {len(entries)}." if entries[_MOST_DISCARDED:] else ""
        advice = f"`goldenfish restore ID` brings one back, and `goldenfish forget ID` lets it go.{more}"
        layout.offer(DISCARDED, advice, place=1, need=IMPORTANT)


# What the brief says of the store unasked: how much there is to search, and its most useful titles.
#
# This runs at the start of every session, so it reads a fixed number of records however large the store is.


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


def offer_titles(workspace: Workspace, layout: Layout, files: list[str], harness: str | None) -> None:
    """Name the most useful decisions and facts that the brief has not given. `files` are those in hand."""
    reported = _reported_on(workspace)
    # A document's decisions have titles that say something. Its other sections, and commits, are only searched.
    for kind, catalog in (("decision", _without(workspace, "commit")), ("fact", _without(workspace, *_ORIGINS))):
        on_files = _newest(workspace, catalog, kind, files) if files else []
        found = {entry.id: entry for entry in (*on_files, *_newest(workspace, catalog, kind, []), *reported)}
        fitting = [entry for entry in found.values() if entry.record.kind == kind and _is_in_force(workspace, entry)]
        unknown = [
            entry for entry in fitting if entry.id not in layout.ids and not is_loaded_by_harness(entry, harness)
        ]
        for entry in _most_useful(workspace, unknown, {entry.id for entry in on_files})[: _MOST_TITLES[kind]]:
            notes = ", ".join([kind, *flags_of(workspace, entry)])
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
    selection = Criteria(now=workspace.now, config=workspace.config, kind=[kind], file=files).selection()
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
