"""How well a record's own words answer a query, and whether it is likely to answer or merely shares some words.

Each signal runs from 0 to about 1, and `--explain` shows it.
"""

from collections.abc import Iterable
from math import prod

from goldenfish.core.text.analyzer import analyze, analyze_query
from goldenfish.search.entry import Entry
from goldenfish.search.ranking.query import NAME, TOPIC, Query
from goldenfish.search.ranking.wording import is_small_talk

# A word in a title counts as this many in a body.
_TITLE_REPEATS = 2
# BM25's k1 and b, at their usual values. Passages differ little in length, so there it counts for less.
_SATURATION = 1.2
_LENGTH_PENALTY, _PASSAGE_LENGTH_PENALTY = 0.75, 0.5
# In terms: a passage is about 500 characters. Japanese has more than twice as many terms, being pairs of characters.
_PASSAGE, _UNSPACED_PASSAGE = 80, 192
# What each of the other signals weighs, where BM25 weighs 1.
_PASSAGE_WEIGHT = 0.3
_OPENING_WEIGHT = 0.2
_COVERAGE_WEIGHT = 0.25
_PHRASE_WEIGHT = 0.5
_TITLE_WEIGHT = 0.2
_TITLE_COVERAGE_WEIGHT = 0.15
_SYNONYM_WEIGHT = 1.5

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


class Scored:
    """A record that a search found. Its score is the sum of its `parts` times the product of its `factors`.

    `match` is "exact" or "similar" for a fix that was found by a log.
    """

    def __init__(self, entry: Entry, parts: dict[str, float], *, match: str | None = None) -> None:
        self.entry = entry
        self.parts = parts
        self.factors: dict[str, float] = {}
        self.match = match
        # What its own words earned, shared out among the query's terms.
        self.by_term: dict[str, float] = {}
        # The query's terms that it lacks, and that a record which it is read with holds.
        self.borrowed: set[str] = set()
        # For a turn: the request that it answers and the replies after it, as far as they were read.
        self.exchange: list[Entry] = []
        # In hybrid recall, how near it is to the query in meaning, from 0 to 1.
        self.nearness = 0.0
        # For a fix that was found by a log: each line of the log that matched, and the stored line that it matched.
        self.matched_lines: list[tuple[str, str]] = []

    @property
    def score(self) -> float:
        return sum(self.parts.values()) * prod(self.factors.values())


def best_of(hits: Iterable[Scored], count: int) -> list[Scored]:
    return sorted(hits, key=lambda hit: -hit.score)[:count]


def match(query: Query, entry: Entry) -> Scored:
    """Score a record by its own words. One that holds no term of the query gets no parts."""
    title, body = entry.terms
    # Searching the stored string is several times faster than splitting it.
    text = f" {title} " * _TITLE_REPEATS + f" {body} "
    counts = {term: count for term in query.weights if (count := text.count(f" {term} "))}
    if not counts:
        return Scored(entry, {})
    damping = _damping(entry.length / query.mean_length, _LENGTH_PENALTY)
    by_term = {term: query.weights[term] * count / (count + damping) for term, count in counts.items()}
    side_by_side = sum(worth for worth, pair, needs in query.pairs if needs <= counts.keys() and pair in text)
    parts = {
        "bm25": sum(by_term.values()),
        "coverage": _COVERAGE_WEIGHT * coverage(query, counts),
        "phrase": _PHRASE_WEIGHT * side_by_side,
        "title": _title(query, title.split()),
        "number": _own_number(query, entry),
    }
    hit = Scored(entry, parts)
    _share_out(hit, by_term)
    return hit


def read_closely(query: Query, hit: Scored) -> None:
    """Add the signals that cost more, to a hit of `match`."""
    title, body = (terms.split() for terms in hit.entry.terms)
    hit.parts |= _passages(query, set(hit.by_term), title, body)
    hit.parts["synonyms"] = _SYNONYM_WEIGHT * _synonyms(query, hit, title * _TITLE_REPEATS + body)
    _share_out(hit, hit.by_term)


def _share_out(hit: Scored, proportions: dict[str, float]) -> None:
    """All the signals are shared out among the terms, in the proportions that BM25 gave them."""
    scale = sum(hit.parts.values()) / sum(proportions.values())
    hit.by_term = {term: value * scale for term, value in proportions.items()}


def coverage(query: Query, found: Iterable[str]) -> float:
    """The share of the query that these terms are."""
    return sum(query.weights[term] for term in found)


def _damping(relative_length: float, penalty: float) -> float:
    """In BM25, repeats of a term add less and less, and count for less in a longer text."""
    return _SATURATION * (1 - penalty + penalty * relative_length)


def _passages(query: Query, found: set[str], title: list[str], body: list[str]) -> dict[str, float]:
    """Score the best of the record's overlapping passages, each read with the title, and how the record opens."""
    size = _PASSAGE if query.first_line.isascii() else _UNSPACED_PASSAGE
    half, best = size // 2, 0.0
    for start in range(0, max(1, len(body) - half), half):
        passage = title + body[start : start + size]
        damping = _damping(len(passage) / size, _PASSAGE_LENGTH_PENALTY)
        counts = ((term, passage.count(term)) for term in found.intersection(passage))
        best = max(best, sum(query.weights[term] * count / (count + damping) for term, count in counts))
    opening = coverage(query, found.intersection(title + body[:half]))
    return {"passage": _PASSAGE_WEIGHT * best, "opening": _OPENING_WEIGHT * opening}


def _title(query: Query, title: list[str]) -> float:
    """Reward a title for being about the query alone, and for holding much of a typed question."""
    found = [term for term in title if term in query.weights]
    if not found:
        return 0.0
    held = coverage(query, set(found)) if query.is_question else 0.0
    return _TITLE_WEIGHT * len(found) / len(title) + _TITLE_COVERAGE_WEIGHT * held


def _own_number(query: Query, entry: Entry) -> float:
    """The share of the query that is a decision's own number, such as ADR-0007, which others only mention."""
    numbers = [set(analyze(name).split()) for name in entry.record.entities if name.startswith("ADR-")]
    return max((coverage(query, terms) for terms in numbers if terms <= query.weights.keys()), default=0.0)


def _synonyms(query: Query, hit: Scored, terms: list[str]) -> float:
    """For each term that the record lacks, BM25 of the best word that means much the same."""
    damping, held, total = _damping(hit.entry.length / query.mean_length, _LENGTH_PENALTY), set(terms), 0.0
    for term in query.synonyms.keys() - hit.by_term.keys():
        repeats = ((weight, terms.count(other)) for other, weight in query.synonyms[term].items() if other in held)
        total += max((weight * count / (count + damping) for weight, count in repeats), default=0.0)
    return total


def crowd_score(found: list[Scored]) -> float:
    """Give the score that a record gets for merely sharing some of the query's words."""
    return min((hit.score for hit in best_of(found, _CROWD)), default=0.0)


def is_sure(query: Query | None, hit: Scored, crowd: float) -> bool:
    """A fix found by a log is sure if it matches exactly, and a record found by filters alone always is."""
    if hit.match:
        return hit.match == "exact"
    if query is None:
        return True
    if query.is_question and is_small_talk(query.text):
        return False
    is_short, is_well_stocked = query.word_count <= _LONGEST_QUESTION, query.size * query.mean_length >= _WELL_STOCKED
    if query.gravest_unknown >= NAME and is_short:
        return False
    if hit.nearness >= _SURE_NEARNESS:
        return True
    if query.wordings:
        shares = sorted(_share_held(wording, hit) for wording in query.wordings)
        return sum(shares) / len(shares) >= _MEAN_OF_WORDINGS and shares[-2] >= _SHARE_OF_TWO
    if query.is_question and is_well_stocked and (hit.entry.source or hit.entry.document):
        own_share = sum(share for term, share in query.topic.items() if term in hit.by_term)
        if own_share + hit.score < _EVIDENCE_IN_PROSE:
            return False
    needed: float = max(_LEAST_SHARE, _SHARE_OF_ONE_WORD / max(1, query.word_count) ** _FALL)
    if query.gravest_unknown >= TOPIC and is_well_stocked and is_short and hit.score < _LEAD * crowd:
        needed = max(needed, _SHARE_BESIDE_UNKNOWN)
    return _share_held(query, hit) >= needed


def _share_held(query: Query, hit: Scored) -> float:
    """Measure how much of the query's topic a hit holds. What no memory has counts against every hit."""
    held = hit.by_term.keys() | hit.borrowed
    for word, terms in query.spellings:
        if terms.keys() <= held:
            held.update(analyze_query(word))
    return sum(share for term, share in query.topic.items() if term in held)
