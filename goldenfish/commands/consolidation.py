"""Consolidation: tidying that no other command does unasked. In the Castle it invalidates, and never discards."""

import io
from collections import Counter
from collections.abc import Hashable
from contextlib import nullcontext
from typing import Annotated
from unicodedata import normalize

from goldenfish.commands.base import Commands, command
from goldenfish.core.records.kinds import KNOWLEDGE, Note, Page, Record
from goldenfish.core.records.revisions import Revision, distinct
from goldenfish.core.records.time import parse_duration, seconds
from goldenfish.core.records.values import Json, Result
from goldenfish.protocol.castle.anchors import is_stale
from goldenfish.protocol.castle.contradictions import contradicting, setting_in
from goldenfish.protocol.castle.knowledge import labels_added, superseded
from goldenfish.protocol.flows.overflow import sweep_notes
from goldenfish.protocol.gravel.snapshots import prunable
from goldenfish.protocol.gravel.summaries import Summarizer, refreshed_summaries
from goldenfish.protocol.trust import has_vanished
from goldenfish.protocol.upkeep.erasure import confirm_in_files, scrub_tombstoned
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import Entry, is_due, why_invalid
from goldenfish.search.keys import ALIAS, ERASED, NEGATIONS, PINNED, Selection, claim_key, key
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
    merged: list[Json] = []
    retired: list[str] = []
    promoted: list[str] = []
    pruned: list[str] = []
    summaries: list[str] = []
    folded: list[str] = []
    contradictions: list[list[str]] = []
    stale: list[str] = []


class ConsolidationCommands(Commands):
    @command("fish consolidate --dry-run", "fish consolidate --fold")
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
        summarize = Summarizer(workspace)
        if dry_run:
            summarize.command = ""
        elif summarize.command:  # a rehearsal, so that a slow model is asked before the lock is taken
            _Tidying(workspace, summarize)
        with nullcontext() if dry_run else workspace.writing():
            tidying = _Tidying(workspace, summarize)
            if not dry_run:
                tidying.carry_out()
            folded = _fold(workspace, dry_run=dry_run) if fold else []
        return tidying.result.but(dry_run=dry_run, folded=folded)


class _Tidying:
    """Making one plans it, and writes nothing: the report, the records to change, and what Gravel discards."""

    def __init__(self, workspace: Workspace, summarize: Summarizer) -> None:
        self._workspace = workspace
        self.result = result = Consolidation(dry_run=False)
        self._changed: list[Record] = []
        survey = _Survey(workspace)
        self._merge_duplicates(survey.alike)
        merged_away = {id for group in result.merged for id in group["duplicates"]}
        result.contradictions = _contradictions(workspace, [id for id in survey.disputable if id not in merged_away])
        result.stale = [id for id in survey.stale if id not in merged_away]
        self._close_scopes()
        self._settle_due_notes()
        self._discarded = _past_retention(workspace)
        result.pruned = [entry.id for entry in self._discarded if entry.record.kind != "turn"]
        left_out = {*merged_away, *survey.withholding, *(entry.id for entry in self._discarded)}
        summaries = refreshed_summaries(workspace, summarize, left_out)
        result.summaries = [summary.id for summary in summaries]
        self._changed += summaries

    def carry_out(self) -> None:
        workspace = self._workspace
        merged = (id for group in self.result.merged for id in (group["kept"], *group["duplicates"]))
        confirm_in_files(workspace, [*workspace.stored.get_many(merged).values(), *self._discarded])
        workspace.save(self._changed)
        ids = {entry.id for entry in self._discarded}
        paths = {revision.path for entry in self._discarded for revision in entry.revisions}
        workspace.store.delete_revisions(paths, lambda revision: revision.id in ids)
        sweep_notes(workspace)

    def _merge_duplicates(self, ids: list[str]) -> None:
        """The one that is kept has a ref, a pin or feedback, or else is the oldest."""
        workspace = self._workspace
        entries, proven = workspace.stored.get_many(ids), set(workspace.stored.values("target"))
        groups: dict[Hashable, list[Record]] = {}
        for id in ids:
            groups.setdefault(_likeness(entries[id].record), []).append(entries[id].record)

        def best_first(record: Record) -> tuple[bool, bool, bool, float, str]:
            return not record.ref, not record.pinned, record.id not in proven, seconds(record.created_at), record.id

        for group in filter(_can_be_merged, groups.values()):
            original, *repeats = sorted(group, key=best_first)
            kept = original
            for repeat in repeats:
                kept = kept.but(**labels_added(kept, repeat))
            if kept != original:
                self._changed.append(workspace.revise(kept))
            self._changed += [superseded(workspace, repeat, kept.id, workspace.stamp) for repeat in repeats]
            self.result.merged.append({"kept": kept.id, "duplicates": [repeat.id for repeat in repeats]})

    def _close_scopes(self) -> None:
        for scope in self._workspace.scopes():
            if scope.status != "closed" and why_invalid(scope, self._workspace.now):
                self.result.retired.append(scope.id)
                self._changed.append(self._workspace.revise(scope, status="closed"))

    def _settle_due_notes(self) -> None:
        """Promote or retire the stored notes. The Bubble's own are only reported here, and are swept later.

        A retired note stays until `retention.notes`, since the clock may be wrong. Its revision shows it was reported.
        """
        workspace = self._workspace
        due = [note for note in workspace.catalog.live(Note) if is_due(note, workspace.now)]
        keeping = [note for note in due if workspace.config.keeps_note(note)]
        retiring = [note for note in due if note not in keeping and seconds(note.updated_at) < seconds(note.expires_at)]
        self.result.promoted = [note.id for note in keeping]
        self.result.retired += [note.id for note in retiring]
        changed = [*(note.but(expires_at=None) for note in keeping), *retiring]
        self._changed += [workspace.revise(note) for note in changed if not workspace.bubble.holds(note.id)]


class _Survey:
    """The ids of the knowledge that is worth a closer look. All is read once, and only ids and hashes are kept."""

    def __init__(self, workspace: Workspace) -> None:
        self.stale: list[str] = []
        # Those with an erased text in their history. A summary of them would not be served until that is removed.
        self.withholding: list[str] = []
        wordings, claims, triples, settings = {}, {}, [], []
        for entry in workspace.criteria(kind=list(KNOWLEDGE)).stream(workspace.stored):
            # A record with conflicting revisions is never merged, nor is one that a person has restored.
            if len(entry.heads) == 1 and not any(revision.record.superseded_by for revision in entry.revisions):
                wordings[entry.id] = hash(_likeness(entry.record))
            if claim := claim_key(entry):
                claims[entry.id] = hash(claim)
            if getattr(entry.record, "subject", None):
                triples.append(entry.id)
            elif entry.record.kind == "fact" and setting_in(entry.record.body_text()):
                settings.append(entry.id)
            if has_vanished(workspace, entry) or is_stale(workspace.store.project, entry.record):
                self.stale.append(entry.id)
            if entry.withheld:
                self.withholding.append(entry.id)
        self.alike = _repeated(wordings)
        # Where there are aliases, a triple may contradict one whose subject has another name.
        self.disputable = [*_repeated(claims), *settings, *(triples if workspace.stored.values(ALIAS) else ())]


def _repeated(hashes: dict[str, int]) -> list[str]:
    """The ids whose hash some other id has too."""
    counts = Counter(hashes.values())
    return [id for id, value in hashes.items() if counts[value] > 1]


def _contradictions(workspace: Workspace, ids: list[str]) -> list[list[str]]:
    """Groups of facts that contradict, each newest first."""
    groups, seen = [], set[str]()
    for id in dict.fromkeys(ids):
        entry = None if id in seen else workspace.stored.get(id)
        if entry and (others := list(contradicting(workspace, entry))):
            group = sorted([entry, *others], key=lambda each: -seconds(each.record.created_at))
            groups.append([each.id for each in group])
            seen.update(groups[-1])
    return groups


def _past_retention(workspace: Workspace) -> list[Entry]:
    old = prunable(workspace)
    for kind, age in (("page", workspace.config.retention_pages), ("note", workspace.config.retention_notes)):
        if age:
            until = workspace.now - parse_duration(age, f"retention.{kind}s").total_seconds()
            old += workspace.stored.find(Selection(having=[[key("kind", kind)]], without=[ERASED, PINNED], until=until))
    return old + workspace.stored.having(*(key("page", entry.id) for entry in old if isinstance(entry.record, Page)))


def _can_be_merged(group: list[Record]) -> bool:
    """Records with two different refs stay apart, however alike: their author means them to be two."""
    return len(group) > 1 and len({record.ref for record in group} - {None}) <= 1


def _likeness(record: Record) -> Hashable:
    """What duplicates have in common: their words in order, but for capitals, width, spacing, stops and fillers.

    A similarity score cannot tell a harmless extra word from a changed name, number or negation, so none is used.
    """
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


def _fold(workspace: Workspace, *, dry_run: bool) -> list[str]:
    """Move the journal's files into the named files, and give their paths. One with an unreadable line stays."""
    store = workspace.store
    folded, revisions = [], []
    for path in list(store.record_files((JOURNAL,))):
        contents = store.contents(path)
        if not contents.unread:
            folded.append(path)
            revisions += [revision.fresh() for revision in contents.revisions]
    if dry_run:
        return folded
    for home, arriving in by_home(distinct(revisions)).items():
        _add_once(store, home, arriving)
    del revisions
    store.delete(*folded)
    workspace.look_again()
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
