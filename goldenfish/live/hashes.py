"""Reading and writing the server's items."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from goldenfish.errors import GoldenfishError, OutdatedError
from goldenfish.live.items import AGENT, ENDED, KIND_HELD, LEAVING, Change, Item, name_for, text_of
from goldenfish.records.decode import checked
from goldenfish.records.kinds import Note, Record
from goldenfish.records.labels import folded, with_parents
from goldenfish.records.revisions import Revision
from goldenfish.records.time import seconds
from goldenfish.records.values import Json

if TYPE_CHECKING:
    from goldenfish.live.server import Server

# A note's rank is its priority times this, plus when it was made in milliseconds.
_RANKS_A_PRIORITY = 10**13


class RefusedError(OutdatedError):
    """A required change was not made. `in_the_way` has the items that were not as it expected."""

    def __init__(self, in_the_way: list[Item]) -> None:
        super().__init__()
        self.in_the_way = in_the_way


def read_all(server: "Server", known: Mapping[str, Item]) -> dict[str, Item]:
    """Every item, in one round trip. Only those that differ from the `known` are sent whole."""
    return _read(server, known, {"all": True})


def read_named(server: "Server", known: Mapping[str, Item], names: Iterable[str]) -> dict[str, Item]:
    return _read(server, known, {"names": list(names)})


def read_notes(server: "Server", known: Mapping[str, Item], labels: list[list[str]], priority: int) -> dict[str, Item]:
    """The notes of at least that priority with a label from each group, going by the index sets, and the `known`."""
    groups = [[_set_of(server, label) for label in group] for group in labels]
    return _read(server, known, {"names": [*known], "groups": groups, "lowest_rank": str(priority * _RANKS_A_PRIORITY)})


def _read(server: "Server", known: Mapping[str, Item], request: Json) -> dict[str, Item]:
    names = [*known, *request.get("names", ()), *(name for group in request.get("groups", ()) for name in group)]
    replies = server.read("read", request | {"known": {name: item.version for name, item in known.items()}}, names)
    items = [_item_from(server, reply) if reply[1:] else known[text_of(reply[0])] for reply in replies]
    return {item.name: item for item in items}


def _item_from(server: "Server", reply: list[Any]) -> Item:
    name, milliseconds, version, mark, value, reads, read_at = reply
    item = Item(name=text_of(name), version=text_of(version), mark=text_of(mark), seen_at=server.now())
    if milliseconds >= 0:
        item.until = item.seen_at + milliseconds / 1000
    if item.mark != ENDED and (post := server.opened(value, item.name, lambda record: _belongs(record, item))):
        if isinstance(post.record, Note):
            note = _with_reads(post.record, reads, text_of(read_at))
            post.revision, item.reads = Revision.of(note), note.access_count
        item.body = post.as_json()
    return item


def _with_reads(note: Note, reads: bytes | None, read_at: str) -> Note:
    """The server counts a note's reads beside its value, so that reading one is no edit."""
    with suppress(ValueError, GoldenfishError):
        counted = note.but(access_count=int(reads or 0), last_accessed_at=read_at or note.last_accessed_at)
        checked(counted)
        return counted
    return note


def _belongs(record: Record, item: Item) -> bool:
    is_named_for_it = item.sort == AGENT or item.name == name_for(item.sort, record.id)
    return record.kind == KIND_HELD.get(item.sort) and is_named_for_it


def change(server: "Server", changes: Sequence[Change], *, cap: int | None = None) -> list[Item]:
    """Make the changes as one transaction, and give the notes that are leaving because they were over the `cap`."""
    request: Json = {"changes": [_described(server, each) for each in changes]}
    names = [name for each in request["changes"] for name in (*each.get("sets", ()), *each.get("stray_sets", ()))]
    names += [each.name for each in changes]
    only_frees = all(each.action in ("remove", "leave") for each in changes)
    outcome, replies = server.write("change", request | {"cap": cap} if cap else request, names, only_frees=only_frees)
    items = [_item_from(server, reply) for reply in replies]
    if outcome == b"refused":
        raise RefusedError(items)
    return items


def _described(server: "Server", change: Change) -> Json:
    described = {name: value for name, value in vars(change).items() if value is not None}
    if (seconds_left := described.pop("seconds", None)) is not None:
        described["milliseconds"] = str(max(1, round(seconds_left * 1000)))
    if post := described.pop("post", None):
        described["value"] = server.sealed(post, change.name)
        if isinstance(post.record, Note) and change.mark != LEAVING:
            described |= {"sets": sets_of(server, post.record), "rank": str(rank_of(post.record))}
    return described


def sets_of(server: "Server", note: Note) -> list[str]:
    """Name the index sets that should hold a note."""
    labels = [f"type:{note.type}", *(f"tag:{folded(tag)}" for tag in note.tags)]
    labels += [f"scope:{scope}" for scope in with_parents(note.scope)] if note.scope else []
    return sorted({_set_of(server, label) for label in labels})


def _set_of(server: "Server", label: str) -> str:
    return f"index:{server.sealer.hidden(label)}"


def rank_of(note: Note) -> int:
    made = min(max(0, round(seconds(note.created_at) * 1000)), _RANKS_A_PRIORITY - 1)
    return note.priority * _RANKS_A_PRIORITY + made
