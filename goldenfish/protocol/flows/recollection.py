"""Flow 4, recollection: one search over all three layers, whose hits can be loaded into the Bubble for a while."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from datetime import timedelta
from itertools import islice

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.kinds import Record, folded
from goldenfish.core.records.revisions import content_key
from goldenfish.core.records.time import seconds, stamp
from goldenfish.core.text.analyzer import analyze_query
from goldenfish.protocol.hits import Hit, Recollection, hit_from
from goldenfish.protocol.trust import conflicts_of, priors, reports_on
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.catalog import Catalog
from goldenfish.search.criteria import Criteria
from goldenfish.search.entry import Entry
from goldenfish.search.keys import Selection, ends, is_alias
from goldenfish.search.ranking import repeats, search
from goldenfish.search.ranking.query import Query
from goldenfish.search.ranking.signals import Scored, crowd_score, is_sure, match
from goldenfish.store.folder import cache_for

_MOST_LOADED = 20
_LONGEST_CAUSE = 200
# When nothing passes the filters these are let go, one more group at each try.
_RELAXABLE = (("since", "until"), ("tag",), ("entity",), ("scope",))
# The share of a linking fact's score that goes to the records at its far end. An alias is the entity itself.
_ACROSS_A_RELATION, _ACROSS_AN_ALIAS = 0.5, 1.0
# Each link that is followed costs a look-up in the index.
_MOST_LINKS = 8
# Enough for the project's own record to win a tie, and too little to hide a better answer.
_FROM_ANOTHER_STORE = 0.95


def recollect(
    workspace: Workspace,
    text: str | None,
    log: str | None,
    criteria: Criteria,
    limit: int,
    *,
    strict: bool,
    also: Sequence[str] = (),
    explain: bool = False,
    respell: bool = True,
) -> Recollection:
    """Find the records that answer `text`, or the fixes for the failure in `log`, and give the best of them.

    Unless `strict` is set, filters that leave nothing are relaxed, and the hits are flagged `broadened`.
    """
    query = Query(text, workspace.everywhere, respell=respell) if text else None
    if query and also:
        query.add_wordings([Query(each, workspace.everywhere) for each in also])
    for word, term in query.corrections.items() if query else ():
        workspace.warn(f"no memory has {word!r}, so a near spelling ({term}) was sought too")

    for tried in [criteria] if strict else _ever_looser(criteria):
        found, terms = _find(workspace, query, log, tried, limit)
        if found:
            break
    reports = reports_on(workspace.everywhere, (each.entry.id for each in found))
    if query or log:  # a search by filters alone has no scores, and gives the newest first
        at = criteria.as_of or workspace.now
        for each in found:
            each.factors |= priors(workspace, each.entry.record, reports.get(each.entry.id), at)
        if any(each.entry.is_linked for each in found):
            _favour_the_project(found)

    crowd = crowd_score(found)
    hits = [
        hit_from(workspace, each, reports.get(each.entry.id), is_sure=is_sure(query, each, crowd), explain=explain)
        for each in _best_first(workspace, found, tried, limit)
    ]
    if tried is not criteria:
        for hit in hits:
            hit.flags.append("broadened")
            hit.is_sure &= bool(query or log)  # with no words to go by, the filters were the whole question
    return Recollection(
        query=text or "",
        hits=hits,
        reason=None if hits else _why_nothing(workspace, query, log, criteria),
        sure=bool(hits) and hits[0].is_sure,
        unknown=query.unknown if query else [],
        terms=terms,
        synonyms={term: weight for each in query.synonyms.values() for term, weight in each.items()} if query else {},
        intent=query.intent if query else "",
        is_question=bool(query and query.is_question),
        is_for_error=log is not None,
    )


def _ever_looser(criteria: Criteria) -> Iterator[Criteria]:
    """Yield the criteria again and again: as they are, and then each time without one more of their filters."""
    yield criteria
    values = dict(vars(criteria))
    for names in _RELAXABLE:
        dropped = [values.pop(name, None) for name in names]
        if any(value not in (None, []) for value in dropped):
            yield Criteria(**values)


def _find(
    workspace: Workspace, query: Query | None, log: str | None, criteria: Criteria, limit: int
) -> tuple[list[Scored], dict[str, float]]:
    """Give the records that answer, in no order, and the terms that they were sought by."""
    catalog = workspace.everywhere
    if log is not None:
        from goldenfish.search.ranking.fixes import known_fixes  # a recall by words reads no log

        found, terms = known_fixes(catalog, log, query, criteria, limit, has_deadline=workspace.caller.has_deadline)
        return found, dict.fromkeys(terms, 1.0)
    if not query:
        newest = islice(criteria.stream(catalog, newest_first=True, to_search=True), min(limit, sys.maxsize))
        return [Scored(entry, {}) for entry in newest], {}
    similar = similarities(workspace, " ".join(each.text for each in query.wordings or [query]))
    return _follow_entities(catalog, query, criteria, search(catalog, query, criteria, limit, similar)), query.weights


def similarities(workspace: Workspace, text: str) -> dict[str, float] | None:
    """In hybrid recall, give each record's nearness to a text. A model that cannot be used gives a warning."""
    caller = workspace.caller
    model = os.path.expanduser(caller.environment.get("GOLDENFISH_EMBEDDINGS", ""))
    if not model or caller.has_deadline:
        return None
    # Nothing that is made from another store's records is kept in the project.
    cache = cache_for(workspace.store.root, caller.environment) if workspace.linked_shards else workspace.store
    try:
        from goldenfish.search.ranking.embeddings import nearness  # it loads numpy and ONNX Runtime

        return nearness(workspace.everywhere, cache, model, text, caller.progress)
    except ImportError:
        workspace.warn("GOLDENFISH_EMBEDDINGS is set, but the `semantic` extra is not installed, so recall is lexical")
    except Exception as error:  # the hub, the tokenizer and the runtime share no narrower class
        cause = str(error).strip().partition("\n")[0][:_LONGEST_CAUSE]
        workspace.warn(f"the embeddings model {model} cannot be used ({cause}), so recall is lexical")
    return None


def _why_nothing(workspace: Workspace, query: Query | None, log: str | None, criteria: Criteria) -> str:
    """Say why a search had no hit, and what to try."""
    if not workspace.everywhere.count(Selection()):
        return "The store is empty. Add to it with `fish learn` or `fish import`."
    if log is not None:
        return "No stored fix matches this error."
    everything = workspace.criteria(all=True)
    if query and not search(workspace.everywhere, query, everything, 1):
        return "No memory matches. Try other words."
    if criteria.narrows:
        return "No matching memory passes the filters. Loosen them, or add --all for the no longer valid."
    return "Only memories that are no longer valid match. --all shows them."


def _follow_entities(catalog: Catalog, query: Query, criteria: Criteria, found: list[Scored]) -> list[Scored]:
    """Return the hits, with the records that mention an entity one link away from one that the query names."""
    hits = {hit.entry.id: hit for hit in found}
    names = {name: analyze_query(name) for hit in found for name in ends(hit.entry.record)}
    named = {folded(name) for name, terms in names.items() if terms and query.weights.keys() >= set(terms)}
    # Aliases go first, so that the hop also starts from an entity's other names.
    for share, over_aliases in ((_ACROSS_AN_ALIAS, True), (_ACROSS_A_RELATION, False)):
        links = _best_links(hits.values(), named, aliases=over_aliases)
        for link, far_end in links:
            lent = share * link.score
            beyond = [entry.id for entry in catalog.mentioning([far_end]) if entry.id != link.entry.id]
            for entry in criteria.among(catalog, beyond, to_search=True):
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


def _best_first(workspace: Workspace, found: list[Scored], criteria: Criteria, limit: int) -> list[Scored]:
    """Give the best `limit` hits. Facts that contradict come together at the best one's place, the newest first.

    The project's own comes before another store's, however old it is. What only repeats a better hit is left out.
    """
    chosen: dict[str, Scored] = {}
    for hit in sorted(found, key=_merit, reverse=True):
        if len(chosen) >= limit:
            break
        if hit.parts and not hit.match and repeats(hit.entry, (each.entry for each in chosen.values())):
            continue
        contradicting = criteria.among(workspace.everywhere, [each.id for each in conflicts_of(workspace, hit.entry)])
        for entry in sorted([hit.entry, *contradicting], key=_precedence, reverse=True):
            if entry.id not in chosen:
                chosen[entry.id] = copy(hit)
                chosen[entry.id].entry = entry
    return list(chosen.values())[:limit]


def _merit(hit: Scored) -> tuple[bool, float, float, str]:
    """A `similar` fix comes after every `exact` one, whatever its score. Among equals the newest wins."""
    return hit.match != "similar", hit.score, seconds(hit.entry.record.created_at), hit.entry.id


def _precedence(entry: Entry) -> tuple[bool, float, float]:
    record = entry.record
    return not entry.is_linked, seconds(record.valid_from or record.created_at), seconds(record.created_at)


def _favour_the_project(found: list[Scored]) -> None:
    """Where both give the same answer, the project's comes first however much it has faded, unless it has failed."""
    own: dict[str, float] = {}
    for hit in found:
        if not hit.entry.is_linked and hit.factors.get("feedback", 1) >= 1 and "validity" not in hit.factors:
            own[_answer(hit)] = max(hit.score, own.get(_answer(hit), 0))
    for hit in found:
        if hit.entry.is_linked and hit.score:
            ceiling = min(hit.score, own.get(_answer(hit), hit.score))
            hit.factors["elsewhere"] = _FROM_ANOTHER_STORE * ceiling / hit.score


def _answer(hit: Scored) -> str:
    """Any two fixes that match a log exactly answer alike. Other records must have the same words."""
    return "exact" if hit.match == "exact" else content_key(hit.entry.record)


def load_hits(workspace: Workspace, hits: list[Hit], ttl: timedelta) -> None:
    """Keep hits in the Bubble, and so in the brief."""
    with workspace.writing():
        fresh = dict.fromkeys((hit.id for hit in hits), stamp(workspace.time + ttl))
        earlier = {
            id: until
            for id, until in workspace.bubble.loaded.items()
            if workspace.now < seconds(until) and id not in fresh
        }
        workspace.bubble.loaded = dict([*fresh.items(), *earlier.items()][:_MOST_LOADED])


def count_access(workspace: Workspace, records: list[Record]) -> None:
    """Note that some working notes were read. A read never fails or waits long for this."""
    ids = {record.id for record in records if record.kind == "note"}
    with suppress(OSError, GoldenfishError):
        workspace.live.count_reads(ids, workspace.stamp)
    if not ids or not any(note.id in ids for note in workspace.bubble.notes):
        return
    workspace.store.timeout = 1.0
    with suppress(OSError, GoldenfishError), workspace.writing():
        for note in workspace.bubble.notes:
            if note.id in ids:
                note.access_count, note.last_accessed_at = note.access_count + 1, workspace.stamp
