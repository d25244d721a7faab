"""Bringing records in from outside. Doing it twice changes nothing."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from functools import cached_property

from goldenfish.core import limits
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.decode import decode
from goldenfish.core.records.ids import find_cycles, id_for_ref, short_hash
from goldenfish.core.records.kinds import KNOWLEDGE, OWN_FIELDS, Record, Task, Turn, is_ended_task, scope_name
from goldenfish.core.records.revisions import Revision, by_id, check_storable, content_key, distinct, heads
from goldenfish.core.records.time import seconds
from goldenfish.core.records.values import Json, PythonOnly, Result
from goldenfish.core.secrets.own_patterns import PatternTimeout
from goldenfish.core.secrets.redaction import Redactor
from goldenfish.core.text.fitting import one_line
from goldenfish.core.text.rewriting import with_texts_changed
from goldenfish.formats.source import Item, Skip, Spoken
from goldenfish.protocol.bubble import describe_cycle
from goldenfish.protocol.castle.knowledge import forerunners_closed, labels_added
from goldenfish.protocol.gravel.pages import into_pages, last_seq
from goldenfish.protocol.gravel.summaries import extract
from goldenfish.protocol.trust import VANISHED
from goldenfish.protocol.upkeep.erasure import scrub_erased
from goldenfish.protocol.upkeep.vanishing import ImportedFiles, marked, returned
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import Entry
from goldenfish.search.keys import Selection, key
from goldenfish.store.erasures import ERASED_MARK

_MOST_CYCLES_NAMED = 5
# What a source knows nothing of, and so never overwrites.
_OURS = ("id", "rev", "updated_at", "seq", "page", "finished", "attempts", "imported", "relearned")
# What `list --json` says of a record's place, which is no part of the record.
_PLACE = ("layer", "path", "line", "branch", "worked", "failed", "flags", "store")


class Imported(Result):
    """Counts of records. The pages made to hold turns are not counted.

    `vanished` has the ids of the records that have left their files, and `pruned` says whether they were forgotten.
    """

    added: int = 0
    updated: int = 0
    unchanged: int = 0
    skipped: list[Skip] = []
    dry_run: bool = False
    vanished: list[str] = []
    pruned: PythonOnly[bool] = False


class Intake:
    """Checks and cleans what is read, without the lock, and then writes it under the lock in one go.

    `paths` are the files and folders that are being read. Records that have left them are marked as vanished.
    """

    def __init__(self, workspace: Workspace, paths: Iterable[str] = ()) -> None:
        self._workspace = workspace
        self._files = ImportedFiles(workspace, paths)
        self._redactor = workspace.redactor()
        self._occurrences: Counter[str] = Counter()
        self._drafts: dict[str, Record] = {}
        # Drafts whose id we derived, so the store may know them under another.
        self._derived: list[str] = []
        # The lists that a draft gives as empty, which is not the same as leaving them out.
        self._emptied: dict[str, list[str]] = {}
        # The refs of the records that a draft replaces.
        self._forerunners: dict[str, Sequence[str]] = {}
        self._revisions: list[Revision] = []
        self._redacted: set[str] = set()
        # The sessions that came from the transcript of a harness.
        self._from_harness: set[str] = set()
        self.result = Imported()

    def accept(self, items: Iterable[Item | Skip]) -> None:
        for item in items:
            if isinstance(item, Skip):
                self._skip(item)
                continue
            try:
                self._accept(item)
            except PatternTimeout:
                raise
            except GoldenfishError as error:
                self._skip(Skip(path=item.path, line=item.line, reason=error.message))

    @property
    def accepted_ids(self) -> set[str]:
        return {*self._drafts, *(revision.id for revision in self._revisions)}

    def _skip(self, skip: Skip) -> None:
        self.result.skipped.append(skip)
        self._files.note_skip(skip)

    def _accept(self, item: Item) -> None:
        if isinstance(item, Spoken):
            self._from_harness.add(item.body["session"])
        if "sum" in item.body or item.body.get("kind") == "tombstone":
            self._accept_revision(Revision.read(item.body, None))
            return
        draft = self._accept_draft(item.body)
        self._files.note(item, draft)
        if item.forerunners:
            self._forerunners[draft.id] = item.forerunners

    def _accept_revision(self, revision: Revision) -> None:
        """A line of an export, which keeps its place in its record's history."""
        # We ourselves may have written it over the limit, since a snapshot holds a whole Bubble.
        check_storable(revision.record.kind, vars(revision.record), limits.INPUT_BYTES)
        if with_texts_changed(revision.record, self._redactor) is not revision.record:
            self._redacted.add(revision.id)
        self._revisions.append(revision)

    def _accept_draft(self, body: Json) -> Record:
        if "flags" in body and "layer" in body:
            body = {name: value for name, value in body.items() if name not in _PLACE}
        given = decode(body)
        record = with_texts_changed(given, self._dialogue_redactor if isinstance(given, Turn) else self._redactor)
        if record.scope:
            record.scope = scope_name(record.scope)
        check_storable(record.kind, vars(record))
        if not record.id:
            # A turn keeps its id when words in it have been erased since the last import.
            is_known_by_text = isinstance(record, Turn) and not record.ref
            uncut = with_texts_changed(given, self._redactor).but(scope=record.scope) if is_known_by_text else record
            record.id = self._derived_id(uncut)
            self._derived.append(record.id)
        if earlier := self._drafts.get(record.id):
            # Under one key the later line wins. With none it is a repeat, which may add labels.
            if not record.ref and "id" not in body:
                record = earlier.but(**labels_added(earlier, record))
            self.result.unchanged += 1
        if emptied := [name for name in ("tags", "files", "entities", "after") if body.get(name) == []]:
            self._emptied[record.id] = emptied
        self._drafts[record.id] = record
        return record

    @cached_property
    def _dialogue_redactor(self) -> Redactor:
        redactor = self._workspace.redactor(for_dialogue=True)
        redactor.found = self._redactor.found
        return redactor

    def _derived_id(self, record: Record) -> str:
        if record.ref:
            return id_for_ref(record.kind, record.ref)
        id = short_hash([content_key(record), record.scope, record.valid_from])
        if isinstance(record, Turn):  # the same words may well be said twice
            self._occurrences[id] += 1
            return short_hash([id, self._occurrences[id], record.created_at])
        return id

    def write(self, *, dry_run: bool = False, only_new: bool = False, prune: bool = False) -> Imported:
        """Needs the lock, unless it is a dry run. With `only_new`, no record that exists is updated."""
        workspace = self._workspace
        replaced = self._linked_to_forerunners()
        restored, changed = self._new_revisions(), self._changed_records(only_new)
        changed += self._vanished_records(replaced, dry_run, prune)
        if not dry_run:
            workspace.store.write(restored)
            workspace.share(restored)
            gathered = {each.id for each in changed if getattr(each, "session", None) in self._from_harness}
            workspace.save(changed, gathered=gathered)
            self._close_forerunners(changed, replaced)
            if any(revision.record.kind == "tombstone" for revision in restored):
                scrub_erased(workspace)
        if faults := sum(skip.is_fault for skip in self.result.skipped):
            workspace.warn(f"{faults} of the lines or files could not be imported")
        _warn_of_cycles(workspace, self._drafts.values())
        workspace.report_redactions(self._redactor.found)
        self.result.dry_run = dry_run
        return self.result

    def _linked_to_forerunners(self) -> dict[str, Record]:
        """Give each successor its first forerunner as `supersedes`. Returns the successors by every forerunner's id."""
        replaced: dict[str, Record] = {}
        known = self._ids_by_ref() if self._forerunners else {}
        for id, refs in self._forerunners.items():
            if forerunners := [old for ref in refs for old in known.get(ref, ()) if old != id]:
                self._drafts[id].supersedes = forerunners[0]
                replaced |= dict.fromkeys(forerunners, self._drafts[id])
        return replaced

    def _ids_by_ref(self) -> dict[str, dict[str, None]]:
        """The drafts and stored records that may be forerunners, by `TOOL:PLACE:KEY` and by `TOOL:*:KEY`."""
        stored = self._workspace.stored
        tools = {ref.partition(":")[0] for refs in self._forerunners.values() for ref in refs}
        keys = [key("ref", f"{tool}:{rest}") for tool in tools for rest in stored.values(key("ref", tool))]
        known: dict[str, dict[str, None]] = {}
        for record in (*self._drafts.values(), *(entry.record for entry in stored.having(*keys))):
            if record.ref and record.kind in KNOWLEDGE:
                anywhere = f"{record.ref.partition(':')[0]}:*:{record.ref.rpartition(':')[2]}"
                for ref in (record.ref, anywhere):
                    known.setdefault(ref, {})[record.id] = None
        return known

    def _close_forerunners(self, changed: list[Record], replaced: dict[str, Record]) -> None:
        """End the records that others supersede. One in `replaced` is ended only once, so that `restore` lasts."""
        workspace = self._workspace
        successors = [record for record in changed if record.supersedes and record.id not in self._forerunners]
        if replaced:
            for id, old in workspace.stored.get_many(replaced).items():
                if not any(revision.record.superseded_by for revision in old.revisions):
                    successors.append(replaced[id].but(supersedes=id))
        if successors:
            workspace.save(forerunners_closed(workspace, successors))

    def _vanished_records(self, replaced: Container[str], dry_run: bool, prune: bool) -> list[Record]:
        """Report the records that left their files with no successor, and return those that this changes."""
        missing = self._files.vanished(self._drafts.values(), dry_run=dry_run)
        gone = [entry.record for entry in missing if entry.id not in replaced]
        self.result.vanished, self.result.pruned = [record.id for record in gone], prune
        changing = [record for record in gone if prune or VANISHED not in record.imported]
        return [marked(record, self._workspace.stamp, prune=prune) for record in changing]

    def _new_revisions(self) -> list[Revision]:
        """Exported revisions that the store lacks."""
        groups = by_id(distinct(self._revisions))
        known = self._workspace.catalog.get_many(groups)
        fresh = []
        for id, group in groups.items():
            if id in self._redacted:
                group = [Revision.of(with_texts_changed(Entry(group).record, self._redactor), group)]
            entry = known.get(id)
            lacking = [each for each in group if not entry or _lacks(entry, each)]
            self._count(entry, bool(lacking))
            fresh += lacking
        return fresh

    def _changed_records(self, only_new: bool) -> list[Record]:
        workspace, drafts = self._workspace, self._drafts
        known = workspace.catalog.get_many(drafts)
        known |= self._known_by_other_ids([drafts[id] for id in self._derived if id not in known])
        changed, turns = [], []
        for id, draft in drafts.items():
            if entry := known.get(id):
                record = None if only_new else self._updated(entry, draft)
                if record:
                    changed.append(record)
                self._count(entry, record is not None)
                continue
            draft.created_at = draft.created_at or workspace.stamp
            draft.updated_at = draft.updated_at or draft.created_at
            if isinstance(draft, Task) and draft.is_open and draft.ref and not draft.imported:
                draft.imported = _hashes(self._fields_given(draft))  # the backlog does not keep a first revision
            if isinstance(draft, Turn) and not draft.page:
                turns.append(draft)
            else:
                changed.append(draft)
            self.result.added += 1
        for page, paged in into_pages(self._numbered(turns), extract):
            changed += [page, *paged]
        return changed

    def _known_by_other_ids(self, drafts: list[Record]) -> dict[str, Entry]:
        """Records that were learned with the same ref, or with the same content."""
        if not self._workspace.catalog.count(Selection()):
            return {}
        keys = {draft.id: _identity(draft) for draft in drafts if draft.ref or draft.kind in KNOWLEDGE}
        found = self._workspace.catalog.having(*(identity[0] for identity in keys.values()))
        found.sort(key=lambda entry: (not entry.record.has_ended(), seconds(entry.record.updated_at)))
        entries = {_identity(entry.record): entry for entry in found}
        return {id: entries[identity] for id, identity in keys.items() if identity in entries}

    def _updated(self, entry: Entry, draft: Record) -> Record | None:
        """The stored record with whatever the source has changed since the last import. Edits made here stay."""
        stored = entry.record
        if entry.in_bubble or stored.kind != draft.kind or is_ended_task(stored):
            return None
        if isinstance(draft, Turn) and draft.role == "tool" and draft.ref:
            return None  # version 0.1 kept more of a tool's call and output, and none of that is taken away
        said = self._fields_given(draft)
        first = min((each.record for each in entry.revisions), key=lambda each: each.rev)
        changes = {
            name: value
            for name, value in said.items()
            if value != getattr(stored, name)
            and ERASED_MARK not in str(getattr(stored, name))
            and short_hash(value) != stored.imported.get(name, short_hash(getattr(first, name, None)))
        }
        if VANISHED in stored.imported:
            stored = returned(stored)
        elif not changes:
            return None
        if "extra" in changes:
            changes["extra"] = stored.extra | draft.extra
        return stored.but(**changes, imported=stored.imported | _hashes(said), updated_at=self._workspace.stamp)

    def _fields_given(self, draft: Record) -> Json:
        """What the source has a say in. Of knowledge it gives every text, so one that it lacks has been removed."""
        said = {name: value for name, value in vars(draft).items() if value not in ([], {}) and name not in _OURS}
        said |= {name: [] for name in self._emptied.get(draft.id, ())}
        if draft.kind in KNOWLEDGE:
            said |= {name: getattr(draft, name) for name in OWN_FIELDS[draft.kind] if name != "status"}
        return said

    def _numbered(self, turns: list[Turn]) -> list[Turn]:
        """Turns with their places in their sessions, after those that are stored or in the Bubble."""
        last: dict[str | None, int] = {}
        for turn in turns:
            if turn.session not in last:
                held = [each.seq or 0 for each in self._workspace.bubble.turns if each.session == turn.session]
                last[turn.session] = max([last_seq(self._workspace.stored, turn.session), *held])
            last[turn.session] = turn.seq = last[turn.session] + 1 if turn.seq is None else turn.seq
        return turns

    def _count(self, known: Entry | None, is_changed: bool) -> None:
        if not known:
            self.result.added += 1
        elif is_changed:
            self.result.updated += 1
        else:
            self.result.unchanged += 1


def _warn_of_cycles(workspace: Workspace, drafts: Iterable[Record]) -> None:
    """Name the circles of imported tasks that wait for each other."""
    tasks = {task.id: task for task in drafts if isinstance(task, Task) and task.is_open}
    waits = {id: [other for each in _lineage(task, tasks) for other in each.after] for id, task in tasks.items()}
    for task in tasks.values():
        if task.parent in waits:
            waits[task.parent].append(task.id)
    cycles = find_cycles(waits)
    for cycle in cycles[:_MOST_CYCLES_NAMED]:
        titles = ", ".join(f'"{one_line(tasks[id].headline())}"' for id in cycle)
        workspace.warn(f"{describe_cycle(cycle)} ({titles}); see `fish doctor`")
    if len(cycles) > _MOST_CYCLES_NAMED:
        workspace.warn(f"the tasks have {len(cycles) - _MOST_CYCLES_NAMED} more cycles; `fish doctor` lists them all")


def _lineage(task: Task, tasks: dict[str, Task]) -> Iterable[Task]:
    found = {task.id: task}
    while task.parent in tasks and task.parent not in found:
        task = tasks[task.parent]
        found[task.id] = task
    return found.values()


def _hashes(fields: Json) -> Json:
    return {name: short_hash(value) for name, value in fields.items()}


def _identity(record: Record) -> tuple[str, str, str | None]:
    if record.ref:
        return key("ref", record.ref), record.kind, None
    return key("content", content_key(record)), record.kind, f"{record.scope} {record.valid_from}"


def _lacks(entry: Entry, revision: Revision) -> bool:
    if entry.is_erased or entry.in_bubble or any(each.sum == revision.sum for each in entry.revisions):
        return False
    if revision.record.kind in ("task", "turn", "note") and not revision.prev:
        return False  # as it was in a Bubble, which what is stored has since overtaken
    # The backlog keeps only a task's heads, so an ancestor would be dropped again at once.
    return revision.record.kind != "task" or revision in heads([*entry.revisions, revision])
