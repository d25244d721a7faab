"""A session belongs to the project in which it began, wherever its shell has gone since.

Its transcript holds all that was said from the start, so another project's hook must not read it. That project still
gives its hints. The note of where a session began is in the user's state folder, since no project can see another's.
"""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from goldenfish.formats.harnesses.harness import Event
from goldenfish.store import disk
from goldenfish.store.places import Places, is_named_store, user_file
from goldenfish.store.state import SESSION_HOMES

_MOST_KEPT = 1000


class Home(NamedTuple):
    """The store and its private folder, both empty while the session has met none.

    The first `foreign_bytes` of its transcript were said somewhere else.
    """

    root: str = ""
    private: str = ""
    foreign_bytes: int = 0


def home_of_session(event: Event, here: Places | None, environment: Mapping[str, str]) -> Home:
    """Say where a session belongs, given the store that its shell is in. It may move between a clone's worktrees."""
    path = user_file(SESSION_HOMES, [event.harness.name, event.session], environment)
    known = _read(path)
    is_beginning = event.moment == "start" and event.text("source") != "compact"
    if known and here and known.private == here.private:
        home = known._replace(root=here.root)
    elif known and known.root and not is_beginning and os.path.isdir(os.path.dirname(known.private)):
        return known if is_named_store(known.root) else Home()
    elif not here:
        home = Home(foreign_bytes=_transcript_size(event))
    elif known and event.text("source") != "startup":
        home = Home(here.root, here.private, _transcript_size(event) if known.root else known.foreign_bytes)
    else:
        home = Home(here.root, here.private)
    if home != known:
        with suppress(OSError):
            disk.replace(path, json.dumps(home).encode(), durable=False)
            if not known:
                _drop_oldest(os.path.dirname(path))
    return home


def notes_of_sessions(places: Places, environment: Mapping[str, str]) -> list[str]:
    """List the files that say that a session began in this clone."""
    folder = os.path.dirname(user_file(SESSION_HOMES, "", environment))
    paths = [os.path.join(folder, name) for name in os.listdir(folder)] if os.path.isdir(folder) else []
    return [path for path in paths if (home := _read(path)) and home.private == places.private]


def _read(path: str) -> Home | None:
    with suppress(OSError, ValueError, TypeError):
        root, private, foreign_bytes = json.loads(disk.read(path) or b"")
        return Home(str(root), str(private), int(foreign_bytes))
    return None


def _transcript_size(event: Event) -> int:
    with suppress(OSError, ValueError):
        return os.path.getsize(event.text("transcript_path"))
    return 0


def _drop_oldest(folder: str) -> None:
    with os.scandir(folder) as listing:
        files = list(listing)
    if len(files) > 2 * _MOST_KEPT:
        disk.remove_all(file.path for file in sorted(files, key=lambda file: file.stat().st_mtime)[:-_MOST_KEPT])
