"""Reading shared notes from the server itself, for the commands that name or list them."""

from collections.abc import Callable, Sequence

from goldenfish.catalog.criteria import Criteria
from goldenfish.errors import GoldenfishError, OutdatedError
from goldenfish.live.board import shared_note
from goldenfish.live.items import NOTE, name_for
from goldenfish.live.link import Live
from goldenfish.records.labels import folded
from goldenfish.sharing import timing
from goldenfish.tank import Tank


def fetch_named(tank: Tank, live: Live, ids: Sequence[str]) -> None:
    """See the shared notes among these ids as they are now. An id that nobody here knows may be new on the server."""
    if live.has_synced:
        return
    try:
        whole_ids = [tank.everywhere.resolve(id).id for id in ids]
    except GoldenfishError as error:
        if error.code == "not_found":
            timing.try_to_sync(tank, live, timing.READ_SECONDS)
        return
    if names := [name_for(NOTE, id) for id in whole_ids if shared_note(live, id)]:
        from goldenfish.live.pulling import pull_notes

        _briefly(tank, live, lambda: pull_notes(live, names))


def fetch_passing(tank: Tank, live: Live, criteria: Criteria) -> None:
    """For a list of notes, ask the server's index sets which ones pass its filters now."""
    if live.has_synced or not ("note" in criteria.kind or criteria.type or "shared" in criteria.flag):
        return
    from goldenfish.live.pulling import pull_notes_with

    any_of = [[f"type:{each}" for each in criteria.type], [f"scope:{each}" for each in criteria.scope]]
    labels = [*filter(None, any_of), *([f"tag:{folded(tag)}"] for tag in criteria.tag)]
    _briefly(tank, live, lambda: pull_notes_with(live, labels, criteria.min_priority or 0))


def _briefly(tank: Tank, live: Live, fetch: Callable[[], None]) -> None:
    """What an emptied server lacks has been lost, not removed, and only a whole sync can tell and put it back."""
    if live.is_paused:
        return
    try:
        with live.calling(timing.READ_SECONDS) as server:
            if server.generation == live.mirror.sighting.generation:
                fetch()
                return
    except GoldenfishError as error:
        if error.code != "busy":
            live.warn_of_problem(error)
        return
    except (OutdatedError, OSError):
        pass
    timing.try_to_sync(tank, live, timing.READ_SECONDS)
