"""A search in two stages: BM25 supplies candidates, and small named signals order them."""

from goldenfish.catalog.catalog import Catalog
from goldenfish.catalog.criteria import Criteria
from goldenfish.catalog.entry import Entry
from goldenfish.catalog.keys import Selection, turn_key
from goldenfish.recall.documents import weigh_documents
from goldenfish.recall.periods import favour_named_period
from goldenfish.recall.query import MOST_TERMS, Query
from goldenfish.recall.rules import favour_rules
from goldenfish.recall.signals import Scored, match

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
        from goldenfish.recall.embeddings import fuse

        def fetch(ids: list[str]) -> list[Scored]:
            return [match(query, entry) for entry in criteria.passing(catalog.selected(ids, selection))]

        fuse(hits, similar, fetch)
    if any(hit.entry.record.kind == "turn" for hit in hits.values()):
        from goldenfish.recall.conversation import in_conversation

        def turns_at(places: set[tuple[str, int]]) -> list[Entry]:
            return criteria.passing(catalog.find(criteria.selection([turn_key(*place) for place in places])))

        in_conversation(query, hits, turns_at)
    weigh_documents(query, hits.values())
    favour_rules(query.first_line, hits.values())
    favour_named_period(query.first_line, hits.values())
    return list(hits.values())
