"""Keeping the shared notes and scopes in step with this store."""

from goldenfish.catalog.keys import key
from goldenfish.catalog.validity import is_due
from goldenfish.errors import GoldenfishError, OutdatedError
from goldenfish.live.board import change_board, is_later, putting
from goldenfish.live.items import LEAVING, NOTE, SCOPE, Change, Item, name_for, removal
from goldenfish.live.link import Live
from goldenfish.records.kinds import Note, Scope
from goldenfish.tank import Tank

# Whoever took a note off the board has died, if it is still waiting to be collected after this long.
_ABANDONED_SECONDS = 60


def settled_notes(tank: Tank, live: Live) -> list[Change]:
    """Remove from the server the notes that are safely in this store: promoted, dropped, or pushed out by the cap."""
    notes = _notes(live)
    stored = tank.stored.get_many(item.peek("id") for item in notes)
    here = [(item, entry.record) for item in notes if (entry := stored.get(item.peek("id")))]
    return [removal(item) for item, record in here if record.rev >= item.record.rev]


def newer_scopes(tank: Tank, live: Live) -> list[Change]:
    """Send the scopes that were made or changed here while the server was away, or before there was one."""
    changes, erased = [], {tombstone["id"] for tombstone in live.mirror.sighting.tombstones}
    for entry in tank.stored.having(key("kind", "scope")):
        item = live.mirror.sighting.items.get(name_for(SCOPE, entry.id))
        is_news = is_later(entry.record, item.record if item and item.body else None)
        if is_news and isinstance(entry.record, Scope) and entry.id not in erased:
            changes.append(putting(live, entry.record, tank.agent, is_required=False))
    return changes


def collect_notes(tank: Tank, live: Live) -> None:
    """Bring into Gravel the shared notes that are worth keeping and have fallen due, and those that were abandoned."""
    due, abandoned = [], []
    for item in _notes(live):
        if item.mark != LEAVING and not item.peek("expires_at"):
            continue
        note = item.record
        assert isinstance(note, Note)
        if item.mark == LEAVING:
            abandoned += [note] if live.now() - item.seen_at > _ABANDONED_SECONDS else []
        elif is_due(note, live.now()) and tank.config.keeps_note(note):
            due.append(note)
    if not (due or abandoned) or live.contact.is_reader:
        return
    with tank.writing():
        try:
            if due:
                change_board(live, tank.agent, leaving=[note.id for note in due])
        except (OutdatedError, GoldenfishError):  # another agent was first, or the next sync will try again
            due = []
        tank.save([*abandoned, *(tank.revise(note, expires_at=None) for note in due)])


def _notes(live: Live) -> list[Item]:
    return [item for item in live.mirror.sighting.items.values() if item.sort == NOTE and item.body]
