"""Choosing how a result is printed for a person."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from goldenfish.cli import output

_View = Callable[[Any], Iterator[output.Line]]


def render(command: str, result: Any) -> None:
    if command == "export":
        output.print_json_lines(result.records)
    else:
        output.print_lines(_view_for(command)(result))


def _view_for(command: str) -> _View:
    """Each module of views is imported only for its own commands, since every import adds to start-up."""
    views: dict[str, _View]
    if command == "recall":
        from goldenfish.cli.views import hits

        return hits.hits
    if command in ("list", "show"):
        from goldenfish.cli.views import records

        views = {"list": records.listing, "show": records.whole}
    elif command in ("status", "task list", "backlog list", "scope list", "entity show", "entity list"):
        from goldenfish.cli.views import trees

        views = {
            "status": trees.status,
            "task list": trees.tasks,
            "backlog list": trees.backlog,
            "scope list": trees.scopes,
            "entity show": trees.entity,
            "entity list": trees.entities,
        }
    elif command in ("context", "diff", "session list", "import", "consolidate", "doctor", "init", "setup"):
        from goldenfish.cli.views import reports

        views = {
            "context": reports.brief,
            "diff": reports.changes,
            "session list": reports.sessions,
            "import": reports.imported,
            "consolidate": reports.consolidation,
            "doctor": reports.diagnosis,
            "init": reports.initialised,
            "setup": reports.setup,
        }
    elif command in ("forget", "restore", "pin", "unpin", "move"):
        from goldenfish.cli.views.writes import changed

        return partial(changed, command)
    elif command.startswith("store "):
        from goldenfish.cli.views.stores import stores

        return partial(stores, command)
    elif command.startswith("live "):
        from goldenfish.cli.views.stores import live

        return partial(live, command)
    elif command in ("follow", "unfollow"):
        from goldenfish.cli.views.stores import following

        return following
    elif command == "reflect":
        from goldenfish.cli.views.proposals import reflected

        return reflected
    elif command.startswith("review "):
        from goldenfish.cli.views import proposals

        return proposals.listing if command == "review list" else proposals.reviewed
    else:
        from goldenfish.cli.views import writes

        return writes.next_task if command == "task next" else partial(writes.written, command)
    return views[command]
