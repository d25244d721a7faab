"""Whether a hit is likely to answer, or merely shares some words with the query."""

from goldenfish.core.text.analyzer import analyze_query
from goldenfish.search.ranking.query import NAME, TOPIC, Query
from goldenfish.search.ranking.signals import Scored
from goldenfish.search.ranking.wording import is_small_talk

# The share of a one-word query that a sure hit holds. The more words a query has, the more of them are incidental,
# so the share falls: it is just over half for two words, a third for four, and never less than a quarter.
_SHARE_OF_ONE_WORD, _FALL = 0.8, 0.6
_LEAST_SHARE = 0.25
# A question that names something unknown is about that thing. A longer text may name it in passing.
_LONGEST_QUESTION = 12
# A store of this many terms, about ten pages, has most words of its own subject. If it lacks a topic word, the word is
# probably what is asked about, unless the hit holds this share in spite of it.
_WELL_STOCKED = 4000
_SHARE_BESIDE_UNKNOWN = 0.45
# That doubt is lifted where the other words single out a record: it scores three times what the fifth best does.
_LEAD, _CROWD = 3.0, 5
# Among a project's pages, commits and sessions, some text has a few words of any question. So such a hit's score and
# the share of the query in its own words must add up to this. Fitted on two projects at a time: 0.97 to 1.15.
_EVIDENCE_IN_PROSE = 1.05
# Where a question is put in several ways, the mean share of them that a sure hit holds (fitted: 0.51 to 0.54), and what
# it must hold of two at least.
_MEAN_OF_WORDINGS, _SHARE_OF_TWO = 0.53, 0.3
# In hybrid recall, a record this near in meaning needs no word of the query.
_SURE_NEARNESS = 0.4


def crowd_score(found: list[Scored]) -> float:
    """Give the score that a record gets for merely sharing some of the query's words."""
    scores = sorted((hit.score for hit in found), reverse=True)
    return scores[:_CROWD][-1] if scores else 0.0


def is_sure(query: Query | None, hit: Scored, crowd: float) -> bool:
    """A fix found by a log is sure if it matches exactly, and a record found by filters alone always is."""
    if hit.match:
        return hit.match == "exact"
    if query is None:
        return True
    if query.is_question and is_small_talk(query.text):
        return False
    if query.gravest_unknown >= NAME and query.word_count <= _LONGEST_QUESTION:
        return False
    if hit.nearness >= _SURE_NEARNESS:
        return True
    if query.wordings:
        shares = sorted(share_held(wording, hit) for wording in query.wordings)
        return sum(shares) / len(shares) >= _MEAN_OF_WORDINGS and shares[-2] >= _SHARE_OF_TWO
    if query.is_question and query.terms_in_store >= _WELL_STOCKED and (hit.entry.source or hit.entry.document):
        own_share = sum(share for term, share in query.topic.items() if term in hit.by_term)
        if own_share + hit.score < _EVIDENCE_IN_PROSE:
            return False
    return share_held(query, hit) >= _share_needed(query, stands_out=hit.score >= _LEAD * crowd)


def _share_needed(query: Query, *, stands_out: bool) -> float:
    needed: float = max(_LEAST_SHARE, _SHARE_OF_ONE_WORD / max(1, query.word_count) ** _FALL)
    lacks_topic = query.gravest_unknown >= TOPIC and query.terms_in_store >= _WELL_STOCKED
    if lacks_topic and query.word_count <= _LONGEST_QUESTION and not stands_out:
        return max(needed, _SHARE_BESIDE_UNKNOWN)
    return needed


def share_held(query: Query, hit: Scored) -> float:
    """Measure how much of the query's topic a hit holds. What no memory has counts against every hit."""
    held = hit.by_term.keys() | hit.borrowed
    for spelling in query.spellings:
        if spelling.weights.keys() <= held:
            held.update(analyze_query(spelling.word))
    return sum(share for term, share in query.topic.items() if term in held)
