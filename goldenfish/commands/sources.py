"""What `--source` matches. It reads the file that a record was imported from, so it loads only when it is given."""

import os
from collections.abc import Iterator
from contextlib import suppress

from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.kinds import Record
from goldenfish.formats.source import located, read, relative_to, source_for
from goldenfish.protocol.workspace import Workspace

# The records of such a file have another source, or none. So the file is read again, to learn its records' ids.
_DATA_FILES = (".jsonl", ".ndjson", ".json")


class Sources:
    """What `--source` matches: a record's own `source`, or the path, from the working folder, that it came from."""

    def __init__(self, workspace: Workspace, names: list[str]) -> None:
        self._workspace = workspace
        self._names = set(filter(None, names))
        self._ids: set[str] = set()
        # A file outside the project is recorded by its name alone, and only a ref can tell two such files apart.
        self._keys_by_name: dict[str, set[str]] = {}
        for name in filter(str.strip, names):
            self._add_path(os.path.realpath(located(name, workspace.caller)))
        self._folders = tuple(f"{name.rstrip('/')}/" for name in self._names if name.strip("/"))

    def _add_path(self, path: str) -> None:
        project = os.path.realpath(self._workspace.store.project)
        if project == path or relative_to(project, path):  # a folder that holds the whole project names no import
            return
        files = list(_files_at(path))
        if inside := relative_to(path, project):
            self._names.add(inside)
        else:
            for source in (source_for(file, project, self._workspace.caller) for file in files):
                self._keys_by_name.setdefault(source.label, set()).add(source.key)
        for file in files:
            if file.lower().endswith(_DATA_FILES):
                self._ids |= _ids_in(self._workspace, file)

    def holds(self, record: Record) -> bool:
        source, ref = record.source or "", record.ref or ""
        if record.id in self._ids or source in self._names or source.startswith(self._folders):
            return True
        keys = self._keys_by_name.get(source)
        return keys is not None and (source not in ref or any(key in ref for key in keys))


def _files_at(path: str) -> Iterator[str]:
    """The files in a folder, or else the path itself, which may name a file that has been deleted."""
    if not os.path.isdir(path):
        yield path
    for folder, _, names in os.walk(path):
        yield from (os.path.join(folder, name) for name in names)


def _ids_in(workspace: Workspace, file: str) -> set[str]:
    """The ids that an import gives a file's records. What is wrong with the file was for the import to report."""
    from goldenfish.protocol.upkeep.intake import Intake

    intake, unheard = Intake(workspace), Caller(environment=workspace.caller.environment)
    with suppress(GoldenfishError, OSError):
        intake.accept(read(file, None, workspace.store.project, unheard))
    return intake.accepted_ids
