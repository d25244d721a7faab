"""The plain data that a harness builds a prompt from."""

from dataclasses import dataclass, field

from goldenfish.gravel.scopes import channel_of
from goldenfish.gravel.summaries import as_it_stands, current_summaries
from goldenfish.records.kinds import Summary, Turn
from goldenfish.tank import Tank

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


def context_of(tank: Tank, scope: str | None) -> Context:
    here, elsewhere = dialogue(tank, scope)
    return Context(
        persona=tank.config.persona,
        conversation_history=[_message(turn) for turn in here],
        other_channel_messages={channel: [_message(turn) for turn in turns] for channel, turns in elsewhere.items()},
        **{name: summary.text for name, summary in summaries(tank, scope).items()},
    )


def dialogue(tank: Tank, scope: str | None) -> tuple[list[Turn], dict[str, list[Turn]]]:
    """The Bubble's turns in this channel or in none, and the last few of each other channel."""
    here, elsewhere = [], dict[str, list[Turn]]()
    for turn in tank.bubble.turns:
        if (channel := channel_of(turn.scope)) and channel != channel_of(scope):
            elsewhere.setdefault(channel, []).append(turn)
        else:
            here.append(turn)
    return here, {channel: turns[-_MOST_FROM_ANOTHER_CHANNEL:] for channel, turns in elsewhere.items()}


def summaries(tank: Tank, scope: str | None) -> dict[str, Summary]:
    """The summaries that apply, by their field in `Context`."""
    places = {"workspace": None, "channel": channel_of(scope), "thread": scope}
    found = {}
    for stored in current_summaries(tank).values():
        if stored.scope == places[stored.level] and (summary := as_it_stands(tank, stored)):
            found["thread_memory" if summary.level == "thread" else f"{summary.level}_{summary.term}_term_memory"] = (
                summary
            )
    return found


def _message(turn: Turn) -> Message:
    return Message(turn.text, turn.role, turn.name, turn.created_at)
