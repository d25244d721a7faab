"""Facts that cannot both be true."""

from math import inf

from goldenfish.castle.entities import names_of
from goldenfish.catalog.entry import Entry
from goldenfish.catalog.keys import NEGATIONS, claim_key, folded, relation_name, triple_key, with_parents
from goldenfish.catalog.validity import is_valid, lapse
from goldenfish.records.kinds import Fact, Record
from goldenfish.records.time import seconds
from goldenfish.tank import Tank


def same_claim(tank: Tank, fact: Fact) -> list[Entry]:
    """The other facts that answer the same question as a triple, under any name of its subject."""
    keys = [triple_key(name, fact.relation) for name in _names(tank, fact.subject)]
    return [entry for entry in tank.stored.having(*keys) if entry.id != fact.id and _share_scope(fact, entry.record)]


def contradicting(tank: Tank, entry: Entry) -> list[Entry]:
    """Facts that hold at the same time and place as this one, with another object or with the opposite sense."""
    fact = entry.record
    if not isinstance(fact, Fact) or lapse(fact, tank.now):
        return []
    if fact.subject:
        if relation_name(fact.relation) in map(relation_name, tank.config.facts_many_valued):
            return []
        rivals = same_claim(tank, fact)
        objects = {folded(name) for name in _names(tank, fact.object)} if rivals else set()
        rivals = [rival for rival in rivals if folded(getattr(rival.record, "object", "")) not in objects]
    else:
        claim = claim_key(entry)
        alike = tank.stored.having(claim) if claim else []
        rivals = [
            rival for rival in alike if _is_negated(rival) != _is_negated(entry) and _share_scope(fact, rival.record)
        ]
    return [rival for rival in rivals if not lapse(rival.record, tank.now) and _overlap(fact, rival.record)]


def _names(tank: Tank, name: str | None) -> list[str]:
    return names_of(tank.stored, name or "", lambda record: is_valid(record, tank.now))


def _is_negated(entry: Entry) -> bool:
    return sum(term in NEGATIONS for term in entry.terms[1].split()) % 2 == 1


def _share_scope(one: Record, other: Record) -> bool:
    if not one.scope or not other.scope:
        return True
    return one.scope in with_parents(other.scope) or other.scope in with_parents(one.scope)


def _overlap(*records: Record) -> bool:
    start = max(seconds(record.valid_from) if record.valid_from else -inf for record in records)
    return all(start < seconds(record.valid_until) for record in records if record.valid_until)
