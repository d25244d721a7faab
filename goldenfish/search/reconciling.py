"""What two branches did apart can be wrong together. These are settled as records are read, and `doctor` repairs them.

- Records that supersede each other in a circle would all be hidden, so one of them stays valid.
- Text that one branch erased may have been learned on another under a different id, so that copy counts as erased.
  It is withheld from a record's history too, and so is a summary that was made from an erased record.
"""

from collections.abc import Iterable
from functools import cached_property

from goldenfish.core.records.kinds import KNOWLEDGE, Record, Summary
from goldenfish.core.records.revisions import Revision, content_key, salted_hash
from goldenfish.core.records.time import seconds
from goldenfish.search.entry import Entry, without_supersession
from goldenfish.search.index.shard import Shard
from goldenfish.search.keys import ERASED, Selection, key, keys_of

_SALT = key("salt", "")


class Reconciler:
    """`own` has this store's shards. Their tombstones hold for the records of every origin."""

    def __init__(self, own: list[Shard]) -> None:
        self._own = own

    def reconciled(self, entries: list[Entry], shard: Shard) -> list[Entry]:
        """Entries that were read from `shard`, in the same order."""
        entries = self._without_erased_summaries(self._without_copies(self._without_erased_ids(entries, shard)), shard)
        successors = _successors(entries, shard)
        if not successors:
            return entries
        return [entry if entry.is_erased else _valid_if_in_circle(entry, successors) for entry in entries]

    def _without_erased_ids(self, entries: list[Entry], shard: Shard) -> list[Entry]:
        """The private folder has the tombstones that a sibling worktree lacks, or that git has discarded here."""
        ids = [entry.id for entry in entries if not entry.is_erased and entry.record.kind != "turn"]
        if shard is not self._own[0] or not ids or len(self._own) == 1 or not self._has_tombstones:
            return entries
        erased = {entry.id for entry in self._own[1].ask(lambda reader: reader.get_many(ids)) if entry.is_erased}
        return [_without(entry, entry.revisions) if entry.id in erased else entry for entry in entries]

    def _without_copies(self, entries: list[Entry]) -> list[Entry]:
        knowledge = [entry for entry in entries if entry.record.kind in KNOWLEDGE]
        if not knowledge or not self.salts:
            return entries
        erasures = self._erasures_by_content(each.record for entry in knowledge for each in entry.revisions)
        if not erasures:
            return entries
        return [_without(entry, _copies_in(entry, erasures)) for entry in entries]

    def _without_erased_summaries(self, entries: list[Entry], shard: Shard) -> list[Entry]:
        summaries = [entry for entry in entries if isinstance(entry.record, Summary)]
        if not summaries or not self._has_tombstones:
            return entries
        ids = {id for entry in summaries for revision in entry.revisions for id in sources_of(revision)}
        erased = self._holding_erased_text(ids, shard)
        return [_without(entry, _summaries_of(erased, entry)) for entry in entries]

    def _holding_erased_text(self, ids: set[str], shard: Shard) -> set[str]:
        """Those of the records, in this store or on `shard`, that were erased or have ever said what was."""
        found = [entry for each in {*self._own, shard} for entry in each.ask(lambda reader: reader.get_many(ids))]
        return {entry.id for entry in self._without_copies(found) if entry.is_erased or entry.withheld}

    @cached_property
    def _has_tombstones(self) -> bool:
        erased = Selection(having=[[ERASED]], without=[])
        return any(shard.ask(lambda reader: reader.count(erased)) for shard in self._own)

    @cached_property
    def salts(self) -> list[str]:
        """Few, since an erasure takes a salt that the store has already."""
        keys = (found for shard in self._own for found in shard.ask(lambda reader: reader.keys_starting(_SALT)))
        return [found.removeprefix(_SALT) for found in dict.fromkeys(keys)]

    def erasures_of(self, records: list[Record]) -> dict[str, list[str]]:
        """For each of the records whose content has been erased, the ids of the tombstones that say so."""
        erasures = self._erasures_by_content(records)
        if not erasures:
            return {}
        return {record.id: sorted(ids) for record in records if (ids := erasures.get(content_key(record)))}

    def _erasures_by_content(self, records: Iterable[Record]) -> dict[str, set[str]]:
        """The ids of the tombstones for each erased content among the records, by its `content_key`."""
        contents = {content_key(record) for record in records if record.kind in KNOWLEDGE and self.salts}
        if not contents:
            return {}
        by_hash = {key("hash", salted_hash(salt, content)): content for content in contents for salt in self.salts}
        found: dict[str, set[str]] = {}
        with_hash = Selection(having=[[*by_hash]], without=[])
        for tombstone in (each for shard in self._own for each in shard.ask(lambda reader: reader.find(with_hash))):
            for each in keys_of(tombstone) & by_hash.keys():
                found.setdefault(by_hash[each], set()).add(tombstone.id)
        return found


def sources_of(revision: Revision) -> list[str]:
    """The ids of the records that a summary repeats. Other kinds have none."""
    return revision.record.sources if isinstance(revision.record, Summary) else []


def _copies_in(entry: Entry, erasures: dict[str, set[str]]) -> list[Revision]:
    """The revisions whose content was erased, unless the record was learned again in full knowledge of that."""
    if entry.record.kind not in KNOWLEDGE:
        return []
    known = {id for revision in entry.revisions for id in revision.record.relearned}
    return [each for each in entry.revisions if not known.issuperset(erasures.get(content_key(each.record), ()))]


def _summaries_of(ids: set[str], entry: Entry) -> list[Revision]:
    """The revisions of a summary that repeat any of these records."""
    if not isinstance(entry.record, Summary):
        return []
    return [revision for revision in entry.revisions if not ids.isdisjoint(sources_of(revision))]


def _without(entry: Entry, withheld: list[Revision]) -> Entry:
    return entry.withholding(withheld) if withheld else entry


def _successors(entries: list[Entry], shard: Shard) -> dict[str, Record]:
    """The superseded among these records, and among their successors however far, by id."""
    found = {entry.id: entry.record for entry in entries if entry.record.superseded_by}
    asked = {entry.id for entry in entries}
    latest = list(found.values())
    while wanted := {record.superseded_by for record in latest if record.superseded_by} - asked:
        asked |= wanted
        fetched = shard.ask(lambda reader: reader.get_many(wanted))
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
    return entry.showing(without_supersession(entry.record, entry.revisions))
