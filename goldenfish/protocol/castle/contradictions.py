"""The facts that cannot both be true."""

from collections.abc import Iterator
from itertools import chain
from math import inf

from goldenfish.core.records.kinds import Fact, Record, folded, with_parents
from goldenfish.core.records.revisions import Revision
from goldenfish.core.records.time import seconds
from goldenfish.protocol.castle.entities import names_of
from goldenfish.protocol.castle.settings import Setting, setting_in
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import Entry, is_valid, why_invalid
from goldenfish.search.keys import NEGATIONS, claim_key, key, relation_name, triple_key

# The sources whose triples come from a graph in which any relation may have many objects.
_GRAPH_SOURCES = ("mcp-memory",)
# A sentence that is stored with more values than this is a series, such as readings taken over time.
_MOST_VALUES = 4
# No value is analysed into more terms, and no series is read past this many claims.
_MOST_TERMS_A_VALUE = 12
_MOST_CLAIMS = 32


def same_claim(workspace: Workspace, fact: Fact) -> Iterator[Entry]:
    """Yield the other facts that answer the same question as a triple, under any name of its subject."""
    for name in _names(workspace, fact.subject):
        yield from _claiming(workspace, triple_key(name, fact.relation), fact)


def contradicting(workspace: Workspace, entry: Entry) -> Iterator[Entry]:
    """Yield the facts that hold at the same time and place as this one, with another object, value or sense."""
    fact = entry.record
    if not isinstance(fact, Fact) or why_invalid(fact, workspace.now):
        return
    if fact.subject:
        conflicts = _with_another_object(workspace, fact)
    else:
        conflicts = chain(_with_opposite_sense(workspace, entry, fact), _with_another_value(workspace, fact))
    for conflict in conflicts:
        if not why_invalid(conflict.record, workspace.now) and _overlap(fact, conflict.record):
            yield conflict


def _with_another_object(workspace: Workspace, fact: Fact) -> Iterator[Entry]:
    is_many_valued = relation_name(fact.relation) in map(relation_name, workspace.config.facts_many_valued)
    if is_many_valued or fact.source in _GRAPH_SOURCES:
        return
    for other in same_claim(workspace, fact):
        if other.record.source not in _GRAPH_SOURCES and not _agree(workspace, fact, other.record):
            yield other


def _with_another_value(workspace: Workspace, fact: Fact) -> Iterator[Entry]:
    """Yield the facts that are the same sentence but for its value."""
    setting = setting_in(fact.text or "")
    if not setting:
        return
    conflicts, values = [], {setting.value}
    for claim in _claims_like(workspace, setting):
        for other in _claiming(workspace, claim, fact):
            theirs = setting_in(getattr(other.record, "text", None) or "")
            if theirs and setting.contradicts(theirs) and not why_invalid(other.record, workspace.now):
                conflicts.append(other)
                values.add(theirs.value)
    if len(values) <= _MOST_VALUES:
        yield from conflicts


def _claims_like(workspace: Workspace, setting: Setting) -> list[str]:
    """List the stored claims that start and end as this sentence does. They lie side by side in the index."""
    remembered: dict[object, list[str]] = workspace.stored.remembered
    if setting.frame not in remembered:
        ending = _claim_of(setting.after).removeprefix(key("claim", ""))
        most_spaces = _MOST_TERMS_A_VALUE + ending.count(" ")
        claims = []
        for article in ("", "the ", "our "):
            start = _claim_of(article + setting.before) + " "
            found = workspace.stored.own.ask(lambda reader: reader.keys_starting(start))  # noqa: B023
            claims += [each for each in found if each.endswith(ending) and each.count(" ", len(start)) <= most_spaces]
        remembered[setting.frame] = claims if len(claims) <= _MOST_CLAIMS else []
    return remembered[setting.frame]


def _claim_of(text: str) -> str:
    has_words = any(map(str.isalnum, text))
    return claim_key(Entry([Revision.of(Fact(id="probe", text=text if has_words else ""))])) or ""


def _with_opposite_sense(workspace: Workspace, entry: Entry, fact: Fact) -> Iterator[Entry]:
    return (other for other in _claiming(workspace, claim_key(entry), fact) if _is_negated(other) != _is_negated(entry))


def _claiming(workspace: Workspace, claim: str | None, fact: Fact) -> Iterator[Entry]:
    """Yield the other facts with a claim, in this one's scope or in a scope above or below it."""
    if not claim:
        return
    filed = _filed_by_scope(workspace, claim)
    scope = fact.scope or ""
    places = [("in", scope), *(("in", above) for above in _above(fact)), ("below", scope)]
    for place in places:
        yield from (entry for entry in filed.get(place, ()) if entry.id != fact.id)


def _filed_by_scope(workspace: Workspace, claim: str) -> dict[tuple[str, str], list[Entry]]:
    """File the facts with a claim under `("in", their scope)`, and under `("below", scope)` for each scope above.

    The result is remembered, since a listing asks for it once for every fact.
    """
    remembered: dict[object, dict[tuple[str, str], list[Entry]]] = workspace.stored.remembered
    if claim not in remembered:
        filed: dict[tuple[str, str], list[Entry]] = {}
        for entry in workspace.stored.having(claim):
            filed.setdefault(("in", entry.record.scope or ""), []).append(entry)
            for scope in _above(entry.record):
                filed.setdefault(("below", scope), []).append(entry)
        remembered[claim] = filed
    return remembered[claim]


def _above(record: Record) -> list[str]:
    """List the scopes above a record's own. The last is "", the whole project."""
    return [*with_parents(record.scope)[1:], ""] if record.scope else []


def _agree(workspace: Workspace, fact: Fact, other: Record) -> bool:
    return folded(getattr(other, "object", "")) in map(folded, _names(workspace, fact.object))


def _names(workspace: Workspace, name: str | None) -> list[str]:
    """Return an entity's name with all of its aliases."""
    remembered: dict[object, list[str]] = workspace.stored.remembered
    if ("names", name) not in remembered:
        remembered["names", name] = names_of(
            workspace.stored, name or "", lambda record: is_valid(record, workspace.now)
        )
    return remembered["names", name]


def _is_negated(entry: Entry) -> bool:
    return sum(term in NEGATIONS for term in entry.terms[1].split()) % 2 == 1


def _overlap(*records: Record) -> bool:
    """Tell whether there is a moment at which all of these are valid."""
    start = max(seconds(record.valid_from) if record.valid_from else -inf for record in records)
    return all(start < seconds(record.valid_until) for record in records if record.valid_until)
