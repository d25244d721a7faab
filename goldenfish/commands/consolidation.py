"""Consolidation: tidying that no other command does unasked. In the Castle it invalidates, and never discards."""

import io
from collections.abc import Container, Hashable
from dataclasses import field
from typing import Annotated
from unicodedata import normalize

from goldenfish.commands.base import Commands, command
from goldenfish.core.records.kinds import KNOWLEDGE, Note, Page, Record, Summary
from goldenfish.core.records.revisions import Revision, distinct
from goldenfish.core.records.time import parse_duration, seconds
from goldenfish.core.records.values import Json, Result, Value
from goldenfish.protocol.castle.anchors import is_stale
from goldenfish.protocol.castle.contradictions import contradicting, setting_in
from goldenfish.protocol.castle.flags import has_vanished
from goldenfish.protocol.castle.knowledge import labels_added, superseded
from goldenfish.protocol.flows.overflow import sweep_notes
from goldenfish.protocol.gravel.snapshots import prunable
from goldenfish.protocol.gravel.summaries import Summarizer, refreshed_summaries
from goldenfish.protocol.upkeep.erasure import confirm_in_files, scrub_tombstoned
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.criteria import Criteria
from goldenfish.search.entry import Entry, is_due, why_invalid
from goldenfish.search.keys import ERASED, NEGATIONS, PINNED, Selection, claim_key, key
from goldenfish.store import formats
from goldenfish.store.formats import Contents, merge
from goldenfish.store.state import JOURNAL
from goldenfish.store.store import Store, by_home

_FILLER = frozenset(("a", "an", "the", "please", "really", "actually"))
_FIRST_WIDTH_FORM = "\uff00"
_WIDE_STOPS = str.maketrans("", "", "`、。")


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


class ConsolidationCommands(Commands):
    @command
    def consolidate(
        self,
        *,
        dry_run: Annotated[bool, "Show the plan and change nothing."] = False,
        fold: Annotated[bool, "Also move the journal into the named files."] = False,
    ) -> Consolidation:
        """Merge duplicates, retire the expired, refresh summaries, and report contradictions and stale records."""
        workspace = self._workspace()
        if fold and not workspace.store.is_on_trunk:
            workspace.warn(
                "folding off the trunk changes the named files, which can conflict when this branch is merged"
            )
        return consolidate(workspace, dry_run=dry_run, folding=fold)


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


def consolidate(workspace: Workspace, *, dry_run: bool, folding: bool) -> Consolidation:
    summarize = Summarizer(workspace)
    if dry_run:
        summarize.command = ""
        result = _plan(workspace, summarize).result
        result.dry_run = True
        result.folded = fold(workspace, dry_run=True) if folding else []
        return result
    if summarize.command:  # a rehearsal, so that a slow model is asked before the lock is taken
        _plan(workspace, summarize)
    with workspace.writing():
        plan = _plan(workspace, summarize)
        _carry_out(workspace, plan)
        plan.result.folded = fold(workspace, dry_run=False) if folding else []
    return plan.result


def _carry_out(workspace: Workspace, plan: _Plan) -> None:
    merged = workspace.stored.get_many(
        id for group in plan.result.merged for id in (group["kept"], *group["duplicates"])
    )
    confirm_in_files(workspace, [entry.as_filed() for entry in (*merged.values(), *plan.discarded)])
    workspace.save(plan.changed)
    ids = {entry.id for entry in plan.discarded}
    paths = {revision.path for entry in plan.discarded for revision in entry.revisions}
    workspace.store.delete_revisions(paths, lambda revision: revision.id in ids)
    sweep_notes(workspace)


def _plan(workspace: Workspace, summarize: Summarizer) -> _Plan:
    result = Consolidation(dry_run=False)
    survey = _survey(workspace)
    changed = _merge_duplicates(workspace, survey.alike, result)
    merged_away = {id for group in result.merged for id in group["duplicates"]}
    result.contradictions = _contradictions(workspace, [id for id in survey.disputable if id not in merged_away])
    result.stale = [id for id in survey.stale if id not in merged_away]
    changed += _close_scopes(workspace, result)
    promoted = _settle_due_notes(workspace, result)
    old = _past_retention(workspace)
    result.pruned = [entry.id for entry in old if entry.record.kind != "turn"]
    summaries = refreshed_summaries(
        workspace, summarize, {*merged_away, *survey.withholding, *(entry.id for entry in old)}
    )
    result.summaries = [summary.id for summary in summaries]
    return _Plan(result=result, changed=[*changed, *promoted, *summaries], discarded=old)


def _survey(workspace: Workspace) -> _Survey:
    """Read all valid knowledge once, keeping only ids and hashes, so that a large store takes little memory."""
    wordings, claims = _Repeats(), _Repeats()
    triples, settings, stale, withholding = [], [], [], []
    for entry in Criteria(now=workspace.now, config=workspace.config, kind=list(KNOWLEDGE)).stream(workspace.stored):
        if _may_be_merged(entry):
            wordings.add(entry.id, likeness(entry.record))
        if claim := claim_key(entry):
            claims.add(entry.id, claim)
        if getattr(entry.record, "subject", None):
            triples.append(entry.id)
        elif entry.record.kind == "fact" and setting_in(entry.record.body_text()):
            settings.append(entry.id)
        if has_vanished(workspace, entry) or is_stale(workspace.store.project, entry.record):
            stale.append(entry.id)
        if entry.withheld:
            withholding.append(entry.id)
    disputable = list(dict.fromkeys([*claims.ids, *settings]))
    if workspace.stored.values("alias"):  # a triple may then contradict one whose subject has another name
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
    """A record with conflicting revisions is left alone, and so is one that a person has restored."""
    return len(entry.heads) == 1 and not any(revision.record.superseded_by for revision in entry.revisions)


def _merge_duplicates(workspace: Workspace, ids: list[str], result: Consolidation) -> list[Record]:
    entries = workspace.stored.get_many(ids)
    changed = []
    for original, *repeats in duplicate_groups(
        [entries[id].record for id in ids], set(workspace.stored.values("target"))
    ):
        kept = original
        for repeat in repeats:
            kept = kept.but(**labels_added(kept, repeat))
        if kept != original:
            changed.append(workspace.revise(kept))
        changed += [superseded(workspace, repeat, kept.id, workspace.stamp) for repeat in repeats]
        result.merged.append({"kept": kept.id, "duplicates": [repeat.id for repeat in repeats]})
    return changed


def _contradictions(workspace: Workspace, ids: list[str]) -> list[list[str]]:
    """Groups of facts that contradict, each newest first."""
    groups, seen = [], set[str]()
    for id in ids:
        entry = None if id in seen else workspace.stored.get(id)
        if entry and (others := list(contradicting(workspace, entry))):
            group = sorted([entry, *others], key=lambda each: -seconds(each.record.created_at))
            groups.append([each.id for each in group])
            seen.update(groups[-1])
    return groups


def _close_scopes(workspace: Workspace, result: Consolidation) -> list[Record]:
    """Close the scopes that have run out."""
    scopes = [scope for scope in workspace.scopes() if scope.status != "closed" and why_invalid(scope, workspace.now)]
    result.retired += [scope.id for scope in scopes]
    return [workspace.revise(scope, status="closed") for scope in scopes]


def _settle_due_notes(workspace: Workspace, result: Consolidation) -> list[Record]:
    """Give the next revisions of the stored notes that are promoted or retired. The Bubble's own are swept later.

    A retired note stays until `retention.notes`, since the clock may be wrong. Its revision shows that it was reported.
    """
    due = [note for note in workspace.catalog.live(Note) if is_due(note, workspace.now)]
    keeping = [note for note in due if workspace.config.keeps_note(note)]
    retiring = [note for note in due if note not in keeping and seconds(note.updated_at) < seconds(note.expires_at)]
    result.promoted = [note.id for note in keeping]
    result.retired += [note.id for note in retiring]
    changed = [*(note.but(expires_at=None) for note in keeping), *retiring]
    return [workspace.revise(note) for note in changed if not workspace.bubble.holds(note.id)]


def _past_retention(workspace: Workspace) -> list[Entry]:
    old = prunable(workspace)
    for kind, age in (("page", workspace.config.retention_pages), ("note", workspace.config.retention_notes)):
        if age:
            until = workspace.now - parse_duration(age, f"retention.{kind}s").total_seconds()
            old += workspace.stored.find(Selection(having=[[key("kind", kind)]], without=[ERASED, PINNED], until=until))
    return old + workspace.stored.having(*(key("page", entry.id) for entry in old if isinstance(entry.record, Page)))


def is_due_for_consolidation(workspace: Workspace) -> bool:
    """Enough has been added since the summaries were last generated."""
    last = max((seconds(each.updated_at) for each in workspace.stored.live(Summary) if each.generated), default=None)
    added = Selection(having=[[key("kind", kind) for kind in (*KNOWLEDGE, "turn")]], since=last and last + 0.001)
    return workspace.stored.count(added) >= workspace.config.consolidate_due_after


# Duplicates: the same words in the same order, but for capitals, width, spacing, stops and fillers. A similarity
# score cannot tell a harmless extra word from a changed name, number or negation, so none is used.


def duplicate_groups(records: list[Record], proven: Container[str]) -> list[list[Record]]:
    """Return the groups of two or more duplicates, each with the record to keep first.

    That is one with a ref, a pin or feedback (its id is in `proven`), or else the oldest.
    """
    groups: dict[object, list[Record]] = {}
    for record in records:
        groups.setdefault(likeness(record), []).append(record)

    def best_first(record: Record) -> tuple[bool, bool, bool, float, str]:
        return not record.ref, not record.pinned, record.id not in proven, seconds(record.created_at), record.id

    return [sorted(group, key=best_first) for group in groups.values() if _can_be_merged(group)]


def _can_be_merged(group: list[Record]) -> bool:
    """Records with two different refs stay apart, however alike: their author means them to be two."""
    return len(group) > 1 and len({record.ref for record in group} - {None}) <= 1


def likeness(record: Record) -> Hashable:
    """Return what two records have in common if they are duplicates."""
    setting = (record.kind, record.scope, record.valid_from, record.valid_until, getattr(record, "status", None))
    return setting, tuple((name, _wording(text)) for name, text in record.parts())


def _wording(text: str) -> str:
    if not text.isascii():
        # Only full-width and half-width forms are folded. NFKC on the rest would make x² into x2.
        text = "".join(normalize("NFKC", sign) if sign >= _FIRST_WIDTH_FORM else sign for sign in text)
    words = [_plain(word) for word in normalize("NFC", text).translate(_WIDE_STOPS).split()]
    return " ".join(word for word in words if word not in _FILLER)


def _plain(word: str) -> str:
    """Drop a word's capital and the stop after it, except where they carry meaning: `MB`, `-V`, `A`, `..`, `No,`."""
    bare = word.rstrip(".,;!")
    if any(map(str.isalnum, bare)) and bare.lower() not in NEGATIONS:
        word = bare
    is_capitalised = word.istitle() and word[0].isalpha() and len(word) > 1
    return word.lower() if is_capitalised else word


# Folding: the journal's files move into the named files


def journal_files(workspace: Workspace) -> list[str]:
    return list(workspace.store.record_files((JOURNAL,)))


def fold(workspace: Workspace, *, dry_run: bool) -> list[str]:
    """Give the files that were folded. One with a line that cannot be read stays where it is."""
    store = workspace.store
    folded, revisions = [], []
    for path in journal_files(workspace):
        contents = store.contents(path)
        if not contents.unread:
            folded.append(path)
            revisions += [revision.fresh() for revision in contents.revisions]
    if dry_run:
        return folded
    for home, arriving in by_home(distinct(revisions)).items():
        _add_once(store, home, arriving)
    del revisions
    store.remove(folded)
    scrub_tombstoned(workspace)
    return folded


def _add_once(store: Store, path: str, revisions: list[Revision]) -> None:
    """Add the revisions that the file lacks. It has some already if an earlier fold was cut short."""
    if not store.is_plain_log(path):
        arriving = Contents(path=path, revisions=revisions)
        store.change(path, lambda data: formats.render(merge(formats.parse(path, data), arriving)))
        return
    lines = dict.fromkeys(revision.as_line() + b"\n" for revision in revisions)
    for line in io.BytesIO(store.read(path) or b""):
        lines.pop(line, None)
    if lines:
        store.append(path, b"".join(lines))
