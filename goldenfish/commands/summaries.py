"""Summaries that are written by hand."""

from typing import Annotated, Unpack, get_args

from goldenfish.commands.base import Commands, command
from goldenfish.commands.labels import Labels, labelled
from goldenfish.errors import invalid
from goldenfish.gravel.scopes import channel_of
from goldenfish.gravel.summaries import current_summaries, slot_of
from goldenfish.records.decode import choice
from goldenfish.records.kinds import Level, Summary, Term
from goldenfish.records.written import Written, written


class Summaries(Commands):
    """Write the summary of the workspace, a channel or a thread."""

    @command
    def set(
        self,
        text: Annotated[str, "The summary."],
        *,
        level: Annotated[Level, "What it is a summary of.", "--for"],
        term: Annotated[Term, "The whole history, or what is recent. A thread has just one summary."] = "long",
        **labels: Unpack[Labels],
    ) -> Written:
        """Write a summary by hand. `consolidate` then leaves it alone."""
        tank = self._tank()
        with tank.writing():
            draft = labelled(tank, Summary(text=text, level=level, term=term), labels)
            level_name = choice(get_args(Level), "for", level)
            place = _scope_at(level_name, draft.scope or tank.scope)
            summary = tank.new(draft.but(scope=place, term="short" if level_name == "thread" else term))
            if old := current_summaries(tank).get(slot_of(summary)):
                summary = tank.revise(summary, id=old.id, created_at=old.created_at)
            return written(summary, tank.save([summary], joining=True)[0].path, created=not old)


def _scope_at(level: str, scope: str | None) -> str | None:
    """The scope that a summary of this level belongs to. The workspace's belongs to none."""
    if level == "workspace":
        return None
    if not scope:
        raise invalid(f"scope: a {level} summary needs one", "Give --scope, or run `fish scope switch NAME` first.")
    return channel_of(scope) if level == "channel" else scope
