"""Flow 4, recollection: one search over all three layers, whose hits can be loaded into the Bubble for a while."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.kinds import Record
from goldenfish.core.records.time import seconds, stamp
from goldenfish.protocol.finding import best_first, favour_the_project, find, looser_criteria, why_nothing
from goldenfish.protocol.hits import Hit, Recollection, hit_from
from goldenfish.protocol.priors import priors, reports_on
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.criteria import Criteria
from goldenfish.search.ranking.certainty import crowd_score, is_sure
from goldenfish.search.ranking.query import read_query

_MOST_LOADED = 20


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
    query = read_query(text, workspace.everywhere, also=also, respell=respell) if text else None
    if query:
        for word, term in query.corrections.items():
            workspace.warn(f"no memory has {word!r}, so a near spelling ({term}) was sought too")

    found, terms = find(workspace, query, log, criteria, limit)
    is_broadened = False
    if not found and not strict:
        for looser in looser_criteria(criteria):
            found, terms = find(workspace, query, log, looser, limit)
            if found:
                criteria, is_broadened = looser, True
                break

    reports = reports_on(workspace.everywhere, (each.entry.id for each in found))
    if query or log:  # a search by filters alone has no scores, and gives the newest first
        for each in found:
            each.factors |= priors(
                workspace, each.entry.record, reports.get(each.entry.id), criteria.as_of or workspace.now
            )
        if any(each.entry.is_linked for each in found):
            favour_the_project(found)

    best = best_first(workspace, found, criteria, limit)
    crowd = crowd_score(found)
    hits = [
        hit_from(workspace, each, reports.get(each.entry.id), is_sure=is_sure(query, each, crowd), explain=explain)
        for each in best
    ]
    if is_broadened:
        for hit in hits:
            hit.flags.append("broadened")
            # With no words to go by, the filters were the whole question.
            hit.is_sure &= bool(query or log)
    reason = None if hits else why_nothing(workspace, query, log, criteria)
    return Recollection(
        query=text or "",
        hits=hits,
        reason=reason,
        sure=bool(hits) and hits[0].is_sure,
        unknown=query.unknown if query else [],
        terms=terms,
        asked=query,
        is_for_error=log is not None,
    )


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
