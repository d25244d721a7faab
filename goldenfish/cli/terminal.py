"""Commands that hold a conversation, with a person at the terminal or with a program at the other end."""

import sys
from functools import partial
from typing import Annotated, Unpack

from goldenfish.agents.hooks import entry
from goldenfish.agents.setup.uninstall import Uninstalled
from goldenfish.cli import output
from goldenfish.cli.views.upkeep import uninstalled, whole_proposal
from goldenfish.commands.base import Commands, command
from goldenfish.commands.editing import edited_fields
from goldenfish.commands.installation import InitOptions, InstallationCommands, place_for_store, start
from goldenfish.commands.review import Proposed, Review, Reviewed
from goldenfish.core.errors import GoldenfishError, refused
from goldenfish.formats.harnesses import harness_of_shell
from goldenfish.store.creation import Initialised


class Terminal(Commands):
    @command("fish init", "fish init --all --private", "fish init --trunk develop")
    def init(self, **options: Unpack[InitOptions]) -> Initialised:
        """Make the store, .memory/, and register its merge driver with git. It is safe to repeat.

        On a terminal, it then offers the steps of --all one by one.
        """
        is_bare = not any(map(options.get, ("trunk", "journal", "commit_sessions")))
        offer = partial(self._confirm, usual=True) if is_bare and self._is_attended() else None
        return start(place_for_store(self._caller), self._caller, options, offer)

    @command("fish uninstall --dry-run", "fish uninstall --store --yes")
    def uninstall(
        self,
        *,
        store: Annotated[bool, "Remove .memory/ too."] = False,
        dry_run: Annotated[bool, "List what would go, and remove nothing."] = False,
        yes: Annotated[bool, "Do not ask."] = False,
    ) -> Uninstalled:
        """Take out the hooks, approvals, blocks, the merge driver and what hooks gathered.

        It lists them and asks first.
        """
        remove = partial(InstallationCommands(self._caller).uninstall, store=store)
        if not (yes or dry_run):
            if not self._is_attended():
                hint = "See what would go with --dry-run, then run it with --yes."
                raise GoldenfishError("usage", "what hooks gathered cannot be brought back, so this needs --yes", hint)
            output.print_lines(uninstalled(remove(dry_run=True)), sys.stderr)
            if not self._confirm("Go ahead?", usual=False):
                raise refused("nothing was removed", "")
        return remove(dry_run=dry_run)

    def _is_attended(self) -> bool:
        """An agent's shell may have a terminal with nobody at its keyboard."""
        return sys.stdin.isatty() and output.is_terminal() and not harness_of_shell(self._caller.environment)

    def _confirm(self, question: str, *, usual: bool) -> bool:
        """Enter gives the usual answer, and the end of the input gives no."""
        self._caller.progress("")
        output.write_text(f"{question} [{'Y/n' if usual else 'y/N'}] ", sys.stderr)
        answer = (sys.stdin.readline() or "n").strip().lower()
        return answer.startswith(("y", "ｙ", "は")) if answer else usual

    @command("fish review each")
    def review_each(self) -> Reviewed:
        """Show the proposals one at a time, and ask what to do with each."""
        proposals, outcome = Review(self._caller).list().proposals, Reviewed()
        self._caller.progress("")
        for number, proposal in enumerate(proposals, 1):
            # On standard error, no pager takes the proposal away before the question is asked.
            output.print_lines([[], [(f"{number} of {len(proposals)}", "dim")], *whole_proposal(proposal)], sys.stderr)
            if not (done := self._ask(proposal)):
                break
            outcome.accepted += done.accepted
            outcome.rejected += done.rejected
            outcome.records += done.records
        return outcome

    def _ask(self, proposal: Proposed) -> Reviewed | None:
        """Ask until there is an answer that can be carried out. None is for quitting."""
        review = Review(self._caller)
        while True:
            output.write_text("[a]ccept  [e]dit and accept  [r]eject  [s]kip  [q]uit: ", sys.stderr)
            try:
                match (sys.stdin.readline() or "q").strip().lower()[:1]:
                    case "a":
                        return review.accept(proposal.id)
                    case "e":
                        with edited_fields(proposal.record.as_json(), self._caller) as changes:
                            return review.accept(proposal.id, set=changes)
                    case "r":
                        return review.reject(proposal.id)
                    case "s":
                        return Reviewed()
                    case "q":
                        return None
            except GoldenfishError as error:
                output.print_error(error.message, error.hint, sys.stderr)

    @command()
    def hook(self, harness: Annotated[str, "The harness, as `setup` names it."]) -> None:
        """Answer a harness's event, read as JSON from standard input. It always exits with 0."""
        entry.main([harness])

    @command()
    def mcp(self) -> None:
        """Serve the memory over MCP, on standard input and output."""
        from goldenfish.cli.mcp import serve  # pydantic is slow to import

        serve(self._caller)
