"""One sync: read the server, tell it what it lacks, and read back what came of that."""

from contextlib import suppress

from goldenfish.catalog.keys import ERASED, Selection
from goldenfish.errors import GoldenfishError, OutdatedError
from goldenfish.live import hashes, rotation, stream
from goldenfish.live.failures import FullError, unavailable
from goldenfish.live.items import ABSENT, NOTE, Change, put_back, removal
from goldenfish.live.link import Live
from goldenfish.live.posts import Erasures
from goldenfish.live.pulling import erasures_known, forget_erased_entries, pull
from goldenfish.session.renewals import plan_renewal
from goldenfish.sharing import notes, presence
from goldenfish.sharing.timing import Announcing, digest_of, renewal_seconds
from goldenfish.tank import Tank

# A server that is emptied or given a new key during a sync makes it start again.
_MOST_TRIES = 3


def sync(tank: Tank, live: Live, patience: float | None = None, announcing: Announcing = "caller") -> None:
    with live.calling(patience):
        for _ in range(_MOST_TRIES):
            with suppress(OutdatedError):
                _exchange(tank, live, announcing)
                break
        else:
            raise unavailable("it keeps being emptied")
    live.has_synced, live.has_news, live.has_new_handoff = True, False, False
    live.contact.synced_at = live.now()
    live.mirror.save_contact(live.contact)
    if announcing != "nobody" and not tank.caller.is_hurried:
        notes.collect_notes(tank, live)


def announce_tasks(tank: Tank, live: Live, patience: float) -> bool:
    """After a sync, and then work on tasks alone, one more round trip will do. Says whether that was so."""
    if not live.has_synced or live.has_news or live.contact.is_reader:
        return False
    if not (changes := presence.with_new_tasks(tank, live)):
        return False
    try:
        with live.calling(patience) as server:
            hashes.change(server, changes)
    except (OutdatedError, GoldenfishError):
        return False
    renewed_at = live.contact.announced.get(tank.agent, (0, ""))[0]
    _note_announced(tank, live, tank.agent, renewed_at, digest_of(tank.bubble), holds_tasks=True)
    live.mirror.save_contact(live.contact)
    return True


def _exchange(tank: Tank, live: Live, announcing: Announcing) -> None:
    pull(live)
    announcements = presence.announcements(tank, live, announcing)
    try:
        _push(tank, live, announcements)
    except GoldenfishError as error:
        if error.code != "read_only":
            raise
        live.contact.is_reader = True
        live.outbox.remove([*live.outbox.reads()])
    for each in announcements:
        _note_announced(tank, live, each.agent, each.active_at, each.digest, holds_tasks=bool(each.task_ids))


def _note_announced(tank: Tank, live: Live, agent: str, at: float, digest: str, *, holds_tasks: bool) -> None:
    live.contact.announced[agent] = at, digest
    plan_renewal(tank.store.root, agent, at + renewal_seconds(tank) - live.now() if holds_tasks else None)


def _push(tank: Tank, live: Live, announcements: list[presence.Announcement]) -> None:
    """The ends of tasks go before their leases are given back, so that nobody can take one in between.

    A file leaves the outbox only once the mirror has its posts, from where they can be sent to the server again.
    """
    server, writes_before = live.server, live.server.writes
    if rotation.is_due(server):
        rotation.rotate(server)
        pull(live)
    _share_stored_tombstones(tank, live)
    releases = presence.releases(tank, live, announcements)
    changes = [*_restorations(live), *(removal(item) for item in live.mirror.sighting.items.values() if item.is_erased)]
    changes += [*releases, *(change for each in announcements for change in each.changes)]
    changes += [*notes.settled_notes(tank, live), *notes.newer_scopes(tank, live)]
    try:
        delivered = _send_posts(tank, live)
        if changes:
            hashes.change(server, changes)
    except FullError:
        hashes.change(server, [change for change in changes if change.action == "remove"])
        raise
    if server.writes > writes_before:
        live.contact.is_reader = False
        pull(live)
    live.outbox.remove(delivered)


def _share_stored_tombstones(tank: Tank, live: Live) -> None:
    """Send those that erase something on the server: they came by a merge, or were made with no live store."""
    seen, selection = live.mirror.sighting, Selection(having=[[ERASED]], without=[])
    count = tank.stored.count(selection)
    if not count or live.contact.erasures_checked == (state := f"{seen.generation} {count}"):
        return
    tombstones = {entry.id: entry.head for entry in tank.stored.find(selection)}
    erasures = Erasures(each.record for each in tombstones.values())
    records = [post.record for post in live.mirror.posts()]
    records += [item.record for item in live.mirror.items(NOTE, live.now())]
    live.share([tombstones[id] for id in {*map(erasures.eraser_of, records)} if id], tank.agent)
    live.contact.erasures_checked = state


def _send_posts(tank: Tank, live: Live) -> list[str]:
    """Send the outbox, and any posts that the server has lost. Gives the names of the outbox's files."""
    server, seen = live.server, live.mirror.sighting
    waiting, reads = live.outbox.posts(), live.outbox.reads()
    posts = [post for post in live.mirror.posts() if not post.entry] if seen.has_lost_posts else []
    posts += [post for each in waiting.values() for post in each]
    if erased := seen.erased_entries:  # first, because even a full server allows it
        stream.delete(server, erased)
        forget_erased_entries(live, erased)
    erasures = erasures_known(live, seen)
    stream.send(server, [post for post in posts if not erasures.cover(post.record) and not post.has_lapsed(live.now())])
    if counted := [each for each in reads.values() if each]:
        stream.count_reads(server, counted, tank.config.notes_promote_accesses)
    return [*waiting, *reads]


def _restorations(live: Live) -> list[Change]:
    """Give an emptied server back every item that this mirror knew, the leases of other agents among them."""
    seen, changes = live.mirror.sighting, []
    for name, item in seen.lost.items():
        change = put_back(item, live.now())
        change.if_marks = [seen.items[name].mark if name in seen.items else ABSENT]
        changes.append(change)
    return changes
