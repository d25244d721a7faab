"""Learning from dialogue after the event."""

from typing import TYPE_CHECKING, Annotated

from goldenfish.commands.base import Commands, command

if TYPE_CHECKING:
    from goldenfish.upkeep.reflection.findings import Reflected


class ReflectCommands(Commands):
    @command
    def reflect(
        self,
        *,
        history: Annotated[bool, "First page in this project's earlier transcripts from the harnesses."] = False,
        dry_run: Annotated[bool, "Show what would be proposed, and change nothing."] = False,
    ) -> "Reflected":
        """Propose memories from dialogue that has not been read yet.

        The rules read it, and so does GOLDENFISH_EXTRACTOR if that is set. `review` goes through the proposals.
        """
        from goldenfish.upkeep.reflection import reflect

        return reflect(self._tank(), history=history, dry_run=dry_run)
