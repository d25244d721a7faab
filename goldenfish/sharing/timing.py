"""Deciding whether to sync. With a fresh mirror this is all of `sharing` that a command loads.

Nothing here fails because the server does: the command gets one warning, and goes on with the files and the mirror.
"""

from typing import Literal

from goldenfish.errors import GoldenfishError, from_os_error
from goldenfish.live.failures import TooSlowError
from goldenfish.live.link import Live
from goldenfish.records.ids import short_hash
from goldenfish.records.time import parse_duration
from goldenfish.store.bubbles import Bubble
from goldenfish.tank import Tank

# Which of this checkout's agents the server is told of. Only the caller's leases are ever extended.
Announcing = Literal["nobody", "caller", "everyone"]

# How long a command waits for the server in all, before it does its work and after it has written.
READ_SECONDS, WRITE_SECONDS = 0.5, 2.0
# A busy agent renews its leases when this much of their time has passed, if it has not synced anyway.
_RENEWAL_SHARE = 0.25


def keep_up(tank: Tank, live: Live, announcing: Announcing = "caller") -> None:
    """Before a command: sync if the mirror is stale, the outbox holds something, or leases need renewing."""
    contact = live.contact
    is_fresh = 0 <= live.now() - contact.synced_at < max_age(tank) and not contact.problem
    is_waiting = not contact.is_reader and live.outbox.has_posts
    if not is_fresh or is_waiting or (announcing != "nobody" and needs_renewal(tank, live)):
        try_to_sync(tank, live, READ_SECONDS, announcing)


def after_writing(tank: Tank, live: Live) -> None:
    """Deliver what a transaction has left for others, or the agent's task tree if that has changed."""
    if not live.has_news and live.contact.announced.get(tank.agent, (0, ""))[1] == digest_of(tank.bubble):
        return
    if live.has_synced:
        from goldenfish.sharing.syncing import announce_tasks

        if announce_tasks(tank, live, WRITE_SECONDS):
            return
    try_to_sync(tank, live, WRITE_SECONDS)
    if live.contact.is_reader and live.outbox.has_posts:
        tank.warn("this user may only read the live store, so what it changes stays here and in the outbox")


def try_to_sync(
    tank: Tank, live: Live, patience: float | None, announcing: Announcing = "caller", *, even_if_paused: bool = False
) -> None:
    """With no `patience`, the caller needs the server, and so tries even one that has just failed."""
    if live.is_paused and patience is not None and not even_if_paused:
        live.warn_of_problem()
        return
    try:
        from goldenfish.sharing.syncing import sync

        sync(tank, live, patience, announcing)
    except TooSlowError:
        if patience is not None:
            start_syncer(tank)
        live.warn_of_problem()
    except GoldenfishError as error:
        if error.code != "busy":  # another process is syncing this mirror
            live.warn_of_problem(error)
    except OSError as error:
        tank.warn(f"the live store's mirror cannot be brought up to date: {from_os_error(error).message}")


def start_syncer(tank: Tank) -> None:
    """Leave the sync to a process that can wait for it."""
    from goldenfish.store.processes import start_detached

    start_detached("goldenfish.sharing.syncer", tank.store.root, tank.agent, environment=tank.caller.environment)


def needs_renewal(tank: Tank, live: Live) -> bool:
    announced_at = live.contact.announced.get(tank.agent, (0, ""))[0]
    return bool(tank.bubble.tasks) and live.now() - announced_at >= renewal_seconds(tank)


def renewal_seconds(tank: Tank) -> float:
    return _RENEWAL_SHARE * lease_seconds(tank)


def digest_of(bubble: Bubble) -> str:
    return short_hash([bubble.current, bubble.scope, [(task.id, task.rev, task.status) for task in bubble.tasks]])


def max_age(tank: Tank) -> float:
    return parse_duration(tank.config.live_max_age, "live.max_age", may_be_zero=True).total_seconds()


def lease_seconds(tank: Tank) -> float:
    return parse_duration(tank.config.bubble_lease, "bubble.lease").total_seconds()
