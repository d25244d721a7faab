"""A `Workspace` is one agent's view of the three layers, for the length of one command."""

from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import TYPE_CHECKING, TypeVar

from goldenfish.core.caller import Caller
from goldenfish.core.records.decode import checked
from goldenfish.core.records.ids import new_id
from goldenfish.core.records.kinds import KNOWLEDGE, Record, Task, is_ended_task
from goldenfish.core.records.revisions import Revision, by_id, check_storable, with_only_new_progress
from goldenfish.core.records.values import to_json
from goldenfish.protocol.live_store import LiveStore
from goldenfish.protocol.view import View
from goldenfish.search.entry import Entry
from goldenfish.search.keys import key
from goldenfish.store import disk
from goldenfish.store.bubbles import bubble_path
from goldenfish.store.erasures import Erasures
from goldenfish.store.folder import LIVE_PATH
from goldenfish.store.formats import Contents
from goldenfish.store.places import PROJECT
from goldenfish.store.state import PRIVATE
from goldenfish.store.store import Store

if TYPE_CHECKING:
    from goldenfish.core.secrets.redaction import Redactor

_Kind = TypeVar("_Kind", bound=Record)

# The kinds that say who wrote them, and at which commit.
_SIGNED_KINDS = (*KNOWLEDGE, "task", "snapshot", "feedback")
_DIALOGUE_KINDS = ("turn", "snapshot")


class Workspace(View):
    """It adds the one transaction, and all that writes."""

    # What the caller calls this store. It differs only where a command writes to a linked one.
    name = PROJECT

    def __init__(
        self, caller: Caller, *, use_index: bool = True, open_live_store: Callable[[Store], LiveStore] | None = None
    ) -> None:
        super().__init__(caller, use_index=use_index, open_live_store=open_live_store)
        self.act_as(caller.agent)

    def act_as(self, agent: str) -> None:
        """Go on with another agent's Bubble. Inside a transaction, the one in hand is saved first."""
        self._save_bubble()
        self.agent = agent
        self.bubble_path = bubble_path(agent)
        self.reread_bubble()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One transaction: hold the lock, see the store afresh, and at the end save the Bubble if it has changed.

        Records are written as they are saved and the Bubble last, so a crash can leave something in two layers but
        never in none. After an exception, the Bubble stays as it was. A transaction inside another is part of it.
        """
        if self.store.is_locked:
            yield
            return
        with self.store.locked():
            self.reread_bubble()
            self._read_clock()
            try:
                yield
                self._save_bubble()
            finally:
                self.reread_bubble()

    def discard_cache(self) -> None:
        """Remove all that was derived from the files. The live store's cache was not, and may be the only copy."""
        from goldenfish.search.index.cache import discard_cache

        discard_cache(self.store, self.look_again, keeping=self.live.cache_folder)

    def new(self, record: _Kind) -> _Kind:
        """Give a record its id and the marks of here and now, check it, and take any secret out."""
        marks = {"id": new_id(), "created_at": self.stamp, "updated_at": self.stamp}
        if record.kind not in ("scope", "summary") and record.scope is None and self.scope:
            marks["scope"] = self.scope
        if (worktree := self.store.worktree) and record.kind in _SIGNED_KINDS:
            marks |= {name: value for name in ("author", "commit") if (value := getattr(worktree, name))}
        record = record.but(**{name: value for name, value in marks.items() if not getattr(record, name)})
        # A snapshot must be able to hold whatever the Bubble was allowed to.
        return self._cleaned(record, given=[name for name in vars(record) if name != "bubble"])

    def revise(self, record: _Kind, **changes: object) -> _Kind:
        """The record's next revision, checked and with any secret taken out.

        The limit on size holds for `changes` alone, so that what was once accepted can always be moved and ended.
        """
        return self._cleaned(record.but(**changes, updated_at=self.stamp, rev=record.rev + 1), given=changes)

    def _cleaned(self, record: _Kind, given: Iterable[str]) -> _Kind:
        from goldenfish.core.text.rewriting import with_texts_changed

        valid = checked(record)
        assert isinstance(valid, type(record))
        check_storable(valid.kind, {name: getattr(valid, name) for name in given})
        redactor = self.redactor(for_dialogue=valid.kind in _DIALOGUE_KINDS)
        valid = with_texts_changed(valid, redactor)
        self.report_redactions(redactor.found)
        return valid

    def redactor(self, *, for_dialogue: bool = False) -> "Redactor":
        """What takes secrets out of one write. From dialogue, it also takes erased text and personal records."""
        # Only a write needs the patterns of secrets.
        from goldenfish.core.secrets.redaction import Redactor
        from goldenfish.protocol.dialogue_redaction import DialogueRedactor

        if for_dialogue:
            return DialogueRedactor(self.config.redact_patterns, self.personal_shards, Erasures(self.store))

        return Redactor(self.config.redact_patterns, for_dialogue=for_dialogue)

    def report_redactions(self, labels: list[str]) -> None:
        if labels:
            self.warn(f"redacted before writing: {', '.join(sorted(set(labels)))}")

    def save(
        self,
        records: Iterable[Record],
        *,
        also_after: Iterable[Revision] = (),
        joining: bool = False,
        gathered: Container[str] = (),
    ) -> list[Revision]:
        """Write records to Gravel or the Castle, each on top of its stored revisions, and give a revision for each.

        `also_after` has further revisions to build on, from other worktrees. Where a record is in conflict, the
        new one replaces only the first, so the conflict stays for a person to settle. With `joining` it replaces all.
        `gathered` has the ids of what was taken from a harness's session, which goes to the private folder.
        """
        assert self.store.is_locked and not self._reads_essentials
        records = list(records)
        existing = self.stored.get_many(record.id for record in records)
        erasures = self.stored.reconciler.erasures_of(records)
        unmerged = by_id([*also_after, *self._unmerged_revisions(records)])
        stubs, revisions = [], []
        for record in records:
            here = existing[record.id].revisions if record.id in existing else []
            earlier = [*here, *unmerged.get(record.id, [])]
            if record.id in erasures:
                record = record.but(relearned=erasures[record.id])
            if is_ended_task(record) and record.title and self._may_be_in_git(record, earlier):
                stubs.append(Revision.of(record.stub()))
            revisions.append(self._revisions_of(record, earlier, here, joining))
            if record.id in gathered and not here and self.keeps_sessions_private:
                revisions[-1][0].path = PRIVATE
        if any(map(self.holds, records)):
            self.store.keep_identity()
        self.name_hand_written(existing.values())
        self.store.write(chain(stubs, *revisions))
        self.share(chain(stubs, *revisions))
        return [each[0] for each in revisions]

    @property
    def keeps_sessions_private(self) -> bool:
        return self.store.can_write_private and not self.config.git_commit_sessions

    def share(self, revisions: Iterable[Revision]) -> None:
        """Let the live store's other agents have the lessons among revisions that have just been stored."""
        self.live.share(revisions, self.agent)

    def is_shared(self, id: str) -> bool:
        """Whether a record is a note that only the live store has."""
        return self.live.has_note(id) and not self.stored.get(id)

    def change_shared_notes(self, put: Iterable[Record] = (), leaving: Iterable[str] = ()) -> list[str]:
        """Write shared notes and scopes in one transaction. Gives the ids that the cap has moved to our Gravel.

        Call it before any other write, because it raises OutdatedError where another agent was first. The caller must
        go on to save each note that is `leaving`.
        """
        pushed_out = self.live.change_notes(self.agent, put, leaving)
        return [revision.id for revision in self.save(pushed_out)] if pushed_out else []

    def _unmerged_revisions(self, records: list[Record]) -> list[Revision]:
        """A lesson that is retired here before it is merged must stand on the revisions that the live store has."""
        ids = [record.id for record in records if record.kind in KNOWLEDGE and record.forgotten_at]
        shards = self.live_shards if ids else []
        entries = [entry for shard in shards for entry in shard.ask(lambda reader: reader.get_many(ids))]
        return [revision for entry in entries for revision in entry.revisions]

    def _revisions_of(
        self, record: Record, earlier: list[Revision], here: list[Revision], joining: bool
    ) -> list[Revision]:
        if isinstance(record, Task) and record.is_open:
            record = record.but(links_in_bubble=[id for id in record.links if self.bubble.task(id)])
        if not earlier:
            return [Revision.of(record)]
        current = Entry(earlier).heads
        if len(current) > 1 and not joining:
            return [Revision.of(record, [head for head in current if self.holds(head.record)] or current[:1])]
        if (
            isinstance(record, Task)
            and record.is_open
            and (record.attempts or record.finished)
            and self.store.is_journaling
        ):
            return with_only_new_progress(record, earlier, {revision.key for revision in here})
        return [Revision.of(record, earlier)]

    def _may_be_in_git(self, task: Task, earlier: list[Revision]) -> bool:
        """A task that was taken, or saved in a snapshot, may be in the backlog of a branch that is not checked out."""
        is_tracked = any(self.store.is_tracked(revision.path) for revision in earlier)
        return bool(is_tracked or task.holder or self.stored.having(key("holds", task.id)))

    def holds(self, task: Record) -> bool:
        """Whether this agent, in this worktree, has the lease on a task."""
        is_ours = isinstance(task, Task) and task.holder == self.agent
        return is_ours and getattr(task, "holder_worktree", None) == self.store.identity

    def name_hand_written(self, entries: Iterable[Entry]) -> None:
        """Write its id into each hand-written record, before anything refers to it."""
        nameless = [revision for entry in entries for revision in entry.revisions if revision.anonymous]
        if self.store.is_journaling:
            self.store.write(revision.fresh() for revision in nameless)
            return
        ids = {revision.id for revision in nameless}

        def name(contents: Contents) -> bool:
            is_among = any(each.anonymous and each.id in ids for each in contents.revisions)
            contents.revisions = [each.fresh() if each.id in ids else each for each in contents.revisions]
            return is_among

        for path in {revision.path for revision in nameless}:
            self.store.edit(path, name)

    def update(self, record: Record, *, joining: bool = False) -> str:
        """Put a changed record back in the layer where it is, and give the path."""
        return self.update_all([record], joining=joining)[record.id]

    def update_all(self, records: list[Record], *, joining: bool = False) -> dict[str, str]:
        """Do what `update` does for many records in one write, and give each one's path by its id.

        A record that has been forgotten leaves the Bubble, or the shared notes. A taken task is stored as well, so
        that its next holder knows what was tried.
        """
        shared = [record for record in records if self.is_shared(record.id)]
        still_shared = {record.id: record for record in shared if not record.forgotten_at}
        if shared:
            self.change_shared_notes(
                still_shared.values(), leaving=[record.id for record in shared if record.forgotten_at]
            )
        staying = {record.id for record in records if self.bubble.holds(record.id) and not record.forgotten_at}
        unstored = staying | still_shared.keys()
        stored = [record for record in records if record.id not in unstored or self.holds(record)]
        paths = {revision.id: revision.path for revision in self.save(stored, joining=joining)} if stored else {}
        for record in records:
            if record.id in staying:
                self.bubble.put(record)
            elif self.bubble.holds(record.id):
                self.bubble.remove(record.id)
        return paths | dict.fromkeys(staying, self.bubble_path) | dict.fromkeys(still_shared, LIVE_PATH)

    def _save_bubble(self) -> None:
        if self._bubble_as_read is None or self._bubble_as_read == to_json(self.bubble):
            return
        self.bubble.active_at = self.stamp
        if self._bubble_is_damaged:
            self.store.set_aside(self.bubble_path)
            self._bubble_is_damaged = False
        disk.replace(self.store.path(self.bubble_path), to_json(self.bubble) + b"\n")


@contextmanager
def writing_all(workspaces: Iterable[Workspace]) -> Iterator[None]:
    """A transaction in each of several stores. Every caller locks them in one order, so none can deadlock."""
    with ExitStack() as transactions:
        for workspace in sorted(workspaces, key=lambda workspace: workspace.store.root):
            transactions.enter_context(workspace.writing())
        yield
