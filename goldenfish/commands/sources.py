"""What `--source` matches. An imported record's source is its file's path, so a folder stands for its files."""

import os
from collections.abc import Iterator

from goldenfish.records.kinds import Record
from goldenfish.store.store import Store


class Sources:
    """Each name is taken as it is written, and also as a path from the working folder."""

    def __init__(self, store: Store, names: list[str]) -> None:
        from goldenfish.importers.source import located, relative_to, source_for

        self._names = set(names)
        # A file outside the project is recorded by its name alone, and only a ref can tell two such files apart.
        self._outside: dict[str, set[str]] = {}
        for name in filter(str.strip, names):
            path = os.path.realpath(located(name, store.caller))
            if inside := relative_to(path, store.project):
                self._names.add(inside)
            elif not os.path.realpath(store.project).startswith(os.path.join(path, "")) and path != store.project:
                for file in _files_at(path):
                    source = source_for(file, store.project, store.caller)
                    self._outside.setdefault(source.label, set()).add(source.key)
        self._folders = tuple(f"{name.rstrip('/')}/" for name in self._names if name.strip("/"))

    def holds(self, record: Record) -> bool:
        source, ref = record.source or "", record.ref or ""
        if source and (source in self._names or source.startswith(self._folders)):
            return True
        keys = self._outside.get(source)
        return keys is not None and (source not in ref or any(key in ref for key in keys))


def _files_at(path: str) -> Iterator[str]:
    """The files in a folder, or else the path itself, which may name a file that has been deleted."""
    if not os.path.isdir(path):
        yield path
    for folder, _, names in os.walk(path):
        yield from (os.path.join(folder, name) for name in names)
