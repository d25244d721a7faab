"""What goes into a prompt: the brief, its rules, and the dialogue and summaries as plain data."""

from collections.abc import Sequence
from dataclasses import field
from typing import Annotated

from goldenfish.agents.handoffs import find_handoffs
from goldenfish.commands.base import Commands, as_list, command, require_range, require_text
from goldenfish.core.records.kinds import channel_of, scope_name
from goldenfish.core.records.results import WithRecord
from goldenfish.core.records.values import NOT_IN_JSON, Json, Result
from goldenfish.core.text.fitting import count_tokens
from goldenfish.formats.harnesses import harness_of_shell
from goldenfish.protocol.brief.rules import RulesInBrief
from goldenfish.protocol.brief.writing import write_brief
from goldenfish.protocol.castle.anchors import project_path
from goldenfish.protocol.gravel.summaries import summaries_for
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.keys import file_path
from goldenfish.store.config import Config

_MOST_FROM_ANOTHER_CHANNEL = 5


class Brief(Result):
    """`omitted` has the ids that the budget left out. In JSON, the fields of a `Context` stand beside the others."""

    text: str
    tokens: int
    omitted: list[str]
    context_fields: Json = field(metadata=NOT_IN_JSON)

    def as_json(self) -> Json:
        return super().as_json() | self.context_fields


class Rule(WithRecord):
    in_brief: bool
    store: str


class Rules(Result):
    rules: list[Rule]


class ContextCommands(Commands):
    @command("fish context", 'fish context "invoice export" --changed --budget 800')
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
        paths = [project_path(workspace.store, file_path(place)) for place in as_list(files)]
        if changed and workspace.store.worktree:
            paths += workspace.store.worktree.changed_files()
        if not budget and workspace.config.context_budget != Config.context_budget:
            budget = workspace.config.context_budget
        harness = harness_of_shell(workspace.caller.environment)
        text, omitted = write_brief(workspace, find_handoffs(workspace), query, paths, budget, harness=harness)
        context = context_fields(workspace, workspace.scope)
        return Brief(text=text, tokens=count_tokens(text), omitted=omitted, context_fields=context)

    @command("fish rules")
    def rules(self) -> Rules:
        """List every rule with its triggers, and say which the brief has no room for."""
        found = RulesInBrief(self._workspace())
        return Rules(
            rules=[
                Rule(record=each.record, in_brief=each.id in found.lines, store=each.origin.store_name)
                for each in found.every
            ]
        )


def context_fields(workspace: Workspace, scope: str | None) -> Json:
    """A `Context` as plain data, since making its dataclasses would cost `fish context` 2 ms.

    The history has the Bubble's turns in this channel or in none. Of each other channel there are the last few.
    """
    here, others = [], dict[str, list[Json]]()
    for turn in workspace.bubble.turns:
        message = {"text": turn.text, "role": turn.role, "name": turn.name, "created_at": turn.created_at}
        if (channel := channel_of(turn.scope)) and channel != channel_of(scope):
            others.setdefault(channel, []).append(message)
        else:
            here.append(message)
    return {
        "persona": workspace.config.persona,
        "conversation_history": here,
        "other_channel_messages": {channel: said[-_MOST_FROM_ANOTHER_CHANNEL:] for channel, said in others.items()},
        **{f"{level}_{term}_term_memory": None for level in ("workspace", "channel") for term in ("long", "short")},
        "thread_memory": None,
        **{name: summary.text for name, summary in summaries_for(workspace, scope).items()},
    }
