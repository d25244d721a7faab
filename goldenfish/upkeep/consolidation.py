"""Consolidation: tidying that no other command does unasked. In the Castle it invalidates, and never discards."""

from collections.abc import Hashable
from dataclasses import field

from goldenfish.bubble.notes import sweep_notes
from goldenfish.castle.anchors import is_stale
from goldenfish.castle.contradictions import contradicting
from goldenfish.castle.duplicates import duplicate_groups, likeness
from goldenfish.castle.knowledge import labels_added, superseded
from goldenfish.castle.settings import setting_in
from goldenfish.catalog.criteria import Criteria
from goldenfish.catalog.entry import Entry
from goldenfish.catalog.keys import ERASED, PINNED, Selection, claim_key, key
from goldenfish.catalog.validity import is_due, lapse
from goldenfish.gravel.summaries import refreshed_summaries
from goldenfish.gravel.summarizer import Summarizer
from goldenfish.recall.flags import has_vanished
from goldenfish.records.kinds import KNOWLEDGE, Note, Page, Record, Summary
from goldenfish.records.time import parse_duration, seconds
from goldenfish.records.values import Json, Result, Value
from goldenfish.session.snapshots import prunable
from goldenfish.tank import Tank
from goldenfish.upkeep.folding import fold
from goldenfish.upkeep.verification import confirm_in_files


class Consolidation(Result):
    """Each list has ids, except `folded`, which has paths. `contradictions` and `stale` are only reported."""

    dry_run: bool
    merged: list[Json] = field(default_factory=list)
    retired: list[str] = field(default_factory=list)
    promoted: list[str] = field(default_factory=list)
    pruned: list[str] = field(default_factory=list)
    summaries: list[str] = field(default_factory=list)
    folded: list[str] = field(default_factory=list)
    contradictions: list[list[str]] = field(default_factory=list)
    stale: list[str] = field(default_factory=list)


class _Survey(Value):
    """The ids of the knowledge that is worth a closer look."""

    alike: list[str]
    disputable: list[str]
    stale: list[str]
    # Those with an erased text in their history. A summary of them would not be served until that is removed.
    withholding: list[str]


class _Plan(Value):
    """The report, the records to write, and what Gravel discards."""

    result: Consolidation
    changed: list[Record]
    discarded: list[Entry]


def consolidate(tank: Tank, *, dry_run: bool, folding: bool) -> Consolidation:
    summarize = Summarizer(tank)
    if dry_run:
        summarize.command = ""
        result = _plan(tank, summarize).result
        result.dry_run = True
        result.folded = fold(tank, dry_run=True) if folding else []
        return result
    if summarize.command:  # a rehearsal, so that a slow model is asked before the lock is taken
        _plan(tank, summarize)
    with tank.writing():
        plan = _plan(tank, summarize)
        _carry_out(tank, plan)
        plan.result.folded = fold(tank, dry_run=False) if folding else []
    return plan.result


def _carry_out(tank: Tank, plan: _Plan) -> None:
    merged = tank.stored.get_many(id for group in plan.result.merged for id in (group["kept"], *group["duplicates"]))
    confirm_in_files(tank, [entry.as_filed() for entry in (*merged.values(), *plan.discarded)])
    tank.save(plan.changed)
    ids = {entry.id for entry in plan.discarded}
    paths = {revision.path for entry in plan.discarded for revision in entry.revisions}
    tank.store.delete_revisions(paths, lambda revision: revision.id in ids)
    sweep_notes(tank)


def _plan(tank: Tank, summarize: Summarizer) -> _Plan:
    result = Consolidation(dry_run=False)
    survey = _survey(tank)
    changed = _merge_duplicates(tank, survey.alike, result)
    merged_away = {id for group in result.merged for id in group["duplicates"]}
    result.contradictions = _contradictions(tank, [id for id in survey.disputable if id not in merged_away])
    result.stale = [id for id in survey.stale if id not in merged_away]
    changed += _close_scopes(tank, result)
    promoted, expired = _settle_due_notes(tank, result)
    old = _past_retention(tank)
    result.pruned = [entry.id for entry in old if entry.record.kind != "turn"]
    summaries = refreshed_summaries(tank, summarize, {*merged_away, *survey.withholding, *(entry.id for entry in old)})
    result.summaries = [summary.id for summary in summaries]
    return _Plan(result=result, changed=[*changed, *promoted, *summaries], discarded=[*expired, *old])


def _survey(tank: Tank) -> _Survey:
    """Read all valid knowledge once, keeping only ids and hashes, so that a large store takes little memory."""
    wordings, claims = _Repeats(), _Repeats()
    triples, settings, stale, withholding = [], [], [], []
    for entry in Criteria(now=tank.now, config=tank.config, kind=list(KNOWLEDGE)).stream(tank.stored):
        if _may_be_merged(entry):
            wordings.add(entry.id, likeness(entry.record))
        if claim := claim_key(entry):
            claims.add(entry.id, claim)
        if getattr(entry.record, "subject", None):
            triples.append(entry.id)
        elif entry.record.kind == "fact" and setting_in(entry.record.body_text()):
            settings.append(entry.id)
        if has_vanished(tank, entry) or is_stale(tank.store.project, entry.record):
            stale.append(entry.id)
        if entry.withheld:
            withholding.append(entry.id)
    disputable = list(dict.fromkeys([*claims.ids, *settings]))
    if tank.stored.values("alias"):  # a triple may then contradict one whose subject has another name
        disputable = list(dict.fromkeys(disputable + triples))
    return _Survey(alike=list(wordings.ids), disputable=disputable, stale=stale, withholding=withholding)


class _Repeats:
    """Collects the ids whose key, going by its hash, some other id has too."""

    def __init__(self) -> None:
        self._first: dict[int, str] = {}
        self.ids: dict[str, None] = {}

    def add(self, id: str, key: Hashable) -> None:
        first = self._first.setdefault(hash(key), id)
        if first != id:
            self.ids |= {first: None, id: None}


def _may_be_merged(entry: Entry) -> bool:
    """A record with rival revisions is left alone, and so is one that a person has restored."""
    return len(entry.heads) == 1 and not any(revision.record.superseded_by for revision in entry.revisions)


def _merge_duplicates(tank: Tank, ids: list[str], result: Consolidation) -> list[Record]:
    entries = tank.stored.get_many(ids)
    changed = []
    for original, *repeats in duplicate_groups([entries[id].record for id in ids], set(tank.stored.values("target"))):
        kept = original
        for repeat in repeats:
            kept = kept.but(**labels_added(kept, repeat))
        if kept != original:
            changed.append(tank.revise(kept))
        changed += [superseded(tank, repeat, kept.id, tank.stamp) for repeat in repeats]
        result.merged.append({"kept": kept.id, "duplicates": [repeat.id for repeat in repeats]})
    return changed


def _contradictions(tank: Tank, ids: list[str]) -> list[list[str]]:
    """Groups of facts that contradict, each newest first."""
    groups, seen = [], set[str]()
    for id in ids:
        entry = None if id in seen else tank.stored.get(id)
        if entry and (rivals := list(contradicting(tank, entry))):
            group = sorted([entry, *rivals], key=lambda each: -seconds(each.record.created_at))
            groups.append([each.id for each in group])
            seen.update(groups[-1])
    return groups


def _close_scopes(tank: Tank, result: Consolidation) -> list[Record]:
    """Close the scopes that have run out."""
    scopes = [scope for scope in tank.scopes() if scope.status != "closed" and lapse(scope, tank.now)]
    result.retired += [scope.id for scope in scopes]
    return [tank.revise(scope, status="closed") for scope in scopes]


def _settle_due_notes(tank: Tank, result: Consolidation) -> tuple[list[Record], list[Entry]]:
    """Give the stored notes that are promoted, and those that are dropped. The Bubble's own are swept later."""
    due = [note for note in tank.catalog.live(Note) if is_due(note, tank.now)]
    keeping = [note for note in due if tank.config.keeps_note(note)]
    result.promoted = [note.id for note in keeping]
    dropped = [note.id for note in due if note.id not in result.promoted]
    result.retired += dropped
    in_bubble = {note.id for note in tank.bubble.notes}
    promoted: list[Record] = [tank.revise(note, expires_at=None) for note in keeping if note.id not in in_bubble]
    return promoted, list(tank.stored.get_many(dropped).values())


def _past_retention(tank: Tank) -> list[Entry]:
    old = prunable(tank)
    for kind, age in (("page", tank.config.retention_pages), ("note", tank.config.retention_notes)):
        if age:
            until = tank.now - parse_duration(age, f"retention.{kind}s").total_seconds()
            old += tank.stored.find(Selection(having=[[key("kind", kind)]], without=[ERASED, PINNED], until=until))
    return old + tank.stored.having(*(key("page", entry.id) for entry in old if isinstance(entry.record, Page)))


def is_due_for_consolidation(tank: Tank) -> bool:
    """Enough has been added since the summaries were last generated."""
    last = max((seconds(each.updated_at) for each in tank.stored.live(Summary) if each.generated), default=None)
    added = Selection(having=[[key("kind", kind) for kind in (*KNOWLEDGE, "turn")]], since=last and last + 0.001)
    return tank.stored.count(added) >= tank.config.consolidate_due_after
