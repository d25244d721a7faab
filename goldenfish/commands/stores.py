"""Linking other stores, and moving records between them."""

import os
import re
from dataclasses import field
from typing import Annotated

from goldenfish.commands.base import Commands, Id, command, require_text, workspace_named
from goldenfish.commands.corrections import Changed, required_ids
from goldenfish.core.errors import GoldenfishError, invalid, refused
from goldenfish.core.records.values import Result, Value
from goldenfish.protocol.workspace import Workspace, writing_all
from goldenfish.search.origins import Linked
from goldenfish.store.places import PERSONAL, PROJECT, named_store, user_config_path
from goldenfish.store.user_config import STORES, Link, changing_user_config, named_links, personal_link, places_of

_Name = Annotated[str, "What hits and --store call it."]
_NAME = r"\w[\w.-]{0,39}"


class StoreState(Value):
    """`folders` are those that it is linked for, or none for all. `searched` says whether that includes this one."""

    name: str
    path: str
    read_only: bool
    folders: list[str]
    searched: bool
    # Why it cannot be read.
    problem: str | None = None


class StoreList(Result):
    stores: list[StoreState] = field(default_factory=list)


class Stores(Commands):
    """Search other stores too: a team's lessons, or a neighbouring project's memory.

    The links are in your own config, and never in a project's. The store `personal` needs none.
    """

    @command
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
            stores = config.setdefault(STORES, {})
            if not isinstance(stores, dict):
                raise GoldenfishError(
                    "bad_config", f"{self._config_path}: `{STORES}` is not a table", "Repair the file."
                )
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

    @command
    def remove(self, name: _Name) -> StoreList:
        """Unlink a store. Its files stay as they are."""
        from goldenfish.search.index.cache import discard_user_cache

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

    @command
    def list(self) -> StoreList:
        """List this project's store, the personal one and the linked ones."""
        here = self._workspace_if_any()
        links = [personal_link(self._caller.environment), *named_links(self._caller)]
        states = [self._state(link, here) for link in links]
        if here:
            states.insert(0, StoreState(name=PROJECT, path=here.store.root, read_only=False, folders=[], searched=True))
        return StoreList(stores=states)

    def _state(self, link: Link, here: Workspace | None) -> StoreState:
        places = places_of(here.store) if here else [os.path.realpath(self._caller.folder)]
        state = StoreState(**link.as_json(), searched=link.is_seen_from(places))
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

    @property
    def _config_path(self) -> str:
        return user_config_path(self._caller.environment)


class MoveCommands(Commands):
    @command
    def move(
        self, *ids: Id, store: Annotated[str, "Where to: `personal`, `project` or a linked store.", "NAME"]
    ) -> Changed:
        """Move records to another store, with their history and their feedback."""
        from goldenfish.protocol.upkeep import moving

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
            loads = {name: moving.load_for(sources[name], destination, each) for name, each in leaving.items()}
            for name, load in loads.items():
                moving.move(sources[name], destination, load)
            first = destination.stored.resolve(next(iter(entries)))
        records = [entry.record for load in loads.values() for entry in load if entry.record.kind != "feedback"]
        result = Changed.of(first, records, unchanged=len(entries) - sum(map(len, leaving.values())))
        result.store = destination.name
        return result


def _holder(here: Workspace, id: str, *, other_than: str) -> str | None:
    """Name the first store that has a record. After a crash, the destination has it too."""
    for shard in (here.stored.own, *here.linked_shards):
        if shard.origin.store_name != other_than and shard.ask(lambda reader: reader.get_many([id])):
            return shard.origin.store_name
    return None
