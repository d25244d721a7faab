"""Entities, their aliases, and the graph that facts draw between them."""

from collections.abc import Callable, Iterable

from goldenfish.core.records.kinds import Fact, Record, folded
from goldenfish.search.catalog import Catalog
from goldenfish.search.entry import Entry
from goldenfish.search.keys import key, relation_name

ALIAS = "alias"


def is_alias(record: Record) -> bool:
    return isinstance(record, Fact) and relation_name(record.relation) == ALIAS


def ends(record: Record) -> list[str]:
    """Return the subject and object of a fact that has them."""
    return [record.subject or "", record.object or ""] if isinstance(record, Fact) and record.subject else []


def mentioning(catalog: Catalog, names: Iterable[str]) -> list[Entry]:
    return catalog.having(*(key("entity", folded(name)) for name in names))


def names_of(catalog: Catalog, name: str, holds: Callable[[Record], bool]) -> list[str]:
    """Return a name, then every alias that it has, directly or through another. `holds` says which facts count."""
    names = {folded(name): name}
    frontier = [name]
    while frontier:
        aliases = catalog.having(*(key(ALIAS, folded(each)) for each in frontier))
        linked = [other for entry in aliases if holds(entry.record) for other in ends(entry.record)]
        frontier = [other for other in linked if folded(other) not in names]
        names |= {folded(other): other for other in frontier}
    return list(names.values())


def walk(catalog: Catalog, name: str, hops: int, holds: Callable[[Record], bool]) -> list[tuple[Entry, str | None]]:
    """Return each fact within `hops` of an entity, once, with the id of the fact that led to it."""
    found: dict[str, tuple[Entry, str | None]] = {}
    visited: set[str] = set()
    frontier: list[tuple[str, str | None]] = [(name, None)]
    for _ in range(hops):
        reached: list[tuple[str, str | None]] = []
        for entity, via in frontier:
            if folded(entity) in visited:
                continue
            names = names_of(catalog, entity, holds)
            visited.update(map(folded, names))
            facts = [entry for entry in mentioning(catalog, names) if entry.record.kind == "fact"]
            for entry in sorted(facts, key=lambda entry: entry.record.headline()):
                if entry.id not in found and holds(entry.record) and not is_alias(entry.record):
                    found[entry.id] = (entry, via)
                    reached += [(other, entry.id) for other in ends(entry.record)]
        frontier = reached
        if not frontier:
            break
    return list(found.values())
