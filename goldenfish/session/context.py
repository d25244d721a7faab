"""The plain data that a harness builds a prompt from."""

from dataclasses import dataclass, field

from goldenfish.records.kinds import Turn
from goldenfish.session.surroundings import dialogue, summaries
from goldenfish.tank import Tank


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


def _message(turn: Turn) -> Message:
    return Message(turn.text, turn.role, turn.name, turn.created_at)
