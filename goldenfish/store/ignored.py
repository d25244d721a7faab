"""Finding that git ignores files which teammates are meant to get. `git add` passes over them without a word."""

import os
import shlex
from typing import NamedTuple

from goldenfish.records.kinds import FILES, SHARED_SESSIONS
from goldenfish.store.config import CONFIG
from goldenfish.store.state import JOURNAL
from goldenfish.store.store import Store

# The journal's files are new each time, so two names stand for them.
_SHARED_FILES = (
    *(CONFIG, ".gitignore", ".gitattributes", FILES["task"], SHARED_SESSIONS),
    *(path for path in FILES.values() if path.startswith("castle/")),
    *(f"{JOURNAL}/next.jsonl", f"{JOURNAL}/next.md"),
)


class Ignored(NamedTuple):
    message: str
    cure: str

    def __str__(self) -> str:
        return f"{self.message}. {self.cure}"


def ignored_store(store: Store) -> list[Ignored]:
    """The cure is not `git add -f`, which would add the store's private files too, and miss the next journal file."""
    place = store.place_in_project
    paths = [f"{place}/{path}" for path in _SHARED_FILES]
    rules = store.worktree.ignore_rules(paths) if store.worktree else {}
    parent, _, name = place.rpartition("/")
    is_parent_ignored = rules and parent and store.worktree and store.worktree.ignore_rules([parent])
    exception = f"Add the lines `!/{name}/` and `!/{name}/**` at the end of {parent}{parent and '/'}.gitignore."
    return [
        _ignored(
            f"files of {place}/",
            rule,
            "Remove that rule, or narrow it." if is_parent_ignored or rule.startswith(f"{place}/") else exception,
        )
        for rule in dict.fromkeys(rules.values())
    ]


def ignored_files(store: Store, paths: list[str]) -> list[Ignored]:
    """`paths` start beside the store. Git goes on tracking a file once it has been added, whatever the rules say."""
    beside = os.path.dirname(store.place_in_project)
    from_top = [f"{beside}/{path}" if beside else path for path in paths]
    rules = store.worktree.ignore_rules(from_top) if store.worktree else {}
    return [
        _ignored(path, rule, f"Run `git add -f {shlex.quote(path)}` in the repository's root.")
        for path, rule in rules.items()
    ]


def _ignored(what: str, rule: str, cure: str) -> Ignored:
    return Ignored(f"git keeps {what} from your teammates, by the ignore rule {rule}", cure)
