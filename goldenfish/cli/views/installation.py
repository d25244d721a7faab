"""What `init`, `setup`, `off`, `on` and `uninstall` print."""

import shlex
from collections.abc import Iterator

from goldenfish.agents.setup import SetupResult
from goldenfish.agents.setup.uninstall import Uninstalled
from goldenfish.cli.output import Line, advice
from goldenfish.cli.views.stores import following
from goldenfish.commands.installation import Started, Switched
from goldenfish.core.text.fitting import counted, one_line
from goldenfish.store.creation import Initialised

_DIFF_STYLES = {"+": "green", "-": "red"}


def initialised(result: Initialised) -> Iterator[Line]:
    yield [("Made the store " if result.created else "The store is ready: ", "green"), (result.path, "bold")]
    if result.private:
        yield advice("It is private: git sees none of it until `fish init --shared`.")
    for each in result.advice:
        yield advice(each, "yellow")
    if isinstance(result, Started) and (result.following or result.harnesses or result.history):
        yield from _started(result)
    elif result.created:
        yield advice("Next, `fish follow` makes this project's documents and commits searchable.")
        yield advice('Then try `fish recall QUESTION`, `fish learn "Use uv, not pip"` or `fish setup claude-code`.')


def _started(result: Started) -> Iterator[Line]:
    if result.following:
        yield next(following(result.following))
    told: set[str] = set()
    for each in result.harnesses:
        yield [("Connected ", "green"), (each.harness, "bold"), (f": {', '.join(c.path for c in each.changes)}", "")]
        yield from ([(f"  {note}", "dim")] for note in each.notes if note not in told)
        told.update(each.notes)
    if not result.harnesses:
        yield advice("No harness was connected. `fish setup HARNESS` does that.")
    if history := result.history:
        lessons = f"; `fish review` has {counted(len(history.proposed), 'lesson')}" if history.proposed else ""
        yield [("Read ", "green"), (counted(history.sessions, "earlier session") + lessons, "")]
    if result.question:
        yield [("Try: ", "green"), (f"fish recall {shlex.quote(one_line(result.question))}", "bold")]
    else:
        yield [("Try: ", "green"), ('fish learn "Use uv, not pip"', "bold")]


def setup(result: SetupResult) -> Iterator[Line]:
    for change in result.changes:
        yield _action(change.action, change.path, result.dry_run)
        if result.dry_run and change.diff:
            for line in change.diff.rstrip("\n").split("\n"):
                yield [(f"  {line}", _DIFF_STYLES.get(line[:1], "dim"))]
    for note in result.notes:
        yield [(note, "yellow")]


def switched(result: Switched) -> Iterator[Line]:
    state = f"Hooks {'are' if result.changed else 'were already'} {'off' if result.off else 'on'} in this clone."
    yield [(state, "green"), (" What is said until `fish on` will never be read." if result.off else "", "")]


def uninstalled(result: Uninstalled) -> Iterator[Line]:
    actions: list[tuple[str, str]] = [(each.action, each.path) for each in result.changes]
    actions += [("remove", path) for path in (*result.removed, *["git's merge driver"] * result.merge_driver)]
    for action, path in actions:
        yield _action(action, path, result.dry_run)
    if not actions:
        yield advice("There is nothing to remove here.")
    for note in result.notes:
        yield [(note, "yellow")]


def _action(action: str, path: str, dry_run: bool) -> Line:
    if action == "unchanged":
        return [("unchanged  ", "dim"), (path, "")]
    return [(f"would {action}  " if dry_run else f"{action}  ", "green"), (path, "")]
