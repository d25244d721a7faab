"""What one agent sees of the three layers and of the other origins. Each view is made when it is first asked for."""

from collections.abc import Callable, Iterable
from functools import cached_property, wraps
from typing import Any, TypeVar

from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.kinds import KNOWLEDGE, Scope, Snapshot, is_ended_task, with_parents
from goldenfish.core.records.revisions import Revision
from goldenfish.core.records.time import seconds, stamp
from goldenfish.core.records.values import to_json
from goldenfish.protocol.live_store import LiveStore
from goldenfish.search.catalog import Catalog
from goldenfish.search.entry import Entry, why_invalid
from goldenfish.search.index.shard import InMemory, Shard, read_essentials
from goldenfish.search.keys import GONE, REVISED, Selection, key
from goldenfish.search.origin import Origin
from goldenfish.search.origins import OwnFiles, PrivateFiles, followed_origins, linked_shards, other_origins
from goldenfish.store.bubbles import Bubble, all_bubbles, bubble_path, read_bubble
from goldenfish.store.migration import migrate
from goldenfish.store.places import PERSONAL, store_of
from goldenfish.store.store import Store

_MOST_WARNINGS_A_FILE = 5

_Made = TypeVar("_Made")


def _until_changed(make: Callable[["View"], _Made]) -> Callable[["View"], _Made]:
    """Keep what a method gives until the store is next written."""

    @wraps(make)
    def kept(view: "View") -> _Made:
        if view._changes_seen != view.store.changes:
            view.look_again()
        if make.__name__ not in view._views:
            view._views[make.__name__] = make(view)
        made: _Made = view._views[make.__name__]
        return made

    return kept


class View:
    """The half of a `Workspace` that only reads."""

    agent: str
    bubble_path: str

    def __init__(
        self, caller: Caller, *, use_index: bool = True, open_live_store: Callable[[Store], LiveStore] | None = None
    ) -> None:
        self.caller = caller
        self.warn = caller.warn
        self.store = Store(store_of(caller), caller)
        self.config = self.store.config
        self.store.keep_local_files()
        self._migrate()
        self._use_index = use_index
        self._open_live_store = open_live_store
        self._reads_essentials = False
        self._bubble_is_damaged = False
        self._bubble_as_read: bytes | None = None
        self._views: dict[str, Any] = {}
        self._changes_seen = self.store.changes
        self._read_clock()

    def _migrate(self) -> None:
        """Until it is done, the files are read where they lie, so a fault must not stop the command."""
        try:
            migrate(self.store)
        except (OSError, GoldenfishError) as error:
            self.warn(f"what hooks have gathered has yet to be moved to {self.store.private}: {error}")

    def read_essentials_only(self) -> None:
        """For a caller with a deadline that was told `busy`: read what the brief needs straight from the files."""
        self._reads_essentials = True
        self.look_again()

    @property
    def reads_essentials(self) -> bool:
        """Whether most records are out of sight, so that no count of them is true."""
        return self._reads_essentials

    def _read_clock(self) -> None:
        self.time = self.caller.clock()
        self.stamp = stamp(self.time)
        self.now = seconds(self.stamp)

    @cached_property
    def live(self) -> LiveStore:
        return self._open_live_store(self.store) if self._open_live_store else LiveStore()

    @property
    def shared_shards(self) -> list[Shard]:
        """The shared notes, if there are any."""
        return [shard for shard in self.live_shards if shard.origin.is_writable]

    @property
    def with_shared(self) -> Catalog:
        """All three layers, and the shared notes."""
        return self.catalog.beside(self.shared_shards)

    @property
    def personal_shards(self) -> list[Shard]:
        """The personal store, if the user has one."""
        return [shard for shard in self.linked_shards if shard.origin.store_name == PERSONAL]

    @property
    def with_followed(self) -> Catalog:
        """All three layers, and the followed documents and commits."""
        return self.beside(self.followed_shards)

    def beside(self, shards: list[Shard]) -> Catalog:
        """All three layers and these origins, but no imported copy of a document that is followed."""
        catalog = self.catalog.beside(shards) if shards else self.catalog
        if not self.followed_shards:
            return catalog
        from goldenfish.search.following import with_originals

        return with_originals(catalog, self.followed_shards)

    @property
    @_until_changed
    def stored(self) -> Catalog:
        """This worktree's Gravel and Castle, and what is in the clone's private folder."""
        private = PrivateFiles(self.store)
        origins = [OwnFiles(self.store), private] if private.is_there else [OwnFiles(self.store)]
        catalog = Catalog(
            [
                Shard(self.store, origin, use_index=self._use_index, reader=self._essentials_of(origin))
                for origin in origins
            ]
        )
        for name, problems in sorted(catalog.problems.items()):
            path = self.store.path_from_root(name)
            for line, problem in problems[:_MOST_WARNINGS_A_FILE]:
                self.warn(f"{path}:{line}: {problem}")
            if len(problems) > _MOST_WARNINGS_A_FILE:
                self.warn(f"{path}: {len(problems) - _MOST_WARNINGS_A_FILE} more lines are unread; see `fish doctor`")
        return catalog

    def _essentials_of(self, origin: OwnFiles) -> InMemory | None:
        if not self._reads_essentials:
            return None
        tasks = [task for bubble in all_bubbles(self.store) for task in bubble.tasks]
        return read_essentials(self.store, origin, [id for task in tasks for id in (task.id, *task.links)])

    @property
    @_until_changed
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
        found = [entry for shard in shards for entry in shard.ask(lambda reader: reader.find(gone))]
        ours = self.stored.get_many(entry.id for entry in found if entry.record.forgotten_at)
        return [
            entry
            for entry in found
            if (own := ours.get(entry.id))
            and not own.record.has_ended()
            and all(head.sum in entry.head.prev for head in own.heads)
        ]

    @property
    @_until_changed
    def other_shards(self) -> list[Shard]:
        """The origins beside this store, such as its sibling worktrees."""
        shards = self._shards_of(other_origins(self.store, self.stored.own))
        return [shard for shard in shards if shard.manifest.records]

    @property
    @_until_changed
    def followed_shards(self) -> list[Shard]:
        """The documents and the commits that this store follows."""
        shards = self._shards_of(followed_origins(self.store))
        if shards and not self.caller.has_deadline:  # nobody would see a hook's warning
            from goldenfish.search.following import warn_of_new_faults

            warn_of_new_faults(self.store, shards)
        return shards

    @property
    @_until_changed
    def linked_shards(self) -> list[Shard]:
        """The other stores that this project sees."""
        return linked_shards(self.store, use_index=self._use_index, reads_essentials=self._reads_essentials)

    @property
    @_until_changed
    def live_shards(self) -> list[Shard]:
        """The live store's lessons and shared notes."""
        return self._shards_of(self.live.origins())

    def _shards_of(self, origins: Iterable[Origin]) -> list[Shard]:
        if self._reads_essentials:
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

    @property
    @_until_changed
    def everywhere(self) -> Catalog:
        """All three layers, and the records that only other origins have."""
        return self.beside([*self.followed_shards, *self.linked_shards, *self.other_shards, *self.live_shards])

    def with_every_bubble(self) -> Catalog:
        """All that is this project's, with the other agents' Bubbles too."""
        others = [bubble for bubble in all_bubbles(self.store) if bubble.agent != self.agent]
        project = self.beside([*self.followed_shards, *self.other_shards, *self.live_shards])
        return project.under(entry for bubble in others for entry in _entries_in(bubble))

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


def _entries_in(bubble: Bubble) -> list[Entry]:
    entries = []
    for record in bubble.records():
        revision = Revision({"id": record.id, "kind": record.kind, "sum": ""}, bubble_path(bubble.agent))
        revision.record = record
        entries.append(Entry([revision]))
    return entries
