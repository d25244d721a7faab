"""Other stores: linking them, opening one to write to it, and moving records between them."""

import os
import re
from typing import Annotated

from goldenfish.commands.base import Commands, Id, command, require_text
from goldenfish.commands.corrections import Changed, required_ids
from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError, invalid, refused
from goldenfish.core.records.kinds import KNOWLEDGE, Tombstone
from goldenfish.core.records.revisions import Revision
from goldenfish.core.records.values import Result
from goldenfish.core.text.rewriting import with_texts_changed
from goldenfish.live import open_live_store
from goldenfish.protocol.approvals import require_approval
from goldenfish.protocol.upkeep.erasure import confirm_in_files
from goldenfish.protocol.workspace import Workspace, writing_all
from goldenfish.search.catalog import sources_of
from goldenfish.search.entry import Entry
from goldenfish.search.index.cache import discard_user_cache
from goldenfish.search.keys import SUPERSEDED, key
from goldenfish.search.origins import Linked, read_only
from goldenfish.store.config import STORES, Link, changing_user_config, link_named, named_links, personal_link, table_in
from goldenfish.store.creation import add_missing_files
from goldenfish.store.disk import OWNER_ALONE
from goldenfish.store.places import PERSONAL, PROJECT, named_store
from goldenfish.store.store import Store

_Name = Annotated[str, "What hits and --store call it."]
_NAME = r"\w[\w.-]{0,39}"


class StoreState(Link):
    """`searched` says whether this project is among those that see it."""

    searched: bool
    # Why it cannot be read.
    problem: str | None = None


class StoreList(Result):
    stores: list[StoreState] = []


class Stores(Commands):
    """Search other stores too: a team's lessons, or a neighbouring project's memory.

    The links are in your own config, and never in a project's. The store `personal` needs none.
    """

    @command("fish store add team ../lessons", "fish store add team ../lessons --read-only --for ..")
    def add(
        self,
        name: _Name,
        path: Annotated[str | os.PathLike[str], "The store, or its project's folder."],
        *,
        read_only: Annotated[bool, "Never write to it."] = False,
        for_folder: Annotated[
            str | os.PathLike[str] | None, "Only for projects in this folder, not for all.", "--for", "FOLDER"
        ] = None,
    ) -> StoreList:
        """Link another store. Repeat it to add a folder, or to change --read-only."""
        require_text(path=os.fspath(path), folder=None if for_folder is None else os.fspath(for_folder))
        if name in (PROJECT, PERSONAL) or not re.fullmatch(_NAME, name):
            hint = f"Use up to 40 letters, digits and dashes. `{PROJECT}` and `{PERSONAL}` are always there."
            raise invalid(f"name: a store cannot be called {name[:80]!r}", hint)
        link = Link(name=name, path=named_store(self._located(path)), read_only=read_only)
        Linked(link, link.path, self._caller)  # one that cannot be read is refused now
        if for_folder is not None:
            link.folders = [self._located(for_folder)]
            if not os.path.isdir(link.folders[0]):
                raise GoldenfishError("not_found", f"{for_folder} is not a folder", "Give --for a folder of projects.")
        with changing_user_config(self._caller.environment) as config:
            self._join_earlier(link)
            table = {"path": link.path, "read_only": link.read_only, "for": link.folders}
            stores = table_in(config, STORES, self._caller.environment)
            stores[name] = {key: value for key, value in table.items() if value}
        return StoreList(stores=[self._state(link, self._workspace_if_any())])

    def _join_earlier(self, link: Link) -> None:
        """A store has one name, and a name one store."""
        for known in (personal_link(self._caller.environment), *named_links(self._caller)):
            if (known.name == link.name) != known.leads_to(link.path):
                hint = f"Use it as it is, or first run `fish store remove {known.name}`."
                raise refused(f"{known.path} is already linked as {known.name}", hint)
            if known.name == link.name and link.folders:
                link.folders = list(dict.fromkeys([*known.folders, *link.folders]))

    @command("fish store remove api")
    def remove(self, name: _Name) -> StoreList:
        """Unlink a store. Its files stay as they are."""
        with changing_user_config(self._caller.environment) as config:
            stores = config.get(STORES)
            if not isinstance(stores, dict) or name not in stores:
                message = f"no linked store has the name {name[:80]!r}"
                raise GoldenfishError("not_found", message, "`fish store list` shows them.")
            links = [link for link in named_links(self._caller) if link.name == name]
            del stores[name]
        for link in links:
            discard_user_cache(link.path, self._caller)
        return StoreList(stores=[StoreState(**link.as_json(), searched=False) for link in links])

    @command("fish store list")
    def list(self) -> StoreList:
        """List this project's store, the personal one and the linked ones."""
        here = self._workspace_if_any()
        links = [personal_link(self._caller.environment), *named_links(self._caller)]
        states = [self._state(link, here) for link in links]
        if here:
            states.insert(0, StoreState(name=PROJECT, path=here.store.root, searched=True))
        return StoreList(stores=states)

    def _state(self, link: Link, here: Workspace | None) -> StoreState:
        is_searched = link.is_seen_from(self._caller, here.store.places if here else None)
        state = StoreState(**link.as_json(), searched=is_searched)
        if link.name == PERSONAL and not os.path.lexists(link.path):  # it is empty until its first use
            return state
        try:
            Linked(link, link.root(), self._caller).signatures()
        except (GoldenfishError, OSError) as error:
            state.problem, state.searched = str(error), False
        return state

    def _located(self, path: str | os.PathLike[str]) -> str:
        real = os.path.realpath(os.path.join(self._caller.folder, path))
        if not real.isprintable() and os.fsencode(real).decode(errors="replace") != real:
            raise invalid("path: is not UTF-8, so the config cannot hold it", "Rename the folder.")
        return real


def workspace_named(caller: Caller, here: Workspace | None, name: str) -> Workspace:
    """Open a store by its name, in order to write to it. The personal store is made on first use.

    Such a write outlives the project, so it is refused wherever an agent could make it with nobody being asked.
    """
    link = link_named(caller, here.store.places if here else None, name)
    if not link:
        return here or Workspace(caller, open_live_store=open_live_store)
    if link.read_only:
        raise read_only(link)
    require_approval(caller, f"a write to the store {link.name} outlives this project, so it")
    if link.name == PERSONAL:
        _make_personal(caller, link.path)
    workspace = Workspace(caller.on_store(link.root()), open_live_store=open_live_store)
    workspace.name = link.name
    if here:  # what must not be stored in this project must not be stored from it either
        patterns = [*workspace.config.redact_patterns, *here.config.redact_patterns]
        workspace.config.redact_patterns = list(dict.fromkeys(patterns))
    return workspace


def _make_personal(caller: Caller, root: str) -> None:
    """It gets no merge driver, since a repository that it happens to lie in is not ours to configure."""
    if os.path.isfile(os.path.join(root, "config.toml")):
        return
    os.makedirs(root, OWNER_ALONE, exist_ok=True)
    store = Store(os.path.realpath(root), caller)
    with store.locked():
        add_missing_files(store)


class MoveCommands(Commands):
    @command("fish move 7c41 --store personal")
    def move(
        self, *ids: Id, store: Annotated[str, "Where to: `personal`, `project` or a linked store.", "NAME"]
    ) -> Changed:
        """Move records to another store, with their history and their feedback."""
        here = self._workspace()
        entries = {entry.id: entry for entry in map(here.everywhere.resolve, required_ids(ids))}
        destination = workspace_named(self._caller, here, store)
        leaving: dict[str, list[str]] = {}
        for id, entry in entries.items():
            if not entry.is_linked:
                here.own(id)
            if entry.in_bubble:
                raise refused(f"{id} is a {entry.record.kind}", "Only a fact, fix, decision or recipe can be moved.")
            if holder := _holder(here, id, other_than=destination.name):
                leaving.setdefault(holder, []).append(id)
        sources = {name: workspace_named(self._caller, here, name) for name in leaving}
        with writing_all([destination, *sources.values()]):
            loads = {name: _load_for(sources[name], destination, each) for name, each in leaving.items()}
            for name, load in loads.items():
                _move(sources[name], destination, load)
            first = destination.stored.resolve(next(iter(entries)))
        records = [entry.record for load in loads.values() for entry in load if entry.record.kind != "feedback"]
        unchanged = len(entries) - sum(map(len, leaving.values()))
        return Changed.of(first, records, unchanged=unchanged).in_store(destination.name)


def _holder(here: Workspace, id: str, *, other_than: str) -> str | None:
    """Name the first store that has a record. After a crash, the destination has it too."""
    for shard in (here.stored.own, *here.linked_shards):
        if shard.origin.store_name != other_than and shard.get_many([id]):
            return shard.origin.store_name
    return None


def _load_for(source: Workspace, destination: Workspace, ids: list[str]) -> list[Entry]:
    """List what goes with these records: those that they superseded, and the feedback on them all.

    Raises `refused` if any of it cannot go. Nothing is written.
    """
    records = _with_forerunners(source, [source.stored.resolve(id) for id in ids])
    for entry in records.values():
        if entry.record.kind not in KNOWLEDGE:
            raise refused(f"{entry.id} is a {entry.record.kind}", "Only a fact, fix, decision or recipe can be moved.")
    successors = {entry.record.superseded_by: entry.id for entry in records.values() if entry.record.superseded_by}
    for left in source.stored.get_many(successors.keys() - records.keys()).values():
        if not left.is_erased:
            raise refused(f"{successors[left.id]} is part of the history of {left.id}", "Move that, and it goes along.")
    load = [*records.values(), *source.stored.having(*(key("target", id) for id in records))]
    _check_welcome(destination, load)
    confirm_in_files(source, load)
    return load


def _with_forerunners(source: Workspace, entries: list[Entry]) -> dict[str, Entry]:
    superseded_by: dict[str | None, list[Entry]] = {}
    for old in source.stored.having(SUPERSEDED):
        superseded_by.setdefault(old.record.superseded_by, []).append(old)
    found, waiting = {}, list(entries)
    for entry in waiting:
        if entry.id not in found:
            found[entry.id] = entry
            waiting += superseded_by.get(entry.id, [])
    return found


def _check_welcome(destination: Workspace, load: list[Entry]) -> None:
    """A history is carried as it is, so one that the destination would hide or redact cannot go."""
    records = [revision.record for entry in load for revision in entry.revisions]
    erased = [id for id, entry in destination.stored.get_many(entry.id for entry in load).items() if entry.is_erased]
    hint = f"Learn it anew with `--store {destination.name}`, and forget it here."
    for id in (*erased, *destination.stored.reconciler.erasures_of(records)):
        raise refused(f"the text of {id} was erased from the store {destination.name}", hint)
    redactor = destination.redactor()
    for record in records:
        if with_texts_changed(record, redactor) is not record:
            raise refused(f"{record.id} holds what looks like a secret, or once did", hint)


def _move(source: Workspace, destination: Workspace, load: list[Entry]) -> None:
    """Both stores must be locked. Doing it again after a crash finishes it."""
    _deliver(destination, load)
    _take_out(source, load, is_private=destination.name == PERSONAL)
    is_in_every_brief = destination.name in (PROJECT, PERSONAL)
    if not is_in_every_brief and any(entry.record.pinned for entry in load):
        source.warn(f"a pin in the store {destination.name} counts only in that store's own project")
    if destination.name == PERSONAL and source.store.worktree:
        source.warn("git history, other branches and other clones keep whatever was committed")


def _deliver(destination: Workspace, load: list[Entry]) -> None:
    ids = [entry.id for entry in load]
    present = {each.key for entry in destination.stored.get_many(ids).values() for each in entry.revisions}
    arriving = [revision.fresh() for entry in load for revision in entry.history if revision.key not in present]
    destination.store.write(arriving)
    destination.share(arriving)
    if destination.live.has_erased(ids):
        destination.warn("what was once withdrawn from the live store reaches others only through git")
    # An anchor is the fingerprint of a file in the project that the record has left.
    if anchored := [entry.record for entry in destination.stored.get_many(ids).values() if entry.record.anchors]:
        destination.save([destination.revise(record, anchors={}) for record in anchored])


def _take_out(source: Workspace, load: list[Entry], *, is_private: bool) -> None:
    """What has become private also leaves the index and the live store, with the summaries that repeat it."""
    ids = {entry.id for entry in load}
    summaries = source.stored.having(*(key("repeats", id) for id in ids)) if is_private else []
    paths = {revision.path for entry in (*load, *summaries) for revision in entry.as_filed().revisions}
    carried = {revision.key for entry in load for revision in entry.as_filed().revisions}

    def is_doomed(revision: Revision) -> bool:
        return revision.key in carried or (is_private and not ids.isdisjoint(sources_of(revision)))

    source.store.delete_revisions(paths, is_doomed)
    if is_private:
        source.share(Revision.of(Tombstone(id=id)) for id in ids)
        source.discard_cache()
