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


def project_path(project: str, typed: str) -> str:
    """A path as typed, relative to the project. It is taken from the working folder, failing that from the root."""
    from_here = os.path.join(
        os.path.realpath(os.path.dirname(os.path.abspath(typed))), os.path.basename(os.path.abspath(typed))
    )
    from_root = os.path.normpath(os.path.join(project, typed))
    inside = [path for path in (from_here, from_root) if _is_inside(project, path)]
    if not inside or not typed.strip():
        raise invalid(f"file: {typed!r} is not in the project", "Give a path inside the repository.")
    chosen = next((path for path in inside if os.path.lexists(path)), inside[0])
    return os.path.relpath(chosen, project).replace(os.sep, "/")


def anchor(project: str, places: Iterable[str]) -> tuple[list[str], Json]:
    """Each `PATH[:FROM-TO]` in its stored form, and the fingerprints of those that are files."""
    files, anchors = [], {}
    for place in places:
        path = project_path(project, file_path(place))
        stored = path + place[len(file_path(place)) :]
        lines = _lines(project, path)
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
        start = _position(lines, record.anchors.get(place), span)
        if span and start and start != span[0]:
            span = (start, start + span[1] - span[0])
            place = f"{file_path(place)}:{span[0]}-{span[1]}"
        files.append(place)
        if lines is not None:
            anchors[place] = _fingerprint(lines, span)
    return {"files": files, "anchors": anchors}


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


def _fingerprint(lines: list[int], span: tuple[int, int] | None) -> str:
    """The number of lines, their sum (to find them again in one pass) and their hash."""
    chosen = lines[span[0] - 1 : span[1]] if span else [line for line in lines if line]
    return f"{len(chosen)}:{sum(chosen):x}:{short_hash(chosen)}"


def _position(lines: list[int] | None, fingerprint: object, span: tuple[int, int] | None) -> int | None:
    """The line at which the fingerprinted code now starts."""
    if lines is None:
        return None
    if _fingerprint(lines, span) == fingerprint:
        return span[0] if span else 1
    try:
        size, total, _ = str(fingerprint).split(":")
        count, wanted = int(size), int(total, 16)
    except ValueError:
        return None
    running = sum(lines[:count])
    for start in range(len(lines) - count + 1 if span and count > 0 else 0):
        if running == wanted and _fingerprint(lines, (start + 1, start + count)) == fingerprint:
            return start + 1
        running += sum(lines[start + count : start + count + 1]) - lines[start]
    return None
