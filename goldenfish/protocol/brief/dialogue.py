"""What has been said and noted in a scope: as sections of the brief, and as the `Context` for a prompt."""

from dataclasses import dataclass, field

from goldenfish.core.records.kinds import Summary, Turn
from goldenfish.protocol.brief.layout import Layout
from goldenfish.protocol.gravel.scopes import channel_of
from goldenfish.protocol.gravel.summaries import as_it_stands, current_summaries
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.catalog import Catalog
from goldenfish.search.criteria import Criteria
from goldenfish.search.keys import Selection

MOST_TURNS, _MOST_NOTES, _MOST_FROM_ANOTHER_CHANNEL = 12, 10, 5
_LEVELS = ("thread", "channel", "workspace")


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


def dialogue(workspace: Workspace, scope: str | None) -> tuple[list[Turn], dict[str, list[Turn]]]:
    """The Bubble's turns in this channel or in none, and the last few of each other channel."""
    here, others = [], dict[str, list[Turn]]()
    for turn in workspace.bubble.turns:
        if (channel := channel_of(turn.scope)) and channel != channel_of(scope):
            others.setdefault(channel, []).append(turn)
        else:
            here.append(turn)
    return here, {channel: turns[-_MOST_FROM_ANOTHER_CHANNEL:] for channel, turns in others.items()}


def summaries(workspace: Workspace, scope: str | None) -> dict[str, Summary]:
    """The summaries that apply, by their field in `Context`."""
    places = {"workspace": None, "channel": channel_of(scope), "thread": scope}
    found = {}
    for stored in current_summaries(workspace).values():
        if stored.scope == places[stored.level] and (summary := as_it_stands(workspace, stored)):
            found["thread_memory" if summary.level == "thread" else f"{summary.level}_{summary.term}_term_memory"] = (
                summary
            )
    return found


def offer_summaries(workspace: Workspace, layout: Layout) -> None:
    """Only those that someone wrote. Generated ones were 46% of the noise in real briefs."""
    applying = summaries(workspace, workspace.scope).items()
    for name, summary in sorted(applying, key=lambda item: _LEVELS.index(item[1].level)):
        if not summary.generated:
            label = name.removesuffix("_memory").replace("_", " ").capitalize()
            layout.offer("Summaries", f"{label}: {summary.text}", summary.id, tokens=200)


def offer_notes(workspace: Workspace, layout: Layout) -> None:
    own = workspace.catalog.overlay.get_many(note.id for note in reversed(workspace.bubble.notes))
    shared = [
        entry for shard in workspace.shared_shards for entry in Catalog([shard]).stream(Selection(), newest_first=True)
    ]
    notes = Criteria(now=workspace.now, config=workspace.config).passing([*own, *shared])
    for entry in sorted(notes, key=lambda entry: -getattr(entry.record, "priority", 0))[:_MOST_NOTES]:
        if entry.id not in layout.ids:
            sharer = f" (shared by {entry.origin_name})" if entry.origin.type == "live" else ""
            layout.offer("Notes", f"{entry.id}{sharer} {entry.record.body_text()}", entry.id)


def offer_dialogue(workspace: Workspace, layout: Layout) -> None:
    here, _ = dialogue(workspace, workspace.scope)
    for age, turn in enumerate(reversed(here[-MOST_TURNS:])):
        text = f"{turn.name or turn.role or 'turn'}: {turn.text}"
        layout.offer("Recent dialogue", text, turn.id, tokens=120, place=-age)


def context_of(workspace: Workspace, scope: str | None) -> Context:
    here, others = dialogue(workspace, scope)
    return Context(
        persona=workspace.config.persona,
        conversation_history=[_message(turn) for turn in here],
        other_channel_messages={channel: [_message(turn) for turn in turns] for channel, turns in others.items()},
        **{name: summary.text for name, summary in summaries(workspace, scope).items()},
    )


def _message(turn: Turn) -> Message:
    return Message(turn.text, turn.role, turn.name, turn.created_at)
