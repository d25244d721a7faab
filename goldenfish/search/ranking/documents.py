"""Signals for what was written in a project's documents and commits.

None of them lifts such a record above a titled record that matches as well.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate
from math import exp

from goldenfish.core.records.kinds import Fact, Record
from goldenfish.core.text.analyzer import analyze
from goldenfish.search.ranking.query import Query
from goldenfish.search.ranking.signals import Scored, coverage, sightings, title_signals

# Only the best hits are read closely. Those further down never came back up.
_READ_CLOSELY = 25
# BM25 favours what is short, but a section with little under its heading seldom answers. This is the most that it
# loses, and the bytes of text over which that loss fades.
_STUB, _STUB_BYTES = 0.4, 120
# What a section loses for being all code. Examples repeat a topic's words, and the prose beside them explains it.
_ALL_CODE = 0.15
# The most that a section loses for being in a document about something else, and the repeats that make a term half
# count as that document's topic.
_OFF_TOPIC, _TOPICAL_REPEATS = 0.2, 3
# The most that a record loses for having the query's terms far apart. A sentence has about so many terms, and more
# than twice as many where they are pairs of characters.
_SCATTERED = 0.2
_SENTENCE, _UNSPACED_SENTENCE = 25, 60
_MOST_PLACES = 200
# What a record gains on other documents for a subheading with the whole query, and how many are read for one.
_SUBHEADING, _READ_FOR_SUBHEADINGS = 0.5, 10
_LONGEST_SUBHEADING = 300
# A commit says what was true on one day, where rules and decisions say what holds.
_COMMIT = 0.7


def heading_and_text(record: Record) -> tuple[str, str]:
    """Split a document's section into its line of headings and what stands under it. Both are empty for others."""
    if isinstance(record, Fact) and record.text and (ref := record.ref) and ref.startswith("markdown:") and "#" in ref:
        heading, _, text = record.text.partition("\n\n")
        return heading, text
    return "", ""


def document_of(record: Record) -> str:
    """Give the path of the document that a record was read from, or else an empty string."""
    format, _, place = (record.ref or "").partition(":")
    return place.partition("#")[0] if format in ("markdown", "adr") else ""


def weigh_documents(query: Query, hits: Iterable[Scored]) -> None:
    """Let a section's headings count as a title does, and hold back commits and whatever only touches on the query."""
    from_documents = []
    for hit in hits:
        if document_of(hit.entry.record):
            from_documents.append(hit)
        elif (hit.entry.record.ref or "").startswith("git:"):
            hit.factors["commit"] = _COMMIT
    shares = _document_shares(query, from_documents)
    from_documents.sort(key=lambda hit: -hit.score)
    gains = {hit: 1 + _SUBHEADING * _share_in_subheading(query, hit) for hit in from_documents[:_READ_FOR_SUBHEADINGS]}
    best_gain = max(gains.values(), default=1)
    for place, hit in enumerate(from_documents):
        heading, text = heading_and_text(hit.entry.record)
        is_read = place < _READ_CLOSELY
        if heading and is_read:
            hit.parts |= title_signals(query, analyze(heading).split())
        factors = {
            "substance": _substance(text) if heading else 1,
            "document": 1 - _OFF_TOPIC * (1 - shares[document_of(hit.entry.record)]),
            "subheading": gains.get(hit, 1) / best_gain,
            "together": 1 - _SCATTERED * (1 - (_share_together(query, hit) if is_read else 0)),
        }
        hit.factors |= {name: factor for name, factor in factors.items() if round(factor, 2) < 1}


def _substance(text: str) -> float:
    shortness = exp(-len(text.encode(errors="replace")) / _STUB_BYTES)
    code = sum(map(len, text.split("```")[1::2])) / max(1, len(text))
    return (1 - _STUB * shortness) * (1 - _ALL_CODE * code)


def _document_shares(query: Query, hits: list[Scored]) -> dict[str, float]:
    """How much each document is about the query, as a share of the document that is most about it."""
    repeats: dict[str, Counter[str]] = {}
    for hit in hits:
        repeats.setdefault(document_of(hit.entry.record), Counter()).update(hit.counts)
    about = {
        document: sum(query.weights[term] * n / (n + _TOPICAL_REPEATS) for term, n in counts.items())
        for document, counts in repeats.items()
    }
    best = max(about.values(), default=0.0)
    return {document: value / best if best else 1.0 for document, value in about.items()}


def _share_in_subheading(query: Query, hit: Scored) -> float:
    """A long record covers several things. Measure the most of the query in one heading or bold-led line."""
    lines = (line for _, text in hit.entry.record.parts() for line in text.split("\n"))
    subheadings = [line[:_LONGEST_SUBHEADING] for line in lines if line.startswith(("##", "**"))]
    starts = list(accumulate((len(line) + 1 for line in subheadings), initial=0))
    held: dict[int, set[str]] = {}
    for term, places in sightings("\n".join(subheadings), hit.counts).items():
        for place in places:
            held.setdefault(bisect_right(starts, place), set()).add(term)
    return max((coverage(query, terms) for terms in held.values()), default=0.0)


def _share_together(query: Query, hit: Scored) -> float:
    """Of all that a record holds of the query, measure the most that stands within one sentence's length."""
    terms = " ".join(hit.entry.terms).split()
    reach = _SENTENCE if query.first_line.isascii() else _UNSPACED_SENTENCE
    places = [place for place, term in enumerate(terms) if term in hit.counts][:_MOST_PLACES]
    stretches = {frozenset(hit.counts.keys() & terms[place : place + reach]) for place in places}
    return max(coverage(query, each) for each in stretches) / coverage(query, hit.counts) if places else 1.0
