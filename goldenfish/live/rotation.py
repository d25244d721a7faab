"""Moving the live store to a new key. Any writer that has both keys does it, and carries on where another stopped."""

from typing import TYPE_CHECKING

from goldenfish.live import hashes, stream
from goldenfish.live.items import put_back

if TYPE_CHECKING:
    from goldenfish.live.server import Server


def is_due(server: "Server") -> bool:
    return server.is_resealing or _has_new_key(server)


def _has_new_key(server: "Server") -> bool:
    """A client that still lists a retired key first must not turn the store back to it."""
    return server.sealer.newest not in (server.sealer.current, *server.retired)


def rotate(server: "Server") -> None:
    """From the first step on, the scripts refuse any write that is sealed with the old key."""
    sealer = server.sealer
    if _has_new_key(server):
        retired = " ".join([*server.retired, sealer.current])
        server.set_meta(sealer.current, key=sealer.newest, retired=retired, resealing="yes")
    old = [(entry, value) for entry, value in stream.entries_after(server, "") if not sealer.is_current(value or b"")]
    stream.send(server, [post for each in old if (post := stream.post_in(server, *each))], replacing=True)
    stream.delete(server, [])
    _reseal_items(server)
    server.set_meta(sealer.current, resealing="")


def _reseal_items(server: "Server") -> None:
    """A note that is edited meanwhile has a new mark and the new key. One that is only read keeps its count."""
    changes = []
    for item in hashes.read_all(server, {}).values():
        if item.body:
            change = put_back(item, server.now())
            change.if_marks, change.reads = [item.mark], None
            changes.append(change)
    hashes.change(server, changes)
