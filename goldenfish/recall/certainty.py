"""Whether a hit is likely to answer, or merely shares some words with the query."""

from goldenfish.recall.query import Query
from goldenfish.recall.signals import Scored
from goldenfish.text.analyzer import analyze_query

# The share of a one-word query that a sure hit holds. The more words a query has, the more of them are incidental,
# so the share falls: it is just over half for two words, a third for four, and never less than a quarter.
_SHARE_OF_ONE_WORD, _FALL = 0.8, 0.6
_LEAST_SHARE = 0.25
# A question that names something unknown is about that thing. A longer text may name it in passing.
_LONGEST_QUESTION = 12
# In hybrid recall, a record this near in meaning needs no word of the query.
_SURE_NEARNESS = 0.4


def is_sure(query: Query | None, hit: Scored) -> bool:
    """A fix found by a log is sure if it matches exactly, and a record found by filters alone always is."""
    if hit.match:
        return hit.match == "exact"
    if query is None:
        return True
    if query.names_unknown and query.word_count <= _LONGEST_QUESTION:
        return False
    if hit.nearness >= _SURE_NEARNESS:
        return True
    needed: float = max(_LEAST_SHARE, _SHARE_OF_ONE_WORD / max(1, query.word_count) ** _FALL)
    return share_held(query, hit) >= needed


def share_held(query: Query, hit: Scored) -> float:
    """Measure how much of the query's topic a hit holds. What no memory has counts against every hit."""
    held = hit.by_term.keys() | hit.borrowed
    for spelling in query.spellings:
        if spelling.weights.keys() <= held:
            held.update(analyze_query(spelling.word))
    return sum(share for term, share in query.topic.items() if term in held)
