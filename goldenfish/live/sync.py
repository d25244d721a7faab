"""One sync: read the server into the cache, tell it what it lacks, and read back what came of that."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import orjson

from goldenfish.core import limits
from goldenfish.core.errors import GoldenfishError, OutdatedError
from goldenfish.core.records.ids import new_id
from goldenfish.core.records.kinds import Note, Record, Scope, Task, Tombstone
from goldenfish.core.records.revisions import Revision
from goldenfish.core.records.time import seconds
from goldenfish.live import operations, presence
from goldenfish.live.cache import INDEXES, NOTES, POSTS, ServerState, as_lines
from goldenfish.live.presence import Announcing, digest_of, renewal_seconds
from goldenfish.live.values import (
    ABSENT,
    ENDED,
    LARGEST_BYTES,
    LARGEST_KILOBYTES,
    LEASE,
    LEAVING,
    LIFETIME_SECONDS,
    MOST_POSTS,
    NOTE,
    SCOPE,
    Change,
    Erasures,
    FullError,
    Item,
    Post,
    name_for,
    put_back,
    removal,
    unavailable,
)
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import is_due
from goldenfish.search.keys import ERASED, Selection, key
from goldenfish.store import disk
from goldenfish.store.renewals import plan_renewal
from goldenfish.store.state import CACHE

if TYPE_CHECKING:
    from goldenfish.live.client import Live

# A server that is emptied or given a new key during a sync makes it start again.
_MOST_TRIES = 3


def sync(workspace: Workspace, live: "Live", timeout: float | None = None, announcing: Announcing = "caller") -> None:
    with live.calling(timeout):
        for _ in range(_MOST_TRIES):
            with suppress(OutdatedError):
                _exchange(workspace, live, announcing)
                break
        else:
            raise unavailable("it keeps being emptied")
    live.has_synced, live.has_news, live.has_new_handoff = True, False, False
    live.contact.synced_at = live.now()
    live.cache.save_contact(live.contact)
    if announcing != "nobody" and not workspace.caller.has_deadline:
        collect_notes(workspace, live)


def announce_tasks(workspace: Workspace, live: "Live", timeout: float) -> bool:
    """After a sync, and then work on tasks alone, one more round trip will do. Says whether that was so."""
    if not live.has_synced or live.has_news or live.contact.is_reader:
        return False
    if not (changes := presence.with_new_tasks(workspace, live)):
        return False
    try:
        with live.calling(timeout) as server:
            operations.change_items(server, changes)
    except (OutdatedError, GoldenfishError):
        return False
    renewed_at = live.contact.announced.get(workspace.agent, (0, ""))[0]
    _note_announced(workspace, live, workspace.agent, renewed_at, digest_of(workspace.bubble), holds_tasks=True)
    live.cache.save_contact(live.contact)
    return True


def _exchange(workspace: Workspace, live: "Live", announcing: Announcing) -> None:
    pull(live)
    announcements = presence.announcements(workspace, live, announcing)
    try:
        _push(workspace, live, announcements)
    except GoldenfishError as error:
        if error.code != "read_only":
            raise
        live.contact.is_reader = True
        live.outbox.remove([*live.outbox.reads()])
    for each in announcements:
        _note_announced(workspace, live, each.agent, each.active_at, each.digest, holds_tasks=bool(each.task_ids))


def _note_announced(
    workspace: Workspace, live: "Live", agent: str, at: float, digest: str, *, holds_tasks: bool
) -> None:
    live.contact.announced[agent] = at, digest
    plan_renewal(workspace.store.root, agent, at + renewal_seconds(workspace) - live.now() if holds_tasks else None)


def _push(workspace: Workspace, live: "Live", announcements: list[presence.Announcement]) -> None:
    """The ends of tasks go before their leases are given back, so that nobody can take one in between.

    A file leaves the outbox only once the cache has its posts, from where they can be sent to the server again.
    """
    server, writes_before = live.server, live.server.writes
    if operations.is_rotation_due(server):
        operations.rotate_key(server)
        pull(live)
    _share_stored_tombstones(workspace, live)
    releases = presence.releases(workspace, live, announcements)
    changes = [*_restorations(live), *(removal(item) for item in live.cache.state.items.values() if item.is_erased)]
    changes += [*releases, *(change for each in announcements for change in each.changes)]
    changes += [*settled_notes(workspace, live), *newer_scopes(workspace, live)]
    try:
        delivered = _send_posts(workspace, live)
        if changes:
            operations.change_items(server, changes)
    except FullError:
        operations.change_items(server, [change for change in changes if change.action == "remove"])
        raise
    if server.writes > writes_before:
        live.contact.is_reader = False
        pull(live)
    live.outbox.remove(delivered)


def _share_stored_tombstones(workspace: Workspace, live: "Live") -> None:
    """Send those that erase something on the server: they came by a merge, or were made with no live store."""
    seen, selection = live.cache.state, Selection(having=[[ERASED]], without=[])
    count = workspace.stored.count(selection)
    if not count or live.contact.erasures_checked == (state := f"{seen.generation} {count}"):
        return
    tombstones = {entry.id: entry.head for entry in workspace.stored.find(selection)}
    erasures = Erasures(each.record for each in tombstones.values())
    records = [post.record for post in live.cache.posts()]
    records += [item.record for item in live.cache.items(NOTE, live.now())]
    live.share([tombstones[id] for id in {*map(erasures.eraser_of, records)} if id], workspace.agent)
    live.contact.erasures_checked = state


def _send_posts(workspace: Workspace, live: "Live") -> list[str]:
    """Send the outbox, and any posts that the server has lost. Gives the names of the outbox's files."""
    server, seen = live.server, live.cache.state
    waiting, reads = live.outbox.posts(), live.outbox.reads()
    posts = [post for post in live.cache.posts() if not post.entry] if seen.has_lost_posts else []
    posts += [post for each in waiting.values() for post in each]
    if erased := seen.erased_entries:  # first, because even a full server allows it
        operations.delete_entries(server, erased)
        forget_erased_entries(live, erased)
    erasures = live.erasures(seen)
    operations.send_posts(
        server, [post for post in posts if not erasures.cover(post.record) and not post.has_expired(live.now())]
    )
    if counted := [each for each in reads.values() if each]:
        operations.count_reads(server, counted, workspace.config.notes_promote_accesses)
    return [*waiting, *reads]


def _restorations(live: "Live") -> list[Change]:
    """Give an emptied server back every item that this cache knew, the leases of other agents among them."""
    seen, changes = live.cache.state, []
    for name, item in seen.lost.items():
        change = put_back(item, live.now())
        change.if_marks = [seen.items[name].mark if name in seen.items else ABSENT]
        changes.append(change)
    return changes


# Bringing the cache up to date

# The file of posts is cut back to its cap only once it is this far over, so that most pulls just append.
_SLACK = MOST_POSTS // 10


def pull(live: "Live") -> None:
    with _changing_cache(live) as seen:
        server = live.server
        server.greet(was_encrypted=seen.is_encrypted)
        was_emptied = server.generation != seen.generation
        items = operations.read_all(server, {} if was_emptied else seen.items)
        _pull_posts(live, seen, anew=was_emptied)
        if was_emptied:
            seen.lost |= {name: item for name, item in seen.items.items() if item.body}
        # The server lists no task that has ended, and a claim that met one has noted it here.
        seen.items = {name: item for name, item in seen.items.items() if item.mark == ENDED} | items
        seen.generation = server.generation
        seen.is_encrypted = server.keyring.has_keys


def pull_notes(live: "Live", names: list[str]) -> None:
    """Bring just these notes up to date, in one round trip."""
    with _changing_cache(live) as seen:
        known = {name: seen.items.pop(name) for name in names if name in seen.items}
        seen.items |= operations.read_named(live.server, known, names)


def pull_notes_with(live: "Live", labels: list[list[str]], priority: int) -> None:
    """Fetch the notes that the server's index sets select, and check those that the cache has already."""
    with _changing_cache(live) as seen:
        known = {name: seen.items.pop(name) for name, item in list(seen.items.items()) if item.sort == NOTE}
        seen.items |= operations.read_notes(live.server, known, labels, priority)


def note_items(live: "Live", items: list[Item]) -> None:
    with _changing_cache(live) as seen:
        seen.items |= {item.name: item for item in items}


def scrub_cache(live: "Live") -> None:
    """Take out what the outbox's tombstones erase, which needs no server."""
    with _changing_cache(live) as seen:
        _rewrite_posts(live, seen, [], anew=False)
        _discard_indexes(live)


def forget_erased_entries(live: "Live", deleted: list[str]) -> None:
    with _changing_cache(live) as seen:
        seen.erased_entries = [entry for entry in seen.erased_entries if entry not in deleted]


@contextmanager
def _changing_cache(live: "Live") -> Iterator[ServerState]:
    with live.cache.locked(live.lock_timeout):
        seen = live.cache.read_state()
        yield seen
        _save(live, seen)
    live.store.changes += 1


def _pull_posts(live: "Live", seen: ServerState, *, anew: bool) -> None:
    """Read on from the cursor. If the server has lost the last post that was seen, it may have lost any."""
    server, cache = live.server, live.cache
    anew = anew or cache.size_of(POSTS) != seen.size
    anew = anew or bool(seen.last_post and not operations.still_has(server, *seen.last_post))
    if anew:
        seen.cursor, seen.last_post = "", None
    arrived = []
    for entry, value in operations.entries_after(server, seen.cursor):
        seen.cursor = entry
        if post := operations.post_in(server, entry, value):
            arrived.append(post)
            seen.last_post = post.token, entry
    has_tombstone = any(isinstance(post.record, Tombstone) for post in arrived)
    is_untidy = seen.count > MOST_POSTS + _SLACK or (seen.oldest or live.now()) + LIFETIME_SECONDS < live.now()
    if anew or has_tombstone or is_untidy or (arrived and seen.has_lost_posts):
        _rewrite_posts(live, seen, arrived, anew=anew)
    elif arrived:
        _append_posts(live, seen, arrived)


def _rewrite_posts(live: "Live", seen: ServerState, arrived: list[Post], *, anew: bool) -> None:
    earlier = live.cache.posts()
    if anew:
        for post in earlier:
            post.entry = ""
    latest = {post.token: post for post in (*earlier, *arrived)}
    posts = [post for post in latest.values() if not post.has_expired(live.now())][-MOST_POSTS:]
    seen.count, seen.oldest, seen.ended, seen.tombstones = 0, None, {}, []
    kept = _take_in(live, seen, posts)
    seen.has_lost_posts = any(not post.entry for post in kept)
    data = as_lines(kept)
    disk.replace(live.cache.path(POSTS), data, durable=False)
    seen.size = len(data)
    if any(isinstance(post.record, Tombstone) for post in arrived):
        _discard_indexes(live)


def _append_posts(live: "Live", seen: ServerState, arrived: list[Post]) -> None:
    posts = [post for post in arrived if not post.has_expired(live.now())]
    with open(live.cache.path(POSTS), "ab") as file:
        seen.size += file.write(as_lines(_take_in(live, seen, posts)))


def _take_in(live: "Live", seen: ServerState, posts: list[Post]) -> list[Post]:
    """Note what the posts say of tasks and erasures, and give those that are not erased."""
    seen.tombstones += [post.record.as_json() for post in posts if isinstance(post.record, Tombstone)]
    erasures, kept = live.erasures(seen), []
    for post in posts:
        if not erasures.cover(post.record):
            kept.append(post)
        elif post.entry and post.entry not in seen.erased_entries:
            seen.erased_entries.append(post.entry)
    seen.ended |= {post.record.id: post.record.status for post in kept if isinstance(post.record, Task)}
    seen.count += len(kept)
    seen.oldest = min(filter(None, [seen.oldest, *(post.at for post in kept)]), default=None)
    return kept


def _discard_indexes(live: "Live") -> None:
    """An index keeps the text of what it has deleted. Whoever has one open goes on to read the files."""
    for name in INDEXES.values():
        with suppress(FileNotFoundError):
            folder = live.store.path(f"{CACHE}/{name}")
            with disk.locked(folder, folder=True, timeout=disk.LOCK_SECONDS):
                for entry in os.scandir(folder):
                    if entry.is_dir(follow_symlinks=False):
                        shutil.rmtree(entry.path, ignore_errors=True)


def _save(live: "Live", seen: ServerState) -> None:
    now, cache = live.now(), live.cache
    seen.items = {name: item for name, item in seen.items.items() if not item.has_expired(now)}
    seen.lost = {name: item for name, item in seen.lost.items() if _is_still_lost(item, seen.items.get(name), now)}
    if erased := live.erasures(seen).ids:
        seen.lost = {name: item for name, item in seen.lost.items() if item.peek("id") not in erased}
        for item in seen.items.values():
            if item.sort != LEASE and item.peek("id") in erased:
                item.body, item.is_erased = None, True
    cache.save_state(seen)
    notes = sorted(cache.items(NOTE, now), key=lambda item: (item.peek("created_at") or "", item.name))
    data = b"".join(orjson.dumps(item.body) + b"\n" for item in notes)
    if data != (disk.read(cache.path(NOTES)) or b""):
        disk.replace(cache.path(NOTES), data, durable=False)


def _is_still_lost(lost: Item, present: Item | None, now: float) -> bool:
    """Another client may have put back an older one than ours, such as the lease of a task's previous holder."""
    if lost.has_expired(now) or not present:
        return not lost.has_expired(now)
    if not present.body:
        return False
    return present.record.rev < lost.record.rev if lost.sort in (NOTE, SCOPE) else present.post.at < lost.post.at


# Shared notes and scopes


def is_later(record: Record, other: Record | None) -> bool:
    return not other or (record.rev, seconds(record.updated_at)) > (other.rev, seconds(other.updated_at))


def putting(live: "Live", record: Note | Scope, agent: str, *, is_required: bool = True) -> Change:
    """The change that writes a note or a scope, provided that the server has it as the cache does."""
    post = Post(Revision.of(record), live.sender(agent), live.now())
    if len(post.as_bytes()) > LARGEST_BYTES:
        raise limits.too_large(f"a shared {record.kind}", f"{LARGEST_KILOBYTES} KB")
    change = _depending_on_cache(live, "put", name_for(record.kind, record.id))
    change.post, change.mark, change.is_required = post, new_id(), is_required
    if isinstance(record, Note):
        known = live.note(record.id)
        if record.access_count != (known.reads if known else 0):
            change.reads = record.access_count
        if record.expires_at and not live.store.config.keeps_note(record):
            change.seconds = seconds(record.expires_at) - live.now()
    return change


def _depending_on_cache(live: "Live", action: str, name: str) -> Change:
    known = live.cache.state.items.get(name)
    return Change(action=action, name=name, if_marks=[known.mark if known else ABSENT], is_required=True)


def change_notes(live: "Live", agent: str, *, put: Iterable[Record] = (), leaving: Iterable[str] = ()) -> list[Note]:
    """Write notes and scopes, and stop sharing other notes, as one transaction.

    Gives the notes that the cap pushed out. The server keeps those, and the `leaving`, until a sync finds them in the
    caller's Gravel or Castle. Raises OutdatedError, with nothing changed, if another agent changed one of them first.
    """
    changes = [putting(live, record, agent) for record in put if isinstance(record, Note | Scope)]
    changes += [_depending_on_cache(live, "leave", name_for(NOTE, id)) for id in leaving]
    has_new_note = any(each.name.startswith(NOTE) and each.if_marks == [ABSENT] for each in changes)
    with live.calling() as server:
        try:
            pushed_out = operations.change_items(
                server, changes, cap=live.store.config.bubble_notes if has_new_note else None
            )
        except operations.RefusedError:
            pull(live)
            raise
    live.has_news = True
    return [item.record for item in pushed_out if item.body and isinstance(item.record, Note)]


# Whoever took a note out of the shared notes has died, if it is still waiting to be collected after this long.
_ABANDONED_SECONDS = 60


def settled_notes(workspace: Workspace, live: "Live") -> list[Change]:
    """Remove from the server the notes that are safely in this store: promoted, dropped, or pushed out by the cap."""
    notes = _notes(live)
    stored = workspace.stored.get_many(item.peek("id") for item in notes)
    here = [(item, entry.record) for item in notes if (entry := stored.get(item.peek("id")))]
    return [removal(item) for item, record in here if record.rev >= item.record.rev]


def newer_scopes(workspace: Workspace, live: "Live") -> list[Change]:
    """Send the scopes that were made or changed here while the server was away, or before there was one."""
    changes, erased = [], {tombstone["id"] for tombstone in live.cache.state.tombstones}
    for entry in workspace.stored.having(key("kind", "scope")):
        item = live.cache.state.items.get(name_for(SCOPE, entry.id))
        is_news = is_later(entry.record, item.record if item and item.body else None)
        if is_news and isinstance(entry.record, Scope) and entry.id not in erased:
            changes.append(putting(live, entry.record, workspace.agent, is_required=False))
    return changes


def collect_notes(workspace: Workspace, live: "Live") -> None:
    """Bring into Gravel the shared notes that are worth keeping and have fallen due, and those that were abandoned."""
    due, abandoned = [], []
    for item in _notes(live):
        if item.mark != LEAVING and not item.peek("expires_at"):
            continue
        note = item.record
        assert isinstance(note, Note)
        if item.mark == LEAVING:
            abandoned += [note] if live.now() - item.seen_at > _ABANDONED_SECONDS else []
        elif is_due(note, live.now()) and workspace.config.keeps_note(note):
            due.append(note)
    if not (due or abandoned) or live.contact.is_reader:
        return
    with workspace.writing():
        try:
            if due:
                change_notes(live, workspace.agent, leaving=[note.id for note in due])
        except (OutdatedError, GoldenfishError):  # another agent was first, or the next sync will try again
            due = []
        workspace.save([*abandoned, *(workspace.revise(note, expires_at=None) for note in due)])


def _notes(live: "Live") -> list[Item]:
    return [item for item in live.cache.state.items.values() if item.sort == NOTE and item.body]
