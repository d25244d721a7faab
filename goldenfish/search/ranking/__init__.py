"""A search in two stages. BM25 supplies candidates, and each is then judged by its words and by what it is.

What it is covers its source and substance, its date where the query names one, and whether it is the current one of
the copies, translations and repeats that a project has.
"""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import date
from math import exp, inf

from goldenfish.core.records.kinds import OUTDATED, Turn
from goldenfish.core.records.periods import named_date
from goldenfish.core.text.analyzer import analyze
from goldenfish.search.catalog import Catalog
from goldenfish.search.criteria import Criteria
from goldenfish.search.entry import Entry, title_and_parts
from goldenfish.search.keys import Selection, key
from goldenfish.search.ranking.conversation import in_conversation
from goldenfish.search.ranking.query import MOST_TERMS, Query
from goldenfish.search.ranking.signals import Scored, best_of, coverage, match, read_closely

# A long query costs more for each candidate, and the first stage already orders its candidates well.
_CANDIDATES_SHORT, _CANDIDATES_LONG = 50, 40
# Sessions are judged by their turns among the candidates, and too few of those say little.
_CANDIDATES_AMONG_TURNS = 80
# A few more are fetched than are wanted, so that a few failures need no second search.
_ONE_SPARE_IN = 8
_GROWTH = 4
# So many of the best candidates are read passage by passage, and so many sections, commits and turns are kept.
_READ_CLOSELY, _PROSE_WEIGHED = 30, 50

# What meaning weighs in hybrid recall, where BM25 weighs 1. On LoCoMo, more lets near misses crowd out exact words.
_MEANING = 0.25
_NEAREST = 40
# With no word in common, a record that is further than this is no hit, however near it is beside the rest.
# That is a cosine of about 0.2 for MiniLM, and of about 0.76 for E5.
_LEAST_NEARNESS = 0.18

# What each source is worth for what a query asks. A page says how things are done now, while commits and sessions say
# what happened and why. None is lifted above a stored lesson or a decision that matches as well.
_BY_SOURCE = {
    "how": {"commit": 0.7, "session": 0.72},
    "why": {"commit": 0.95, "session": 0.95, "section": 0.78},
    "said": {"commit": 0.75, "section": 0.75, "assistant": 0.75},
    "work": {"commit": 0.7},
    "": {"commit": 0.8, "session": 0.9},
}
# The pages at a project's root, such as its README, are those that people keep true.
_IN_A_FOLDER = 0.92
_UNREVIEWED = 0.7
_GIVES_NO_REASON = 0.8
# BM25 favours what is short, but a section, commit or turn of a few words seldom answers. This is the most that it
# loses, and the bytes of text over which that loss fades.
_STUB, _STUB_BYTES = 0.4, 120
# Examples repeat a topic's words, and the prose beside them explains it.
_ALL_CODE = 0.15
# A list of links to a page's own headings has the words of every topic, and explains none.
_TABLE_OF_CONTENTS = 0.6
# An agent announces most calls, and a user who only asks gives no answer. For each: how such a turn is told, the most
# characters that it has, and its factor.
_EMPTY_TALK = {
    "assistant": (r"(?i)\b(?:let me|let's|i'll)\b|^now\b|[:：]\s*$|(?:します|みます|ましょう)。?\s*$", 250, 0.55),
    "user": (r"[?？]", 200, 0.7),
}
# A long record covers several things, and its subheadings name them. Only the best hits are read for those.
_SUBHEADING_WEIGHT, _READ_FOR_SUBHEADINGS = 0.3, 10
_SUBHEADING = r"(?m)^(?:##|\*\*).{0,300}"

# Someone who is about to do a thing needs the rules on it before any description of it. This is the most that a record
# gains by its wording: half of it for one rule, and three quarters for three.
_RULE = 0.4
# Any long text says "must" somewhere, so its rules are counted for each stretch of this length.
_TERMS_IN_A_SECTION = 200
_AMONG_RULES = 1.2
_RULE_FILES = ("agents.md", "claude.md", "gemini.md", "contributing", "instructions", "rules")
# How a rule and a reason are told, as terms of the index, where "always" is `alway`.
_RULING_TERMS = "must,never,alway,avoid,should,shall,dont,do not,禁止,必須,必ず,こと,しな"
_REASONS = (
    *("becaus", "caus", "due to", "so that", "instead of", "rather than", "prevent", "to avoid", "which mean"),
    *("otherwis", "the issu is", "the issu was", "the problem", "the bug", "the reason", "find it", "find the"),
    *("理由", "原因", "ため", "ので"),
)

# The factor for an outdated page, a reverted commit, and a page that has a more fitting edition.
_NOT_CURRENT = 0.5
# What tells one edition of a page from another, as a folder or at the end of a file's name.
_LANGUAGE = r"(?:en|ja|jp|zh|cn|tw|ko|kr|de|fr|es|pt|ru|it|tr|vi|pl|uk|ar|fa|nl)(?:[-_](?:[a-z]{2}|han[st]))?"
_VERSION = r"(?:v|version-?)\d[\d.x]*|\d+\.[\dx.]+"
_OLD = r"_?(?:old|archived?|archives|legacy|deprecated|obsolete|backup|bak)"
_EDITION = rf"(?<![^/])({_LANGUAGE}|{_VERSION}|{_OLD})/|[._-]({_LANGUAGE}|{_OLD})(?=\.\w+$)"
_HOLDS_EDITIONS = r"(?<![^/])(?:(?:versioned_)?docs?|i18n|locales?|translations?|docusaurus-[\w-]+|current|latest)/"
_UNSPACED_LANGUAGES = ("ja", "jp", "zh", "cn", "tw", "ko", "kr")
# A text repeats another if that has this share of its pairs of words. Shorter ones may agree by chance.
_REPEATED, _FEWEST_PAIRS = 0.8, 8

# The factor for a record that was written on the date that a query names.
_NAMED_DATE = 3.0
# What happened on a day is often written down some days after.
_DAYS_TOLD_LATE = 7


def search(
    catalog: Catalog, query: Query, criteria: Criteria, limit: int, similar: dict[str, float] | None = None
) -> list[Scored]:
    """Return the hits, unordered. In hybrid recall, `similar` gives each record's nearness in meaning."""
    selection = criteria.selection(to_search=True)
    count = _CANDIDATES_SHORT if len(query.weights) <= MOST_TERMS // 2 else _CANDIDATES_LONG
    if catalog.count(Selection(having=[[key("kind", "turn")]])) > _CANDIDATES_AMONG_TURNS:
        count = _CANDIDATES_AMONG_TURNS
    entries = candidates(catalog, query, criteria, selection, max(limit, count))
    hits = {entry.id: hit for entry in entries if (hit := match(query, entry)).parts}
    if query.is_question:  # pasted text is matched by a record as a whole
        for hit in best_of(hits.values(), max(_READ_CLOSELY, 2 * limit)):
            read_closely(query, hit)
    if similar:
        ranked = sorted(similar, key=similar.__getitem__, reverse=True)
        nearest = [id for id in ranked[:_NEAREST] if id not in hits and similar[id] >= _LEAST_NEARNESS]
        hits |= {entry.id: match(query, entry) for entry in criteria.among(catalog, nearest, to_search=True)}
        _add_meaning(hits, similar)
    in_conversation(catalog, query, criteria, hits)
    _favour_named_date(query.first_line, hits.values())
    # Feedback may yet lift a stored lesson from anywhere, but weak prose never came back up.
    prose = best_of((hit for hit in hits.values() if hit.entry.source), max(_PROSE_WEIGHED, 4 * limit))
    found = [hit for hit in (*prose, *(hit for hit in hits.values() if not hit.entry.source)) if hit.score]
    for hit in found:
        hit.factors |= _by_what_it_is(query, hit.entry)
    _read_subheadings(query, found)
    _favour_the_current(catalog, query, found)
    return found


def candidates(catalog: Catalog, query: Query, criteria: Criteria, selection: Selection, count: int) -> list[Entry]:
    """Return at least `count` entries that pass the criteria, if there are so many, fetching more as needed."""
    if not query.boosts:
        return []
    fetched = count + count // _ONE_SPARE_IN
    while True:
        entries, has_more = catalog.candidates(query.boosts, selection, fetched)
        passing = criteria.passing(entries)
        if not has_more or len(passing) >= count:
            return passing
        fetched *= _GROWTH


def _add_meaning(hits: dict[str, Scored], similar: dict[str, float]) -> None:
    """The signal runs from an ordinary record to the nearest. A small store has no ordinary record to go by."""
    ranked = sorted(similar.values(), reverse=True)
    ordinary = ranked[len(ranked) // 2] if len(ranked) > _NEAREST else min(0.0, ranked[-1])
    for id, hit in hits.items():
        meaning = _MEANING * max(0.0, similar.get(id, ordinary) - ordinary) / max(ranked[0] - ordinary, 1e-6)
        hit.parts["meaning"] = meaning
        hit.nearness = max(0.0, similar.get(id, 0.0))
        # It is lent to neighbouring turns as a term's score is. No real term holds a space.
        hit.by_term[" meaning"] = meaning


def _by_what_it_is(query: Query, entry: Entry) -> dict[str, float]:
    source = entry.source
    worth = _BY_SOURCE[query.intent]
    by_source = worth.get(source) or worth.get(getattr(entry.record, "role", ""), 1)
    factors = {"source": _UNREVIEWED if entry.origin.type == "inbox" else by_source, "substance": _substance(entry)}
    if "/" in entry.document:
        factors["source"] *= _IN_A_FOLDER
    if query.intent == "why" and source and not _count(_REASONS, " ".join(entry.terms)):
        factors["reason"] = _GIVES_NO_REASON
    if query.intent == "work" and source != "commit" and entry.record.kind in ("fact", "decision"):
        factors["rule"] = _as_a_rule(entry)
    return {name: factor for name, factor in factors.items() if round(factor, 2) != 1}


def _substance(entry: Entry) -> float:
    record = entry.record
    if entry.source == "section" and (title_and_text := title_and_parts(record))[0]:
        text = title_and_text[1][0][1]
        code = sum(map(len, text.split("```")[1::2])) / max(1, len(text))
        is_contents = text.count("](#") > text.count("\n") / 2 > 1
        return _by_length(text) * (1 - _ALL_CODE * code) * (_TABLE_OF_CONTENTS if is_contents else 1)
    if entry.source == "commit":
        return _by_length(record.body_text())
    if not isinstance(record, Turn) or record.role not in _EMPTY_TALK:
        return 1
    pattern, longest, factor = _EMPTY_TALK[record.role]
    return _by_length(record.text) * (factor if len(record.text) < longest and re.search(pattern, record.text) else 1)


def _by_length(text: str) -> float:
    return 1 - _STUB * exp(-len(text.encode(errors="replace")) / _STUB_BYTES)


def _as_a_rule(entry: Entry) -> float:
    """A pinned record is a rule, and so is whatever stands in a file of instructions, or says "must" or "never"."""
    rules = _count(_RULING_TERMS.split(","), entry.terms[1])
    by_wording = 1 + _RULE * rules / (rules + max(1, entry.length / _TERMS_IN_A_SECTION))
    is_among_rules = entry.record.pinned or any(name in entry.document.lower() for name in _RULE_FILES)
    return by_wording * (_AMONG_RULES if is_among_rules else 1)


def _count(phrases: Iterable[str], terms: str) -> int:
    spaced = f" {terms} "
    return sum(spaced.count(f" {phrase} ") for phrase in phrases)


def _read_subheadings(query: Query, hits: Iterable[Scored]) -> None:
    for hit in best_of((hit for hit in hits if hit.entry.document), _READ_FOR_SUBHEADINGS):
        lines = (line for _, text in hit.entry.record.parts() for line in re.findall(_SUBHEADING, text))
        held = (coverage(query, query.weights.keys() & analyze(line).split()) for line in lines)
        hit.parts["subheading"] = _SUBHEADING_WEIGHT * max(held, default=0.0)


def _favour_the_current(catalog: Catalog, query: Query, hits: list[Scored]) -> None:
    undone = catalog.reverted([hit.entry for hit in hits])
    paths = {hit.entry.document for hit in hits} - {""}
    # Editions of a page start their file's name alike, and most searches find no two such.
    names = {path: re.split("[._-]", path.rpartition("/")[2])[0] for path in paths}
    counts = Counter(names.values())
    editions = {path: _edition_of(path, query) for path in paths if counts[names[path]] > 1}
    best = dict(sorted(editions.values()))
    for hit in hits:
        page, fitness = editions.get(hit.entry.document, ("", ()))
        if hit.entry.id in undone or OUTDATED in hit.entry.record.tags or fitness < best.get(page, ()):
            hit.factors["current"] = _NOT_CURRENT


def _edition_of(path: str, query: Query) -> tuple[str, tuple[float, ...]]:
    """Name the page that a path is an edition of, and rank the edition: by its language, and then by its version."""
    path = path.lower()
    language = "en"
    version: tuple[float, ...] = (inf,)
    for mark in map("".join, re.findall(_EDITION, path)):
        if re.fullmatch(_LANGUAGE, mark):
            language = mark[:2]
        else:
            version = tuple(map(float, re.findall(r"\d+", mark))) or (-1.0,)
    # A query in another language than English finds its own pages by their words, even at half the score.
    fits = language == "en" if query.first_line.isascii() else language in _UNSPACED_LANGUAGES
    return re.sub(_HOLDS_EDITIONS, "", re.sub(_EDITION, "", path)), (fits, *version)


def repeats(entry: Entry, others: Iterable[Entry]) -> bool:
    """Tell whether a section, a commit or a turn says only what one of the others does. A stored lesson never does."""
    if not entry.source or len(entry.word_pairs) < _FEWEST_PAIRS:
        return False
    return any(len(entry.word_pairs & other.word_pairs) >= _REPEATED * len(entry.word_pairs) for other in others)


def _favour_named_date(line: str, hits: Iterable[Scored]) -> None:
    if not (named := named_date(line)):
        return
    for hit in hits:
        written = date.fromisoformat((hit.entry.record.created_at or "0001-01-01")[:10]).toordinal()
        if any(named.covers(date.fromordinal(day)) for day in range(max(1, written - _DAYS_TOLD_LATE), written + 1)):
            hit.factors["date"] = _NAMED_DATE
