"""The shared working memory: the notes that live only on the server, and the scopes."""

from collections.abc import Iterable, Sequence

from goldenfish import limits
from goldenfish.live.items import ABSENT, LEAVING, NOTE, SCOPE, Change, Item, name_for
from goldenfish.live.link import Live
from goldenfish.live.posts import LARGEST_BYTES, LARGEST_KILOBYTES, Post
from goldenfish.records.ids import new_id
from goldenfish.records.kinds import Note, Record, Scope
from goldenfish.records.revisions import Revision
from goldenfish.records.time import seconds


def shared_note(live: Live, id: str) -> Item | None:
    item = live.mirror.sighting.items.get(name_for(NOTE, id))
    return item if item and item.body and item.mark != LEAVING else None


def count_reads(live: Live, ids: Iterable[str], at: str) -> None:
    """The counts reach the server with the next sync."""
    if names := [name_for(NOTE, id) for id in ids if shared_note(live, id)]:
        live.outbox.add_reads(names, at)


def with_shared_scopes(live: Live, own: list[Scope], names: Sequence[str]) -> list[Scope]:
    """The latest revision of each scope, here or on the server. With `names`, only those scopes."""
    latest = {scope.id: scope for scope in own}
    for item in live.mirror.items(SCOPE, live.now()):
        scope = item.record
        if isinstance(scope, Scope) and (not names or scope.name in names) and is_later(scope, latest.get(scope.id)):
            latest[scope.id] = scope
    return [scope for scope in latest.values() if not scope.forgotten_at]


def is_later(record: Record, other: Record | None) -> bool:
    return not other or (record.rev, seconds(record.updated_at)) > (other.rev, seconds(other.updated_at))


def putting(live: Live, record: Note | Scope, agent: str, *, is_required: bool = True) -> Change:
    """The change that writes a note or a scope, provided that the server has it as the mirror does."""
    post = Post(Revision.of(record), live.sender(agent), live.now())
    if len(post.as_bytes()) > LARGEST_BYTES:
        raise limits.too_large(f"a shared {record.kind}", f"{LARGEST_KILOBYTES} KB")
    change = _depending_on_mirror(live, "put", name_for(record.kind, record.id))
    change.post, change.mark, change.is_required = post, new_id(), is_required
    if isinstance(record, Note):
        known = shared_note(live, record.id)
        if record.access_count != (known.reads if known else 0):
            change.reads = record.access_count
        if record.expires_at and not live.store.config.keeps_note(record):
            change.seconds = seconds(record.expires_at) - live.now()
    return change


def _depending_on_mirror(live: Live, action: str, name: str) -> Change:
    known = live.mirror.sighting.items.get(name)
    return Change(action=action, name=name, if_marks=[known.mark if known else ABSENT], is_required=True)


def change_board(live: Live, agent: str, *, put: Iterable[Record] = (), leaving: Iterable[str] = ()) -> list[Note]:
    """Write notes and scopes, and stop sharing other notes, as one transaction.

    Gives the notes that the cap pushed out. The server keeps those, and the `leaving`, until a sync finds them in the
    caller's Gravel or Castle. Raises OutdatedError, with nothing changed, if another agent changed one of them first.
    """
    changes = [putting(live, record, agent) for record in put if isinstance(record, Note | Scope)]
    changes += [_depending_on_mirror(live, "leave", name_for(NOTE, id)) for id in leaving]
    has_new_note = any(each.name.startswith(NOTE) and each.if_marks == [ABSENT] for each in changes)
    with live.calling() as server:
        from goldenfish.live import hashes, pulling

        try:
            pushed_out = hashes.change(server, changes, cap=live.store.config.bubble_notes if has_new_note else None)
        except hashes.RefusedError:
            pulling.pull(live)
            raise
    live.has_news = True
    return [item.record for item in pushed_out if item.body and isinstance(item.record, Note)]
