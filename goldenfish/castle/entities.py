"""Entities: the names that facts and records mention, their aliases, and the graph that facts draw between them."""

from collections.abc import Callable, Iterable

from goldenfish.catalog.catalog import Catalog
from goldenfish.catalog.entry import Entry
from goldenfish.catalog.keys import folded, key, relation_name
from goldenfish.records.kinds import Fact, Record

ALIAS = "alias"


def is_alias(record: Record) -> bool:
    return isinstance(record, Fact) and relation_name(record.relation) == ALIAS


def ends(record: Record) -> list[str]:
    """The subject and object of a fact that has them."""
    return [record.subject or "", record.object or ""] if isinstance(record, Fact) and record.subject else []


def mentioning(catalog: Catalog, names: Iterable[str]) -> list[Entry]:
    return catalog.having(*(key("entity", folded(name)) for name in names))


def names_of(catalog: Catalog, name: str, holds: Callable[[Record], bool]) -> list[str]:
    """A name, then every alias that it has, directly or through another."""
    names = {folded(name): name}
    frontier = [name]
    while frontier:
        aliases = catalog.having(*(key(ALIAS, folded(each)) for each in frontier))
        linked = [other for entry in aliases if holds(entry.record) for other in ends(entry.record)]
        frontier = [other for other in linked if folded(other) not in names]
        names |= {folded(other): other for other in frontier}
    return list(names.values())


def walk(catalog: Catalog, name: str, hops: int, holds: Callable[[Record], bool]) -> list[tuple[Entry, str | None]]:
    """Each fact within `hops` of an entity, once, with the id of the fact that led to it."""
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
            for entry in sorted(mentioning(catalog, names), key=lambda entry: entry.record.headline()):
                record = entry.record
                if entry.id not in found and isinstance(record, Fact) and holds(record) and not is_alias(record):
                    found[entry.id] = (entry, via)
                    reached += [(other, entry.id) for other in ends(record)]
        frontier = reached
        if not frontier:
            break
    return list(found.values())
