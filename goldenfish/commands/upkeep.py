"""Commands on the store as a whole."""

import gc
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Unpack

from goldenfish import importers
from goldenfish.commands.base import Commands, command
from goldenfish.commands.filters import Filters, criteria_from
from goldenfish.harnesses import NAMES, HarnessName
from goldenfish.harnesses.setup import Setup, SetupResult
from goldenfish.live.doctor import check_live_store
from goldenfish.records.decode import choice
from goldenfish.records.kinds import Record
from goldenfish.records.values import Json, Result
from goldenfish.store.ignored import ignored_files, ignored_store
from goldenfish.upkeep.consolidation import Consolidation, consolidate
from goldenfish.upkeep.diff import Changes, changes_since
from goldenfish.upkeep.doctor import Diagnosis, examine
from goldenfish.upkeep.export import every_revision, revisions_passing
from goldenfish.upkeep.intake import Imported, Intake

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
        format: importers.FormatName | None = None,
        dry_run: bool = False,
        prune: bool = False,
        progress: Callable[[str], None] | None = None,
    ) -> Imported:
        """Import a file or folder, or several. The format is detected, and repeating an import changes nothing."""
        from goldenfish.catalog.lookahead import Lookahead

        tank, report = self._tank(), progress or (lambda _: None)
        paths = [os.fspath(each) for each in ([path] if isinstance(path, str | os.PathLike) else path)]

        def items() -> Iterator[importers.Item | importers.Skip]:
            project = tank.store.project
            found = (item for each in paths for item in importers.read(each, format, project, tank.caller))
            for count, item in enumerate(found):
                if count % _PROGRESS_EVERY == 0:
                    report(f"Reading {item.path}: {count:,} records")
                yield item

        if dry_run:
            intake = Intake(tank, paths=paths)
            intake.accept(items())
            return intake.write(dry_run=True, prune=prune)
        with Lookahead() as lookahead:

            def look_ahead(record: Record) -> None:
                if record.kind != "turn":  # passing long texts to another process would add to the CPU time
                    lookahead.add(record)

            intake = Intake(tank, on_accept=look_ahead, paths=paths)
            intake.accept(items())
            tank.store.ready_terms = lookahead.terms
            report("Writing")
            with tank.writing():
                result = intake.write(prune=prune)
            del intake
            report("Indexing")
            _ = tank.stored  # built now, so that the first recall is instant
        return result

    @command
    def export(self, **filters: Unpack[Filters]) -> Export:
        """Print every record and revision as JSONL, which `import` restores.

        With filters, it gives the records that `list` would, each with its history, but nothing that is only followed.
        """
        tank = self._tank_to_search(filters.get("store"))
        criteria = criteria_from(tank, filters)
        revisions = revisions_passing(tank, criteria) if criteria.narrows else every_revision(tank)
        return Export(records=[revision.as_stored() for revision in revisions])

    @command
    def diff(
        self, ref: Annotated[str | None, "A branch or commit, if not the trunk; or a range, A..B."] = None
    ) -> Changes:
        """Show the memory added, changed and retired since a git ref, as Markdown for a pull request.

        A range shows what B has done since it left A, whichever branch is checked out.
        """
        return changes_since(self._tank(), ref)

    @command
    def consolidate(
        self,
        *,
        dry_run: Annotated[bool, "Show the plan and change nothing."] = False,
        fold: Annotated[bool, "Also move the journal into the named files."] = False,
    ) -> Consolidation:
        """Merge duplicates, retire the expired, refresh summaries, and report contradictions and stale records."""
        tank = self._tank()
        if fold and not tank.store.is_on_trunk:
            tank.warn("folding off the trunk changes the named files, which can conflict when this branch is merged")
        return consolidate(tank, dry_run=dry_run, folding=fold)

    @command
    def doctor(
        self, *, fix: Annotated[bool, "Mend what is safe, and set aside what cannot be read."] = False
    ) -> Diagnosis:
        """Check the store, and exit with 1 while something is wrong."""
        return examine(self._tank(), check_live_store, fix=fix)

    @command
    def setup(
        self,
        harness: Annotated[HarnessName, "The agent's harness."],
        *,
        mcp: Annotated[bool, "Also add the MCP server."] = False,
        dry_run: Annotated[bool, "Show the changes, and make none."] = False,
        remove: Annotated[bool, "Take out what setup put in."] = False,
        user: Annotated[bool, "For every project of yours that has a store, and from any subfolder."] = False,
    ) -> SetupResult:
        """Connect an agent's harness: hooks, approval of the everyday commands, and a short block of instructions."""
        choice(NAMES, "harness", harness)
        project, prompt_hook = None, False
        if tank := None if user else self._tank():
            # Beside the store, which in a monorepo may lie below the repository's root.
            project, prompt_hook = os.path.dirname(tank.store.root), tank.config.hooks_every_prompt
        setup = Setup(harness, project, self._caller.environment)
        if remove:
            setup.remove()
        else:
            setup.install(mcp=mcp, prompt_hook=prompt_hook)
        result = setup.finish(dry_run=dry_run)
        if tank and not remove:
            paths = [change.path for change in result.changes if change.action != "remove"]
            result.notes += map(str, [*ignored_store(tank.store), *ignored_files(tank.store, paths)])
        return result
