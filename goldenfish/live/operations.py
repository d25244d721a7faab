"""What can be asked of the server: reading and changing its items and its stream of posts, and rotating its key."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from goldenfish.core.errors import GoldenfishError, OutdatedError
from goldenfish.core.records.decode import checked
from goldenfish.core.records.kinds import Note, Record, folded, with_parents
from goldenfish.core.records.revisions import Revision
from goldenfish.core.records.time import seconds
from goldenfish.core.records.values import Json
from goldenfish.live.values import (
    AGENT,
    ENDED,
    KIND_HELD,
    LEASE,
    LEAVING,
    LIFETIME_SECONDS,
    MOST_POSTS,
    Change,
    Item,
    Post,
    belongs_in_stream,
    name_for,
    put_back,
    text_of,
)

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
    if item.mark != ENDED and (post := server.decoded(value, item.name, lambda record: _belongs(record, item))):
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


def change_items(server: "Server", changes: Sequence[Change], *, cap: int | None = None) -> list[Item]:
    """Make the changes as one transaction, and give the notes that are leaving because they were over the `cap`."""
    request: Json = {"changes": [_described_change(server, each) for each in changes]}
    names = [name for each in request["changes"] for name in (*each.get("sets", ()), *each.get("stray_sets", ()))]
    names += [each.name for each in changes]
    only_frees = all(each.action in ("remove", "leave") for each in changes)
    outcome, replies = server.write("change", request | {"cap": cap} if cap else request, names, only_frees=only_frees)
    items = [_item_from(server, reply) for reply in replies]
    if outcome == b"refused":
        raise RefusedError(items)
    return items


def _described_change(server: "Server", change: Change) -> Json:
    described = {name: value for name, value in vars(change).items() if value is not None}
    if (seconds_left := described.pop("seconds", None)) is not None:
        described["milliseconds"] = str(max(1, round(seconds_left * 1000)))
    if post := described.pop("post", None):
        described["value"] = server.encoded(post, change.name)
        if isinstance(post.record, Note) and change.mark != LEAVING:
            described |= {"sets": sets_of(server, post.record), "rank": str(rank_of(post.record))}
    return described


def sets_of(server: "Server", note: Note) -> list[str]:
    """Name the index sets that should hold a note."""
    labels = [f"type:{note.type}", *(f"tag:{folded(tag)}" for tag in note.tags)]
    labels += [f"scope:{scope}" for scope in with_parents(note.scope)] if note.scope else []
    return sorted({_set_of(server, label) for label in labels})


def _set_of(server: "Server", label: str) -> str:
    return f"index:{server.keyring.hidden(label)}"


def rank_of(note: Note) -> int:
    made = min(max(0, round(seconds(note.created_at) * 1000)), _RANKS_A_PRIORITY - 1)
    return note.priority * _RANKS_A_PRIORITY + made


# The stream

_STREAM = "lessons"
# How many posts travel in one round trip.
_PAGE = 200


def entries_after(server: "Server", cursor: str) -> Iterator[tuple[str, bytes | None]]:
    """Yield each entry's id and value, oldest first."""
    while True:
        page = server.connection.ask(
            "XRANGE", server.key(_STREAM), f"({cursor}" if cursor else "-", "+", "COUNT", _PAGE
        )
        for entry, fields in page:
            cursor = text_of(entry)
            yield cursor, dict(zip(fields[::2], fields[1::2], strict=True)).get(b"value")
        if len(page) < _PAGE:
            return


def post_in(server: "Server", entry: str, value: bytes | None) -> Post | None:
    if post := server.decoded(value, _STREAM, belongs_in_stream):
        post.entry = entry
    return post


def still_has(server: "Server", token: str, entry: str) -> bool:
    """Whether the server still knows that it took a post as this entry. If so, it has lost none that came before."""
    replies = server.connection.send(("EXISTS", server.key(_STREAM)), ("ZSCORE", server.key("posted"), token))
    exists, milliseconds = map(server.connection.checked, replies)
    return bool(exists) and text_of(milliseconds) == entry.partition("-")[0]


def send_posts(server: "Server", posts: Sequence[Post], *, replacing: bool = False) -> None:
    """A post that the server has had before is passed over, unless it is `replacing` its own entry."""
    for start in range(0, len(posts), _PAGE):
        page = [_described_post(server, post, replacing) for post in posts[start : start + _PAGE]]
        _run_post_script(server, [each["ends"] for each in page if "ends" in each], posts=page)


def count_reads(server: "Server", reads: list[Json], reads_to_keep: int) -> None:
    """A note that has been read `reads_to_keep` times no longer expires on the server."""
    _run_post_script(
        server, [name for each in reads for name in each["names"]], reads=reads, reads_to_keep=reads_to_keep
    )


def delete_entries(server: "Server", entries: list[str]) -> None:
    """Leave no trace of these entries, nor of any that were deleted before."""
    _run_post_script(server, [], deleted=entries)


def _described_post(server: "Server", post: Post, replacing: bool) -> Json:
    described = {"token": post.token, "value": server.encoded(post, _STREAM)}
    if post.record.kind == "task":
        described["ends"] = name_for(LEASE, post.record.id)
    return described | {"replaces": post.entry} if replacing else described


def _run_post_script(server: "Server", names: list[str], **request: object) -> None:
    limits = {"lifetime": str(LIFETIME_SECONDS * 1000), "cap": MOST_POSTS}
    server.write("post", {"posts": [], "reads": [], **limits, **request}, names, only_frees="deleted" in request)


# Rotating the key


def is_rotation_due(server: "Server") -> bool:
    return server.is_rotating or _has_new_key(server)


def _has_new_key(server: "Server") -> bool:
    """A client that still lists a retired key first must not turn the store back to it."""
    return server.keyring.newest not in (server.keyring.current, *server.retired)


def rotate_key(server: "Server") -> None:
    """Any writer that has both keys does it, and carries on where another stopped.

    From the first step on, the scripts refuse any write that is encrypted with the old key.
    """
    keyring = server.keyring
    if _has_new_key(server):
        retired = " ".join([*server.retired, keyring.current])
        server.set_meta(keyring.current, key=keyring.newest, retired=retired, resealing="yes")
    old = [(entry, value) for entry, value in entries_after(server, "") if not keyring.is_current(value or b"")]
    send_posts(server, [post for each in old if (post := post_in(server, *each))], replacing=True)
    delete_entries(server, [])
    _encrypt_items_again(server)
    server.set_meta(keyring.current, resealing="")


def _encrypt_items_again(server: "Server") -> None:
    """A note that is edited meanwhile has a new mark and the new key. One that is only read keeps its count."""
    changes = []
    for item in read_all(server, {}).values():
        if item.body:
            change = put_back(item, server.now())
            change.if_marks, change.reads = [item.mark], None
            changes.append(change)
    change_items(server, changes)
