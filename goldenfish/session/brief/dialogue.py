"""The brief's sections on what has been said and noted: summaries, notes and the latest turns."""

from goldenfish.catalog.catalog import Catalog
from goldenfish.catalog.criteria import Criteria
from goldenfish.catalog.keys import Selection
from goldenfish.gravel.summarizer import SEPARATOR
from goldenfish.session.layout import SPARE, USEFUL, Layout
from goldenfish.session.surroundings import dialogue, summaries
from goldenfish.store.bubbles import Digest
from goldenfish.tank import Tank

MOST_TURNS = 12
_MOST_NOTES = 10
# The summaries of older dialogue than this get only the room that nothing else wants.
_RECENT_DIGESTS = 2
_LEVELS = ("thread", "channel", "workspace")


def offer_summaries(tank: Tank, layout: Layout) -> None:
    for age, digest in enumerate(reversed(tank.bubble.digests)):
        news = _not_yet_said(digest.text, layout)
        text = f"Earlier dialogue ({_pages_of(digest)}){': ' if news else ''}{news}"
        need = USEFUL if age < _RECENT_DIGESTS else SPARE
        layout.offer("Summaries", text, digest.last_page, tokens=180, place=-age, need=need)
    for name, summary in sorted(summaries(tank, tank.scope).items(), key=lambda item: _LEVELS.index(item[1].level)):
        label = name.removesuffix("_memory").replace("_", " ").capitalize()
        if news := _not_yet_said(summary.text, layout) if summary.generated else summary.text:
            layout.offer("Summaries", f"{label}: {news}", summary.id, tokens=200, place=1)


def _pages_of(digest: Digest) -> str:
    if digest.page_count == 1:
        return f"page {digest.last_page}"
    return f"{digest.page_count} pages, {digest.first_page} to {digest.last_page}"


def _not_yet_said(summary: str, layout: Layout) -> str:
    """Leave out the sentences that the brief has already, with or without their speaker."""
    sentences = summary.split(SEPARATOR)
    return SEPARATOR.join(each for each in sentences if not layout.says(each.partition(": ")[2] or each))


def offer_notes(tank: Tank, layout: Layout) -> None:
    own = tank.catalog.overlay.get_many(note.id for note in reversed(tank.bubble.notes))
    shared = [
        entry for shelf in tank.shared_shelves for entry in Catalog([shelf]).stream(Selection(), newest_first=True)
    ]
    notes = Criteria(now=tank.now, config=tank.config).passing([*own, *shared])
    for entry in sorted(notes, key=lambda entry: -getattr(entry.record, "priority", 0))[:_MOST_NOTES]:
        if entry.id not in layout.ids:
            sharer = f" (shared by {entry.origin_name})" if entry.origin.type == "live" else ""
            layout.offer("Notes", f"{entry.id}{sharer} {entry.record.body_text()}", entry.id)


def offer_dialogue(tank: Tank, layout: Layout) -> None:
    here, _ = dialogue(tank, tank.scope)
    for age, turn in enumerate(reversed(here[-MOST_TURNS:])):
        text = f"{turn.name or turn.role or 'turn'}: {turn.text}"
        layout.offer("Recent dialogue", text, turn.id, tokens=120, place=-age)
