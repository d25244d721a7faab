"""Erasing: a record's text leaves every file of the store, and a tombstone keeps any merge from bringing it back."""

from goldenfish.catalog.cache import discard_cache
from goldenfish.catalog.entry import Entry
from goldenfish.catalog.keys import ERASED, Selection, key
from goldenfish.catalog.reconciling import salted_hash
from goldenfish.records.ids import new_id
from goldenfish.records.kinds import KNOWLEDGE, Page, Tombstone
from goldenfish.records.revisions import Revision, by_id, content_key
from goldenfish.tank import Tank
from goldenfish.upkeep.quotes import is_distinctive
from goldenfish.upkeep.scrubbing import scrub_quotes
from goldenfish.upkeep.verification import confirm_in_files


def erase(tank: Tank, entry: Entry) -> tuple[list[str], str]:
    """Give the ids that were erased, and the path of their tombstones."""
    doomed = _with_copies(tank, entry)
    ids = [each.id for each in doomed]
    confirm_in_files(tank, tank.stored.get_many(ids).values())
    return ids, _erase_all(tank, doomed)


def scrub_erased(tank: Tank) -> None:
    """Erase again whatever a merge has brought back."""
    hidden = tank.stored.get_many(by_id(hidden_by_tombstones(tank))).values()
    if hidden:
        confirm_in_files(tank, hidden)
        _erase_all(tank, [entry for entry in hidden if entry.is_erased])


def hidden_by_tombstones(tank: Tank) -> list[Revision]:
    """The revisions of erased records, of their copies, and of the generated summaries that repeat either."""
    stored = tank.stored
    erased = stored.find(Selection(having=[[ERASED]], without=[]))
    if stored.reconciler.salts:
        # Only a hash of its content tells a copy, so each record has to be read.
        knowledge = Selection(having=[[key("kind", kind) for kind in KNOWLEDGE]], without=[])
        erased += [entry for entry in stored.stream(knowledge) if entry.is_erased]
    ids = {entry.id for entry in erased}
    summaries = stored.having(*(key("repeats", id) for id in ids))
    revisions = [revision for entry in (*erased, *summaries) for revision in entry.revisions]
    return [revision for revision in revisions if _is_hidden(revision, ids)]


def _is_hidden(revision: Revision, erased_ids: set[str]) -> bool:
    record = revision.record
    if isinstance(record, Tombstone):
        return False
    return record.id in erased_ids or (
        record.kind == "summary" and not erased_ids.isdisjoint(getattr(record, "sources", ()))
    )


def _erase_all(tank: Tank, doomed: list[Entry]) -> str:
    """Give the path of the tombstones that this wrote, if any."""
    salt = next(iter(tank.stored.reconciler.salts), None) or new_id()
    # Older tombstones count too, since a merge may have brought back what they hide.
    ids = {entry.id for entry in (*doomed, *tank.stored.find(Selection(having=[[ERASED]], without=[])))}
    # The quotes go first, so that a crash before the tombstone leaves a record that can be erased again.
    scrub_quotes(tank, doomed)
    unmarked = [entry for entry in doomed if not any(isinstance(each.record, Tombstone) for each in entry.revisions)]
    tombstones = [Revision.of(_tombstone(entry, salt)) for entry in unmarked]
    tank.store.write(tombstones)
    # Every file is searched, whatever the index says of where the text is.
    tank.store.delete_revisions(tank.store.record_files(), lambda revision: _is_hidden(revision, ids))
    discard_cache(tank.store, tank.look_again)
    return tombstones[0].path if tombstones else ""


def _tombstone(entry: Entry, salt: str) -> Tombstone:
    hashes = {salted_hash(salt, each.record) for each in entry.revisions if each.record.kind in KNOWLEDGE}
    return Tombstone(id=entry.id, salt=salt, hashes=sorted(hashes))


def _with_copies(tank: Tank, entry: Entry) -> list[Entry]:
    """The record in every layer, records with the same content, a page's turns, and the feedback on them all."""
    record = entry.record
    doomed = [entry, *tank.stored.get_many([entry.id]).values()]
    if record.kind in KNOWLEDGE:
        doomed += tank.stored.having(*(key("content", content_key(each.record)) for each in entry.revisions))
    elif record.kind in ("turn", "note") and is_distinctive(text := record.body_text()):
        alike = tank.catalog.stream(Selection(having=[[key("kind", record.kind)]]))
        doomed += [other for other in alike if other.record.body_text() == text]
    elif isinstance(record, Page):
        doomed += tank.stored.having(key("page", record.id))
    doomed += tank.stored.having(*(key("target", each.id) for each in doomed))
    return [Entry(revisions) for revisions in by_id(each for found in doomed for each in found.revisions).values()]
