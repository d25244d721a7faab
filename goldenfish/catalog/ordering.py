"""Putting entries in order of age, so that the newest few are always the end of the whole list."""

from collections.abc import Iterable, Iterator

from goldenfish.catalog.entry import Entry

# An import can give any number of records one time, and a caller who wants a few must not wait for them all.
_LONGEST_RUN = 40


def in_order(entries: Iterable[Entry], newest_first: bool) -> list[Entry]:
    """One direction is exactly the reverse of the other, even for entries that tie."""
    ordered = sorted(entries, key=lambda entry: entry.order)
    return ordered[::-1] if newest_first else ordered


def with_ties_settled(entries: Iterable[Entry], newest_first: bool) -> Iterator[Entry]:
    """Entries that an index has sorted by `age`, with each run of those that were made together put in exact order."""
    run: list[Entry] = []
    for entry in entries:
        if run and not _goes_on(run, entry):
            yield from in_order(run, newest_first)
            run = []
        run.append(entry)
    yield from in_order(run, newest_first)


def _goes_on(run: list[Entry], entry: Entry) -> bool:
    """A long run ends where the index can tell two entries apart by their places."""
    if len(run) < _LONGEST_RUN:
        return entry.millisecond == run[-1].millisecond
    return entry.age == run[-1].age
