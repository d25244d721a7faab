"""Choosing the kind of search that a request needs, and what to do when it finds nothing."""

import sys
from collections.abc import Iterator
from itertools import islice

from goldenfish.catalog.criteria import Criteria
from goldenfish.catalog.keys import Selection
from goldenfish.recall.query import Query
from goldenfish.recall.search import search
from goldenfish.recall.signals import Scored
from goldenfish.records.kinds import Fact, Record
from goldenfish.tank import Tank

# When nothing passes the filters these are let go, one more group at each try.
_RELAXABLE = (("since", "until"), ("tag",), ("entity",), ("scope",))


def find(
    tank: Tank, query: Query | None, log: str | None, criteria: Criteria, limit: int
) -> tuple[list[Scored], dict[str, float]]:
    """Give the records that answer, in no order, and the terms that they were sought by."""
    catalog = tank.everywhere
    if log is not None:
        from goldenfish.recall.fixes import known_fixes

        found, terms = known_fixes(catalog, log, query, criteria, limit, is_hurried=tank.caller.is_hurried)
        return found, dict.fromkeys(terms, 1.0)
    if query:
        return _by_words(tank, query, criteria, limit), query.weights
    newest = islice(criteria.stream(catalog, newest_first=True, to_search=True), min(limit, sys.maxsize))
    return [Scored(entry, {}) for entry in newest], {}


def _by_words(tank: Tank, query: Query, criteria: Criteria, limit: int) -> list[Scored]:
    similar = None
    if tank.caller.environment.get("GOLDENFISH_EMBEDDINGS") and not tank.caller.is_hurried:
        from goldenfish.recall.embeddings import similarities

        similar = similarities(tank, query.text)
    found = search(tank.everywhere, query, criteria, limit, similar)
    if any(_is_relation(each.entry.record) for each in found):
        from goldenfish.recall.hops import follow_entities

        return follow_entities(tank.everywhere, query, criteria, found)
    return found


def _is_relation(record: Record) -> bool:
    return isinstance(record, Fact) and bool(record.subject)


def looser_criteria(criteria: Criteria) -> Iterator[Criteria]:
    """Yield the criteria again and again, each time without one more of the filters that were given."""
    values = dict(vars(criteria))
    for names in _RELAXABLE:
        dropped = [values.pop(name, None) for name in names]
        if any(value not in (None, []) for value in dropped):
            yield Criteria(**values)


def why_nothing(tank: Tank, query: Query | None, log: str | None, criteria: Criteria) -> str:
    """Say why a search had no hit, and what to try."""
    if not tank.everywhere.count(Selection()):
        return "The store is empty. Add to it with `fish learn` or `fish import`."
    if log is not None:
        return "No stored fix matches this error."
    everything = Criteria(now=criteria.now, config=criteria.config, all=True)
    if query and not search(tank.everywhere, query, everything, 1):
        return "No memory matches. Try other words."
    if criteria.narrows:
        return "No matching memory passes the filters. Loosen them, or add --all for the no longer valid."
    return "Only memories that are no longer valid match. --all shows them."
