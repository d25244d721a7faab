"""Flow 4, recollection: one search over all three layers, whose hits can be loaded into the Bubble for a while."""

from contextlib import suppress
from datetime import timedelta

from goldenfish.catalog.criteria import Criteria
from goldenfish.errors import GoldenfishError
from goldenfish.recall.certainty import crowd_score, is_sure
from goldenfish.recall.finding import find, looser_criteria, why_nothing
from goldenfish.recall.hits import Hit, Recollection, hit_from
from goldenfish.recall.ordering import best_first
from goldenfish.recall.query import read_query
from goldenfish.recall.standing import reports_on, standing
from goldenfish.records.kinds import Record
from goldenfish.records.time import seconds, stamp
from goldenfish.tank import Tank

_MOST_LOADED = 20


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
    """Find the records that answer `text`, or the fixes for the failure in `log`, and give the best of them.

    Unless `strict` is set, filters that leave nothing are relaxed, and the hits are flagged `broadened`.
    """
    query = read_query(text, tank.everywhere, respell=respell) if text else None
    if query:
        for word, term in query.corrections.items():
            tank.warn(f"no memory has {word!r}, so a near spelling ({term}) was sought too")

    found, terms = find(tank, query, log, criteria, limit)
    is_broadened = False
    if not found and not strict:
        for looser in looser_criteria(criteria):
            found, terms = find(tank, query, log, looser, limit)
            if found:
                criteria, is_broadened = looser, True
                break

    reports = reports_on(tank.everywhere, (each.entry.id for each in found))
    if query or log:  # a search by filters alone has no scores, and gives the newest first
        for each in found:
            each.factors |= standing(tank, each.entry.record, reports.get(each.entry.id), criteria.as_of or tank.now)
        if any(each.entry.is_linked for each in found):
            from goldenfish.recall.elsewhere import favour_the_project

            favour_the_project(found)

    best = best_first(tank, found, criteria, limit)
    crowd = crowd_score(found)
    hits = [
        hit_from(tank, each, reports.get(each.entry.id), is_sure=is_sure(query, each, crowd), explain=explain)
        for each in best
    ]
    if is_broadened:
        for hit in hits:
            hit.flags.append("broadened")
            # With no words to go by, the filters were the whole question.
            hit.is_sure &= bool(query or log)
    reason = None if hits else why_nothing(tank, query, log, criteria)
    return Recollection(
        query=text or "",
        hits=hits,
        reason=reason,
        sure=bool(hits) and hits[0].is_sure,
        unknown=query.unknown if query else [],
        terms=terms,
        is_for_error=log is not None,
    )


def load_hits(tank: Tank, hits: list[Hit], ttl: timedelta) -> None:
    """Keep hits in the Bubble, and so in the brief."""
    with tank.writing():
        fresh = dict.fromkeys((hit.id for hit in hits), stamp(tank.time + ttl))
        earlier = {
            id: until for id, until in tank.bubble.loaded.items() if tank.now < seconds(until) and id not in fresh
        }
        tank.bubble.loaded = dict([*fresh.items(), *earlier.items()][:_MOST_LOADED])


def count_access(tank: Tank, records: list[Record]) -> None:
    """Note that some working notes were read. A read never fails or waits long for this."""
    ids = {record.id for record in records if record.kind == "note"}
    with suppress(OSError, GoldenfishError):
        tank.live.count_reads(ids, tank.stamp)
    if not ids or not any(note.id in ids for note in tank.bubble.notes):
        return
    tank.store.patience = 1.0
    with suppress(OSError, GoldenfishError), tank.writing():
        for note in tank.bubble.notes:
            if note.id in ids:
                note.access_count, note.last_accessed_at = note.access_count + 1, tank.stamp
