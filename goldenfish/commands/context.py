"""What goes into a prompt: the brief, its rules, and the dialogue and summaries as a `Context`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated

from goldenfish.agents.handoffs.choosing import find_handoffs
from goldenfish.commands.base import Commands, as_list, command, require_range, require_text
from goldenfish.core.records.kinds import channel_of, scope_name
from goldenfish.core.records.results import WithRecord
from goldenfish.core.records.values import Result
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


@dataclass(frozen=True)
class Message:
    """One turn of dialogue."""

    text: str
    role: str | None = None
    name: str | None = None
    created_at: str | None = None


@dataclass(frozen=True)
class Context:
    """Who the agent is, what was just said, and the summaries of where it is. A summary is None where there is none."""

    persona: str
    conversation_history: list[Message] = field(default_factory=list)
    other_channel_messages: dict[str, list[Message]] = field(default_factory=dict)
    workspace_long_term_memory: str | None = None
    workspace_short_term_memory: str | None = None
    channel_long_term_memory: str | None = None
    channel_short_term_memory: str | None = None
    thread_memory: str | None = None


class Brief(Result):
    """`omitted` has the ids that the budget left out. The fields after it are those of a `Context`."""

    text: str
    tokens: int
    omitted: list[str]
    persona: str
    conversation_history: list[Message]
    other_channel_messages: dict[str, list[Message]]
    workspace_long_term_memory: str | None
    workspace_short_term_memory: str | None
    channel_long_term_memory: str | None
    channel_short_term_memory: str | None
    thread_memory: str | None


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
        context = _context_of(workspace, workspace.scope)
        return Brief(text=text, tokens=count_tokens(text), omitted=omitted, **vars(context))

    @command()
    def context(self, *, scope: str | None = None) -> Context:
        """Give the persona, the recent dialogue and the summaries, as plain data."""
        workspace = self._workspace()
        return _context_of(workspace, workspace.scope if scope is None else scope_name(scope))

    @command("fish rules")
    def rules(self) -> Rules:
        """List every rule with its triggers, and say which the brief has no room for."""
        found = RulesInBrief(self._workspace())
        rules = [
            Rule(record=each.record, in_brief=each.id in found.lines, store=each.origin.store_name)
            for each in found.every
        ]
        return Rules(rules=rules)


def _context_of(workspace: Workspace, scope: str | None) -> Context:
    """The history has the Bubble's turns in this channel or in none. Of each other channel there are the last few."""
    here, others = [], dict[str, list[Message]]()
    for turn in workspace.bubble.turns:
        message = Message(turn.text, turn.role, turn.name, turn.created_at)
        if (channel := channel_of(turn.scope)) and channel != channel_of(scope):
            others.setdefault(channel, []).append(message)
        else:
            here.append(message)
    latest = {channel: said[-_MOST_FROM_ANOTHER_CHANNEL:] for channel, said in others.items()}
    summaries = {name: summary.text for name, summary in summaries_for(workspace, scope).items()}
    return Context(workspace.config.persona, here, latest, **summaries)
