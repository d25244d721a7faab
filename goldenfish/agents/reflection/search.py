"""Telling this project's transcripts from those of every other, by the folder in which each session ran."""

import os
import re

from goldenfish.formats.harnesses.history import Search
from goldenfish.store.git import find_worktree
from goldenfish.store.places import is_in_project
from goldenfish.store.state import STORE_NAME
from goldenfish.store.store import Store

# Where harnesses and people put a worktree inside the project, as in `.claude/worktrees/NAME`.
_NESTED_WORKTREE = r".*[/\\]\.?worktrees[/\\][^/\\]+"


class ProjectSearch(Search):
    def __init__(self, store: Store) -> None:
        super().__init__(store.caller)
        self._worktree = worktree = store.worktree
        siblings = worktree.siblings() if worktree else []
        self._tops = [store.project, *(each.top for each in siblings if not each.is_replaced)]
        # In a monorepo, the project is the folder that holds its store.
        beside, name = os.path.split(store.place_in_project)
        self._place = beside if name == STORE_NAME else ""
        self.project_folders = [os.path.normpath(os.path.join(top, self._place)) for top in self._tops]
        self._verdicts: dict[str, str | None] = {}

    def worktree_of(self, working_folder: object, commit: str = "", remote: str = "") -> str | None:
        """Git forgets a removed worktree. The `commit` and `remote` that a session recorded can vouch for it."""
        if not isinstance(working_folder, str) or not os.path.isabs(working_folder) or "\0" in working_folder:
            return None
        if working_folder not in self._verdicts:
            self._verdicts[working_folder] = self._top_of(os.path.realpath(working_folder))
        if not self._verdicts[working_folder] and commit and self._was_ours(working_folder, commit, remote):
            return working_folder
        return self._verdicts[working_folder]

    def _top_of(self, folder: str) -> str | None:
        tops = self._tops
        nested = re.match(_NESTED_WORKTREE, folder)
        has_gone = nested and not os.path.exists(nested[0])
        if nested and has_gone and any(is_in_project(nested[0], each) for each in (*tops, *self.project_folders)):
            tops = [nested[0]]
        holding = (top for top in tops if is_in_project(folder, os.path.join(top, self._place)))
        return max(holding, key=len, default=None)

    def _was_ours(self, folder: str, commit: str, remote: str) -> bool:
        worktree = self._worktree
        if not worktree or self._place or os.path.exists(folder) or find_worktree(folder, self._caller.environment):
            return False
        is_known = commit.isalnum() and worktree.ask("cat-file", "-t", commit) == "commit"
        return is_known and remote == (worktree.ask("remote", "get-url", "origin") or "")
