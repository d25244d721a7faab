"""One hop through the graph, from the entities that a query names."""

from collections.abc import Iterable

from goldenfish.castle.entities import ends, is_alias, mentioning
from goldenfish.catalog.catalog import Catalog
from goldenfish.catalog.criteria import Criteria
from goldenfish.recall.query import Query
from goldenfish.recall.signals import Scored, match
from goldenfish.records.labels import folded
from goldenfish.text.analyzer import analyze_query

# The share of a linking fact's score that goes to the records at its far end. An alias is the entity itself.
_ACROSS_A_RELATION, _ACROSS_AN_ALIAS = 0.5, 1.0
# Each link that is followed costs a look-up in the index.
_MOST_LINKS = 8


def follow_entities(catalog: Catalog, query: Query, criteria: Criteria, found: list[Scored]) -> list[Scored]:
    """Return the hits, with the records that mention an entity one link away from one that the query names."""
    hits = {hit.entry.id: hit for hit in found}
    named = {folded(name) for hit in found for name in ends(hit.entry.record) if _is_named(query, name)}
    selection = criteria.selection(to_search=True)
    # Aliases go first, so that the hop also starts from an entity's other names.
    for share, over_aliases in ((_ACROSS_AN_ALIAS, True), (_ACROSS_A_RELATION, False)):
        links = _best_links(hits.values(), named, aliases=over_aliases)
        for link, far_end in links:
            lent = share * link.score
            beyond = [entry.id for entry in mentioning(catalog, [far_end]) if entry.id != link.entry.id]
            for entry in criteria.passing(catalog.selected(beyond, selection)):
                leads_back = not named.isdisjoint(map(folded, ends(entry.record)))
                if over_aliases or not leads_back:
                    hit = hits.setdefault(entry.id, match(query, entry))
                    hit.parts["entity"] = max(lent, hit.parts.get("entity", 0.0))
                    hit.borrowed.update(link.by_term)
        named |= {folded(far_end) for _, far_end in links}
    return list(hits.values())


def _best_links(hits: Iterable[Scored], named: set[str], *, aliases: bool) -> list[tuple[Scored, str]]:
    """Pick the best facts that join a named entity to one that is not named, each with that other entity."""
    links = []
    for hit in hits:
        others = [name for name in ends(hit.entry.record) if folded(name) not in named]
        if len(others) == 1 and is_alias(hit.entry.record) == aliases:
            links.append((hit, others[0]))
    return sorted(links, key=lambda link: -link[0].score)[:_MOST_LINKS]


def _is_named(query: Query, name: str) -> bool:
    terms = analyze_query(name)
    return bool(terms) and all(term in query.weights for term in terms)
