"""Records from and to other files: importing and exporting them, and telling which file one came from."""

import gc
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Annotated, Unpack

from goldenfish.commands.base import Commands, as_list, command
from goldenfish.commands.filters import Filters, criteria_from
from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.kinds import Record, Tombstone
from goldenfish.core.records.revisions import Revision, distinct
from goldenfish.core.records.time import seconds
from goldenfish.core.records.values import Json, Result
from goldenfish.formats.source import FormatName, Item, Skip, located, relative_to, source_for
from goldenfish.formats.walk import read_path
from goldenfish.protocol.upkeep.intake import Imported, Intake
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.criteria import Criteria
from goldenfish.search.keys import Selection
from goldenfish.store.bubbles import all_bubbles

_Path = str | os.PathLike[str]
_PROGRESS_EVERY = 500
# The records of such a file have another source, or none. So the file is read again, to learn its records' ids.
_DATA_FILES = (".jsonl", ".ndjson", ".json")


class Export(Result):
    records: list[Json]


@contextmanager
def _without_cycle_collection() -> Iterator[None]:
    """A large import makes millions of objects and no cycles, and looking for some would take a tenth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class ImportCommands(Commands):
    @command("fish import docs/adr CLAUDE.md", "fish import . --format git --dry-run")
    @_without_cycle_collection()
    def import_file(
        self,
        path: _Path | Sequence[_Path],
        *paths: Annotated[_Path, "A file, a folder, or - for standard input.", "PATH"],
        format: Annotated[FormatName | None, "The format, if it is not to be detected."] = None,
        dry_run: Annotated[bool, "Count what would change, and change nothing."] = False,
        prune: Annotated[bool, "Forget the records that have vanished from these files."] = False,
    ) -> Imported:
        """Bring in what the project already knows.

        It reads records, decisions, notes, transcripts, commits and other tools' memories. It is safe to repeat.
        """
        workspace, report = self._workspace(), self._caller.progress
        named = [*as_list(path), *as_list(paths)]

        def items() -> Iterator[Item | Skip]:
            project = workspace.store.project
            found = (item for each in named for item in read_path(each, format, project, workspace.caller))
            for count, item in enumerate(found):
                if count % _PROGRESS_EVERY == 0:
                    report(f"Reading {item.path}: {count:,} records")
                yield item

        intake = Intake(workspace, paths=named)
        intake.accept(items())
        if dry_run:
            return intake.write(dry_run=True, prune=prune)
        report("Writing")
        with workspace.writing():
            result = intake.write(prune=prune)
        del intake
        report("Indexing")
        _ = workspace.stored  # built now, so that the first recall is instant
        return result

    @command("fish export > backup.jsonl", "fish export --kind fix --tag ci > fixes.jsonl")
    def export(self, **filters: Unpack[Filters]) -> Export:
        """Print every record and revision as JSONL, which `import` restores.

        With filters, it gives the records that `list` would, each with its history, but nothing that is only followed.
        """
        workspace = self._workspace_to_search(filters.get("store"))
        criteria = criteria_from(workspace, filters)
        revisions = _revisions_passing(workspace, criteria) if criteria.narrows else _every_revision(workspace)
        return Export(records=[revision.as_stored() for revision in revisions])


def _revisions_passing(workspace: Workspace, criteria: Criteria) -> Iterator[Revision]:
    """The whole history of each record that passes, oldest record first."""
    for entry in criteria.stream(workspace.catalog.beside(workspace.linked_shards if criteria.store else [])):
        yield from [Revision.of(entry.record)] if entry.in_bubble else entry.history


def _every_revision(workspace: Workspace) -> Iterator[Revision]:
    """All of Gravel and the Castle, oldest first, and then what the Bubbles hold."""
    entries = sorted(
        workspace.stored.find(Selection(without=[])),
        key=lambda entry: (seconds(entry.record.created_at), entry.head.path, entry.head.line or 0),
    )
    for entry in entries:
        if entry.is_erased:  # its text may be back in a file, and must not leave the store
            yield from distinct(each for each in entry.revisions if isinstance(each.record, Tombstone))
        else:
            yield from entry.history
    stored = {entry.id: entry for entry in entries}
    for record in (record for bubble in all_bubbles(workspace.store) for record in bubble.records()):
        if record.id not in stored:
            yield Revision.of(record)
        elif not stored[record.id].is_erased and stored[record.id].record != record:
            yield Revision.of(record, stored[record.id].revisions)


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
    intake, unheard = Intake(workspace), Caller(environment=workspace.caller.environment)
    with suppress(GoldenfishError, OSError):
        intake.accept(read_path(file, None, workspace.store.project, unheard))
    return intake.accepted_ids
