"""The brief for a prompt."""

from collections.abc import Sequence
from dataclasses import field
from typing import Annotated

from goldenfish.commands.base import Commands, as_list, command, require_range, require_text
from goldenfish.commands.filters import project_paths
from goldenfish.gravel.scopes import scope_name
from goldenfish.records.values import NOT_IN_JSON, Json, Result
from goldenfish.session.brief import write_brief
from goldenfish.session.context import Context, context_of
from goldenfish.text.tokens import count_tokens


class Brief(Result):
    """`omitted` has the ids that the budget left out. In JSON, the fields of `context` stand beside the others."""

    text: str
    tokens: int
    omitted: list[str]
    context: Context = field(metadata=NOT_IN_JSON)

    def as_json(self) -> Json:
        return super().as_json() | vars(self.context)


class ContextCommands(Commands):
    @command
    def brief(
        self,
        query: Annotated[str | None, "What the memories should bear on, if not the current task."] = None,
        *,
        budget: Annotated[int | None, "The most tokens that it may take, if not context.budget.", "TOKENS"] = None,
        scope: Annotated[str | None, "The scope to brief for, if not the current one.", "NAME"] = None,
        files: Annotated[Sequence[str], "Add what is known about this file.", "--file", "PATH"] = (),
        changed: Annotated[bool, "Add what is known about the files with uncommitted changes."] = False,
    ) -> Brief:
        """Give the brief: what an agent needs in order to carry on. The essentials come first."""
        require_text(query=query)
        require_range("budget", budget, 1)
        tank = self._tank()
        if scope is not None:
            tank.scope = scope_name(scope)
        paths = project_paths(tank, as_list(files))
        if changed and tank.store.worktree:
            paths += tank.store.worktree.changed_files()
        text, omitted = write_brief(tank, query, paths, budget or tank.config.context_budget)
        return Brief(text=text, tokens=count_tokens(text), omitted=omitted, context=context_of(tank, tank.scope))

    @command
    def context(self, *, scope: str | None = None) -> Context:
        """Give the persona, the recent dialogue and the summaries, as plain data."""
        tank = self._tank()
        return context_of(tank, tank.scope if scope is None else scope_name(scope))
