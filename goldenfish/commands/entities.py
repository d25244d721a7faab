"""Entities and the graph of facts between them."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Annotated, Unpack

from goldenfish.commands.base import Commands, command, require_range, require_text
from goldenfish.commands.filters import moment
from goldenfish.commands.labels import KnowledgeLabels, labelled
from goldenfish.commands.records import Shown, shown
from goldenfish.core.errors import GoldenfishError, refused
from goldenfish.core.records.kinds import Fact, Record, folded
from goldenfish.core.records.results import Written
from goldenfish.core.records.time import When
from goldenfish.core.records.values import PythonOnly, Result, Value
from goldenfish.protocol.castle.knowledge import remember
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.catalog import Catalog
from goldenfish.search.entry import Entry, is_valid, was_valid
from goldenfish.search.keys import ALIAS, ends, is_alias, key

_Name = Annotated[str, "An entity, by any of its names."]


class Entity(Result):
    """An entity under its chief name, and the facts that were reached from it."""

    name: str
    aliases: list[str]
    facts: list[Shown]
    # For each fact, the id of the fact that led to it.
    via: PythonOnly[dict[str, str | None]] = {}


class EntityInfo(Value):
    name: str
    aliases: list[str]
    records: int


class EntityList(Result):
    entities: list[EntityInfo]


class Entities(Commands):
    """Explore the people and things that facts name."""

    @command("fish entity show checkout --hops 2")
    def show(
        self,
        name: _Name,
        *,
        hops: Annotated[int, "How many relations to follow."] = 1,
        as_of: Annotated[When | None, "The graph as it was then.", "DATE"] = None,
    ) -> Entity:
        """Draw what is known of an entity as a tree."""
        require_text(name=name)
        require_range("hops", hops, 1)
        workspace = self._workspace()
        catalog, then = workspace.catalog, moment(workspace, "as_of", as_of)

        def holds(record: Record) -> bool:
            # A name given later still names the entity at an earlier date.
            if then is None or is_alias(record):
                return is_valid(record, workspace.now)
            return was_valid(record, then)

        names = catalog.names_of(name, holds)
        records = [entry.record for entry in catalog.mentioning(names)]
        if not records:
            raise GoldenfishError("not_found", f"no record names the entity {name!r}", "`fish entity list` shows them.")
        chief, *aliases = _chief_first(names, records)
        reached = _walk(catalog, name, hops, holds)
        facts = shown(workspace, [entry for entry, _ in reached])
        return Entity(name=chief, aliases=aliases, facts=facts, via={entry.id: via for entry, via in reached})

    @command("fish entity alias checkout レジ")
    def alias(
        self, name: _Name, other: Annotated[str, "Another name for it."], **labels: Unpack[KnowledgeLabels]
    ) -> Written:
        """Record that two names are one entity."""
        if folded(name) == folded(other):
            raise refused("the two names are the same already", "Case and width never matter in a name.")
        with self._workspace().writing() as workspace:
            return remember(workspace, labelled(workspace, Fact(subject=name, relation=ALIAS, object=other), labels))

    @command("fish entity list")
    def list(self) -> EntityList:
        """List the entities, the most mentioned first."""
        workspace = self._workspace()
        entries = workspace.catalog.having(*(key("entity", name) for name in workspace.catalog.values("entity")))
        records = [entry.record for entry in entries if is_valid(entry.record, workspace.now)]
        infos = _entities_named_in(workspace, records)
        return EntityList(entities=sorted(infos, key=lambda info: (-info.records, folded(info.name))))


def _walk(catalog: Catalog, name: str, hops: int, holds: Callable[[Record], bool]) -> list[tuple[Entry, str | None]]:
    """Return each fact within `hops` of an entity, once, with the id of the fact that led to it."""
    found: dict[str, tuple[Entry, str | None]] = {}
    visited: set[str] = set()
    frontier: list[tuple[str, str | None]] = [(name, None)]
    for _ in range(hops):
        reached: list[tuple[str, str | None]] = []
        for entity, via in frontier:
            if folded(entity) in visited:
                continue
            names = catalog.names_of(entity, holds)
            visited.update(map(folded, names))
            facts = [entry for entry in catalog.mentioning(names) if entry.record.kind == "fact"]
            for entry in sorted(facts, key=lambda entry: entry.record.headline()):
                if entry.id not in found and holds(entry.record) and not is_alias(entry.record):
                    found[entry.id] = (entry, via)
                    reached += [(other, entry.id) for other in ends(entry.record)]
        if not (frontier := reached):
            break
    return list(found.values())


def _entities_named_in(workspace: Workspace, records: list[Record]) -> list[EntityInfo]:
    """Each entity once, however many names it has. A fact that only gives an alias does not count as a mention."""
    aliases = [record for record in records if is_alias(record)]
    aliased = {folded(name) for record in aliases for name in ends(record)}
    mentions = Counter(folded(name) for name in _names_in(record for record in records if not is_alias(record)))
    infos, seen = [], set[str]()
    for name in _names_in(records):
        if folded(name) in seen:
            continue
        names = [name]
        if folded(name) in aliased:
            names = _chief_first(workspace.catalog.names_of(name, lambda fact: is_valid(fact, workspace.now)), aliases)
        seen.update(map(folded, names))
        count = sum(mentions[folded(each)] for each in names)
        infos.append(EntityInfo(name=names[0], aliases=names[1:], records=count))
    return infos


def _names_in(records: Iterable[Record]) -> list[str]:
    return [name for record in records for name in (*ends(record), *record.entities)]


def _chief_first(names: list[str], records: list[Record]) -> list[str]:
    """The names as the records spell them, led by the one that is nobody's alias."""
    spelled = {folded(name): name for name in _names_in(records)}
    secondary = {folded(ends(record)[1]) for record in records if is_alias(record)}
    as_spelled = [spelled.get(folded(name), name) for name in names]
    return sorted(as_spelled, key=lambda name: (folded(name) in secondary, name))
