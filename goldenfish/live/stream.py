"""Reading and writing the server's stream of posts."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from goldenfish.live.items import LEASE, name_for, text_of
from goldenfish.live.posts import LIFETIME_SECONDS, MOST_POSTS, Post, belongs_in_stream
from goldenfish.records.values import Json

if TYPE_CHECKING:
    from goldenfish.live.server import Server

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
    if post := server.opened(value, _STREAM, belongs_in_stream):
        post.entry = entry
    return post


def still_has(server: "Server", token: str, entry: str) -> bool:
    """Whether the server still knows that it took a post as this entry. If so, it has lost none that came before."""
    replies = server.connection.send(("EXISTS", server.key(_STREAM)), ("ZSCORE", server.key("posted"), token))
    exists, milliseconds = map(server.connection.checked, replies)
    return bool(exists) and text_of(milliseconds) == entry.partition("-")[0]


def send(server: "Server", posts: Sequence[Post], *, replacing: bool = False) -> None:
    """A post that the server has had before is passed over, unless it is `replacing` its own entry."""
    for start in range(0, len(posts), _PAGE):
        page = [_described(server, post, replacing) for post in posts[start : start + _PAGE]]
        _run(server, [each["ends"] for each in page if "ends" in each], posts=page)


def count_reads(server: "Server", reads: list[Json], reads_to_keep: int) -> None:
    """A note that has been read `reads_to_keep` times no longer expires on the server."""
    _run(server, [name for each in reads for name in each["names"]], reads=reads, reads_to_keep=reads_to_keep)


def delete(server: "Server", entries: list[str]) -> None:
    """Leave no trace of these entries, nor of any that were deleted before."""
    _run(server, [], deleted=entries)


def _described(server: "Server", post: Post, replacing: bool) -> Json:
    described = {"token": post.token, "value": server.sealed(post, _STREAM)}
    if post.record.kind == "task":
        described["ends"] = name_for(LEASE, post.record.id)
    return described | {"replaces": post.entry} if replacing else described


def _run(server: "Server", names: list[str], **request: object) -> None:
    limits = {"lifetime": str(LIFETIME_SECONDS * 1000), "cap": MOST_POSTS}
    server.write("post", {"posts": [], "reads": [], **limits, **request}, names, only_frees="deleted" in request)
