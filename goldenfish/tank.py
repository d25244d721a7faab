"""The tank holds the three layers. A `Tank` is one agent's view of them, for the length of one command."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, TypeVar

from goldenfish.caller import Caller
from goldenfish.catalog.catalog import Catalog
from goldenfish.catalog.entry import Entry
from goldenfish.catalog.in_memory import InMemory
from goldenfish.catalog.keys import REVISED, key
from goldenfish.catalog.origin import Origin
from goldenfish.catalog.origins import followed_origins, linked_shelves, live_origins, other_origins
from goldenfish.catalog.origins.own import OwnFiles
from goldenfish.catalog.shelf import Shelf
from goldenfish.catalog.validity import lapse
from goldenfish.errors import GoldenfishError
from goldenfish.records.decode import checked
from goldenfish.records.ids import new_id
from goldenfish.records.kinds import KNOWLEDGE, Record, Scope, Snapshot, Task, is_ended_task
from goldenfish.records.labels import with_parents
from goldenfish.records.revisions import Revision, by_id, check_storable
from goldenfish.records.time import seconds, stamp
from goldenfish.records.values import to_json
from goldenfish.store import disk
from goldenfish.store.bubbles import Bubble, all_bubbles, bubble_path, read_bubble
from goldenfish.store.contents import Contents
from goldenfish.store.discovery import PERSONAL, PROJECT, store_of
from goldenfish.store.folder import LIVE_PATH
from goldenfish.store.live_url import live_url
from goldenfish.store.store import Store

if TYPE_CHECKING:
    from goldenfish.live.link import Live
    from goldenfish.text.secrets.redaction import Redactor

_Kind = TypeVar("_Kind", bound=Record)

_MOST_WARNINGS_A_FILE = 5
# The kinds that say who wrote them, and at which commit.
_SIGNED_KINDS = (*KNOWLEDGE, "task", "snapshot", "feedback")
_DIALOGUE_KINDS = ("turn", "snapshot")


class Tank:
    # What the caller calls this store. It differs only where a command writes to a linked one.
    name = PROJECT

    def __init__(self, caller: Caller, *, use_index: bool = True) -> None:
        self.caller = caller
        self.warn = caller.warn
        self.store = Store(store_of(caller), caller)
        self.config = self.store.config
        self._use_index = use_index
        self._is_skimming = False
        self._bubble_is_damaged = False
        self._bubble_as_read: bytes | None = None
        self._changes_seen = self.store.changes
        self.act_as(caller.agent)
        self._read_clock()

    def act_as(self, agent: str) -> None:
        """Go on with another agent's Bubble. Inside a transaction, the one in hand is saved first."""
        self._save_bubble()
        self.agent = agent
        self.bubble_path = bubble_path(agent)
        self._drop_bubble()

    def skim(self) -> None:
        """For a hurried caller that was told `busy`: read only the brief's essentials, straight from the files."""
        self._is_skimming = True
        self.look_again()

    @property
    def is_skimming(self) -> bool:
        """Whether most records are out of sight, so that no count of them is true."""
        return self._is_skimming

    def _read_clock(self) -> None:
        self.time = self.caller.clock()
        self.stamp = stamp(self.time)
        self.now = seconds(self.stamp)

    @cached_property
    def live(self) -> "Live | None":
        """The project's live store. Where it has none, nothing more is imported."""
        if not (url := live_url(self.store)):
            return None
        from goldenfish.live.link import Live

        return Live(self.store, url)

    # Reading

    @property
    def stored(self) -> Catalog:
        """This worktree's Gravel and Castle."""
        self._drop_stale_views()
        return self._stored

    @property
    def catalog(self) -> Catalog:
        """All three layers."""
        self._drop_stale_views()
        return self._catalog

    @property
    def everywhere(self) -> Catalog:
        """All three layers, and the records that only other origins have."""
        self._drop_stale_views()
        return self._everywhere

    @property
    def other_shelves(self) -> list[Shelf]:
        """The origins beside this store, such as its sibling worktrees."""
        self._drop_stale_views()
        return self._other_shelves

    @property
    def followed_shelves(self) -> list[Shelf]:
        """The documents and the commits that this store follows."""
        self._drop_stale_views()
        return self._followed_shelves

    @property
    def linked_shelves(self) -> list[Shelf]:
        """The other stores that this project sees."""
        self._drop_stale_views()
        return self._linked_shelves

    @property
    def live_shelves(self) -> list[Shelf]:
        """The live store's lessons and shared notes."""
        self._drop_stale_views()
        return self._live_shelves

    @property
    def shared_shelves(self) -> list[Shelf]:
        """The shared notes, if there are any."""
        return [shelf for shelf in self.live_shelves if shelf.origin.is_writable]

    @property
    def with_shared(self) -> Catalog:
        """All three layers, and the shared notes."""
        return self.catalog.beside(self.shared_shelves)

    @property
    def personal_shelves(self) -> list[Shelf]:
        """The personal store, if the user has one."""
        return [shelf for shelf in self.linked_shelves if shelf.origin.store_name == PERSONAL]

    @property
    def with_followed(self) -> Catalog:
        """All three layers, and the followed documents and commits."""
        return self.beside(self.followed_shelves)

    def beside(self, shelves: list[Shelf]) -> Catalog:
        """All three layers and these origins, but no imported copy of a document that is followed."""
        catalog = self.catalog.beside(shelves) if shelves else self.catalog
        if not self.followed_shelves:
            return catalog
        from goldenfish.catalog.following.copies import with_originals

        return with_originals(catalog, self.followed_shelves)

    def _drop_stale_views(self) -> None:
        if self._changes_seen != self.store.changes:
            self.look_again()

    @cached_property
    def _stored(self) -> Catalog:
        origin = OwnFiles(self.store)
        shelf = Shelf(self.store, origin, use_index=self._use_index, reader=self._skimmed(origin))
        for path, problems in shelf.manifest.problems.items():
            for line, problem in problems[:_MOST_WARNINGS_A_FILE]:
                self.warn(f"{path}:{line}: {problem}")
            if len(problems) > _MOST_WARNINGS_A_FILE:
                self.warn(f"{path}: {len(problems) - _MOST_WARNINGS_A_FILE} more lines are unread; see `fish doctor`")
        return Catalog([shelf])

    def _skimmed(self, origin: OwnFiles) -> InMemory | None:
        if not self._is_skimming:
            return None
        from goldenfish.catalog.scan import skim

        tasks = [task for bubble in all_bubbles(self.store) for task in bubble.tasks]
        return skim(self.store, origin, [id for task in tasks for id in (task.id, *task.links)])

    @cached_property
    def _catalog(self) -> Catalog:
        entries = _entries_in(self.bubble)
        stored = self.stored.get_many(entry.id for entry in entries)
        # An end that was stored, by a merge or just before a crash, beats the Bubble's copy.
        ended = {id for id, entry in stored.items() if entry.is_erased or is_ended_task(entry.record)}
        return self.stored.under(entry for entry in entries if entry.id not in ended)

    @cached_property
    def _other_shelves(self) -> list[Shelf]:
        shelves = self._shelves_of(other_origins(self.store, self.stored.own))
        return [shelf for shelf in shelves if shelf.manifest.records]

    @cached_property
    def _followed_shelves(self) -> list[Shelf]:
        shelves = self._shelves_of(followed_origins(self.store))
        if shelves and not self.caller.is_hurried:  # nobody would see a hook's warning
            from goldenfish.catalog.following.faults import warn_of_new_faults

            warn_of_new_faults(self.store, shelves)
        return shelves

    @cached_property
    def _linked_shelves(self) -> list[Shelf]:
        return linked_shelves(self.store, use_index=self._use_index, is_skimming=self._is_skimming)

    @cached_property
    def _live_shelves(self) -> list[Shelf]:
        return self._shelves_of(live_origins(self.live)) if self.live else []

    def _shelves_of(self, origins: Iterable[Origin]) -> list[Shelf]:
        if self._is_skimming:
            return []
        shelves = []
        for origin in origins:
            try:
                shelves.append(Shelf(self.store, origin, use_index=self._use_index))
            except GoldenfishError as error:
                if origin.is_followed and error.code != "busy":
                    self.warn(f"the followed {origin.type}s are left out: {error.message}")
                elif error.code != "busy":  # a hook does without an origin that is still being indexed
                    raise
        return shelves

    @cached_property
    def _everywhere(self) -> Catalog:
        return self.beside([*self.followed_shelves, *self.linked_shelves, *self.other_shelves, *self.live_shelves])

    def with_every_bubble(self) -> Catalog:
        """All that is this project's, with the other agents' Bubbles too."""
        others = [bubble for bubble in all_bubbles(self.store) if bubble.agent != self.agent]
        project = self.beside([*self.followed_shelves, *self.other_shelves, *self.live_shelves])
        return project.under(entry for bubble in others for entry in _entries_in(bubble))

    def rewind(self, moment: float) -> None:
        """See each record that has been revised as it was known then, so that its old words and labels are searched."""
        earlier = [known for entry in self.stored.having(REVISED) if (known := entry.as_known_at(moment))]
        self._catalog, self._everywhere = self.catalog.under(earlier), self.everywhere.under(earlier)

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
        if not self.live:
            return own
        from goldenfish.live.board import with_shared_scopes

        return with_shared_scopes(self.live, own, names)

    def _ends_scope(self, scope: Scope, name: str) -> bool:
        """Closing a scope ends those inside it too, and pausing one does not."""
        is_paused = scope.status == "paused" and scope.name == name
        return is_paused or scope.status == "closed" or lapse(scope, self.now) is not None

    def own(self, id: str, kind: str | None = None) -> Entry:
        """A record that this worktree may change. For a followed section that was also imported, it is the copy."""
        entry = self.everywhere.resolve(id, kind)
        if entry.origin.is_followed:
            entry = self.stored.get(entry.id) or entry
        if not entry.origin.is_writable:
            raise entry.origin.refusal(entry.id, entry.origin_name)
        return entry

    # Writing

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
            self._drop_bubble()
            self._read_clock()
            try:
                yield
                self._save_bubble()
            finally:
                self._drop_bubble()

    def look_again(self) -> None:
        """Drop the views of the stored records. Writes through the store do this by themselves."""
        self._changes_seen = self.store.changes
        self._drop_views("_stored", "_catalog", "_everywhere")
        self._drop_views("_other_shelves", "_followed_shelves", "_linked_shelves", "_live_shelves")

    def discard_cache(self) -> None:
        """Remove all that was derived from the files. The live store's mirror was not, and may be the only copy."""
        from goldenfish.catalog.cache import discard_cache

        discard_cache(self.store, self.look_again, keeping=self.live.mirror.folder if self.live else None)

    def _drop_bubble(self) -> None:
        self._bubble_as_read = None
        self._drop_views("bubble", "scope", "_catalog", "_everywhere")

    def reread_bubble(self) -> None:
        """For erasure, which rewrites every agent's Bubble file itself."""
        self._drop_bubble()

    def _drop_views(self, *views: str) -> None:
        for view in views:
            self.__dict__.pop(view, None)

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
        from goldenfish.text.rewriting import with_texts_changed

        valid = checked(record)
        assert isinstance(valid, type(record))
        check_storable(valid.kind, {name: getattr(valid, name) for name in given})
        redactor = self.redactor(for_dialogue=valid.kind in _DIALOGUE_KINDS)
        valid = with_texts_changed(valid, redactor)
        self.report_redactions(redactor.found)
        return valid

    def redactor(self, *, for_dialogue: bool = False) -> "Redactor":
        """What takes secrets out of one write. From dialogue, it also takes what repeats a personal record."""
        if for_dialogue and (personal := self.personal_shelves):
            from goldenfish.catalog.personal_quotes import RedactorOfPersonalQuotes

            return RedactorOfPersonalQuotes(self.config.redact_patterns, personal[0])
        from goldenfish.text.secrets.redaction import Redactor

        return Redactor(self.config.redact_patterns)

    def report_redactions(self, labels: list[str]) -> None:
        if labels:
            self.warn(f"redacted before writing: {', '.join(sorted(set(labels)))}")

    def save(
        self, records: Iterable[Record], *, also_after: Iterable[Revision] = (), joining: bool = False
    ) -> list[Revision]:
        """Write records to Gravel or the Castle, each on top of its stored revisions, and give a revision for each.

        `also_after` has further revisions to build on, from other worktrees. Where a record has rival revisions, the
        new one replaces only the first, so the conflict stays for a person to settle. With `joining` it replaces all.
        """
        assert self.store.is_locked and not self._is_skimming
        records = list(records)
        existing = self.stored.get_many(record.id for record in records)
        erasures = self.stored.reconciler.erasures_of(records)
        elsewhere = by_id([*also_after, *self._unmerged_revisions(records)])
        stubs, revisions = [], []
        for record in records:
            here = existing[record.id].revisions if record.id in existing else []
            earlier = [*here, *elsewhere.get(record.id, [])]
            if record.id in erasures:
                record = record.but(relearned=erasures[record.id])
            if is_ended_task(record) and record.title and self._may_be_in_git(record, earlier):
                stubs.append(Revision.of(record.stub()))
            revisions.append(self._revisions_of(record, earlier, here, joining))
        if any(map(self.holds, records)):
            self.store.keep_identity()
        self.name_hand_written(existing.values())
        self.store.write(chain(stubs, *revisions))
        self.share(chain(stubs, *revisions))
        return [each[0] for each in revisions]

    def share(self, revisions: Iterable[Revision]) -> None:
        """Let the live store's other agents have the lessons among revisions that have just been stored."""
        if self.live:
            self.live.share(revisions, self.agent)

    def is_shared(self, id: str) -> bool:
        """Whether a record is a note that only the live store has."""
        if not self.live:
            return False
        from goldenfish.live.board import shared_note

        return bool(shared_note(self.live, id)) and not self.stored.get(id)

    def change_board(self, put: Iterable[Record] = (), leaving: Iterable[str] = ()) -> list[str]:
        """Write shared notes and scopes in one transaction. Gives the ids that the cap has moved to our Gravel.

        Call it before any other write, because it raises OutdatedError where another agent was first. The caller must
        go on to save each note that is `leaving`.
        """
        from goldenfish.live.board import change_board

        assert self.live
        pushed_out = change_board(self.live, self.agent, put=put, leaving=leaving)
        return [revision.id for revision in self.save(pushed_out)] if pushed_out else []

    def _unmerged_revisions(self, records: list[Record]) -> list[Revision]:
        """A lesson that is retired here before it is merged must stand on the revisions that the live store has."""
        ids = [record.id for record in records if record.kind in KNOWLEDGE and record.forgotten_at]
        shelves = self.live_shelves if ids else []
        entries = [entry for shelf in shelves for entry in shelf.ask(lambda reader: reader.get_many(ids))]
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
            from goldenfish.records.progress import with_only_new_progress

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
        """Put a changed record back in the layer where it is, and give the path.

        A taken task is stored as well, so that its next holder knows what was tried.
        """
        if self.is_shared(record.id):
            return self.update_all([record])[record.id]
        if not self.bubble.holds(record.id):
            return self.save([record], joining=joining)[0].path
        if self.holds(record):
            self.save([record], joining=joining)
        self.bubble.put(record)
        return self.bubble_path

    def update_all(self, records: list[Record]) -> dict[str, str]:
        """Do what `update` does for many records in one write, and give each one's path by its id.

        A record that has been forgotten leaves the Bubble, or the shared notes.
        """
        shared = [record for record in records if self.is_shared(record.id)]
        on_board = {record.id: record for record in shared if not record.forgotten_at}
        if shared:
            self.change_board(on_board.values(), leaving=[record.id for record in shared if record.forgotten_at])
        staying = {record.id for record in records if self.bubble.holds(record.id) and not record.forgotten_at}
        unstored = staying | on_board.keys()
        stored = [record for record in records if record.id not in unstored or self.holds(record)]
        paths = {revision.id: revision.path for revision in self.save(stored)} if stored else {}
        for record in records:
            if record.id in staying:
                self.bubble.put(record)
            elif self.bubble.holds(record.id):
                self.bubble.remove(record.id)
        return paths | dict.fromkeys(staying, self.bubble_path) | dict.fromkeys(on_board, LIVE_PATH)

    def _save_bubble(self) -> None:
        if self._bubble_as_read is None or self._bubble_as_read == to_json(self.bubble):
            return
        self.bubble.active_at = self.stamp
        if self._bubble_is_damaged:
            self.store.set_aside(self.bubble_path)
            self._bubble_is_damaged = False
        disk.replace(self.store.path(self.bubble_path), to_json(self.bubble) + b"\n")


@contextmanager
def writing_all(tanks: Iterable[Tank]) -> Iterator[None]:
    """A transaction in each of several stores. Every caller locks them in one order, so none can deadlock."""
    with ExitStack() as transactions:
        for tank in sorted(tanks, key=lambda tank: tank.store.root):
            transactions.enter_context(tank.writing())
        yield


def _entries_in(bubble: Bubble) -> list[Entry]:
    entries = []
    for record in bubble.records():
        revision = Revision({"id": record.id, "kind": record.kind, "sum": ""}, bubble_path(bubble.agent))
        revision.record = record
        entries.append(Entry([revision]))
    return entries
