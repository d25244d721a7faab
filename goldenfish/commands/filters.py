"""The filters by which a command chooses records.

A record must pass every filter that is given. Where one is repeated, any of its values will do, except that a record
must have all the tags.
"""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Literal, TypedDict, get_args

from goldenfish.commands.base import as_list, require_range
from goldenfish.core.errors import invalid
from goldenfish.core.records.decode import choice
from goldenfish.core.records.kinds import KindName, Layer, NoteType, ScopeType
from goldenfish.core.records.periods import named_period
from goldenfish.core.records.time import When, parse_when
from goldenfish.protocol.trust import flags_of
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.criteria import Criteria
from goldenfish.search.entry import INVALID_FLAGS, is_valid
from goldenfish.search.keys import file_path
from goldenfish.store.config import link_named
from goldenfish.store.places import PROJECT

_InDoubt = Literal["stale", "outdated", "reverted", "conflict"]
_Ended = Literal["forgotten", "superseded", "expired"]
_NotInTheFiles = Literal["unreviewed", "unmerged", "shared", "discarded"]
Flag = Literal[_InDoubt, _Ended, _NotInTheFiles]
Role = Literal["user", "assistant", "tool"]


class Filters(TypedDict, total=False):
    kind: Annotated[KindName | Sequence[KindName], "Only this kind."]
    layer: Annotated[Layer | Sequence[Layer], "Only this layer."]
    tags: Annotated[Sequence[str], "Only with this tag; repeated, with them all.", "--tag", "TAG"]
    scope: Annotated[Sequence[str], "Only in this scope or its children.", "NAME"]
    files: Annotated[Sequence[str], "Only about this file or folder.", "--file", "PATH"]
    entities: Annotated[Sequence[str], "Only about this entity, under any of its names.", "--entity", "NAME"]
    type: Annotated[Sequence[str], "Only notes or scopes of this type.", "TYPE"]
    role: Annotated[Role | Sequence[Role], "Only turns of this role. Words find a tool's turn only so."]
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


def criteria_from(workspace: Workspace, filters: Filters) -> Criteria:
    """Check the filters and resolve their dates, paths and names. `known_at` also rewinds the workspace."""
    if unknown := filters.keys() - Filters.__annotations__.keys():
        raise TypeError(f"unknown filter {sorted(unknown)}; the filters are {', '.join(Filters.__annotations__)}")
    require_range("min_priority", filters.get("min_priority"), 1, 10)
    require_range("min_confidence", filters.get("min_confidence"), 0, 1)
    flags = _choices("flag", filters.get("flag"), get_args(Flag))
    stores, entities = as_list(filters.get("store")), as_list(filters.get("entities"))
    is_valid_now = partial(is_valid, now=workspace.now)
    criteria = Criteria(
        now=workspace.now,
        config=workspace.config,
        kind=_choices("kind", filters.get("kind"), get_args(KindName)),
        layer=_choices("layer", filters.get("layer"), get_args(Layer)),
        type=_choices("type", filters.get("type"), (*get_args(NoteType), *get_args(ScopeType))),
        role=_choices("role", filters.get("role"), get_args(Role)),
        tag=as_list(filters.get("tags")),
        scope=_scopes(as_list(filters.get("scope"))),
        file=[_path_of(workspace, place) for place in as_list(filters.get("files"))],
        entity=[each for name in entities for each in workspace.everywhere.names_of(name, is_valid_now)],
        pinned=filters.get("pinned") or None,
        # A link that leads to this very store is only another name for `project`.
        store=[name if link_named(workspace.caller, workspace.store.places, name) else PROJECT for name in stores],
        flag=flags,
        min_priority=filters.get("min_priority"),
        min_confidence=filters.get("min_confidence"),
        since=moment(workspace, "since", filters.get("since")),
        until=moment(workspace, "until", filters.get("until")),
        as_of=moment(workspace, "as_of", filters.get("as_of")),
        known_at=moment(workspace, "known_at", filters.get("known_at")),
        all=filters.get("all", False) or any(flag in INVALID_FLAGS for flag in flags),
    )
    if names := as_list(filters.get("source")):
        from goldenfish.commands.importing import Sources  # it loads all that reads other formats

        sources = Sources(workspace, names)
        criteria.tests.append(lambda entry: sources.holds(entry.record))
    if flags:
        criteria.tests.append(lambda entry: any(flag in flags for flag in flags_of(workspace, entry)))
    if criteria.since is not None and criteria.until is not None and criteria.until < criteria.since:
        raise invalid("until: is before since", "Swap the two dates.")
    if criteria.known_at is not None:
        workspace.rewind(criteria.known_at)
    return criteria


def _choices(name: str, given: str | Sequence[str] | None, allowed: tuple[str, ...]) -> list[str]:
    return [choice(allowed, name, each) for each in as_list(given)]


def _scopes(given: list[str]) -> list[str]:
    """`/` is the whole workspace, so naming it leaves nothing out."""
    names = [scope.strip().strip("/") for scope in given]
    return [] if "" in names else names


def _path_of(workspace: Workspace, place: str) -> str:
    """A place as the user typed it becomes a path from the project's root, with no line numbers."""
    from goldenfish.protocol.castle.anchors import project_path  # most recalls name no file

    return project_path(workspace.store, file_path(place))


def moment(workspace: Workspace, name: str, when: When | None) -> float | None:
    """Give a filter's date in seconds. `since` means the start of a day or a week, and the rest its end."""
    if when is None:
        return None
    if isinstance(when, str) and (period := named_period(when, workspace.time)) and not period.rest:
        return period.since if name == "since" else period.until
    return parse_when(when, name, workspace.time, end_of_day=name != "since").timestamp()
