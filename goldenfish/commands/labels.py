"""The options that label a new record, such as its tags, scope and files."""

from collections.abc import Sequence
from typing import Annotated, TypedDict

from goldenfish.commands.base import as_list, require_text
from goldenfish.core.records.kinds import AnyKind, scope_name
from goldenfish.core.records.time import When, parse_when, stamp
from goldenfish.core.records.values import Json
from goldenfish.protocol.castle.anchors import anchor
from goldenfish.protocol.workspace import Workspace


class Labels(TypedDict, total=False):
    """What any record can be given."""

    tags: Annotated[Sequence[str], "A tag.", "--tag", "TAG"]
    scope: Annotated[str | None, "Its scope, if not the current one; / for none.", "NAME"]
    source: Annotated[str | None, "Where it came from."]
    ref: Annotated[str | None, "Your own key for it.", "KEY"]
    files: Annotated[Sequence[str], "The code that it is about.", "--file", "PATH[:FROM-TO]"]
    entities: Annotated[Sequence[str], "An entity that it is about.", "--entity", "NAME"]
    confidence: Annotated[float | None, "From 0 to 1."]


class KnowledgeLabels(Labels, total=False):
    """What a recipe, fix, decision or fact can be given."""

    pinned: Annotated[bool, "Put it in every brief.", "--pin"]
    valid_from: Annotated[When | None, "When it became true.", "DATE"]
    valid_until: Annotated[When | None, "When it stops being true.", "DATE"]
    supersedes: Annotated[str | None, "The record whose validity it ends.", "ID"]


def labelled(workspace: Workspace, record: AnyKind, labels: Labels | KnowledgeLabels) -> AnyKind:
    """Check the labels that were given, and put them on a copy of the record in the form that is stored."""
    if unknown := labels.keys() - KnowledgeLabels.__annotations__.keys():
        raise TypeError(f"unknown option {sorted(unknown)}")
    values: Json = {name: value for name, value in labels.items() if value is not None}
    for name in ("tags", "files", "entities"):
        if name in values:
            values[name] = list(dict.fromkeys(as_list(values[name])))
    require_text(**{name: value for name, value in values.items() if isinstance(value, str | list)})
    if "scope" in values:
        values["scope"] = "" if values["scope"] == "/" else scope_name(values["scope"])
    for name in ("valid_from", "valid_until"):
        if name in values:
            values[name] = stamp(parse_when(values[name], name, workspace.time))
    if values.get("files"):
        values |= _anchored(workspace, values["files"])
    return record.but(**values)


def _anchored(workspace: Workspace, places: list[str]) -> Json:
    """The places as paths from the project's root, and the anchors by which a change to them will be noticed."""
    files, anchors = anchor(workspace.store, places)
    for place in files:
        if place not in anchors:
            workspace.warn(f"{place} is not a file here, so no change to it will be noticed")
    return {"files": files, "anchors": anchors}
