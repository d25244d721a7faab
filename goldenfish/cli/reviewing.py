"""`fish review` on a command line, where a person can be asked and an editor opened."""

import sys
from collections.abc import Sequence
from typing import Annotated

from goldenfish.cli import output
from goldenfish.cli.terminal import fields_set
from goldenfish.commands.base import Commands, Id, command
from goldenfish.commands.review import Proposed, Review, Reviewed
from goldenfish.errors import GoldenfishError

_QUESTION = "[a]ccept  [e]dit and accept  [r]eject  [s]kip  [q]uit: "


class ReviewOnTerminal(Commands):
    @command
    def accept(self, *ids: Id, set: Annotated[Sequence[str], "Change a field first.", "FIELD=VALUE"] = ()) -> Reviewed:
        """Write proposals to the Castle, where git tracks them."""
        return Review(self._caller).accept(*ids, set=fields_set(set))

    @command
    def each(self) -> Reviewed:
        """Show the proposals one at a time, and ask what to do with each."""
        from goldenfish.cli.views.proposals import whole

        proposals, outcome = Review(self._caller).list().proposals, Reviewed()
        self._caller.progress("")
        for number, proposal in enumerate(proposals, 1):
            # On standard error, no pager takes the proposal away before the question is asked.
            output.print_lines([[], [(f"{number} of {len(proposals)}", "dim")], *whole(proposal)], sys.stderr)
            if not self._ask(proposal, outcome):
                break
        return outcome

    def _ask(self, proposal: Proposed, outcome: Reviewed) -> bool:
        """Ask until there is an answer that can be carried out. Gives whether to go on to the next."""
        while True:
            output.write_text(_QUESTION, sys.stderr)
            answer = (sys.stdin.readline() or "q").strip().lower()[:1]
            if answer in ("s", "q"):
                return answer == "s"
            try:
                if done := self._carry_out(answer, proposal):
                    outcome.accepted += done.accepted
                    outcome.rejected += done.rejected
                    outcome.records += done.records
                    return True
            except GoldenfishError as error:
                output.print_error(error.message, error.hint, sys.stderr)

    def _carry_out(self, answer: str, proposal: Proposed) -> Reviewed | None:
        review = Review(self._caller)
        if answer == "e":
            from goldenfish.cli.editor import edited_fields

            with edited_fields(proposal.record.as_json()) as changes:
                return review.accept(proposal.id, set=changes)
        if answer == "a":
            return review.accept(proposal.id)
        return review.reject(proposal.id) if answer == "r" else None
