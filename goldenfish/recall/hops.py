"""One hop through the graph, from the entities that a query names."""

from goldenfish.castle.entities import ends, is_alias, mentioning
from goldenfish.catalog.catalog import Catalog
from goldenfish.catalog.criteria import Criteria
from goldenfish.catalog.keys import folded
from goldenfish.recall.query import Query
from goldenfish.recall.signals import Scored, match
from goldenfish.text.analyzer import analyze_query

# The share of a linking fact's score that goes to the records at its far end. An alias is the entity itself.
_ACROSS_A_RELATION, _ACROSS_AN_ALIAS = 0.5, 1.0
_MOST_LINKS = 8


def follow_entities(catalog: Catalog, query: Query, criteria: Criteria, found: list[Scored]) -> list[Scored]:
    hits = {hit.entry.id: hit for hit in found}
    named = {folded(name) for hit in found for name in ends(hit.entry.record) if _is_named(query, name)}
    selection = criteria.selection(to_search=True)
    # Aliases go first, so that the hop also starts from an entity's other names.
    for share, over_aliases in ((_ACROSS_AN_ALIAS, True), (_ACROSS_A_RELATION, False)):
        links = [hit for hit in hits.values() if is_alias(hit.entry.record) == over_aliases]
        links = [hit for hit in links if sum(folded(name) in named for name in ends(hit.entry.record)) == 1]
        reached = set()
        for link in sorted(links, key=lambda hit: -hit.score)[:_MOST_LINKS]:
            (far,) = (name for name in ends(link.entry.record) if folded(name) not in named)
            reached.add(folded(far))
            lent = share * link.score
            beyond = [entry.id for entry in mentioning(catalog, [far]) if entry.id != link.entry.id]
            for entry in criteria.passing(catalog.selected(beyond, selection)):
                if over_aliases or named.isdisjoint(map(folded, ends(entry.record))):
                    hit = hits.setdefault(entry.id, match(query, entry))
                    hit.parts["entity"] = max(lent, hit.parts.get("entity", 0.0))
        named |= reached
    return list(hits.values())


def _is_named(query: Query, name: str) -> bool:
    terms = analyze_query(name)
    return bool(terms) and all(term in query.weights for term in terms)
