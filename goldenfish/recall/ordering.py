"""Putting the records that a search found in order."""

from goldenfish.catalog.criteria import Criteria
from goldenfish.catalog.entry import Entry
from goldenfish.recall.flags import rivals_of
from goldenfish.recall.signals import Scored
from goldenfish.records.time import seconds
from goldenfish.tank import Tank


def best_first(tank: Tank, found: list[Scored], criteria: Criteria, limit: int) -> list[Scored]:
    """Give the best `limit` hits. Facts that contradict come together at the best one's place, the newest first.

    The project's own comes before another store's, however old it is.
    """
    chosen: dict[str, Scored] = {}
    for hit in sorted(found, key=_merit, reverse=True):
        if len(chosen) >= limit:
            break
        for entry in sorted([hit.entry, *_rivals(tank, hit.entry, criteria)], key=_precedence, reverse=True):
            chosen.setdefault(entry.id, hit.for_entry(entry))
    return list(chosen.values())[:limit]


def _merit(hit: Scored) -> tuple[bool, float, float, str]:
    """A `similar` fix comes after every `exact` one, whatever its score. Among equals the newest wins."""
    return hit.match != "similar", hit.score, seconds(hit.entry.record.created_at), hit.entry.id


def _rivals(tank: Tank, entry: Entry, criteria: Criteria) -> list[Entry]:
    ids = [rival.id for rival in rivals_of(tank, entry)]
    if not ids:
        return []
    return criteria.passing(tank.everywhere.selected(ids, criteria.selection()))


def _precedence(entry: Entry) -> tuple[bool, float, float]:
    record = entry.record
    return not entry.is_linked, seconds(record.valid_from or record.created_at), seconds(record.created_at)
