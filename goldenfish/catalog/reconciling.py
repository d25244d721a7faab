"""What two branches did apart can be wrong together. These are settled as records are read, and `doctor` mends them.

- Records that supersede each other in a circle would all be hidden, so one of them stays valid.
- Text that one branch erased may have been learned on another under a different id, so that copy counts as erased.
"""

from functools import cached_property

from goldenfish.catalog.entry import Entry
from goldenfish.catalog.keys import Selection, key, keys_of
from goldenfish.catalog.shelf import Shelf
from goldenfish.catalog.validity import without_supersession
from goldenfish.records.ids import short_hash
from goldenfish.records.kinds import KNOWLEDGE, Record, Tombstone
from goldenfish.records.revisions import content_key
from goldenfish.records.time import seconds

_SALT = key("salt", "")


def salted_hash(salt: str, record: Record) -> str:
    return short_hash([salt, content_key(record)])


class Reconciler:
    """`own` is this store's shelf. Its tombstones hold for the records of every origin."""

    def __init__(self, own: Shelf) -> None:
        self._own = own

    def reconciled(self, entries: list[Entry], shelf: Shelf) -> list[Entry]:
        """Entries that were read from `shelf`, in the same order."""
        erased = self.erasures_of([entry.record for entry in entries])
        successors = _successors(entries, shelf)
        if not erased and not successors:
            return entries
        found = []
        for entry in entries:
            if set(erased.get(entry.id, ())).difference(entry.record.relearned):
                found.append(entry.showing(Tombstone(id=entry.id)))
            else:
                found.append(_valid_if_in_circle(entry, successors))
        return found

    @cached_property
    def salts(self) -> list[str]:
        """Few, since an erasure takes a salt that the store has already."""
        return [found.removeprefix(_SALT) for found in self._own.ask(lambda reader: reader.keys_starting(_SALT))]

    def erasures_of(self, records: list[Record]) -> dict[str, list[str]]:
        """For each of the records whose content has been erased, the ids of the tombstones that say so."""
        knowledge = [record for record in records if record.kind in KNOWLEDGE]
        if not knowledge or not self.salts:
            return {}
        ids_by_hash: dict[str, list[str]] = {}
        for record in knowledge:
            for salt in self.salts:
                ids_by_hash.setdefault(key("hash", salted_hash(salt, record)), []).append(record.id)
        found: dict[str, list[str]] = {}
        for tombstone in self._own.ask(lambda reader: reader.find(Selection(having=[[*ids_by_hash]], without=[]))):
            for id in {id for each in keys_of(tombstone) for id in ids_by_hash.get(each, ())}:
                found.setdefault(id, []).append(tombstone.id)
        return found


def _successors(entries: list[Entry], shelf: Shelf) -> dict[str, Record]:
    """The superseded among these records, and among their successors however far, by id."""
    found = {entry.id: entry.record for entry in entries if entry.record.superseded_by}
    asked = {entry.id for entry in entries}
    latest = list(found.values())
    while wanted := {record.superseded_by for record in latest if record.superseded_by} - asked:
        asked |= wanted
        fetched = shelf.ask(lambda reader: reader.get_many(wanted))
        latest = [entry.record for entry in fetched if entry.record.superseded_by]
        found |= {record.id: record for record in latest}
    return found


def _valid_if_in_circle(entry: Entry, superseded: dict[str, Record]) -> Entry:
    """Of a circle, the record that was last chosen as a successor stays valid, as that is the latest word on them."""
    circle: dict[str, Record] = {}
    record = superseded.get(entry.id)
    while record and record.id not in circle and not record.forgotten_at:
        circle[record.id] = record
        record = superseded.get(record.superseded_by or "")
    if not record or record.id != entry.id or not circle:
        return entry
    last_closed = max(circle.values(), key=lambda each: (seconds(each.updated_at), each.id))
    if last_closed.superseded_by != entry.id:
        return entry
    valid = entry.showing(without_supersession(entry.record, entry.revisions))
    valid.cycle = tuple(circle)
    return valid
