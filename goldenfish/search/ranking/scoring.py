"""A search in two stages: BM25 supplies candidates, and small named signals order them."""

from collections.abc import Iterable

from goldenfish.core.records.kinds import Record
from goldenfish.search.catalog import Catalog
from goldenfish.search.criteria import Criteria
from goldenfish.search.entry import Entry
from goldenfish.search.keys import Selection, turn_key
from goldenfish.search.ranking.dates import favour_named_period
from goldenfish.search.ranking.documents import document_of, weigh_documents
from goldenfish.search.ranking.query import MOST_TERMS, Query
from goldenfish.search.ranking.signals import Scored, match

# Someone who is about to do a thing needs the rules on it before any description of it.


# The most that a record gains by its wording: half of this for one rule, and three quarters for three.
_RULE = 0.4
# Any long text says "must" somewhere, so its rules are counted for each stretch of this length.
_TERMS_IN_A_SECTION = 200
_AMONG_RULES = 1.2
_RULE_FILES = ("agents.md", "claude.md", "gemini.md", "contributing", "instructions", "rules")
# As terms of the index, where "always" is `alway`.
_RULING_TERMS = (
    "must",
    "never",
    "alway",
    "avoid",
    "should",
    "shall",
    "dont",
    "do not",
    "禁止",
    "必須",
    "必ず",
    "こと",
    "しな",
)
_SHORTEST_ORDER = 5
_QUESTION_WORDS = "how what why when where which who is are does do did can should".split()  # noqa: SIM905
_JAPANESE_ORDERS = ("て", "てください")


def favour_rules(line: str, hits: Iterable[Scored]) -> None:
    if not is_order(line):
        return
    for hit in hits:
        if hit.entry.record.kind in ("fact", "decision") and "commit" not in hit.factors:
            factor = _for_wording(hit.entry.terms[1]) * _for_place(hit.entry.record)
            if factor > 1:
                hit.factors["rule"] = factor


def _for_wording(terms: str) -> float:
    spaced = f" {terms} "
    rules = sum(spaced.count(f" {term} ") for term in _RULING_TERMS)
    sections = max(1, spaced.count(" ") / _TERMS_IN_A_SECTION)
    return 1 + _RULE * rules / (rules + sections)


def _for_place(record: Record) -> float:
    """A pinned record is a rule, and so is whatever stands in a file of instructions."""
    path = document_of(record).lower()
    return _AMONG_RULES if record.pinned or any(name in path for name in _RULE_FILES) else 1


def is_order(line: str) -> bool:
    """Tell a sentence that asks for work, such as "add a column to the users table", from a question or keywords."""
    if "?" in line or "？" in line:
        return False
    if not line.isascii():
        return any(sentence.rstrip().endswith(_JAPANESE_ORDERS) for sentence in line.split("。"))
    words = line.lower().split(maxsplit=_SHORTEST_ORDER)
    return len(words) >= _SHORTEST_ORDER and words[0] not in _QUESTION_WORDS


# A search in two stages: BM25 supplies candidates, and small named signals order them.


# A long query costs more for each candidate, and the first stage already orders its candidates well.
_CANDIDATES_SHORT, _CANDIDATES_LONG = 80, 40
# A few more are fetched than are wanted, so that a few failures need no second search.
_ONE_SPARE_IN = 8
_GROWTH = 4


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


def search(
    catalog: Catalog, query: Query, criteria: Criteria, limit: int, similar: dict[str, float] | None = None
) -> list[Scored]:
    """Return every hit, unordered. In hybrid recall, `similar` gives each record's nearness in meaning."""
    selection = criteria.selection(to_search=True)
    is_short = len(query.weights) <= MOST_TERMS // 2
    count = max(limit, _CANDIDATES_SHORT if is_short else _CANDIDATES_LONG)
    entries = candidates(catalog, query, criteria, selection, count)
    if count < _CANDIDATES_SHORT and 2 * sum(entry.record.kind == "turn" for entry in entries) > count:
        # Sessions are judged by their turns among the candidates, and too few of those say little.
        entries = candidates(catalog, query, criteria, selection, _CANDIDATES_SHORT)
    hits = {entry.id: hit for entry in entries if (hit := match(query, entry)).parts}
    if similar:
        from goldenfish.search.ranking.embeddings import fuse

        def fetch(ids: list[str]) -> list[Scored]:
            return [match(query, entry) for entry in criteria.passing(catalog.selected(ids, selection))]

        fuse(hits, similar, fetch)
    if any(hit.entry.record.kind == "turn" for hit in hits.values()):
        from goldenfish.search.ranking.conversation import in_conversation

        def turns_at(places: set[tuple[str, int]]) -> list[Entry]:
            return criteria.passing(
                catalog.find(criteria.selection([turn_key(*place) for place in places], to_search=True))
            )

        in_conversation(query, hits, turns_at)
    weigh_documents(query, hits.values())
    favour_rules(query.first_line, hits.values())
    favour_named_period(query.first_line, hits.values())
    return list(hits.values())
