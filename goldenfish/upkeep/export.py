"""Giving every revision out, in the form that `import` restores."""

from collections.abc import Iterator

from goldenfish.catalog.criteria import Criteria
from goldenfish.catalog.keys import Selection
from goldenfish.records.kinds import Tombstone
from goldenfish.records.revisions import Revision, distinct
from goldenfish.records.time import seconds
from goldenfish.store.bubbles import all_bubbles
from goldenfish.tank import Tank


def revisions_passing(tank: Tank, criteria: Criteria) -> Iterator[Revision]:
    """The whole history of each record that passes, oldest record first."""
    for entry in criteria.stream(tank.catalog.beside(tank.linked_shelves if criteria.store else [])):
        if entry.in_bubble:
            yield Revision.of(entry.record)
        else:
            yield from sorted(distinct(entry.revisions), key=lambda each: each.record.rev)


def every_revision(tank: Tank) -> Iterator[Revision]:
    """All of Gravel and the Castle, oldest first, and then what the Bubbles hold."""
    entries = sorted(
        tank.stored.find(Selection(without=[])),
        key=lambda entry: (seconds(entry.record.created_at), entry.head.path, entry.head.line or 0),
    )
    for entry in entries:
        if entry.is_erased:  # its text may be back in a file, and must not leave the store
            yield from distinct(each for each in entry.revisions if isinstance(each.record, Tombstone))
        else:
            yield from sorted(distinct(entry.revisions), key=lambda each: each.record.rev)
    stored = {entry.id: entry for entry in entries}
    for record in (record for bubble in all_bubbles(tank.store) for record in bubble.records()):
        if record.id not in stored:
            yield Revision.of(record)
        elif not stored[record.id].is_erased and stored[record.id].record != record:
            yield Revision.of(record, stored[record.id].revisions)
