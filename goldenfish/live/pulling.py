"""Bringing the mirror up to date with the server."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import orjson

from goldenfish.live import hashes, stream
from goldenfish.live.items import ENDED, LEASE, NOTE, SCOPE, Item
from goldenfish.live.link import Live
from goldenfish.live.mirror import INDEXES, NOTES, POSTS, Sighting, as_lines
from goldenfish.live.posts import LIFETIME_SECONDS, MOST_POSTS, Erasures, Post
from goldenfish.records.decode import decode
from goldenfish.records.kinds import Task, Tombstone
from goldenfish.store import disk
from goldenfish.store.folder import CACHE

# The file of posts is cut back to its cap only once it is this far over, so that most pulls just append.
_SLACK = MOST_POSTS // 10


def pull(live: Live) -> None:
    with _changing_mirror(live) as seen:
        server = live.server
        server.greet(was_sealed=seen.is_sealed)
        was_emptied = server.generation != seen.generation
        items = hashes.read_all(server, {} if was_emptied else seen.items)
        _pull_posts(live, seen, anew=was_emptied)
        if was_emptied:
            seen.lost |= {name: item for name, item in seen.items.items() if item.body}
        # The server lists no task that has ended, and a claim that met one has noted it here.
        seen.items = {name: item for name, item in seen.items.items() if item.mark == ENDED} | items
        seen.generation = server.generation
        seen.is_sealed = server.sealer.has_keys


def pull_notes(live: Live, names: list[str]) -> None:
    """Bring just these notes up to date, in one round trip."""
    with _changing_mirror(live) as seen:
        known = {name: seen.items.pop(name) for name in names if name in seen.items}
        seen.items |= hashes.read_named(live.server, known, names)


def pull_notes_with(live: Live, labels: list[list[str]], priority: int) -> None:
    """Fetch the notes that the server's index sets select, and check those that the mirror has already."""
    with _changing_mirror(live) as seen:
        known = {name: seen.items.pop(name) for name, item in list(seen.items.items()) if item.sort == NOTE}
        seen.items |= hashes.read_notes(live.server, known, labels, priority)


def note_items(live: Live, items: list[Item]) -> None:
    with _changing_mirror(live) as seen:
        seen.items |= {item.name: item for item in items}


def scrub_mirror(live: Live) -> None:
    """Take out what the outbox's tombstones erase, which needs no server."""
    with _changing_mirror(live) as seen:
        _rewrite_posts(live, seen, [], anew=False)
        _discard_indexes(live)


def forget_erased_entries(live: Live, deleted: list[str]) -> None:
    with _changing_mirror(live) as seen:
        seen.erased_entries = [entry for entry in seen.erased_entries if entry not in deleted]


@contextmanager
def _changing_mirror(live: Live) -> Iterator[Sighting]:
    with live.mirror.locked(live.patience_for_locks):
        seen = live.mirror.read_sighting()
        yield seen
        _save(live, seen)
    live.store.changes += 1


def erasures_known(live: Live, seen: Sighting) -> Erasures:
    """A tombstone counts from when it enters the outbox."""
    waiting = [post.record for posts in live.outbox.posts().values() for post in posts]
    return Erasures([*map(decode, seen.tombstones), *waiting])


def _pull_posts(live: Live, seen: Sighting, *, anew: bool) -> None:
    """Read on from the cursor. If the server has lost the last post that was seen, it may have lost any."""
    server, mirror = live.server, live.mirror
    anew = anew or mirror.size_of(POSTS) != seen.size
    anew = anew or bool(seen.last_post and not stream.still_has(server, *seen.last_post))
    if anew:
        seen.cursor, seen.last_post = "", None
    arrived = []
    for entry, value in stream.entries_after(server, seen.cursor):
        seen.cursor = entry
        if post := stream.post_in(server, entry, value):
            arrived.append(post)
            seen.last_post = post.token, entry
    has_tombstone = any(isinstance(post.record, Tombstone) for post in arrived)
    is_untidy = seen.count > MOST_POSTS + _SLACK or (seen.oldest or live.now()) + LIFETIME_SECONDS < live.now()
    if anew or has_tombstone or is_untidy or (arrived and seen.has_lost_posts):
        _rewrite_posts(live, seen, arrived, anew=anew)
    elif arrived:
        _append_posts(live, seen, arrived)


def _rewrite_posts(live: Live, seen: Sighting, arrived: list[Post], *, anew: bool) -> None:
    earlier = live.mirror.posts()
    if anew:
        for post in earlier:
            post.entry = ""
    latest = {post.token: post for post in (*earlier, *arrived)}
    posts = [post for post in latest.values() if not post.has_lapsed(live.now())][-MOST_POSTS:]
    seen.count, seen.oldest, seen.ended, seen.tombstones = 0, None, {}, []
    kept = _take_in(live, seen, posts)
    seen.has_lost_posts = any(not post.entry for post in kept)
    data = as_lines(kept)
    disk.replace(live.mirror.path(POSTS), data, durable=False)
    seen.size = len(data)
    if any(isinstance(post.record, Tombstone) for post in arrived):
        _discard_indexes(live)


def _append_posts(live: Live, seen: Sighting, arrived: list[Post]) -> None:
    posts = [post for post in arrived if not post.has_lapsed(live.now())]
    with open(live.mirror.path(POSTS), "ab") as file:
        seen.size += file.write(as_lines(_take_in(live, seen, posts)))


def _take_in(live: Live, seen: Sighting, posts: list[Post]) -> list[Post]:
    """Note what the posts say of tasks and erasures, and give those that are not erased."""
    seen.tombstones += [post.record.as_json() for post in posts if isinstance(post.record, Tombstone)]
    erasures, kept = erasures_known(live, seen), []
    for post in posts:
        if not erasures.cover(post.record):
            kept.append(post)
        elif post.entry and post.entry not in seen.erased_entries:
            seen.erased_entries.append(post.entry)
    seen.ended |= {post.record.id: post.record.status for post in kept if isinstance(post.record, Task)}
    seen.count += len(kept)
    seen.oldest = min(filter(None, [seen.oldest, *(post.at for post in kept)]), default=None)
    return kept


def _discard_indexes(live: Live) -> None:
    """An index keeps the text of what it has deleted. Whoever has one open goes on to read the files."""
    for name in INDEXES.values():
        with suppress(FileNotFoundError):
            folder = live.store.path(f"{CACHE}/{name}")
            with disk.locked(folder, folder=True, patience=disk.LOCK_SECONDS):
                for entry in os.scandir(folder):
                    if entry.is_dir(follow_symlinks=False):
                        shutil.rmtree(entry.path, ignore_errors=True)


def _save(live: Live, seen: Sighting) -> None:
    now, mirror = live.now(), live.mirror
    seen.items = {name: item for name, item in seen.items.items() if not item.has_expired(now)}
    seen.lost = {name: item for name, item in seen.lost.items() if _is_still_lost(item, seen.items.get(name), now)}
    if erased := erasures_known(live, seen).ids:
        seen.lost = {name: item for name, item in seen.lost.items() if item.peek("id") not in erased}
        for item in seen.items.values():
            if item.sort != LEASE and item.peek("id") in erased:
                item.body, item.is_erased = None, True
    mirror.save_sighting(seen)
    notes = sorted(mirror.items(NOTE, now), key=lambda item: (item.peek("created_at") or "", item.name))
    data = b"".join(orjson.dumps(item.body) + b"\n" for item in notes)
    if data != (disk.read(mirror.path(NOTES)) or b""):
        disk.replace(mirror.path(NOTES), data, durable=False)


def _is_still_lost(lost: Item, present: Item | None, now: float) -> bool:
    """Another client may have put back an older one than ours, such as the lease of a task's previous holder."""
    if lost.has_expired(now) or not present:
        return not lost.has_expired(now)
    if not present.body:
        return False
    return present.record.rev < lost.record.rev if lost.sort in (NOTE, SCOPE) else present.post.at < lost.post.at
