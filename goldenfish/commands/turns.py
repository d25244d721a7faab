"""Recording dialogue, one turn at a time."""

from dataclasses import field
from typing import Annotated, Unpack

from goldenfish.commands.base import Commands, command, require_text
from goldenfish.commands.labels import Labels, labelled
from goldenfish.flows.forgetting import add_turn
from goldenfish.records.kinds import Turn
from goldenfish.records.written import Written


class TurnAdded(Written):
    """`paged` has the ids of the pages that turns moved to."""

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
        """Record a turn of dialogue. Past bubble.dialogue_tokens, the oldest turns move to a context page."""
        require_text(role=role, name=name, session=session)
        tank = self._tank()
        draft = labelled(tank, Turn(text=text, role=role, name=name, session=session), labels)
        turn, pages = add_turn(tank, draft)
        # A turn that is too long for the Bubble goes straight to a page.
        is_in_bubble = any(held.id == turn.id for held in tank.bubble.turns)
        path = tank.bubble_path if is_in_bubble else pages[-1].home()
        return TurnAdded(
            id=turn.id,
            kind=turn.kind,
            path=path,
            created=True,
            paged=[page.id for page in pages],
            title=turn.headline(),
        )
