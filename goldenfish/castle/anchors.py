"""Tying a record to code by content, so that it is stale when the code changes but not when lines shift."""

import os
import zlib
from collections.abc import Iterable

from goldenfish.catalog.keys import file_path
from goldenfish.errors import invalid
from goldenfish.limits import INPUT_BYTES
from goldenfish.records.ids import short_hash
from goldenfish.records.kinds import Record
from goldenfish.records.values import Json
from goldenfish.store.store import Store


def project_path(store: Store, typed: str) -> str:
    """A path as typed, relative to the project. It is taken from the working folder, failing that from the root."""
    project = store.project
    folder, name = os.path.split(os.path.normpath(os.path.join(store.caller.folder, typed)))
    from_here = os.path.join(os.path.realpath(folder), name)
    from_root = os.path.normpath(os.path.join(project, typed))
    inside = [path for path in (from_here, from_root) if _is_inside(project, path)]
    if not inside or not typed.strip():
        raise invalid(f"file: {typed!r} is not in the project", "Give a path inside the repository.")
    chosen = next((path for path in inside if os.path.lexists(path)), inside[0])
    return os.path.relpath(chosen, project).replace(os.sep, "/")


def anchor(store: Store, places: Iterable[str]) -> tuple[list[str], Json]:
    """Each `PATH[:FROM-TO]` in its stored form, and the fingerprints of those that are files."""
    files, anchors = [], {}
    for place in places:
        path = project_path(store, file_path(place))
        stored = path + place[len(file_path(place)) :]
        lines = _lines(store.project, path)
        span = _span(stored)
        if span and not (1 <= span[0] <= span[1] and (lines is None or span[0] <= len(lines))):
            raise invalid(f"file: {place} names lines that {path} does not have", "Write it as PATH:FROM-TO, from 1.")
        files.append(stored)
        if lines is not None:
            anchors[stored] = _fingerprint(lines, span)
    return list(dict.fromkeys(files)), anchors


def is_stale(project: str, record: Record) -> bool:
    return any(
        _position(_lines(project, file_path(place)), fingerprint, _span(place)) is None
        for place, fingerprint in record.anchors.items()
    )


def confirmed(project: str, record: Record) -> Json:
    """The changes that tie a record to its code as it now is. Code that has gone is let go."""
    files, anchors = [], {}
    for place in record.files:
        lines, span = _lines(project, file_path(place)), _span(place)
        if lines is not None and span and (moved := _followed(lines, record.anchors.get(place), span)) != span:
            span = moved
            place = file_path(place) + (f":{span[0]}-{span[1]}" if span else "")
        files.append(place)
        if lines is not None:
            anchors[place] = _fingerprint(lines, span)
    return {"files": files, "anchors": anchors}


def _followed(lines: list[int], fingerprint: object, span: tuple[int, int]) -> tuple[int, int] | None:
    """Where the code now lies: as it was, or failing that where its edges are. None means the whole file."""
    size, starts = span[1] - span[0] + 1, range(1, len(lines) + 1)
    if not (start := _position(lines, fingerprint, span)):
        edges = str(fingerprint).split(":")[3:]

        def likeness(start: int) -> tuple[int, int]:
            pairs = zip(edges, _edges(lines, (start, start + size - 1)), strict=False)
            return sum(1 if old == "0" else 3 for old, new in pairs if old == new), -abs(start - span[0])

        start = max(starts, key=likeness, default=0)
    return (start, start + size - 1) if start else None


def _edges(lines: list[int], span: tuple[int, int]) -> list[str]:
    """Short checksums of the line before a span, its first and last, and the line after. A blank one is 0."""
    numbers = (span[0] - 1, *span, span[1] + 1)
    return [f"{lines[number - 1] & 0xFFFF:x}" if 1 <= number <= len(lines) else "0" for number in numbers]


def _is_inside(project: str, path: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(project, ""))


def _span(place: str) -> tuple[int, int] | None:
    first, _, last = place[len(file_path(place)) + 1 :].partition("-")
    return (int(first[:9] or 1), int((last or first)[:9])) if first or last else None


def _lines(project: str, path: str) -> list[int] | None:
    """A checksum for each line, blind to line ends and trailing space. None unless it is a file in the project."""
    try:
        real = os.path.realpath(os.path.join(project, path))
        if not _is_inside(project, real) or not os.path.isfile(real) or os.path.getsize(real) > INPUT_BYTES:
            return None
        with open(real, "rb") as file:
            return [zlib.crc32(line.rstrip()) for line in file]
    except (OSError, ValueError):
        return None


def _anchored(lines: list[int], span: tuple[int, int] | None) -> list[int]:
    return lines[span[0] - 1 : span[1]] if span else [line for line in lines if line]


def _fingerprint(lines: list[int], span: tuple[int, int] | None) -> str:
    """The number of lines, their sum (to find them again in one pass), their hash, and a span's edges."""
    chosen = _anchored(lines, span)
    return ":".join([str(len(chosen)), f"{sum(chosen):x}", short_hash(chosen), *(_edges(lines, span) if span else [])])


def _position(lines: list[int] | None, fingerprint: object, span: tuple[int, int] | None) -> int | None:
    """The line at which the fingerprinted code now starts."""
    try:
        size, total, digest = str(fingerprint).split(":")[:3]
        count, wanted = int(size), int(total, 16)
    except ValueError:
        return None
    if lines is None:
        return None
    if short_hash(_anchored(lines, span)) == digest:
        return span[0] if span else 1
    running = sum(lines[:count])
    for start in range(len(lines) - count + 1 if span and count > 0 else 0):
        if running == wanted and short_hash(lines[start : start + count]) == digest:
            return start + 1
        running += sum(lines[start + count : start + count + 1]) - lines[start]
    return None
