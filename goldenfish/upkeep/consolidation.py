"""Consolidation: tidying that no other command does unasked. In the Castle it invalidates, and never discards."""

from dataclasses import field

from goldenfish.bubble.notes import sweep_notes
from goldenfish.castle.anchors import is_stale
from goldenfish.castle.contradictions import contradicting
from goldenfish.castle.duplicates import duplicate_groups
from goldenfish.castle.knowledge import labels_added, superseded
from goldenfish.catalog.criteria import Criteria
from goldenfish.catalog.entry import Entry
from goldenfish.catalog.keys import Selection, claim_key, key
from goldenfish.catalog.validity import is_due, is_worth_keeping, lapse
from goldenfish.gravel.summaries import refreshed_summaries
from goldenfish.gravel.summarizer import Summarizer
from goldenfish.records.kinds import KNOWLEDGE, Note, Page, Record, Scope, Summary
from goldenfish.records.time import parse_duration, seconds
from goldenfish.records.values import Json, Result
from goldenfish.session.snapshots import prunable
from goldenfish.tank import Tank
from goldenfish.upkeep.folding import fold
from goldenfish.upkeep.verification import confirm_in_files


class Consolidation(Result):
    """Ids, but for `folded`, which has paths. `contradictions` and `stale` are only reported."""

    dry_run: bool
    merged: list[Json] = field(default_factory=list)
    retired: list[str] = field(default_factory=list)
    promoted: list[str] = field(default_factory=list)
    pruned: list[str] = field(default_factory=list)
    summaries: list[str] = field(default_factory=list)
    folded: list[str] = field(default_factory=list)
    contradictions: list[list[str]] = field(default_factory=list)
    stale: list[str] = field(default_factory=list)


def consolidate(tank: Tank, *, dry_run: bool, folding: bool) -> Consolidation:
    summarize = Summarizer(tank)
    if dry_run or summarize.command:
        result, _, _ = _plan(tank, summarize, dry_run)
        if dry_run:
            result.folded = fold(tank, dry_run=True) if folding else []
            return result
    with tank.writing():
        result, changed, discarded = _plan(tank, summarize, dry_run)
        merged = tank.stored.get_many(id for group in result.merged for id in (group["kept"], *group["duplicates"]))
        confirm_in_files(tank, [*merged.values(), *discarded])
        tank.save(changed)
        ids = {entry.id for entry in discarded}
        paths = {revision.path for entry in discarded for revision in entry.revisions}
        tank.store.delete_revisions(paths, lambda revision: revision.id in ids)
        sweep_notes(tank)
        result.folded = fold(tank, dry_run=False) if folding else []
    return result


def _plan(tank: Tank, summarize: Summarizer, dry_run: bool) -> tuple[Consolidation, list[Record], list[Entry]]:
    """The report, the records to write, and what Gravel discards."""
    result = Consolidation(dry_run=dry_run)
    criteria = Criteria(now=tank.now, config=tank.config, kind=list(KNOWLEDGE))
    knowledge = criteria.passing(tank.stored.find(criteria.selection()))
    changed = _merge_duplicates(tank, [entry.record for entry in knowledge if _may_be_merged(entry)], result)
    merged_away = {id for group in result.merged for id in group["duplicates"]}
    knowledge = [entry for entry in knowledge if entry.id not in merged_away]
    result.contradictions = _contradictions(tank, knowledge)
    result.stale = [entry.id for entry in knowledge if is_stale(tank.store.project, entry.record)]
    retiring, expired = _retire(tank, result)
    old = _past_retention(tank)
    result.pruned = [entry.id for entry in old if entry.record.kind != "turn"]
    if dry_run:
        summarize.command = ""
    summaries = refreshed_summaries(tank, summarize, merged_away | {entry.id for entry in old})
    result.summaries = [summary.id for summary in summaries]
    return result, [*changed, *retiring, *summaries], [*expired, *old]


def _may_be_merged(entry: Entry) -> bool:
    """Not one with rivals, nor one that a person has restored."""
    return len(entry.heads) == 1 and not any(revision.record.superseded_by for revision in entry.revisions)


def _merge_duplicates(tank: Tank, records: list[Record], result: Consolidation) -> list[Record]:
    changed = []
    for original, *repeats in duplicate_groups(records, set(tank.stored.values("target"))):
        kept = original
        for repeat in repeats:
            kept = kept.but(**labels_added(kept, repeat))
        changed += [tank.revise(kept)] if kept != original else []
        changed += [superseded(tank, repeat, kept.id, tank.stamp) for repeat in repeats]
        result.merged.append({"kept": kept.id, "duplicates": [repeat.id for repeat in repeats]})
    return changed


def _contradictions(tank: Tank, knowledge: list[Entry]) -> list[list[str]]:
    """Groups of facts that contradict, each newest first."""
    claims: dict[str | None, list[Entry]] = {}
    for entry in knowledge:
        claims.setdefault(claim_key(entry), []).append(entry)
    aliased = bool(tank.stored.values("alias"))
    suspects = [
        e for claim, group in claims.items() for e in group if claim and (len(group) > 1 or (aliased and "\n" in claim))
    ]
    groups, seen = [], set[str]()
    for entry in suspects:
        if entry.id not in seen and (rivals := list(contradicting(tank, entry))):
            group = sorted([entry, *rivals], key=lambda each: -seconds(each.record.created_at))
            groups.append([each.id for each in group])
            seen.update(groups[-1])
    return groups


def _retire(tank: Tank, result: Consolidation) -> tuple[list[Record], list[Entry]]:
    """Close scopes that have run out, and promote or drop the notes that are due."""
    scopes = [scope for scope in tank.stored.live(Scope) if scope.status != "closed" and lapse(scope, tank.now)]
    due = [note for note in tank.catalog.live(Note) if is_due(note, tank.now)]
    keeping = [note for note in due if is_worth_keeping(note, tank.config)]
    result.promoted = [note.id for note in keeping]
    result.retired = [record.id for record in (*scopes, *due) if record.id not in result.promoted]
    in_bubble = {note.id for note in tank.bubble.notes}
    changed: list[Record] = [tank.revise(scope, status="closed") for scope in scopes]
    changed += [tank.revise(note, expires_at=None) for note in keeping if note.id not in in_bubble]
    return changed, list(tank.stored.get_many(note.id for note in due if note.id not in result.promoted).values())


def _past_retention(tank: Tank) -> list[Entry]:
    old = prunable(tank)
    for kind, age in (("page", tank.config.retention_pages), ("note", tank.config.retention_notes)):
        if age:
            until = tank.now - parse_duration(age, f"retention.{kind}s").total_seconds()
            old += [
                e for e in tank.stored.find(Selection(having=[[key("kind", kind)]], until=until)) if not e.record.pinned
            ]
    return old + tank.stored.having(*(key("page", entry.id) for entry in old if isinstance(entry.record, Page)))


def is_due_for_consolidation(tank: Tank) -> bool:
    """Enough has been added since the summaries were last generated."""
    last = max((seconds(each.updated_at) for each in tank.stored.live(Summary) if each.generated), default=None)
    added = Selection(having=[[key("kind", kind) for kind in (*KNOWLEDGE, "turn")]], since=last and last + 0.001)
    return tank.stored.count(added) >= tank.config.consolidate_due_after
