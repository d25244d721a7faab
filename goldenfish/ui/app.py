"""The application: one screen in the terminal's own colours, which finishes its changes before it quits."""

import asyncio
import gc
from collections.abc import Awaitable, Callable
from functools import partial
from typing import ClassVar

from textual.app import App
from textual.binding import Binding, BindingType

from goldenfish.commands.memory import Memory
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.kinds import Record
from goldenfish.core.text.fitting import counted, printable
from goldenfish.ui import changes
from goldenfish.ui.browser import Browser
from goldenfish.ui.changes import Done, Edits, Held, named
from goldenfish.ui.drawing import as_text
from goldenfish.ui.widgets import Choice, Form, Notice, Row, erasure_question, in_order

_MOST_MARKED = 5000
_CHANGES = "changes"
# How long a key waits for the list to catch up with the keys before it, and how often it looks.
_TIMEOUT_SECONDS, _GLANCE_SECONDS = 10.0, 0.01


class Repairer(Browser):
    """The main screen, with the keys that change something."""

    BINDINGS: ClassVar[list[BindingType]] = in_order(
        {
            "space": "mark",
            "A": "mark_all",
            "p": "change('pin')",
            "e": "edit",
            "f": "change('forget')",
            "r": "change('restore')",
            "s": "keep",
            "m": "move",
            "c": "copy",
            "w": "confirm",
            "a": "review('accept', 'Accepted')",
            "x": "review('reject', 'Rejected')",
            "left_square_bracket": "take_side(0)",
            "right_square_bracket": "take_side(-1)",
            "X": "erase",
            "u": "undo",
        }
    )

    @property
    def is_changing(self) -> bool:
        return any(worker.group == _CHANGES and not worker.is_finished for worker in self.workers)

    async def _chosen(self) -> list[Row]:
        """Wait until the list shows what the earlier keys have done, so that a quick typist hits the right rows."""
        for _ in range(round(_TIMEOUT_SECONDS / _GLANCE_SECONDS)):
            if not self.is_changing and not self.pane.is_behind:
                return self.pane.list.chosen
            await asyncio.sleep(_GLANCE_SECONDS)
        self.say("The store is busy, so that key did nothing.", "yellow")
        return []

    async def _records(self) -> list[Record]:
        rows = await self._chosen()
        records = {row.record.id: row.record for row in rows if row.record}
        if rows and not records:
            self.say(rows[0].refusal)
        return list(records.values())

    async def _proposals(self) -> list[Record]:
        rows = await self._chosen()
        proposals = [row.proposal.record for row in rows if row.proposal]
        if rows and not proposals:
            self.say("That key is for the proposals in the Inbox tab.")
        return proposals

    async def action_mark(self) -> None:
        if await self._chosen():
            self.pane.list.toggle_mark()

    async def action_mark_all(self) -> None:
        if await self._chosen():
            self._start(self._mark_all())

    async def _mark_all(self) -> Done:
        """Words match by degrees, down to a single word in common, so of their matches only the listed are marked."""
        pane = self.pane
        read, rows, has_more = pane.read, pane.list.rows, pane.listing.has_more
        if has_more and not (pane.id == "search" and self.wanted.words):
            listing = await asyncio.to_thread(read, _MOST_MARKED)
            rows, has_more = listing.rows, listing.has_more
        if read is pane.read:
            pane.list.mark([row for row in rows if not self._is_held_back(row)])
        return Done(f"Marked {counted(len(pane.list.marked), 'row')}{', and more match' if has_more else ''}")

    def _start(self, work: Awaitable[Done | None]) -> None:
        async def finish() -> None:
            try:
                self._report(await work)
            except GoldenfishError as error:
                self.say(f"{error.message}. {error.hint or ''}", "bold red")
                self.pane.catch_up()

        self.run_worker(finish(), group=_CHANGES)

    def _report(self, done: Done | None) -> None:
        if done:
            warnings = "; ".join(dict.fromkeys(done.warnings))
            self.say(f"{done.said}.{' Press u to undo.' if done.undo else ''} {warnings}", "bold")
        self.pane.catch_up()

    async def _make(self, change: Callable[..., Done], *arguments: object) -> Done:
        pane = self.pane
        done = await self.undo_stack.make(partial(change, self.memory, *arguments))
        pane.list.mark([])
        return done

    def _hold(self, said: str, carry_out: Callable[[], object], *, hiding: list[Row]) -> None:
        held = Held(said, carry_out, {row.key for row in hiding})
        self.undo_stack.hold(held)
        self.set_timer(changes.HOLD_SECONDS, lambda: self._start(self.undo_stack.release(held)))
        self.pane.list.mark([])
        self.pane.redraw()
        self.say(f"{said}. Press u within {changes.HOLD_SECONDS:.0f} seconds to undo.", "bold")

    async def finish_changes(self) -> list[str]:
        """Carry out all that is under way or held back, and give what went wrong."""
        while self.is_changing:
            await asyncio.sleep(_GLANCE_SECONDS)
        problems = []
        for held in list(self.undo_stack.held):
            try:
                await self.undo_stack.release(held)
            except GoldenfishError as error:
                problems.append(f"this was not carried out: {held.said}: {error.message}")
        return problems

    async def action_change(self, name: str) -> None:
        """`name` is that of a function in `changes`."""
        if records := await self._records():
            self._start(self._make(getattr(changes, name), records))

    async def action_keep(self) -> None:
        """It is held back, since forgetting the copy would leave a session's private words in a tracked file."""
        if records := await self._records():
            self._hold(f"Kept {named(records)}", lambda: [self.memory.keep(each.id) for each in records], hiding=[])

    def action_undo(self) -> None:
        self._start(self.undo_stack.undo())

    async def action_review(self, name: str, verb: str) -> None:
        if proposals := await self._proposals():
            settle = partial(getattr(self.memory.review, name), *(proposal.id for proposal in proposals))
            self._hold(f"{verb} {named(proposals)}", settle, hiding=self.pane.list.chosen)

    async def action_confirm(self) -> None:
        if records := await self._records():
            hiding = [row for row in self.pane.list.chosen if self.pane.id == "attention" and not row.sides]
            self._hold(f"Confirmed {named(records)}", partial(changes.confirm, self.memory, records), hiding=hiding)

    async def action_take_side(self, side: int) -> None:
        for row in [row for row in await self._chosen() if row.sides]:
            kept = row.sides[side]
            if others := [each.record for each in row.sides if each.id != kept.id]:
                self._start(self._make(changes.forget, others))
            else:
                join = partial(changes.keep_revision, self.memory, kept, row.sides)
                self._hold(f"Kept one side of {named([kept.record])}", join, hiding=[row])

    async def action_move(self) -> None:
        if await self._records():
            rows = self.pane.list.chosen
            homes = {row.store for row in rows}
            others = [each.name for each in self.stores if not each.read_only and homes - {each.name}]
            await self.app.push_screen(Choice("Move to which store?", others), partial(self._move, rows))

    def _move(self, rows: list[Row], store: str | None) -> None:
        """A record loses its anchors as it leaves, and no move back would return them. So such a move is held back."""
        records = [row.record for row in rows if row.record and row.store != store]
        homes = {row.record.id: row.store for row in rows if row.record and row.store != store}
        if store and any(record.anchors for record in records):
            move = partial(changes.move, self.memory, records, homes, store)
            self._hold(f"Moved {named(records)} to {store}", move, hiding=rows)
        elif store and records:
            self._start(self._make(changes.move, records, homes, store))

    async def action_copy(self) -> None:
        rows = await self._chosen()
        if records := [record for row in rows if (record := row.proposal.record if row.proposal else row.record)]:
            self.app.copy_to_clipboard(printable("\n\n".join(map(as_text, records))))
            self.say(f"Sent {named(records)} to the terminal's clipboard.", "bold")

    async def action_edit(self) -> None:
        if self.pane.id != "inbox":
            if records := await self._records():
                await self._open_form("Edit", records, changes.edit)
        elif len(proposals := await self._proposals()) == 1:
            await self._open_form("Edit and accept", proposals, changes.accept_edited)
        elif proposals:
            self.say("Edit one proposal at a time.")

    async def _open_form(self, verb: str, records: list[Record], change: Callable[[Memory, Edits, bool], Done]) -> None:
        async def save(edits: Edits, overwrite: bool) -> None:
            self._report(await self._make(change, edits, overwrite))

        await self.app.push_screen(Form(f"{verb} {named(records)}", records, save))

    async def action_erase(self) -> None:
        def erase(is_sure: bool | None) -> None:
            if is_sure:
                self.undo_stack.clear()
                self._start(self._make(changes.erase, records))

        if records := await self._records():
            await self.app.push_screen(Notice(erasure_question(records), {"y": "erase", "n": "keep"}), erase)


class MemoryApp(App[None]):
    TITLE = "goldenfish"
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (130, "wide")]  # noqa: RUF012  # Textual allows a list or None
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", priority=True)]

    def __init__(self, memory: Memory, query: str = "") -> None:
        # Without `ansi_color`, NO_COLOR would turn the terminal's own colours into black on black.
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"
        self.main = Repairer(memory, query)
        # What is still to be said once the screen has gone.
        self.last_words: list[str] = []

    def get_default_screen(self) -> Repairer:
        return self.main

    def on_ready(self) -> None:
        """The garbage collector would otherwise go through all of Textual now and then, in the middle of a word."""
        gc.freeze()

    async def action_quit(self) -> None:
        self.last_words = await self.main.finish_changes()
        self.exit()
