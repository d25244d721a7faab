"""What the setting `follow.paths` covers. Its paths start at the repository's root, and one with `!` is left out."""

import posixpath
from collections.abc import Iterable

ROOT = "."
_LEFT_OUT = "!"


class FollowedPaths:
    """Where several entries lie above a file, the nearest decides."""

    def __init__(self, entries: Iterable[str]) -> None:
        self._is_followed = {_plain(each.removeprefix(_LEFT_OUT)): not each.startswith(_LEFT_OUT) for each in entries}

    @property
    def named(self) -> list[str]:
        """The paths that were asked for by name."""
        return [path for path, is_followed in self._is_followed.items() if is_followed]

    def as_setting(self) -> list[str]:
        return [_as_named(path) if is_followed else _LEFT_OUT + path for path, is_followed in self._is_followed.items()]

    def covers(self, path: str) -> bool:
        return next((self._is_followed[each] for each in (path, *above(path)) if each in self._is_followed), False)

    def decides(self, path: str) -> bool:
        """Tell whether a path is followed already, or left out on purpose."""
        return any(each in self._is_followed for each in (path, *above(path)))

    def add(self, path: str) -> None:
        """Follow a path. What was left out below it stays out."""
        self._is_followed[_plain(path)] = True

    def remove(self, path: str) -> None:
        """Stop following a path and all below it."""
        self._is_followed = {each: kept for each, kept in self._is_followed.items() if path not in (each, *above(each))}
        if self.covers(path):
            self._is_followed[path] = False


def above(path: str) -> list[str]:
    """List the folders above a path, from the nearest to the root."""
    parts = path.split("/")
    return [] if path == ROOT else [*("/".join(parts[:end]) for end in range(len(parts) - 1, 0, -1)), ROOT]


def inside(folder: str, name: str) -> str:
    return name if folder == ROOT else f"{folder}/{name}"


def leads_outside(path: str) -> bool:
    return path.partition("/")[0] in ("", "..") or path[1:3] == ":/"


def _as_named(path: str) -> str:
    return f"./{path}" if path.startswith(_LEFT_OUT) else path


def _plain(path: str) -> str:
    """Spell a path as a walk from the root would. An empty one stays empty, and so covers nothing."""
    return posixpath.normpath(path.replace("\\", "/")) if path else path
