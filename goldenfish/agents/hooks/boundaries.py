"""What a project may take from a session: nothing that was said in another project, or while hooks were off.

A session belongs to the project in which it began, wherever its shell has gone since. Its transcript holds all that was
said from the start, so another project's hook must not read it. The note of where a session began is in the user's
state folder, since no project can see another's.

`fish off` is for a clone, and GOLDENFISH_OFF for a session. Either leaves spans in the user's state folder, under three
kinds of key. A transcript's path has spans of bytes. A clone and a session have spans of time, for words that a fork
has copied to another file, or that are in no file at all. A span whose end is not known yet ends at infinity.
"""

import json
import os
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from itertools import accumulate
from math import inf
from typing import NamedTuple

from goldenfish.formats.harnesses import size_of, subagent_transcripts
from goldenfish.formats.harnesses.payloads import Event
from goldenfish.formats.harnesses.steps import Place, Step, parent_session
from goldenfish.store import disk
from goldenfish.store.folder import Folder
from goldenfish.store.places import Places, is_named_store, user_file
from goldenfish.store.state import OFF, OFF_SPANS, OFF_WAITING, SESSION_HOMES

_MOST_HOMES = 1000
_Spans = list[tuple[float, float]]


def store_for(event: Event, here: Places | None, *, is_named: bool) -> str | None:
    """Name the store that is to handle an event, if any. `here` is the one that was found, or that the user named."""
    root = here.root if here else None
    if not is_named:
        home = _home_of(event, here)
        event.foreign_bytes = home.foreign_bytes
        # A session that has wandered in gets this project's hints. Its dialogue is stored where it began.
        event.is_visiting = (event.moment == "prompt" or event.is_of_a_tool) and home.root != root
        root = root if event.is_visiting else home.root
    if root and (switch := Switch(Places(root, os.environ), os.environ)).is_off:
        switch.note(event)
        return None
    # A session that has wandered into a clone that is off must not take what it says there home.
    is_off = bool(here and here.hooks_are_off)
    note_session(event, is_off=is_off)
    return None if is_off else root


def note_session(event: Event, *, is_off: bool) -> None:
    """Open a span over all of a session that is off, or close that if the session has been resumed without."""
    for key in (_key_of(event.session), *_transcripts_of(event)):
        is_open = any(end == inf for _, end in _saved(key, os.environ))
        if is_off and not is_open:
            _save(key, [(0, inf)], os.environ)
        elif is_open and not is_off:
            _save(key, [(0, time.time() if key == _key_of(event.session) else size_of(key))], os.environ)


class _Home(NamedTuple):
    """The store and its private folder, both empty while the session has met none.

    The first `foreign_bytes` of its transcript were said somewhere else.
    """

    root: str = ""
    private: str = ""
    foreign_bytes: int = 0


def _home_of(event: Event, here: Places | None) -> _Home:
    """Say where a session belongs, given the store that its shell is in. It may move between a clone's worktrees."""
    path = user_file(SESSION_HOMES, [event.harness, event.session], os.environ)
    known = _read_home(path)
    is_beginning = event.moment == "start" and event.text("source") != "compact"
    if known and here and known.private == here.private:
        home = known._replace(root=here.root)
    elif known and known.root and not is_beginning and os.path.isdir(os.path.dirname(known.private)):
        return known if is_named_store(known.root) else _Home()
    elif not here:
        home = _Home(foreign_bytes=size_of(event.transcript))
    elif known and event.text("source") != "startup":
        home = _Home(here.root, here.private, size_of(event.transcript) if known.root else known.foreign_bytes)
    else:
        home = _Home(here.root, here.private)
    if home != known:
        with suppress(OSError):
            disk.replace(path, json.dumps(home).encode(), durable=False)
            if not known and len(notes := _all_notes(os.environ)) > 2 * _MOST_HOMES:
                disk.remove_all(sorted(notes, key=os.path.getmtime)[:-_MOST_HOMES])
    return home


def notes_of_sessions(places: Places, environment: Mapping[str, str]) -> list[str]:
    """List the files that say that a session began in this clone."""
    return [path for path in _all_notes(environment) if (home := _read_home(path)) and home.private == places.private]


def _all_notes(environment: Mapping[str, str]) -> list[str]:
    folder = os.path.dirname(user_file(SESSION_HOMES, "", environment))
    return [os.path.join(folder, name) for name in disk.names_in(folder)]


def _read_home(path: str) -> _Home | None:
    with suppress(OSError, ValueError, TypeError):
        root, private, foreign_bytes = json.loads(disk.read(path) or b"")
        return _Home(str(root), str(private), int(foreign_bytes))
    return None


class Switch:
    """While the clone is off, its file has a line for each key: where the span that is still open began.

    Where git's folder is read-only, that file waits in the store, and the next hook moves it.
    """

    def __init__(self, places: Places, environment: Mapping[str, str]) -> None:
        self._path, self._clone, self._environment = places.path(OFF), places.private, environment
        self.is_off, store = places.hooks_are_off, Folder.of(places)
        is_read_only = bool(places.worktree and not os.access(places.worktree.common_dir, os.W_OK))
        self.is_stuck = is_read_only and os.path.exists(self._path)
        if is_read_only and not self.is_stuck:
            self._path = store.path(OFF_WAITING)
        elif not is_read_only and os.path.exists(places.path(OFF_WAITING)):
            disk.add_missing_lines(self._path, store.read(OFF_WAITING) or b"")
            disk.remove(store.path(OFF_WAITING))
        self._starts: dict[str, float] = {self._clone: 0} if self.is_off else {}
        for line in reversed((disk.read(self._path) or b"").splitlines() if self.is_off else []):
            with suppress(ValueError, TypeError):
                key, start = json.loads(line)
                self._starts[key or self._clone] = float(start)

    def turn_off(self, transcripts: Iterable[str]) -> None:
        starts = [("", time.time()), *((os.path.realpath(path), size_of(path)) for path in transcripts)]
        disk.replace(self._path, "".join(f"{json.dumps(each)}\n" for each in starts).encode())

    def note(self, event: Event) -> None:
        """Note the transcripts of a session that began while the clone was off, which no search might find."""
        for path in _transcripts_of(event):
            if path not in self._starts:
                disk.append(self._path, f"{json.dumps([path, 0])}\n".encode())

    def turn_on(self, transcripts: Iterable[str]) -> None:
        for key in {*self._starts, *map(os.path.realpath, transcripts)}:
            start, end = self._starts.get(key, 0), time.time() if key == self._clone else size_of(key)
            if start != end:
                _save(key, [*_saved(key, self._environment), (start if start < end else 0, end)], self._environment)
        disk.remove(self._path)

    def allowed(
        self, steps: list[Step], session: str, path: str = "", line_starts: Mapping[int, int] | None = None
    ) -> list[Step]:
        """Leave out the steps of which any part came while hooks were off."""
        places = {step: [place for place in (step.place, step.result_place) if place] for step in steps}
        parts = self._spans(os.path.realpath(path)) if os.path.isfile(path) else []
        if parts and line_starts is None:
            with open(path, "rb") as file:
                line_starts = dict(enumerate(accumulate(map(len, file), initial=0), 1))
        sessions = {place.session for each in places.values() for place in each}
        clone = self._spans(self._clone)
        times = {id: clone + _saved(_key_of(id or session), self._environment) for id in sessions}

        def was_off(place: Place) -> bool:
            is_in_part = _within(parts, (line_starts or {}).get(place.line, 0))
            return is_in_part or bool(times[place.session] and _within(times[place.session], _seconds(place.time)))

        return [step for step in steps if not any(map(was_off, places[step]))]

    def _spans(self, key: str) -> _Spans:
        return _saved(key, self._environment) + ([(self._starts.get(key, 0), inf)] if self.is_off else [])


def _transcripts_of(event: Event) -> list[str]:
    own = event.transcript
    paths = [own, event.subagent_transcript, *subagent_transcripts(event.harness, own, event.session)]
    return [os.path.realpath(path) for path in paths if path]


def _key_of(session: str) -> str:
    """A subagent's session counts with its parent's."""
    return f"session {parent_session(session)}"


def _saved(key: str, environment: Mapping[str, str]) -> _Spans:
    try:
        spans = json.loads(disk.read(user_file(OFF_SPANS, key, environment)) or b"[]")
        return [(float(start), float(end)) for start, end in spans]
    except PermissionError:  # an account with no home folder
        return []
    except (ValueError, TypeError):  # something was to be left out, and nothing says what
        return [(0, inf)]


def _save(key: str, spans: _Spans, environment: Mapping[str, str]) -> None:
    disk.replace(user_file(OFF_SPANS, key, environment), json.dumps(spans).encode())


def _within(spans: _Spans, point: float) -> bool:
    return any(start <= point < end for start, end in spans)


def _seconds(stamp: str) -> float:
    try:
        return datetime.fromisoformat(stamp).timestamp()
    except (ValueError, OverflowError, OSError):
        return -1
