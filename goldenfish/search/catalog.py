"""Get, find and candidates, over every origin's records and whatever is laid over them."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import TypeVar

from goldenfish.core.errors import GoldenfishError, invalid
from goldenfish.core.records.kinds import (
    KNOWLEDGE,
    REVERTS,
    AnyKind,
    Record,
    Summary,
    folded,
    reverts_hash,
    reverts_subject,
)
from goldenfish.core.records.revisions import Revision, content_key, salted_hash
from goldenfish.core.records.time import seconds
from goldenfish.core.text.fitting import one_line
from goldenfish.search.entry import Entry, without_supersession
from goldenfish.search.index.cache import Problems
from goldenfish.search.index.shard import InMemory, Question, Shard
from goldenfish.search.keys import ALIAS, ERASED, GONE, Selection, ends, key, keys_of

_Answer = TypeVar("_Answer")

_MOST_IDS_SHOWN = 10
# However small an origin's share, its best match may come after a few that an earlier origin hides.
_FEWEST_CANDIDATES = 10
# A stream starts with a small page, for the caller who wants only a few, and never holds more than a large one.
_FIRST_PAGE, _LARGEST_PAGE = 16, 2048
# An import can give any number of records one time, and a caller who wants a few must not wait for them all.
_LONGEST_RUN = 40
_SALT = key("salt", "")


class Catalog:
    """`shards` has one shard an origin, this store's own first. `overlay` holds the Bubble's records.

    Where an id is in several, the overlay's entry is the one, and then that of the earliest shard. Term statistics are
    pooled, so that records of every origin are ranked alike.
    """

    def __init__(
        self, shards: list[Shard], overlay: Iterable[Entry] = (), reconciler: "Reconciler | None" = None
    ) -> None:
        self.shards = shards
        self.own = shards[0]
        self.overlay = InMemory(overlay)
        self.reconciler = reconciler or Reconciler(shards)

    @property
    def problems(self) -> Problems:
        return {path: found for shard in self.shards for path, found in shard.manifest.problems.items()}

    def under(self, entries: Iterable[Entry]) -> "Catalog":
        """This view with more entries laid over it. They give way to those that it has laid over already."""
        return Catalog(self.shards, (*entries, *self.overlay.entries.values()), self.reconciler)

    def beside(self, shards: list[Shard]) -> "Catalog":
        """This view with more origins."""
        return Catalog([*self.shards, *shards], self.overlay.entries.values(), self.reconciler)

    def get(self, id: str) -> Entry | None:
        """A record by its whole id, an erased one too."""
        return self.get_many([id]).get(id)

    def get_many(self, ids: Iterable[str]) -> dict[str, Entry]:
        wanted = list(ids)
        found: dict[str, Entry] = {}
        for shard in self.shards:
            if missing := [id for id in wanted if id not in found]:
                found |= {entry.id: entry for entry in self.reconciler.reconciled(shard.get_many(missing), shard)}
        return found | {entry.id: entry for entry in self.overlay.get_many(wanted)}

    def resolve(self, prefix: str, kind: str | None = None) -> Entry:
        """The one record that an id, or the start of one, names."""
        prefix = prefix.strip()
        if not prefix:
            raise invalid("id: is empty", "Give an id, or its first few characters.")
        exact = self.get(prefix)
        if exact and exact.is_erased and exact.withheld:
            hint = "`fish doctor --fix` removes it. If the text is wanted after all, learn it again."
            raise GoldenfishError("not_found", f"{prefix} repeats a text that was erased, and is not served", hint)
        if exact and exact.is_erased:
            raise GoldenfishError("not_found", f"{prefix} was erased", "Nothing of it is left to show.")
        found = [exact] if exact else self._starting(prefix)
        fitting = [entry for entry in found if kind in (None, entry.record.kind)]
        if len(fitting) == 1:
            return fitting[0]
        if fitting:
            shown = fitting[:_MOST_IDS_SHOWN]
            lines = "".join(f"\n  {each.id}  {each.record.kind}  {one_line(each.record.headline())}" for each in shown)
            message = f"{prefix!r} starts {len(fitting)} ids:{lines}"
            raise GoldenfishError("ambiguous_id", message, "Give more of the id.")
        hint = f"`fish list --kind {kind}` shows the ids." if kind else "`fish list` shows the ids."
        if found:
            raise GoldenfishError("not_found", f"{prefix} is a {found[0].record.kind}, not a {kind}", hint)
        raise GoldenfishError("not_found", f"no {kind or 'record'} has the id {prefix[:80]!r}", hint)

    def _starting(self, prefix: str) -> list[Entry]:
        ids = chain.from_iterable(self._ask_all(lambda reader: reader.ids_starting(prefix)))
        return [entry for entry in self.get_many(dict.fromkeys(ids)).values() if not entry.is_erased]

    def find(self, selection: Selection) -> list[Entry]:
        stored = (self._served(shard, shard.find(selection), selection) for shard in self._shards_for(selection))
        return [*chain.from_iterable(stored), *self.overlay.find(selection)]

    def stream(self, selection: Selection, *, newest_first: bool = False) -> Iterator[Entry]:
        """What `find` gives, in order of age, read a page at a time. Nothing may be written until it ends."""
        laid_over = _in_order(self.overlay.find(selection), newest_first)
        stored = [
            _with_ties_settled(self._stream(shard, selection, newest_first), newest_first)
            for shard in self._shards_for(selection)
        ]
        return heapq.merge(*stored, laid_over, key=lambda entry: entry.order, reverse=newest_first)

    def _stream(self, shard: Shard, selection: Selection, newest_first: bool) -> Iterator[Entry]:
        start, size = 0, _FIRST_PAGE
        while True:
            page = shard.ask(lambda reader: reader.by_age(selection, newest_first, start, size))  # noqa: B023
            yield from self._served(shard, page, selection)
            if len(page) < size:
                return
            start, size = start + size, min(2 * size, _LARGEST_PAGE)

    def selected(self, ids: Iterable[str], selection: Selection) -> list[Entry]:
        return [entry for entry in self.get_many(ids).values() if selection.holds(keys_of(entry), entry)]

    def having(self, *keys: str) -> list[Entry]:
        """The records with any of these keys, whether or not they are still valid."""
        return self.find(Selection(having=[list(keys)])) if keys else []

    def mentioning(self, names: Iterable[str]) -> list[Entry]:
        return self.having(*(key("entity", folded(name)) for name in names))

    def names_of(self, name: str, holds: Callable[[Record], bool]) -> list[str]:
        """An entity's name, then every alias that it has, directly or through another. Only facts that hold count."""
        names, frontier = {folded(name): name}, [name]
        while frontier:
            aliases = self.having(*(key(ALIAS, folded(each)) for each in frontier))
            linked = [other for entry in aliases if holds(entry.record) for other in ends(entry.record)]
            frontier = [other for other in linked if folded(other) not in names]
            names |= {folded(other): other for other in frontier}
        return list(names.values())

    def live(self, kind: type[AnyKind], *keys: str) -> list[AnyKind]:
        """The records of a kind that are neither forgotten nor ended, with any of the keys if some are given."""
        having = [[key("kind", kind.kind)], list(keys)] if keys else [[key("kind", kind.kind)]]
        entries = self.find(Selection(having=having, without=[ERASED, GONE]))
        return [entry.record for entry in entries if isinstance(entry.record, kind)]

    def values(self, name: str, starting: str = "") -> list[str]:
        """Every value that a key has in some record."""
        found = self._ask_all(lambda reader: reader.keys_starting(key(name, starting)))
        return sorted({each.removeprefix(key(name, "")) for keys in found for each in keys})

    def count(self, selection: Selection) -> int:
        stored = sum(shard.ask(lambda reader: reader.count(selection)) for shard in self._shards_for(selection))
        return stored + self.overlay.count(selection)

    def candidates(self, weights: dict[str, float], selection: Selection, limit: int) -> tuple[list[Entry], bool]:
        """The best `limit` matches of each origin and all the overlay's, and whether an origin may hold more.

        An origin with a smaller `share` gives fewer, as far as those before it have made up the number.
        """
        found: list[Entry] = []
        has_more = False
        for shard in self._shards_for(selection):
            most = max(min(limit, _FEWEST_CANDIDATES), round(limit * shard.origin.share), limit - len(found))
            best = shard.ask(lambda reader: reader.candidates(weights, selection, most))  # noqa: B023
            found += self._served(shard, best, selection)
            has_more |= len(best) == most
        return found + self.overlay.matching(weights, selection), has_more

    def frequencies(self, terms: Iterable[str]) -> dict[str, int]:
        """How many records hold each term."""
        wanted = list(terms)
        counts = self._ask_all(lambda reader: list(map(reader.frequency, wanted)))
        return {term: sum(each) for term, *each in zip(wanted, *counts, strict=True)}

    def terms_starting(self, start: str) -> Counter[str]:
        """The commonest terms that start so, and how many records hold each."""
        return sum(self._ask_all(lambda reader: Counter(reader.terms_starting(start))), Counter())

    def size_and_mean_length(self) -> tuple[int, float]:
        """The number of records, and the mean number of terms in a body."""
        records, terms = map(sum, zip(*self._ask_all(lambda reader: reader.totals()), strict=True))
        return records, max(1.0, terms / max(1, records))

    def reverted(self, entries: list[Entry]) -> set[str]:
        """Find the commits among the entries that a later one reverts, unless that one was reverted in its turn."""
        undone = set()
        for entry in entries:
            if entry.source == "commit" and self._revert_tags:
                tags = {reverts_hash(entry.record.commit or ""), reverts_subject(entry.record.headline())}
                reverts = self.having(*(key("tag", tag) for tag in tags & self._revert_tags))
                later = [each for each in reverts if each.millisecond >= entry.millisecond]
                if len(self.reverted(later)) < len(later):
                    undone.add(entry.id)
        return undone

    @cached_property
    def _revert_tags(self) -> set[str]:
        """Few commits are reverts, and one look finds them all."""
        return set(self.values("tag", starting=REVERTS))

    def _ask_all(self, question: Question[_Answer]) -> list[_Answer]:
        return [question(self.overlay), *(shard.ask(question) for shard in self.shards)]

    def _shards_for(self, selection: Selection) -> list[Shard]:
        return [shard for shard in self.shards if selection.covers(shard.origin)]

    def _served(self, shard: Shard, entries: list[Entry], selection: Selection) -> list[Entry]:
        """Of the entries that a shard has selected, those that nothing before it hides, as they stand after merges."""
        shards = self._shards_for(selection)
        ids = [entry.id for entry in entries]
        earlier = (entry.id for each in shards[: shards.index(shard)] for entry in each.get_many(ids))
        hidden = {*self.overlay.entries, *earlier}
        served = self.reconciler.reconciled([entry for entry in entries if entry.id not in hidden], shard)
        return [entry for entry in served if not entry.is_erased] if ERASED in selection.without else served


def _in_order(entries: Iterable[Entry], newest_first: bool) -> list[Entry]:
    """One direction is exactly the reverse of the other, even for entries that tie."""
    ordered = sorted(entries, key=lambda entry: entry.order)
    return ordered[::-1] if newest_first else ordered


def _with_ties_settled(entries: Iterable[Entry], newest_first: bool) -> Iterator[Entry]:
    """Entries that an index has sorted by `age`, with each run of those that were made together put in exact order."""
    run: list[Entry] = []
    for entry in entries:
        # A long run ends where the index can tell two entries apart by their places.
        is_long = len(run) >= _LONGEST_RUN
        if run and (entry.age != run[-1].age if is_long else entry.millisecond != run[-1].millisecond):
            yield from _in_order(run, newest_first)
            run = []
        run.append(entry)
    yield from _in_order(run, newest_first)


class Reconciler:
    """What two branches did apart can be wrong together. That is settled as records are read, and `doctor` repairs it.

    - Records that supersede each other in a circle would all be hidden, so one of them stays valid.
    - Text that one branch erased may have been learned on another under a different id, so that copy counts as erased.
      It is withheld from a record's history too, and so is a summary that was made from an erased record.

    `own` has this store's shards. Their tombstones hold for the records of every origin.
    """

    def __init__(self, own: list[Shard]) -> None:
        self._own = own

    def reconciled(self, entries: list[Entry], shard: Shard) -> list[Entry]:
        """Entries that were read from `shard`, in the same order."""
        if entries and self._has_tombstones:
            entries = self._without_erased_ids(entries, shard)
            entries = self._without_erased_summaries(self._without_copies(entries), shard)
        successors = _successors(entries, shard)
        return [_valid_if_in_circle(entry, successors) if entry.record.superseded_by else entry for entry in entries]

    def _without_erased_ids(self, entries: list[Entry], shard: Shard) -> list[Entry]:
        """The private folder has the tombstones that a sibling worktree lacks, or that git has discarded here."""
        if shard is not self._own[0]:
            return entries
        ids = [entry.id for entry in entries if not entry.is_erased and entry.record.kind != "turn"]
        erased = {entry.id for private in self._own[1:] for entry in private.get_many(ids) if entry.is_erased}
        return [entry.withholding(entry.revisions) if entry.id in erased else entry for entry in entries]

    def _without_copies(self, entries: list[Entry]) -> list[Entry]:
        knowledge = [entry for entry in entries if entry.record.kind in KNOWLEDGE]
        erasures = self._erasures_by_content(each.record for entry in knowledge for each in entry.revisions)
        return [entry.withholding(_copies_in(entry, erasures)) for entry in entries] if erasures else entries

    def _without_erased_summaries(self, entries: list[Entry], shard: Shard) -> list[Entry]:
        """A summary goes with any source, in this store or on `shard`, that was erased or has ever said what was."""
        summaries = [entry for entry in entries if isinstance(entry.record, Summary)]
        if not summaries:
            return entries
        ids = {id for entry in summaries for revision in entry.revisions for id in sources_of(revision)}
        sources = self._without_copies([entry for each in {*self._own, shard} for entry in each.get_many(ids)])
        erased = {entry.id for entry in sources if entry.is_erased or entry.withheld}
        spoiled = {
            entry: [each for each in entry.revisions if not erased.isdisjoint(sources_of(each))] for entry in summaries
        }
        return [entry.withholding(spoiled.get(entry, [])) for entry in entries]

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
        return {record.id: sorted(ids) for record in records if erasures and (ids := erasures.get(content_key(record)))}

    def _erasures_by_content(self, records: Iterable[Record]) -> dict[str, set[str]]:
        """The ids of the tombstones for each erased content among the records, by its `content_key`."""
        contents = {content_key(record) for record in records if record.kind in KNOWLEDGE and self.salts}
        if not contents:
            return {}
        by_hash = {key("hash", salted_hash(salt, content)): content for content in contents for salt in self.salts}
        found: dict[str, set[str]] = {}
        with_hash = Selection(having=[[*by_hash]], without=[])
        for tombstone in (each for shard in self._own for each in shard.find(with_hash)):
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


def _successors(entries: list[Entry], shard: Shard) -> dict[str, Record]:
    """The superseded among these records, and among their successors however far, by id."""
    found = {entry.id: entry.record for entry in entries if entry.record.superseded_by}
    asked = {entry.id for entry in entries}
    latest = list(found.values())
    while wanted := {record.superseded_by for record in latest if record.superseded_by} - asked:
        asked |= wanted
        latest = [entry.record for entry in shard.get_many(wanted) if entry.record.superseded_by]
        found |= {record.id: record for record in latest}
    return found


def _valid_if_in_circle(entry: Entry, superseded: dict[str, Record]) -> Entry:
    """Of a circle, the record that was last chosen as a successor stays valid, as that is the latest word on them."""
    circle: dict[str, Record] = {}
    record: Record | None = entry.record
    while record and record.id not in circle and not record.forgotten_at:
        circle[record.id] = record
        record = superseded.get(record.superseded_by or "")
    last_closed = max(circle.values(), key=lambda each: (seconds(each.updated_at), each.id), default=None)
    if record and record.id == entry.id and last_closed and last_closed.superseded_by == entry.id:
        return entry.showing(without_supersession(entry.record, entry.revisions))
    return entry
