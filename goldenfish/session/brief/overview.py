"""What the brief says of the store unasked: how much there is to search, and its most useful titles.

This runs at the start of every session, so it reads a fixed number of records however large the store is.
"""

from math import prod

from goldenfish.catalog.catalog import Catalog
from goldenfish.catalog.criteria import Criteria
from goldenfish.catalog.entry import Entry
from goldenfish.catalog.keys import ERASED, GONE, Selection, key
from goldenfish.catalog.validity import is_valid
from goldenfish.recall.flags import flags_of
from goldenfish.recall.standing import reports_on, standing
from goldenfish.records.kinds import Fact, Feedback, Record
from goldenfish.records.labels import with_parents
from goldenfish.session.instruction_files import is_loaded_by_harness
from goldenfish.session.layout import IMPORTANT, UNTITLED, Layout
from goldenfish.tank import Tank
from goldenfish.text.prose import plain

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


def offer_contents(tank: Tank, layout: Layout) -> None:
    """Say how much can be searched, and how."""
    records = _without(tank, *_ORIGINS, "live")  # the live store repeats much of this one
    counts = {names: records.count(_live(kind)) for kind, names in _KINDS.items()}
    for origin, names in _ORIGINS.items():
        counts[names] = sum(shelf.manifest.records for shelf in tank.followed_shelves if shelf.origin.type == origin)
    counts[_LINKED] = sum(shelf.manifest.records for shelf in tank.linked_shelves)
    if parts := [f"{count:,} {one if count == 1 else many}" for (one, many), count in counts.items() if count]:
        layout.offer(UNTITLED, f"Memory holds {', '.join(parts)}. {_HOW_TO_SEARCH}", tokens=120, need=IMPORTANT)


def offer_titles(tank: Tank, layout: Layout, files: list[str], harness: str | None) -> None:
    """Name the most useful decisions and facts that the brief has not given. `files` are those in hand."""
    reported = _reported_on(tank)
    # A document's decisions have titles that say something. Its other sections, and commits, are only searched.
    for kind, catalog in (("decision", _without(tank, "commit")), ("fact", _without(tank, *_ORIGINS))):
        on_files = _newest(tank, catalog, kind, files) if files else []
        found = {entry.id: entry for entry in (*on_files, *_newest(tank, catalog, kind, []), *reported)}
        fitting = [entry for entry in found.values() if entry.record.kind == kind and _is_in_force(tank, entry)]
        unknown = [
            entry for entry in fitting if entry.id not in layout.ids and not is_loaded_by_harness(entry, harness)
        ]
        for entry in _most_useful(tank, unknown, {entry.id for entry in on_files})[: _MOST_TITLES[kind]]:
            notes = ", ".join([kind, *flags_of(tank, entry)])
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


def _without(tank: Tank, *origins: str) -> Catalog:
    """Another store's records are searched, but say nothing of what this project holds."""
    left_out = (*origins, "linked")
    return tank.beside([shelf for shelf in tank.everywhere.shelves if shelf.origin.type not in ("store", *left_out)])


def _newest(tank: Tank, catalog: Catalog, kind: str, files: list[str]) -> list[Entry]:
    """Give the newest few of each origin. A stream would read many more, to put those of one import in exact order."""
    selection = Criteria(now=tank.now, config=tank.config, kind=[kind], file=files).selection()
    pages = (shelf.ask(lambda reader: reader.by_age(selection, True, 0, _CANDIDATES)) for shelf in catalog.shelves)
    return list(catalog.get_many(entry.id for page in pages for entry in page).values())


def _reported_on(tank: Tank) -> list[Entry]:
    reports = (entry.record for entry in _newest(tank, tank.stored, "feedback", []))
    targets = {report.target for report in reports if isinstance(report, Feedback) and report.outcome == "worked"}
    return list(_without(tank).get_many(sorted(targets)).values()) if targets else []


def _is_in_force(tank: Tank, entry: Entry) -> bool:
    """Whether it holds now, was adopted, and belongs to no other scope than the one in hand."""
    record = entry.record
    if entry.is_erased or not is_valid(record, tank.now) or getattr(record, "status", "accepted") != "accepted":
        return False
    if not record.scope or not tank.scope:
        return True
    return record.scope in with_parents(tank.scope) or tank.scope in with_parents(record.scope)


def _most_useful(tank: Tank, entries: list[Entry], on_files: set[str]) -> list[Entry]:
    """Order records as recall would if they matched equally well, and the newest first among equals."""
    reports = reports_on(tank.everywhere, (entry.id for entry in entries))

    def worth(entry: Entry) -> tuple[float, int]:
        factors = standing(tank, entry.record, reports.get(entry.id), tank.now)
        return prod(factors.values()) * (_ON_FILES_IN_HAND if entry.id in on_files else 1), entry.age

    return sorted(entries, key=worth, reverse=True)
