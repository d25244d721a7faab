"""A `Workspace` is one agent's view of the three layers and the other origins, for the length of one command.

Each view is made when it is first asked for, and all that writes takes place in the one transaction, `writing()`.
"""

from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.decode import checked
from goldenfish.core.records.ids import new_id
from goldenfish.core.records.kinds import KNOWLEDGE, AnyKind, Record, Scope, Snapshot, Task, is_ended_task, with_parents
from goldenfish.core.records.revisions import Revision, by_id, check_storable, with_only_new_progress
from goldenfish.core.records.time import seconds, stamp
from goldenfish.core.records.values import to_json
from goldenfish.protocol.live_store import LiveStore
from goldenfish.search.catalog import Catalog
from goldenfish.search.criteria import Criteria
from goldenfish.search.entry import Entry, Origin, why_invalid
from goldenfish.search.index.cache import discard_cache
from goldenfish.search.index.shard import Shard, read_essentials
from goldenfish.search.keys import GONE, REVISED, Selection, key
from goldenfish.search.origins import OwnFiles, followed_origins, linked_shards, other_origins, own_origins
from goldenfish.store.bubbles import Bubble, all_bubbles, bubble_path, read_bubble
from goldenfish.store.folder import LIVE_PATH
from goldenfish.store.formats import Contents
from goldenfish.store.places import PERSONAL, PROJECT, store_of
from goldenfish.store.state import PRIVATE
from goldenfish.store.store import Store

if TYPE_CHECKING:
    from goldenfish.core.secrets.redaction import Redactor

_Made = TypeVar("_Made")

_MOST_WARNINGS_A_FILE = 5
# The kinds that say who wrote them, and at which commit.
_SIGNED_KINDS = (*KNOWLEDGE, "task", "snapshot", "feedback")
_DIALOGUE_KINDS = ("turn", "snapshot")


def until_changed(make: Callable[..., _Made]) -> Callable[..., _Made]:
    """Keep what a function of the workspace gives, for the same arguments, until the store is next written."""

    def kept(workspace: "Workspace", *arguments: Any) -> _Made:
        if workspace._changes_seen != workspace.store.changes:
            workspace.look_again()
        name = (make.__name__, *arguments) if arguments else make.__name__
        if name not in workspace._views:
            workspace._views[name] = make(workspace, *arguments)
        return cast(_Made, workspace._views[name])

    return kept


class Workspace:
    # What the caller calls this store. It differs only where a command writes to a linked one.
    name = PROJECT

    def __init__(
        self, caller: Caller, *, use_index: bool = True, open_live_store: Callable[[Store], LiveStore] | None = None
    ) -> None:
        self.caller = caller
        self.warn = caller.warn
        self.store = Store(store_of(caller), caller)
        self.config = self.store.config
        self.store.keep_local_files()
        try:
            if self.store.has_files_to_move():
                from goldenfish.store.migration import migrate  # it runs once, and every command asks

                migrate(self.store)
        except (OSError, GoldenfishError) as error:  # until it is done, the files are read where they lie
            self.warn(f"what hooks have gathered has yet to be moved to {self.store.private}: {error}")
        self._use_index = use_index
        self._open_live_store = open_live_store
        # Whether most records are out of sight, so that no count of them is true.
        self.reads_essentials = False
        self._bubble_is_damaged = False
        self._bubble_as_read: bytes | None = None
        self._views: dict[object, Any] = {}
        self._changes_seen = self.store.changes
        self._read_clock()
        self.act_as(caller.agent)

    def act_as(self, agent: str) -> None:
        """Go on with another agent's Bubble. Inside a transaction, the one in hand is saved first."""
        self._save_bubble()
        self.agent = agent
        self.bubble_path = bubble_path(agent)
        self.reread_bubble()

    def read_essentials_only(self) -> None:
        """For a caller with a deadline that was told `busy`: read what the brief needs straight from the files."""
        self.reads_essentials = True
        self.look_again()

    def _read_clock(self) -> None:
        self.time = self.caller.clock()
        self.stamp = stamp(self.time)
        self.now = seconds(self.stamp)

    def criteria(self, **filters: Any) -> Criteria:
        """Filters for the present moment. With none, whatever is valid now passes."""
        return Criteria(now=self.now, config=self.config, **filters)

    @cached_property
    def live(self) -> LiveStore:
        return self._open_live_store(self.store) if self._open_live_store else LiveStore()

    @property
    @until_changed
    def stored(self) -> Catalog:
        """This worktree's Gravel and Castle, and what is in the clone's private folder."""
        catalog = Catalog([self._own_shard(origin) for origin in own_origins(self.store)])
        for name, problems in sorted(catalog.problems.items()):
            path = self.store.path_from_root(name)
            for line, problem in problems[:_MOST_WARNINGS_A_FILE]:
                self.warn(f"{path}:{line}: {problem}")
            if len(problems) > _MOST_WARNINGS_A_FILE:
                self.warn(f"{path}: {len(problems) - _MOST_WARNINGS_A_FILE} more lines are unread; see `fish doctor`")
        return catalog

    def _own_shard(self, origin: OwnFiles) -> Shard:
        essentials = None
        if self.reads_essentials:
            tasks = [task for bubble in all_bubbles(self.store) for task in bubble.tasks]
            essentials = read_essentials(self.store, origin, [id for task in tasks for id in (task.id, *task.links)])
        return Shard(self.store, origin, use_index=self._use_index, reader=essentials)

    @property
    @until_changed
    def catalog(self) -> Catalog:
        """All three layers."""
        entries = _entries_in(self.bubble)
        stored = self.stored.get_many(entry.id for entry in entries)
        # An end that was stored, by a merge or just before a crash, beats the Bubble's copy.
        ended = {id for id, entry in stored.items() if entry.is_erased or is_ended_task(entry.record)}
        return self.stored.under([*self._forgotten_in_siblings(), *(each for each in entries if each.id not in ended)])

    def _forgotten_in_siblings(self) -> list[Entry]:
        """What another worktree has forgotten is not served here either, unless it has been changed here since."""
        gone = Selection(having=[[GONE], [key("kind", kind) for kind in KNOWLEDGE]])
        shards = [shard for shard in self.other_shards if shard.origin.type == "worktree"]
        found = [entry for shard in shards for entry in shard.find(gone)]
        ours = self.stored.get_many(entry.id for entry in found if entry.record.forgotten_at)
        return [
            entry
            for entry in found
            if (own := ours.get(entry.id))
            and not own.record.has_ended()
            and all(head.sum in entry.head.prev for head in own.heads)
        ]

    @property
    @until_changed
    def other_shards(self) -> list[Shard]:
        """The origins beside this store, such as its sibling worktrees."""
        shards = self._shards_of(other_origins(self.store, self.stored.own))
        return [shard for shard in shards if shard.manifest.records]

    @property
    @until_changed
    def followed_shards(self) -> list[Shard]:
        """The documents and the commits that this store follows."""
        shards = self._shards_of(followed_origins(self.store))
        if shards and not self.caller.has_deadline:  # nobody would see a hook's warning
            from goldenfish.search.following import warn_of_new_faults

            warn_of_new_faults(self.store, shards)
        return shards

    @property
    @until_changed
    def linked_shards(self) -> list[Shard]:
        """The other stores that this project sees."""
        return linked_shards(self.store, use_index=self._use_index, reads_essentials=self.reads_essentials)

    @property
    @until_changed
    def live_shards(self) -> list[Shard]:
        """The live store's lessons and shared notes."""
        return self._shards_of(self.live.origins())

    @property
    def shared_shards(self) -> list[Shard]:
        """The shared notes, if there are any."""
        return [shard for shard in self.live_shards if shard.origin.is_writable]

    @property
    def personal_shards(self) -> list[Shard]:
        """The personal store, if the user has one."""
        return [shard for shard in self.linked_shards if shard.origin.store_name == PERSONAL]

    def _shards_of(self, origins: Iterable[Origin]) -> list[Shard]:
        if self.reads_essentials:
            return []
        shards = []
        for origin in origins:
            try:
                shards.append(Shard(self.store, origin, use_index=self._use_index))
            except GoldenfishError as error:
                if origin.is_followed and error.code != "busy":
                    self.warn(f"the followed {origin.type}s are left out: {error.message}")
                elif error.code != "busy":  # a hook does without an origin that is still being indexed
                    raise
        return shards

    def beside(self, shards: list[Shard]) -> Catalog:
        """All three layers and these origins, but no imported copy of a document that is followed."""
        catalog = self.catalog.beside(shards) if shards else self.catalog
        if not self.followed_shards:
            return catalog
        from goldenfish.search.following import with_originals  # a store that follows nothing is spared it

        return with_originals(catalog, self.followed_shards)

    @property
    def with_shared(self) -> Catalog:
        """All three layers, and the shared notes."""
        return self.catalog.beside(self.shared_shards)

    @property
    def with_followed(self) -> Catalog:
        """All three layers, and the followed documents and commits."""
        return self.beside(self.followed_shards)

    @property
    def whole_project(self) -> Catalog:
        """All that is this project's, and nothing of another store."""
        return self.beside([*self.followed_shards, *self.other_shards, *self.live_shards])

    @property
    @until_changed
    def everywhere(self) -> Catalog:
        """All three layers, and the records that only other origins have."""
        return self.beside([*self.followed_shards, *self.linked_shards, *self.other_shards, *self.live_shards])

    def with_every_bubble(self) -> Catalog:
        """The whole project, with the other agents' Bubbles too."""
        others = [bubble for bubble in all_bubbles(self.store) if bubble.agent != self.agent]
        return self.whole_project.under(entry for bubble in others for entry in _entries_in(bubble))

    def rewind(self, moment: float) -> None:
        """See each record that has been revised as it was known then, so that its old words and labels are searched."""
        earlier = [known for entry in self.stored.having(REVISED) if (known := entry.as_known_at(moment))]
        self._views |= {"catalog": self.catalog.under(earlier), "everywhere": self.everywhere.under(earlier)}

    @cached_property
    def bubble(self) -> Bubble:
        bubble = self._read_bubble()
        if self.store.is_locked:
            self._bubble_as_read = to_json(bubble)
        return bubble

    def _read_bubble(self) -> Bubble:
        self._bubble_is_damaged = False
        try:
            return read_bubble(self.store, self.bubble_path) or Bubble(agent=self.agent)
        except ValueError as error:
            self._bubble_is_damaged, cause = True, str(error)[:200]
        saved = self.stored.live(Snapshot, key("agent", self.agent))
        offer = "there is no snapshot to resume"
        if last := max(saved, key=lambda snapshot: seconds(snapshot.created_at), default=None):
            offer = f"`fish session resume {last.id}` restores the last snapshot"
        self.warn(f"{self.bubble_path} is damaged ({cause}) and will be set aside, never overwritten; {offer}")
        return Bubble(agent=self.agent)

    @cached_property
    def scope(self) -> str | None:
        """The current scope, unless it has since been paused, closed or outlived. One that was merged is followed."""
        name, seen = self.bubble.scope, set()
        while name and name not in seen:
            seen.add(name)
            with_ancestors = self.scopes(*with_parents(name))
            ended = [each for each in with_ancestors if self._ends_scope(each, name)]
            if not ended:
                return name
            name = next((each.merged_into for each in ended if each.name == name), None)
        return None

    def scopes(self, *names: str) -> list[Scope]:
        """Those with any of these names, or all. The live store's count too."""
        own = self.stored.live(Scope, *(key("name", name) for name in names))
        return self.live.with_shared_scopes(own, names)

    def _ends_scope(self, scope: Scope, name: str) -> bool:
        """Closing a scope ends those inside it too, and pausing one does not."""
        is_paused = scope.status == "paused" and scope.name == name
        return is_paused or scope.status == "closed" or why_invalid(scope, self.now) is not None

    def own(self, id: str, kind: str | None = None) -> Entry:
        """A record that this worktree may change. For a followed section that was also imported, it is the copy."""
        entry = self.everywhere.resolve(id, kind)
        if entry.origin.type == "worktree" and (own := self.stored.get(entry.id)):
            self.warn(f"{entry.id} is forgotten on the branch {entry.branch}, and only there can it be restored")
            return own
        if entry.origin.is_followed:
            entry = self.stored.get(entry.id) or entry
        if not entry.origin.is_writable:
            raise entry.origin.refusal(entry.id, entry.origin_name)
        return entry

    def look_again(self) -> None:
        """Drop the views of the stored records. Writes through the store do this by themselves."""
        self._changes_seen = self.store.changes
        self._views.clear()

    def reread_bubble(self) -> None:
        """Drop the Bubble, unsaved, with all that was made from it."""
        self._bubble_as_read = None
        for name in ("bubble", "scope"):
            vars(self).pop(name, None)
        for name in ("catalog", "everywhere"):
            self._views.pop(name, None)

    @contextmanager
    def writing(self) -> Iterator[Self]:
        """One transaction: hold the lock, see the store afresh, and at the end save the Bubble if it has changed.

        Records are written as they are saved and the Bubble last, so a crash can leave something in two layers but
        never in none. After an exception, the Bubble stays as it was. A transaction inside another is part of it.
        """
        if self.store.is_locked:
            yield self
            return
        with self.store.locked():
            self.reread_bubble()
            self._read_clock()
            try:
                yield self
                self._save_bubble()
            finally:
                self.reread_bubble()

    def discard_cache(self) -> None:
        """Remove all that was derived from the files. The live store's cache was not, and may be the only copy."""
        discard_cache(self.store, self.look_again, keeping=self.live.cache_folder)

    def new(self, record: AnyKind) -> AnyKind:
        """Give a record its id and the marks of here and now, check it, and take any secret out."""
        marks = {"id": new_id(), "created_at": self.stamp, "updated_at": self.stamp}
        if record.kind not in ("scope", "summary") and record.scope is None and self.scope:
            marks["scope"] = self.scope
        if (worktree := self.store.worktree) and record.kind in _SIGNED_KINDS:
            marks |= {name: value for name in ("author", "commit") if (value := getattr(worktree, name))}
        record = record.but(**{name: value for name, value in marks.items() if not getattr(record, name)})
        # A snapshot must be able to hold whatever the Bubble was allowed to.
        return self._cleaned(record, given=[name for name in vars(record) if name != "bubble"])

    def revise(self, record: AnyKind, **changes: object) -> AnyKind:
        """The record's next revision, checked and with any secret taken out.

        The limit on size holds for `changes` alone, so that what was once accepted can always be moved and ended.
        """
        return self._cleaned(record.but(**changes, updated_at=self.stamp, rev=record.rev + 1), given=changes)

    def _cleaned(self, record: AnyKind, given: Iterable[str]) -> AnyKind:
        from goldenfish.core.text.rewriting import with_texts_changed  # only a write needs it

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

        if for_dialogue:
            from goldenfish.protocol.dialogue_redaction import DialogueRedactor

            return DialogueRedactor(self.config.redact_patterns, self.personal_shards, self.store)
        return Redactor(self.config.redact_patterns)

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
        assert self.store.is_locked and not self.reads_essentials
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
        entries = [entry for shard in shards for entry in shard.get_many(ids)]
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
        if isinstance(record, Task) and record.is_open and record.has_progress and self.store.is_journaling:
            return with_only_new_progress(record, earlier, {revision.key for revision in here})
        return [Revision.of(record, earlier)]

    def _may_be_in_git(self, task: Task, earlier: list[Revision]) -> bool:
        """A task that was taken, or saved in a snapshot, may be in the backlog of a branch that is not checked out."""
        is_tracked = any(self.store.is_tracked(revision.path) for revision in earlier)
        return bool(is_tracked or task.holder or self.stored.having(key("holds", task.id)))

    def holds(self, task: Record) -> bool:
        """Whether this agent, in this worktree, has the lease on a task."""
        return isinstance(task, Task) and task.holder == self.agent and task.holder_worktree == self.store.identity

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
            self.change_shared_notes(still_shared.values(), [each.id for each in shared if each.forgotten_at])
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
        self.store.put_lines(self.bubble_path, [to_json(self.bubble)])


@contextmanager
def writing_all(workspaces: Iterable[Workspace]) -> Iterator[None]:
    """A transaction in each of several stores. Every caller locks them in one order, so none can deadlock."""
    with ExitStack() as transactions:
        for workspace in sorted(workspaces, key=lambda workspace: workspace.store.root):
            transactions.enter_context(workspace.writing())
        yield


def _entries_in(bubble: Bubble) -> list[Entry]:
    entries = []
    for record in bubble.records():
        revision = Revision({"id": record.id, "kind": record.kind, "sum": ""}, bubble_path(bubble.agent))
        revision.record = record
        entries.append(Entry([revision]))
    return entries
