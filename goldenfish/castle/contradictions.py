"""Facts that cannot both be true."""

from collections.abc import Iterator
from math import inf

from goldenfish.castle.entities import names_of
from goldenfish.catalog.entry import Entry
from goldenfish.catalog.keys import NEGATIONS, claim_key, folded, relation_name, triple_key, with_parents
from goldenfish.catalog.validity import is_valid, lapse
from goldenfish.records.kinds import Fact, Record
from goldenfish.records.time import seconds
from goldenfish.tank import Tank


def same_claim(tank: Tank, fact: Fact) -> Iterator[Entry]:
    """The other facts that answer the same question as a triple, under any name of its subject."""
    for name in _names(tank, fact.subject):
        yield from _claiming(tank, triple_key(name, fact.relation), fact)


def contradicting(tank: Tank, entry: Entry) -> Iterator[Entry]:
    """Facts that hold at the same time and place as this one, with another object or with the opposite sense."""
    fact = entry.record
    if not isinstance(fact, Fact) or lapse(fact, tank.now):
        return iter(())
    if fact.subject:
        if relation_name(fact.relation) in map(relation_name, tank.config.facts_many_valued):
            return iter(())
        rivals = (rival for rival in same_claim(tank, fact) if not _agree(tank, fact, rival.record))
    else:
        rivals = (
            rival for rival in _claiming(tank, claim_key(entry), fact) if _is_negated(rival) != _is_negated(entry)
        )
    return (rival for rival in rivals if not lapse(rival.record, tank.now) and _overlap(fact, rival.record))


def _claiming(tank: Tank, claim: str | None, fact: Fact) -> Iterator[Entry]:
    """The other facts with a claim, in this one's scope or in one above or below it."""
    if not claim:
        return iter(())
    if claim not in tank.stored.remembered:
        # Filed once a claim, since a listing asks this of every fact.
        filed: dict[tuple[str, str], list[Entry]] = {}
        for entry in tank.stored.having(claim):
            filed.setdefault(("in", entry.record.scope or ""), []).append(entry)
            for scope in _above(entry.record):
                filed.setdefault(("below", scope), []).append(entry)
        tank.stored.remembered[claim] = filed
    places = [("in", scope) for scope in (fact.scope or "", *_above(fact))] + [("below", fact.scope or "")]
    return (entry for place in places for entry in tank.stored.remembered[claim].get(place, ()) if entry.id != fact.id)


def _above(record: Record) -> list[str]:
    return [*with_parents(record.scope)[1:], ""] if record.scope else []


def _agree(tank: Tank, fact: Fact, other: Record) -> bool:
    return folded(getattr(other, "object", "")) in map(folded, _names(tank, fact.object))


def _names(tank: Tank, name: str | None) -> list[str]:
    remembered: dict[object, list[str]] = tank.stored.remembered
    if ("names", name) not in remembered:
        remembered["names", name] = names_of(tank.stored, name or "", lambda record: is_valid(record, tank.now))
    return remembered["names", name]


def _is_negated(entry: Entry) -> bool:
    return sum(term in NEGATIONS for term in entry.terms[1].split()) % 2 == 1


def _overlap(*records: Record) -> bool:
    start = max(seconds(record.valid_from) if record.valid_from else -inf for record in records)
    return all(start < seconds(record.valid_until) for record in records if record.valid_until)
