"""Dialogue."""

from dataclasses import field
from typing import Annotated, Unpack

from goldenfish.commands.base import Commands, command, require_text
from goldenfish.commands.labels import Labels, labelled
from goldenfish.flows.forgetting import add_turn
from goldenfish.records.kinds import Turn
from goldenfish.records.written import Written


class TurnAdded(Written):
    paged: list[str] = field(default_factory=list)


class Turns(Commands):
    """Record dialogue."""

    @command
    def add(
        self,
        text: Annotated[str, "What was said."],
        *,
        role: Annotated[str, "Such as user, assistant or tool."] = "user",
        name: Annotated[str | None, "Who said it."] = None,
        session: Annotated[str | None, "The conversation, if not the Bubble's own."] = None,
        **labels: Unpack[Labels],
    ) -> TurnAdded:
        """Record a turn. Past bubble.dialogue_tokens, the oldest turns move to a context page."""
        require_text(role=role, name=name, session=session)
        tank = self._tank()
        turn, pages = add_turn(tank, labelled(tank, Turn(text=text, role=role, name=name, session=session), labels))
        path = tank.bubble_path if any(held.id == turn.id for held in tank.bubble.turns) else pages[-1].home()
        return TurnAdded(
            id=turn.id,
            kind=turn.kind,
            path=path,
            created=True,
            paged=[page.id for page in pages],
            title=turn.headline(),
        )
