"""Commands on the store as a whole."""

import gc
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from goldenfish.commands.base import Commands, as_list, command, require_text
from goldenfish.commands.doctor import Diagnosis, examine
from goldenfish.commands.options import Filters, criteria_from
from goldenfish.core.records.values import Json, Result
from goldenfish.formats.source import FormatName, Item, Skip, read
from goldenfish.live.doctor import check_live_store
from goldenfish.protocol.upkeep.consolidation import Consolidation, consolidate
from goldenfish.protocol.upkeep.diff import Changes, changes_since
from goldenfish.protocol.upkeep.intake import Imported, Intake
from goldenfish.protocol.upkeep.moving import every_revision, revisions_passing

if TYPE_CHECKING:
    from goldenfish.protocol.upkeep.following import Following


_Path = str | os.PathLike[str]
_PROGRESS_EVERY = 500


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


class UpkeepCommands(Commands):
    @command
    @_without_cycle_collection()
    def import_file(
        self,
        path: _Path | Sequence[_Path],
        *,
        format: FormatName | None = None,
        dry_run: bool = False,
        prune: bool = False,
        progress: Callable[[str], None] | None = None,
    ) -> Imported:
        """Import a file or folder, or several. The format is detected, and repeating an import changes nothing."""
        workspace, report = self._workspace(), progress or (lambda _: None)
        paths = [os.fspath(each) for each in ([path] if isinstance(path, str | os.PathLike) else path)]

        def items() -> Iterator[Item | Skip]:
            project = workspace.store.project
            found = (item for each in paths for item in read(each, format, project, workspace.caller))
            for count, item in enumerate(found):
                if count % _PROGRESS_EVERY == 0:
                    report(f"Reading {item.path}: {count:,} records")
                yield item

        intake = Intake(workspace, paths=paths)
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

    @command
    def export(self, **filters: Unpack[Filters]) -> Export:
        """Print every record and revision as JSONL, which `import` restores.

        With filters, it gives the records that `list` would, each with its history, but nothing that is only followed.
        """
        workspace = self._workspace_to_search(filters.get("store"))
        criteria = criteria_from(workspace, filters)
        revisions = revisions_passing(workspace, criteria) if criteria.narrows else every_revision(workspace)
        return Export(records=[revision.as_stored() for revision in revisions])

    @command
    def diff(
        self, ref: Annotated[str | None, "A branch or commit, if not the trunk; or a range, A..B."] = None
    ) -> Changes:
        """Show the memory added, changed and retired since a git ref, as Markdown for a pull request.

        A range shows what B has done since it left A, whichever branch is checked out.
        """
        return changes_since(self._workspace(), ref)

    @command
    def consolidate(
        self,
        *,
        dry_run: Annotated[bool, "Show the plan and change nothing."] = False,
        fold: Annotated[bool, "Also move the journal into the named files."] = False,
    ) -> Consolidation:
        """Merge duplicates, retire the expired, refresh summaries, and report contradictions and stale records."""
        workspace = self._workspace()
        if fold and not workspace.store.is_on_trunk:
            workspace.warn(
                "folding off the trunk changes the named files, which can conflict when this branch is merged"
            )
        return consolidate(workspace, dry_run=dry_run, folding=fold)

    @command
    def doctor(
        self, *, fix: Annotated[bool, "Repair what is safe, and set aside what cannot be read."] = False
    ) -> Diagnosis:
        """Check the store, and exit with 1 while something is wrong."""
        return examine(self._workspace(), check_live_store, fix=fix)


class FollowCommands(Commands):
    @command
    def follow(
        self,
        *paths: Annotated[_Path, "A file or folder. With none, the project's usual documents.", "[PATH]"],
        no_commits: Annotated[bool, "Leave out the commit messages."] = False,
        dry_run: Annotated[bool, "Show what would be followed, and change nothing."] = False,
    ) -> "Following":
        """Search the project's documents and commits where they are.

        Nothing is copied, so an edit, a rename or a checkout shows in the next command.
        """
        from goldenfish.protocol.upkeep.following import follow

        return follow(self._workspace().store, _texts(paths), no_commits=no_commits, dry_run=dry_run)

    @command
    def unfollow(
        self,
        *paths: Annotated[_Path, "A followed file or folder, or one inside it.", "[PATH]"],
        commits: Annotated[bool, "Stop following the commit messages."] = False,
        dry_run: Annotated[bool, "Show what would still be followed, and change nothing."] = False,
    ) -> "Following":
        """Stop following some documents, or the commits."""
        from goldenfish.protocol.upkeep.following import unfollow

        return unfollow(self._workspace().store, _texts(paths), commits=commits, dry_run=dry_run)


def _texts(given: Sequence[Any]) -> list[str]:
    """A program may also pass its paths as one list, as it does to `import_file`."""
    paths = [path for each in given for path in as_list(each)]
    require_text(path=paths)
    return paths
