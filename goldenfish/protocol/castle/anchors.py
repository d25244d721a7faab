"""Tying a record to code by content, so that it is stale when the code changes but not when lines shift."""

import os
import zlib
from collections.abc import Iterable
from itertools import accumulate

from goldenfish.core.errors import invalid
from goldenfish.core.limits import INPUT_BYTES
from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.kinds import Record
from goldenfish.core.records.time import seconds
from goldenfish.core.records.values import Json
from goldenfish.search.keys import file_path
from goldenfish.store.store import Store

# The first and last of some lines, counted from 1. Where a span is None, the whole file is meant.
Span = tuple[int, int]

_MOST_DIGITS = 9
# In looking for code that has changed, a blank line at its edge is weak evidence and any other line is strong.
_BLANK_EDGE = "0"
_BLANK_EDGE_WORTH, _EDGE_WORTH = 1, 3
# More changed files than this are a piece of work, and say little about where a cure lies.
_MOST_FILES = 5
# A file's time comes from a coarser clock than ours, and may be this many seconds behind.
_CLOCK_TICK = 0.01


def project_path(store: Store, typed: str) -> str:
    """Make a typed path relative to the project. It starts at the working folder, or failing that at the root."""
    project = store.project
    folder, name = os.path.split(os.path.normpath(os.path.join(store.caller.folder, typed)))
    from_here = os.path.join(os.path.realpath(folder), name)
    from_root = os.path.normpath(os.path.join(project, typed))
    inside = [path for path in (from_here, from_root) if _is_inside(project, path)]
    if not inside or not typed.strip():
        raise invalid(f"file: {typed!r} is not in the project", "Give a path inside the repository.")
    # A glob is tried by the part before its first wildcard.
    chosen = next((path for path in inside if os.path.lexists(path.partition("/*")[0])), inside[0])
    return os.path.relpath(chosen, project).replace(os.sep, "/")


def anchor(store: Store, places: Iterable[str]) -> tuple[list[str], Json]:
    """Return each `PATH[:FROM-TO]` in its stored form, and the fingerprints of those that are files."""
    files, anchors = [], {}
    for place in places:
        path = project_path(store, file_path(place))
        stored = path + place[len(file_path(place)) :]
        lines = _lines(store.project, path)
        span = span_of(stored)
        is_possible = not span or (1 <= span[0] <= span[1] and (lines is None or span[0] <= len(lines)))
        if not is_possible:
            raise invalid(f"file: {place} names lines that {path} does not have", "Write it as PATH:FROM-TO, from 1.")
        files.append(stored)
        if lines is not None:
            anchors[stored] = _fingerprint(lines, span)
    return list(dict.fromkeys(files)), anchors


def is_stale(project: str, record: Record) -> bool:
    """Tell whether any of the code that a record was tied to can no longer be found in its file.

    A rule says how its files are to be changed, so it outlasts any change to them.
    """
    if record.pinned and record.kind == "fact":
        return False
    return any(
        _position(_lines(project, file_path(place)), fingerprint, span_of(place)) is None
        for place, fingerprint in record.anchors.items()
    )


def confirmed(project: str, record: Record) -> Json:
    """Return the changes that tie a record to its code as it is now. A file that has gone loses its anchor."""
    files, anchors = [], {}
    for place in record.files:
        lines, span = _lines(project, file_path(place)), span_of(place)
        if lines is not None and span:
            old = record.anchors.get(place)
            start = _position(lines, old, span) or _likeliest_start(lines, old, span)  # None if the file is empty
            if start != span[0]:
                span = (start, start + span[1] - span[0]) if start else None
                place = f"{file_path(place)}:{span[0]}-{span[1]}" if span else file_path(place)
        files.append(place)
        if lines is not None:
            anchors[place] = _fingerprint(lines, span)
    return {"files": files, "anchors": anchors}


def _likeliest_start(lines: list[int], fingerprint: object, span: Span) -> int | None:
    """Find the start at which most of a span's old edges fit. Of equals, the nearest to the old start wins."""
    old_edges = str(fingerprint).split(":")[3:]

    def likeness(start: int) -> tuple[int, int]:
        edges = _edges(lines, (start, start + span[1] - span[0]))
        fitting = [old for old, new in zip(old_edges, edges, strict=False) if old == new]
        return sum(_BLANK_EDGE_WORTH if edge == _BLANK_EDGE else _EDGE_WORTH for edge in fitting), -abs(start - span[0])

    return max(range(1, len(lines) + 1), key=likeness, default=None)


def _edges(lines: list[int], span: Span) -> list[str]:
    """Return short checksums of the line before a span, its first and last lines, and the line after it."""
    numbers = (span[0] - 1, *span, span[1] + 1)
    return [f"{lines[number - 1] & 0xFFFF:x}" if 1 <= number <= len(lines) else _BLANK_EDGE for number in numbers]


def _is_inside(project: str, path: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(project, ""))


def span_of(place: str) -> Span | None:
    first, _, last = place[len(file_path(place)) + 1 :].partition("-")
    if not first and not last:
        return None
    return int(first[:_MOST_DIGITS] or 1), int((last or first)[:_MOST_DIGITS])


def _lines(project: str, path: str) -> list[int] | None:
    """Return a checksum for each line, blind to trailing space."""
    lines = text_lines(project, path)
    return None if lines is None else [zlib.crc32(line.rstrip()) for line in lines]


def text_lines(project: str, path: str) -> list[bytes] | None:
    """None unless this is a file in the project."""
    try:
        real = os.path.realpath(os.path.join(project, path))
        if not _is_inside(project, real) or not os.path.isfile(real) or os.path.getsize(real) > INPUT_BYTES:
            return None
        with open(real, "rb") as file:
            return list(file)
    except (OSError, ValueError):
        return None


def _anchored(lines: list[int], span: Span | None) -> list[int]:
    """Pick the lines that an anchor covers: those of its span, or all of the file's that are not blank."""
    return lines[span[0] - 1 : span[1]] if span else [line for line in lines if line]


def _fingerprint(lines: list[int], span: Span | None) -> str:
    """Describe code by its number of lines, their sum (to find them in one pass), their hash, and a span's edges."""
    chosen = _anchored(lines, span)
    return ":".join([str(len(chosen)), f"{sum(chosen):x}", short_hash(chosen), *(_edges(lines, span) if span else ())])


def _position(lines: list[int] | None, fingerprint: object, span: Span | None) -> int | None:
    """Find the line at which the fingerprinted code now starts, if it is still there unchanged."""
    try:
        size, total, digest = str(fingerprint).split(":")[:3]
        count, wanted = int(size), int(total, 16)
    except ValueError:
        return None
    if lines is None:
        return None
    if short_hash(_anchored(lines, span)) == digest:
        return span[0] if span else 1
    if not span or count <= 0:
        return None
    # A window slides down the file, and is hashed only where its sum is right.
    sums = list(accumulate(lines, initial=0))
    starts = (start for start in range(len(lines) - count + 1) if sums[start + count] - sums[start] == wanted)
    return next((start + 1 for start in starts if short_hash(lines[start : start + count]) == digest), None)


def files_changed_since(store: Store, since: str) -> list[str]:
    """Give the full paths of the files that git sees as changed, or committed, and that were written after `since`."""
    worktree = store.worktree
    if not worktree:
        return []
    committed = worktree.run("log", f"--since=@{int(seconds(since))}", "--format=", "--name-only", "-z") or b""
    names = dict.fromkeys([*worktree.changed_files(), *committed.decode(errors="replace").split("\0")])
    paths = [os.path.join(worktree.top, name) for name in names if not name.startswith(f"{store.place_in_project}/")]
    files = [path for path in paths if os.path.isfile(path) and not os.path.islink(path)]
    written = [path for path in files if os.path.getmtime(path) >= seconds(since) - _CLOCK_TICK]
    return written if len(written) <= _MOST_FILES else []
