"""What could not be followed, and telling the user of it once."""

from collections.abc import Iterable
from contextlib import suppress

from goldenfish.catalog.origins.followed import Followed
from goldenfish.catalog.shelf import Shelf
from goldenfish.errors import GoldenfishError
from goldenfish.store import disk
from goldenfish.store.state import CACHE
from goldenfish.store.store import Store

_TOLD = f"{CACHE}/followed-faults"
_MOST_WARNINGS = 5

# A path, a line if one is known, and the cause.
Fault = tuple[str, int | None, str]


def faults_of(shelves: Iterable[Shelf]) -> list[Fault]:
    """Give the faults by path and line."""
    found: list[Fault] = []
    for shelf in shelves:
        if isinstance(origin := shelf.origin, Followed):
            found += [(path, None, cause) for path, cause in origin.unread().items()]
            for file, problems in shelf.manifest.problems.items():
                has_lines = origin.type == "document"
                found += [(origin.path_of(file), line if has_lines and line else None, why) for line, why in problems]
    return sorted(found, key=lambda fault: (fault[0], fault[1] or 0))


def warn_of_new_faults(store: Store, shelves: Iterable[Shelf]) -> None:
    """A fault is in someone's document, and may stay for good. So only the first command to meet it names it."""
    fresh = note_as_told(store, faults_of(shelves))
    for message in fresh[:_MOST_WARNINGS]:
        store.warn(message)
    if len(fresh) > _MOST_WARNINGS:
        store.warn(f"{len(fresh) - _MOST_WARNINGS} more followed documents are unread; see `fish doctor`")


def note_as_told(store: Store, faults: list[Fault]) -> list[str]:
    """Remember the present faults, and give a message for each that is new."""
    messages = [f"{path}:{line}: {cause}" if line else f"{path}: {cause}" for path, line, cause in faults]
    told: list[str] = []
    with suppress(OSError, GoldenfishError):
        told = (store.read(_TOLD) or b"").decode(errors="replace").split("\0")[:-1]
        if told != messages:
            disk.replace(store.path(_TOLD), "".join(f"{each}\0" for each in messages).encode(), durable=False)
    return [message for message in messages if message not in told]
