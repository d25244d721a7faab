"""The filters that `recall`, `list`, `export`, `forget` and `restore` share.

A record must pass every filter that is given. Where one is repeated, any of its values will do, except that a record
must have all the tags.
"""

from collections.abc import Sequence
from typing import Annotated, Literal, TypedDict, get_args

from goldenfish.castle.discarded import discarded
from goldenfish.catalog.catalog import Catalog
from goldenfish.catalog.criteria import Criteria, Test
from goldenfish.catalog.keys import file_path
from goldenfish.catalog.validity import LAPSES, is_valid
from goldenfish.commands.base import as_list, require_range
from goldenfish.errors import invalid
from goldenfish.recall.flags import flags_of
from goldenfish.records.decode import choice
from goldenfish.records.kinds import KindName, Layer, NoteType, ScopeType
from goldenfish.records.time import When, parse_when
from goldenfish.store.discovery import PROJECT
from goldenfish.tank import Tank

Flag = Literal[
    "stale", "conflict", "forgotten", "superseded", "expired", "unreviewed", "unmerged", "shared", "discarded"
]
# Only records from outside this store have these.
_FLAGS_OF_OTHERS = {"unreviewed", "unmerged"}


class Filters(TypedDict, total=False):
    kind: Annotated[KindName | Sequence[KindName], "Only this kind."]
    layer: Annotated[Layer | Sequence[Layer], "Only this layer."]
    tags: Annotated[Sequence[str], "Only with this tag; repeated, with them all.", "--tag", "TAG"]
    scope: Annotated[Sequence[str], "Only in this scope or its children.", "NAME"]
    files: Annotated[Sequence[str], "Only about this file or folder.", "--file", "PATH"]
    entities: Annotated[Sequence[str], "Only about this entity, under any of its names.", "--entity", "NAME"]
    type: Annotated[Sequence[str], "Only notes or scopes of this type.", "TYPE"]
    source: Annotated[Sequence[str], "Only from this source, or imported from this file or folder."]
    pinned: Annotated[bool, "Only those that are in every brief."]
    flag: Annotated[Flag | Sequence[Flag], "Only with this flag."]
    store: Annotated[Sequence[str], "Only in this store; `project` is this one.", "NAME"]
    min_priority: Annotated[int | None, "Only tasks and notes of at least this priority."]
    min_confidence: Annotated[float | None, "Leave out records whose confidence is set and lower."]
    since: Annotated[When | None, "Only those made since then.", "DATE"]
    until: Annotated[When | None, "Only those made by then.", "DATE"]
    as_of: Annotated[When | None, "What was valid then.", "DATE"]
    known_at: Annotated[When | None, "What had been recorded by then.", "DATE"]
    all: Annotated[bool, "Include records that are no longer valid."]


def criteria_from(tank: Tank, filters: Filters) -> Criteria:
    """Check the filters and resolve their dates, paths and names. `known_at` also turns the tank back to that time."""
    if unknown := filters.keys() - Filters.__annotations__.keys():
        raise TypeError(f"unknown filter {sorted(unknown)}; the filters are {', '.join(Filters.__annotations__)}")
    require_range("min_priority", filters.get("min_priority"), 1, 10)
    require_range("min_confidence", filters.get("min_confidence"), 0, 1)
    flags = _choices("flag", filters.get("flag"), get_args(Flag))
    criteria = Criteria(
        now=tank.now,
        config=tank.config,
        kind=_choices("kind", filters.get("kind"), get_args(KindName)),
        layer=_choices("layer", filters.get("layer"), get_args(Layer)),
        type=_choices("type", filters.get("type"), (*get_args(NoteType), *get_args(ScopeType))),
        tag=as_list(filters.get("tags")),
        scope=_scopes(as_list(filters.get("scope"))),
        file=project_paths(tank, as_list(filters.get("files"))),
        entity=_with_aliases(tank, as_list(filters.get("entities"))),
        pinned=filters.get("pinned") or None,
        store=_stores(tank, as_list(filters.get("store"))),
        flag=flags,
        tests=[*_source_test(tank, as_list(filters.get("source"))), *_flag_test(tank, flags)],
        min_priority=filters.get("min_priority"),
        min_confidence=filters.get("min_confidence"),
        since=moment(tank, "since", filters.get("since")),
        until=moment(tank, "until", filters.get("until")),
        as_of=moment(tank, "as_of", filters.get("as_of")),
        known_at=moment(tank, "known_at", filters.get("known_at")),
        all=filters.get("all", False) or any(flag in LAPSES for flag in flags),
    )
    if criteria.since is not None and criteria.until is not None and criteria.until < criteria.since:
        raise invalid("until: is before since", "Swap the two dates.")
    if criteria.known_at is not None:
        tank.rewind(criteria.known_at)
    return criteria


def catalog_for(tank: Tank, criteria: Criteria) -> Catalog:
    """What `list` goes through: this project's records and shared notes. Others come only if a filter asks."""
    shelves = [*tank.followed_shelves, *(tank.linked_shelves if criteria.store else [])]
    others = [*tank.other_shelves, *tank.live_shelves] if _FLAGS_OF_OTHERS & {*criteria.flag} else tank.shared_shelves
    return tank.beside([*shelves, *others]).under(discarded(tank))


def _stores(tank: Tank, names: list[str]) -> list[str]:
    """A link that leads to this very store is only another name for `project`."""
    if not names:
        return []
    from goldenfish.commands.elsewhere import link_named

    return [name if link_named(tank.caller, tank, name) else PROJECT for name in names]


def _source_test(tank: Tank, names: list[str]) -> list[Test]:
    if not names:
        return []
    from goldenfish.commands.sources import Sources

    sources = Sources(tank, names)
    return [lambda entry: sources.holds(entry.record)]


def _flag_test(tank: Tank, flags: list[str]) -> list[Test]:
    return [lambda entry: any(flag in flags for flag in flags_of(tank, entry))] if flags else []


def _choices(name: str, given: str | Sequence[str] | None, allowed: tuple[str, ...]) -> list[str]:
    return [choice(allowed, name, each) for each in as_list(given)]


def _scopes(given: list[str]) -> list[str]:
    """`/` is the whole workspace, so naming it leaves nothing out."""
    names = [scope.strip().strip("/") for scope in given]
    return [] if "" in names else names


def moment(tank: Tank, name: str, when: When | None) -> float | None:
    """Give a filter's date in seconds. A bare day is included whole: `since` means its start, and the rest its end."""
    if when is None:
        return None
    return parse_when(when, name, tank.time, end_of_day=name != "since").timestamp()


def project_paths(tank: Tank, places: list[str]) -> list[str]:
    """Turn places as the user typed them into paths from the project's root, with no line numbers."""
    if not places:
        return []
    from goldenfish.castle.anchors import project_path

    return [project_path(tank.store, file_path(place)) for place in places]


def _with_aliases(tank: Tank, names: list[str]) -> list[str]:
    if not names:
        return []
    from goldenfish.castle.entities import names_of

    return [each for name in names for each in names_of(tank.everywhere, name, lambda fact: is_valid(fact, tank.now))]
