"""The dialogue and the summaries that apply in a scope. The brief and `Context` are both made from them."""

from goldenfish.gravel.scopes import channel_of
from goldenfish.gravel.summaries import as_it_stands, current_summaries
from goldenfish.records.kinds import Summary, Turn
from goldenfish.tank import Tank

_MOST_FROM_ANOTHER_CHANNEL = 5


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
