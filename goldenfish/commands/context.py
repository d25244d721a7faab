"""The brief for a prompt. It is apart from `recall`, which would otherwise load all that a brief needs."""

from collections.abc import Sequence
from dataclasses import field
from typing import Annotated

from goldenfish.agents.handoffs import find_handoffs
from goldenfish.commands.base import Commands, as_list, command, require_range, require_text
from goldenfish.commands.options import project_paths
from goldenfish.core.records.values import NOT_IN_JSON, Json, Result
from goldenfish.core.text.fitting import count_tokens
from goldenfish.formats.harnesses import harness_of_shell
from goldenfish.protocol.brief import write_brief
from goldenfish.protocol.brief.dialogue import Context, context_of
from goldenfish.protocol.gravel.scopes import scope_name
from goldenfish.store.config import Config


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
        workspace = self._workspace()
        if scope is not None:
            workspace.scope = scope_name(scope)
        paths = project_paths(workspace, as_list(files))
        if changed and workspace.store.worktree:
            paths += workspace.store.worktree.changed_files()
        if not budget and workspace.config.context_budget != Config.context_budget:
            budget = workspace.config.context_budget
        harness = harness_of_shell(workspace.caller.environment)
        text, omitted = write_brief(workspace, find_handoffs(workspace), query, paths, budget, harness=harness)
        return Brief(
            text=text, tokens=count_tokens(text), omitted=omitted, context=context_of(workspace, workspace.scope)
        )

    @command
    def context(self, *, scope: str | None = None) -> Context:
        """Give the persona, the recent dialogue and the summaries, as plain data."""
        workspace = self._workspace()
        return context_of(workspace, workspace.scope if scope is None else scope_name(scope))
