"""Switching hooks off, and seeing that what was said meanwhile is never read, though the transcripts keep it.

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

from goldenfish.formats.harnesses.harness import Event, Harness
from goldenfish.formats.harnesses.reader import Reading, read_from
from goldenfish.formats.harnesses.steps import Compaction, Place, Step, ToolUse
from goldenfish.store import disk
from goldenfish.store.folder import Folder
from goldenfish.store.places import Places, user_file
from goldenfish.store.state import OFF, OFF_SPANS, OFF_WAITING

_Spans = list[tuple[float, float]]


class Switch:
    """While the clone is off, its file has a line for each key: where the span that is still open began.

    Where git's folder is read-only, that file waits in the store, and the next hook moves it.
    """

    def __init__(self, places: Places, environment: Mapping[str, str]) -> None:
        self._path, self._clone, self._environment = places.path(OFF), places.private, environment
        self.is_off, store = places.hooks_are_off, Folder(places.root, lambda _: None, places.private)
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
        starts = [("", time.time()), *((os.path.realpath(path), _size(path)) for path in transcripts)]
        disk.replace(self._path, "".join(f"{json.dumps(each)}\n" for each in starts).encode())

    def note(self, event: Event) -> None:
        """Note the transcripts of a session that began while the clone was off, which no search might find."""
        for path in _transcripts_of(event):
            if path not in self._starts:
                disk.append(self._path, f"{json.dumps([path, 0])}\n".encode())

    def turn_on(self, transcripts: Iterable[str]) -> None:
        for key in {*self._starts, *map(os.path.realpath, transcripts)}:
            start, end = self._starts.get(key, 0), time.time() if key == self._clone else _size(key)
            if start != end:
                _save(key, [*_saved(key, self._environment), (start if start < end else 0, end)], self._environment)
        disk.remove(self._path)

    def read_from(self, path: str, offset: int, harness: Harness, session: str) -> Reading:
        """Read a transcript's new part, less what was said while hooks were off."""
        reading = read_from(path, offset, harness.reader())
        return reading._replace(steps=self.allowed(reading.steps, session, path, reading.line_starts))

    def allowed(
        self, steps: list[Step], session: str, path: str = "", line_starts: Mapping[int, int] | None = None
    ) -> list[Step]:
        """Leave out the steps of which any part came while hooks were off, and any summary that may repeat them."""
        places = {step: _places_of(step) for step in steps}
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

        kept = [step for step in steps if not any(map(was_off, places[step]))]
        for step in kept:
            if isinstance(step, Compaction) and (parts or len(kept) < len(steps)):
                step.summary = ""
        return kept

    def _spans(self, key: str) -> _Spans:
        return _saved(key, self._environment) + ([(self._starts.get(key, 0), inf)] if self.is_off else [])


def note_session(event: Event, environment: Mapping[str, str], *, is_off: bool) -> None:
    """Open a span over all of a session that is off, or close that if the session has been resumed without."""
    for key in (_key_of(event.session), *_transcripts_of(event)):
        spans = _saved(key, environment)
        is_open = any(end == inf for _, end in spans)
        if is_off and not is_open:
            _save(key, [(0, inf)], environment)
        elif is_open and not is_off:
            _save(key, [(0, time.time() if key == _key_of(event.session) else _size(key))], environment)


def _transcripts_of(event: Event) -> list[str]:
    own = event.text("transcript_path")
    paths = [own, event.text("agent_transcript_path"), *event.harness.subagent_transcripts(own, event.session)]
    return [os.path.realpath(path) for path in paths if path]


def _key_of(session: str) -> str:
    """A subagent's session counts with its parent's."""
    return f"session {session.partition('-agent-')[0]}"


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


def _places_of(step: Step) -> list[Place]:
    return [place for place in (step.place, step.result_place if isinstance(step, ToolUse) else None) if place]


def _within(spans: _Spans, point: float) -> bool:
    return any(start <= point < end for start, end in spans)


def _seconds(stamp: str) -> float:
    try:
        return datetime.fromisoformat(stamp).timestamp()
    except (ValueError, OverflowError, OSError):
        return -1


def _size(path: str) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else 0
