"""Whether a hit is likely to answer, or merely shares some words with the query."""

from goldenfish.recall.query import Query
from goldenfish.recall.signals import Scored, coverage

_SURE = 0.45


def is_sure(query: Query | None, hit: Scored) -> bool:
    """A fix found by a log is sure if it matches exactly, and a record found by filters alone always is."""
    if hit.match:
        return hit.match == "exact"
    if query is None:
        return True
    return coverage(query, query.weights.keys() & hit.by_term.keys()) * query.known_share >= _SURE
