"""Flow 4, recollection: one search over all three layers, whose hits can be loaded into the Bubble for a while."""

from contextlib import suppress
from dataclasses import field
from datetime import timedelta

from goldenfish.catalog.criteria import Criteria
from goldenfish.catalog.keys import Selection
from goldenfish.errors import GoldenfishError
from goldenfish.recall.flags import flags_of, rivals_of
from goldenfish.recall.query import Query, read_query
from goldenfish.recall.search import search
from goldenfish.recall.signals import Scored
from goldenfish.recall.standing import Reports, reports_on, standing
from goldenfish.records.kinds import Fact, Record
from goldenfish.records.time import seconds, stamp
from goldenfish.records.values import NOT_IN_JSON, Json, Result, Value
from goldenfish.tank import Tank
from goldenfish.text.tokens import clip, count_tokens

_MOST_LOADED = 20
# The least that is worth showing of a best hit too long for the whole budget.
_SHORTEST_CLIP = 20
# When nothing passes the filters these are let go, one more at each try.
_RELAXABLE = (("since", "until"), ("tag",), ("entity",), ("scope",))


class Hit(Value):
    id: str
    rev: int
    kind: str
    layer: str
    title: str
    text: str
    score: float
    created_at: str | None
    path: str
    line: int | None
    ref: str | None
    session: str | None
    match: str | None
    worked: int
    failed: int
    branch: str | None
    flags: list[str]
    explain: Json | None
    record: Record = field(metadata=NOT_IN_JSON)


class Recollection(Result):
    query: str
    hits: list[Hit] = field(default_factory=list)
    omitted: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # Why there is no hit.
    reason: str | None = None
    # The search terms that the hits were found by, and whether they came from a log given as `error`.
    terms: set[str] = field(default_factory=set, metadata=NOT_IN_JSON)
    is_for_error: bool = field(default=False, metadata=NOT_IN_JSON)


def recollect(
    tank: Tank,
    text: str | None,
    log: str | None,
    criteria: Criteria,
    limit: int,
    *,
    strict: bool,
    explain: bool = False,
    respell: bool = True,
) -> Recollection:
    query = read_query(text, tank.everywhere, respell=respell) if text else None
    for word, term in query.corrections.items() if query and log is None else []:
        tank.warn(f"no memory has {word!r}, so a near spelling ({term}) was sought too")
    found, terms = _find(tank, query, log, criteria, limit)
    broadened = False
    for looser in [] if found or strict else _relaxed(criteria):
        found, terms = _find(tank, query, log, looser, limit)
        if found:
            criteria, broadened = looser, True
            break
    reports = reports_on(tank.everywhere, (hit.entry.id for hit in found))
    for hit in found if query or log else []:
        hit.factors |= standing(tank, hit.entry.record, reports.get(hit.entry.id), criteria.as_of or tank.now)
    found.sort(
        key=lambda hit: (hit.match != "similar", hit.score, seconds(hit.entry.record.created_at), hit.entry.id),
        reverse=True,
    )
    hits = [
        _hit(tank, each, reports.get(each.entry.id), explain) for each in _newest_first(tank, found, criteria, limit)
    ]
    for each in hits if broadened else []:
        each.flags.append("broadened")
    reason = None if hits else _why_nothing(tank, query, log, criteria)
    return Recollection(query=text or "", hits=hits, reason=reason, terms=terms, is_for_error=log is not None)


def _find(
    tank: Tank, query: Query | None, log: str | None, criteria: Criteria, limit: int
) -> tuple[list[Scored], set[str]]:
    catalog = tank.everywhere
    if log is not None:
        from goldenfish.recall.fixes import known_fixes

        return known_fixes(catalog, log, criteria)
    if not query:
        return [
            Scored(entry, {}) for entry in criteria.passing(catalog.find(criteria.selection(to_search=True)))
        ], set()
    similar = None
    if tank.caller.environment.get("GOLDENFISH_EMBEDDINGS") and not tank.caller.is_hurried:
        from goldenfish.recall.embeddings import similarities

        similar = similarities(tank, query.text)
    hits = search(catalog, query, criteria, limit, similar)
    if any(isinstance(record := hit.entry.record, Fact) and record.subject for hit in hits):
        from goldenfish.recall.hops import follow_entities

        hits = follow_entities(catalog, query, criteria, hits)
    return hits, set(query.weights)


def _relaxed(criteria: Criteria) -> list[Criteria]:
    looser = []
    values = dict(vars(criteria))
    for names in _RELAXABLE:
        if any([values.pop(name, None) not in (None, []) for name in names]):  # noqa: C419 (every name must be popped)
            looser.append(Criteria(**values))
    return looser


def _newest_first(tank: Tank, found: list[Scored], criteria: Criteria, limit: int) -> list[Scored]:
    """The best hits. Where facts contradict, they come together at the best one's place, the newest first."""
    chosen: dict[str, Scored] = {}
    for hit in found:
        if len(chosen) >= limit:
            break
        rivals = [rival.id for rival in rivals_of(tank, hit.entry)]
        group = criteria.passing(tank.everywhere.selected(rivals, criteria.selection())) if rivals else []
        for entry in sorted([hit.entry, *group], key=lambda entry: _recency(entry.record), reverse=True):
            chosen.setdefault(entry.id, Scored(entry, hit.parts, hit.factors, match=hit.match))
    return list(chosen.values())[:limit]


def _recency(record: Record) -> tuple[float, float]:
    return seconds(record.valid_from or record.created_at), seconds(record.created_at)


def _hit(tank: Tank, scored: Scored, reports: Reports | None, explain: bool) -> Hit:
    entry, record = scored.entry, scored.entry.record
    signals = {"signals": scored.parts, "factors": scored.factors}
    return Hit(
        id=entry.id,
        rev=record.rev,
        kind=record.kind,
        layer=entry.layer,
        title=record.headline(),
        text=record.body_text() or record.headline(),
        score=round(scored.score, 4),
        created_at=record.created_at,
        path=entry.head.path,
        line=entry.head.line,
        ref=record.ref,
        session=getattr(record, "session", None),
        match=scored.match,
        worked=reports.worked if reports else 0,
        failed=reports.failed if reports else 0,
        branch=entry.branch,
        flags=flags_of(tank, entry),
        explain={group: {k: round(v, 4) for k, v in values.items() if v} for group, values in signals.items()}
        if explain
        else None,
        record=record,
    )


def _why_nothing(tank: Tank, query: Query | None, log: str | None, criteria: Criteria) -> str:
    if not tank.everywhere.count(Selection()):
        return "The store is empty. Add to it with `fish learn` or `fish import`."
    if log is not None:
        return "No stored fix matches this error."
    everything = Criteria(now=criteria.now, config=criteria.config, all=True)
    if query and not search(tank.everywhere, query, everything, 1):
        return "No memory matches. Try other words."
    if criteria.narrows:
        return "No matching memory passes the filters. Loosen them, or add --all for the no longer valid."
    return "Only memories that are no longer valid match. --all shows them."


def fit_budget(result: Recollection, budget: int) -> None:
    """Keep the hits whose titles and texts fit, best first, and list the rest."""
    kept: list[Hit] = []
    for hit in result.hits:
        room = budget - count_tokens(hit.title)
        if not kept and not result.omitted and room >= _SHORTEST_CLIP:
            hit.text = clip(hit.text, room)
        if (cost := count_tokens(hit.text)) <= room:
            kept.append(hit)
            budget = room - cost
        else:
            result.omitted.append(hit.id)
    if result.hits and not kept:
        result.reason = "No hit fits the budget. Raise --budget."
    result.hits = kept


def load_hits(tank: Tank, hits: list[Hit], ttl: timedelta) -> None:
    """Keep hits in the Bubble, and so in the brief."""
    with tank.writing():
        fresh = dict.fromkeys((hit.id for hit in hits), stamp(tank.time + ttl))
        earlier = {
            id: until for id, until in tank.bubble.loaded.items() if tank.now < seconds(until) and id not in fresh
        }
        tank.bubble.loaded = dict([*fresh.items(), *earlier.items()][:_MOST_LOADED])


def count_access(tank: Tank, records: list[Record]) -> None:
    """Note that some of the Bubble's notes were read. A read never fails or waits long for this."""
    ids = {record.id for record in records if record.kind == "note"}
    if not ids or not any(note.id in ids for note in tank.bubble.notes):
        return
    tank.store.patience = 1.0
    with suppress(OSError, GoldenfishError), tank.writing():
        for note in tank.bubble.notes:
            if note.id in ids:
                note.access_count, note.last_accessed_at = note.access_count + 1, tank.stamp
