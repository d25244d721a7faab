"""Signals for what was written in a project's documents and commits."""

from collections.abc import Iterable
from math import exp

from goldenfish.recall.query import Query
from goldenfish.recall.signals import Scored, title_signals
from goldenfish.records.kinds import Fact, Record
from goldenfish.text.analyzer import analyze

# Only the best sections have their headings read. Those further down never came back up.
_MOST_HEADINGS = 25
# BM25 favours what is short, but a section with little under its heading seldom answers. This is the most that it
# loses, and the bytes of text over which that loss fades.
_STUB, _STUB_BYTES = 0.4, 120
# What a section loses for being all code. Examples repeat a topic's words, and the prose beside them explains it.
_ALL_CODE = 0.15
# A commit says what was true on one day, where rules and decisions say what holds.
_COMMIT = 0.7


def heading_and_text(record: Record) -> tuple[str, str]:
    """Split a document's section into its line of headings and what stands under it. Both are empty for others."""
    if isinstance(record, Fact) and record.text and (ref := record.ref) and ref.startswith("markdown:") and "#" in ref:
        heading, _, text = record.text.partition("\n\n")
        return heading, text
    return "", ""


def weigh_documents(query: Query, hits: Iterable[Scored]) -> None:
    """Let a section's headings count as a title does, and hold back commits and sections that say little."""
    for place, hit in enumerate(sorted(hits, key=lambda hit: -hit.score)):
        record = hit.entry.record
        heading, text = heading_and_text(record)
        if heading:
            hit.factors["substance"] = substance(text)
        if heading and place < _MOST_HEADINGS:
            hit.parts |= title_signals(query, analyze(heading).split())
        if record.ref and record.ref.startswith("git:"):
            hit.factors["commit"] = _COMMIT


def substance(text: str) -> float:
    shortness = exp(-len(text.encode(errors="replace")) / _STUB_BYTES)
    code = sum(map(len, text.split("```")[1::2])) / max(1, len(text))
    return (1 - _STUB * shortness) * (1 - _ALL_CODE * code)
