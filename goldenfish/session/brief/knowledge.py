"""The brief's sections on stored knowledge that was asked for: pinned, loaded, or found by a search."""

from typing import Any

from goldenfish.castle.discarded import unsettled
from goldenfish.catalog.criteria import Criteria
from goldenfish.catalog.keys import PINNED
from goldenfish.flows.recollection import recollect
from goldenfish.recall.flags import flags_of, rivals_of
from goldenfish.records.kinds import KNOWLEDGE
from goldenfish.records.time import seconds
from goldenfish.session.brief.dialogue import MOST_TURNS
from goldenfish.session.instruction_files import is_loaded_by_harness
from goldenfish.session.layout import IMPORTANT, Layout, describe_with_id, with_store
from goldenfish.session.recurring import describe_cure, recurring_lessons
from goldenfish.tank import Tank

_MOST_RELEVANT, _MOST_ABOUT_FILES = 5, 20
# In characters.
_LONGEST_TOPIC = 4000

DISCARDED = "Discarded with uncommitted changes"
_MOST_DISCARDED = 5


def _valid(tank: Tank, **filters: Any) -> Criteria:
    return Criteria(now=tank.now, config=tank.config, **filters)


def offer_pinned(tank: Tank, layout: Layout) -> None:
    """The project's rules come first, and a personal one that the project contradicts is left out."""
    pinned = _valid(tank).passing(tank.catalog.beside(tank.personal_shelves).having(PINNED))
    standing = [entry for entry in pinned if not (entry.is_linked and any(rivals_of(tank, entry)))]
    for entry in sorted(standing, key=lambda entry: (entry.is_linked, seconds(entry.record.created_at))):
        text = describe_with_id(entry.record, flags_of(tank, entry), entry.origin.store_name)
        layout.offer("Pinned rules", text, entry.id, tokens=600, need=IMPORTANT)


def offer_recurring(tank: Tank, layout: Layout) -> None:
    for entry in recurring_lessons(tank):
        if entry.id not in layout.ids:
            text = describe_cure(entry.record, with_store(flags_of(tank, entry), entry.origin.store_name))
            layout.offer("Recurring lessons", text, entry.id, tokens=100, need=IMPORTANT)


def offer_loaded(tank: Tank, layout: Layout) -> None:
    loaded = [id for id, until in tank.bubble.loaded.items() if tank.now < seconds(until)]
    if not loaded:
        return
    entries = tank.everywhere.get_many(loaded)
    for entry in _valid(tank).passing(entries[id] for id in loaded if id in entries):
        if entry.id not in layout.ids and not entry.is_erased:
            layout.offer(
                "Loaded memories",
                describe_with_id(entry.record, flags_of(tank, entry), entry.origin.store_name),
                entry.id,
                tokens=200,
            )


def offer_about_files(tank: Tank, layout: Layout, files: list[str], harness: str | None) -> None:
    _offer_hits(tank, layout, "About these files", None, _valid(tank, file=files), _MOST_ABOUT_FILES, harness)


def offer_relevant(tank: Tank, layout: Layout, topic: str, harness: str | None, *, with_dialogue: bool) -> None:
    criteria = _valid(tank, kind=[*KNOWLEDGE, "turn", "note"] if with_dialogue else list(KNOWLEDGE))
    _offer_hits(tank, layout, "Relevant memories", topic[:_LONGEST_TOPIC], criteria, _MOST_RELEVANT, harness)


def _offer_hits(
    tank: Tank, layout: Layout, section: str, topic: str | None, criteria: Criteria, limit: int, harness: str | None
) -> None:
    """Offer the sure hits that the model does not have already."""
    known = layout.ids | {turn.id for turn in tank.bubble.turns[-MOST_TURNS:]}
    found = recollect(tank, topic, None, criteria, 2 * limit, strict=True, respell=False).hits
    hits = [hit for hit in found if hit.is_sure and hit.id not in known]
    entries = tank.everywhere.get_many(hit.id for hit in hits)
    for hit in [hit for hit in hits if not is_loaded_by_harness(entries[hit.id], harness)][:limit]:
        layout.offer(section, describe_with_id(hit.record, hit.flags, hit.store), hit.id, tokens=150)


def offer_discarded(tank: Tank, layout: Layout) -> None:
    entries = unsettled(tank)
    for entry in entries[-_MOST_DISCARDED:]:
        layout.offer(DISCARDED, f"{entry.id} {entry.record.headline()}", entry.id, need=IMPORTANT)
    if entries:
        more = f" `fish list --flag discarded` has all {len(entries)}." if entries[_MOST_DISCARDED:] else ""
        advice = f"`goldenfish restore ID` brings one back, and `goldenfish forget ID` lets it go.{more}"
        layout.offer(DISCARDED, advice, place=1, need=IMPORTANT)
