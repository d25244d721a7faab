"""The application, and the keys that change something. Each change has its way back, and is finished before quitting.

A change writes, and so runs outside the thread that takes the keys.
"""

import asyncio
import gc
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import App
from textual.binding import Binding, BindingType

from goldenfish.commands.corrections import Changed
from goldenfish.commands.memory import Memory
from goldenfish.commands.status import Browsed
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.kinds import Record
from goldenfish.core.records.values import Json
from goldenfish.core.text.fitting import counted, printable
from goldenfish.ui.browser import Browser
from goldenfish.ui.previews import BOOKKEEPING, as_text
from goldenfish.ui.widgets import Choice, Edits, Form, Notice, Row, in_order, line

_MOST_MARKED = 5000
_CHANGES = "changes"
# How long a key waits for the list to catch up with the keys before it, and how often it looks.
_TIMEOUT_SECONDS, _GLANCE_SECONDS = 10.0, 0.01
# What `restore` changes in a record that was superseded or had expired.
_VALIDITY = ("superseded_by", "valid_until", "status")
_LONGEST_NAME = 24
_OF_ERASING = "This removes the text from every file and from the index, and cannot be undone. Git history keeps it."
# A change with no inverse, such as rejecting a proposal, is held back for so long, and undoing it drops it.
HOLD_SECONDS = 10.0


@dataclass
class Done:
    """What to tell the person, and how to take it back if that can be done."""

    said: str
    undo: Callable[[], object] | None = None
    warnings: Sequence[str] = ()


@dataclass(eq=False)
class Held:
    """A change that is said to be made, but waits. Meanwhile the rows with its `keys` are hidden."""

    said: str
    carry_out: Callable[[], object]
    keys: set[str]


class MemoryApp(App[None]):
    TITLE = "goldenfish"
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (130, "wide")]  # Textual allows a list or None
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", priority=True)]

    def __init__(self, memory: Memory, query: str = "") -> None:
        # Without `ansi_color`, NO_COLOR would turn the terminal's own colours into black on black.
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"
        self.main = Repairer(memory, query)
        # What is still to be said once the screen has gone.
        self.last_words: list[str] = []

    def get_default_screen(self) -> "Repairer":
        return self.main

    def on_ready(self) -> None:
        """The garbage collector would otherwise go through all of Textual now and then, in the middle of a word."""
        gc.freeze()

    async def action_quit(self) -> None:
        self.last_words = await self.main.finish_changes()
        self.exit()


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

    def __init__(self, memory: Memory, query: str) -> None:
        super().__init__(memory, query)
        self._undo_stack: list[Done | Held] = []
        self._held: list[Held] = []
        # Changes are made one after another.
        self._turn = asyncio.Lock()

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
            pane.list.mark([row for row in rows if row.key not in self.hidden])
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
        async with self._turn:
            done = await asyncio.to_thread(change, self.memory, *arguments)
            if done.undo:
                self._undo_stack.append(done)
        pane.list.mark([])
        return done

    def _hold(self, said: str, carry_out: Callable[[], object], *, hiding: list[Row]) -> None:
        held = Held(said, carry_out, {row.key for row in hiding})
        self._held.append(held)
        self._undo_stack.append(held)
        self.hidden.update(held.keys)
        self.set_timer(HOLD_SECONDS, lambda: self._start(self._release(held)))
        self.pane.list.mark([])
        self.pane.redraw()
        self.say(f"{said}. Press u within {HOLD_SECONDS:.0f} seconds to undo.", "bold")

    async def _release(self, held: Held) -> None:
        """Carry out a change that was held back, unless it has been undone."""
        async with self._turn:
            if held in self._held:
                try:
                    await asyncio.to_thread(held.carry_out)
                finally:
                    self._let_go(held)

    def _let_go(self, held: Held) -> None:
        self._held.remove(held)
        self.hidden.difference_update(held.keys.difference(*(other.keys for other in self._held)))

    async def finish_changes(self) -> list[str]:
        """Carry out all that is under way or held back, and give what went wrong."""
        while self.is_changing:
            await asyncio.sleep(_GLANCE_SECONDS)
        problems = []
        for held in list(self._held):
            try:
                await self._release(held)
            except GoldenfishError as error:
                problems.append(f"this was not carried out: {held.said}: {error.message}")
        return problems

    def action_undo(self) -> None:
        self._start(self._undo())

    async def _undo(self) -> Done:
        """Take back the last change. If the store is busy, the change stays on the stack for another try."""
        async with self._turn:
            if not self._undo_stack:
                return Done("There is nothing to undo")
            step = self._undo_stack.pop()
            if isinstance(step, Held):
                if step not in self._held:
                    return Done(f"Too late to undo: {step.said}")
                self._let_go(step)
            elif step.undo:
                try:
                    await asyncio.to_thread(step.undo)
                except GoldenfishError as error:
                    if error.code == "busy":
                        self._undo_stack.append(step)
                    raise
            return Done(f"Undone: {step.said}")

    async def action_change(self, name: str) -> None:
        if records := await self._records():
            self._start(self._make({"pin": _pin, "forget": _forget, "restore": _restore}[name], records))

    async def action_keep(self) -> None:
        """It is held back, since forgetting the copy would leave a session's private words in a tracked file."""
        if records := await self._records():
            self._hold(f"Kept {_named(records)}", lambda: [self.memory.keep(each.id) for each in records], hiding=[])

    async def action_review(self, name: str, verb: str) -> None:
        if proposals := await self._proposals():
            settle = partial(getattr(self.memory.review, name), *(proposal.id for proposal in proposals))
            self._hold(f"{verb} {_named(proposals)}", settle, hiding=self.pane.list.chosen)

    async def action_confirm(self) -> None:
        if records := await self._records():
            hiding = [row for row in self.pane.list.chosen if self.pane.id == "attention" and not row.sides]
            self._hold(f"Confirmed {_named(records)}", partial(_confirm, self.memory, records), hiding=hiding)

    async def action_take_side(self, side: int) -> None:
        for row in [row for row in await self._chosen() if row.sides]:
            kept = row.sides[side]
            if others := [each.record for each in row.sides if each.id != kept.id]:
                self._start(self._make(_forget, others))
            else:
                join = partial(_keep_revision, self.memory, kept, row.sides)
                self._hold(f"Kept one side of {_named([kept.record])}", join, hiding=[row])

    async def action_move(self) -> None:
        if await self._records():
            rows = self.pane.list.chosen
            homes = {row.store for row in rows}
            others = [each.name for each in self.stores if not each.read_only and homes - {each.name}]
            await self.app.push_screen(Choice("Move to which store?", others), partial(self._move_to, rows))

    def _move_to(self, rows: list[Row], store: str | None) -> None:
        """A record loses its anchors as it leaves, and no move back would return them. So such a move is held back."""
        records = [row.record for row in rows if row.record and row.store != store]
        homes = {row.record.id: row.store for row in rows if row.record and row.store != store}
        if store and any(record.anchors for record in records):
            move = partial(_move, self.memory, records, homes, store)
            self._hold(f"Moved {_named(records)} to {store}", move, hiding=rows)
        elif store and records:
            self._start(self._make(_move, records, homes, store))

    async def action_copy(self) -> None:
        rows = await self._chosen()
        if records := [record for row in rows if (record := row.proposal.record if row.proposal else row.record)]:
            self.app.copy_to_clipboard(printable("\n\n".join(map(as_text, records))))
            self.say(f"Sent {_named(records)} to the terminal's clipboard.", "bold")

    async def action_edit(self) -> None:
        if self.pane.id != "inbox":
            if records := await self._records():
                await self._open_form("Edit", records, _edit)
        elif len(proposals := await self._proposals()) == 1:
            await self._open_form("Edit and accept", proposals, _accept_edited)
        elif proposals:
            self.say("Edit one proposal at a time.")

    async def _open_form(self, verb: str, records: list[Record], change: Callable[[Memory, Edits, bool], Done]) -> None:
        async def save(edits: Edits, overwrite: bool) -> None:
            self._report(await self._make(change, edits, overwrite))

        await self.app.push_screen(Form(f"{verb} {_named(records)}", records, save))

    async def action_erase(self) -> None:
        def erase(is_sure: bool | None) -> None:
            if is_sure:
                self._undo_stack = list(self._held)  # no undo may write the erased text again
                self._start(self._make(_erase, records))

        if records := await self._records():
            question = Text(f"Erase {counted(len(records), 'record')} for good?", "bold")
            titles = [line(f"{record.id}  {record.headline()}") for record in records]
            text = Text("\n").join([question, Text(_OF_ERASING), Text(), *titles])
            await self.app.push_screen(Notice(text, {"y": "erase", "n": "keep"}), erase)


def _pin(memory: Memory, records: list[Record]) -> Done:
    """Pin the records, or unpin them if all are pinned."""
    if all(record.pinned for record in records):
        return _done("Unpinned", records, memory.unpin(*_ids(records)), memory.pin)
    return _done("Pinned", records, memory.pin(*_ids(records)), memory.unpin)


def _forget(memory: Memory, records: list[Record]) -> Done:
    return _done("Forgot", records, memory.forget(*_ids(records)), memory.restore)


def _restore(memory: Memory, records: list[Record]) -> Done:
    return _done("Restored", records, memory.restore(*_ids(records)), partial(_end_again, memory, records))


def _done(verb: str, records: list[Record], result: Changed, inverse: Callable[..., object]) -> Done:
    """The undo covers only what did change, so that it never brings back a record that was forgotten before."""
    ids = set(result.ids)
    if not (changed := [record for record in records if record.id in ids]):
        return Done("Nothing needed to change")
    return Done(f"{verb} {_named(changed)}", partial(inverse, *result.ids), result.warnings)


def _end_again(memory: Memory, records: list[Record], *ids: str) -> None:
    by_reason: dict[str | None, list[str]] = {}
    for record in (each for each in records if each.id in ids):
        if record.forgotten_at:
            by_reason.setdefault(record.forgotten_reason, []).append(record.id)
        else:
            memory.edit(record.id, {name: getattr(record, name) for name in _VALIDITY if getattr(record, name, None)})
    for reason, forgotten in by_reason.items():
        memory.forget(*forgotten, reason=reason)


def _edit(memory: Memory, edits: Edits, overwrite: bool) -> Done:
    """Give each record its changes. If one is refused, those before it are put back."""
    before: dict[str, Json] = {}
    warnings = []

    def undo() -> None:
        for id, fields in before.items():
            memory.edit(id, fields)

    for record, fields in edits:
        try:
            warnings += memory.edit(record.id, fields, if_rev=None if overwrite else record.rev).warnings
        except GoldenfishError:
            undo()
            raise
        before[record.id] = {name: record.as_json().get(name) for name in fields}
    return Done(f"Edited {_named([record for record, _ in edits])}", undo, warnings)


def _move(memory: Memory, records: list[Record], homes: dict[str, str], store: str) -> Done:
    """`homes` has the store that each record is in now, by its id. An undo takes it back there."""

    def undo() -> None:
        for home in dict.fromkeys(homes.values()):
            memory.move(*(id for id in homes if homes[id] == home), store=home)

    return Done(f"Moved {_named(records)} to {store}", undo, memory.move(*_ids(records), store=store).warnings)


def _accept_edited(memory: Memory, edits: Edits, _overwrite: bool) -> Done:
    ((proposed, fields),) = edits
    (written,) = memory.review.accept(proposed.id, set=fields).records

    def undo() -> None:
        memory.forget(written.id)
        for forerunner in written.superseded:
            memory.restore(forerunner)

    return Done(f"Accepted “{written.title}”", undo if written.created else None)


def _keep_revision(memory: Memory, kept: Browsed, sides: list[Browsed]) -> None:
    """Join conflicting revisions into one that says what `kept` does."""
    wanted, bodies = kept.record.as_json(), [side.record.as_json() for side in sides]
    names = {name for body in bodies for name in body | wanted if body.get(name) != wanted.get(name)}
    memory.edit(kept.id, {name: wanted.get(name) for name in names if name not in BOOKKEEPING})


def _confirm(memory: Memory, records: list[Record]) -> None:
    for record in records:
        memory.feedback(record.id, "worked")


def _erase(memory: Memory, records: list[Record]) -> Done:
    warnings = [warning for record in records for warning in memory.erase(record.id).warnings]
    return Done(f"Erased {counted(len(records), 'record')}", warnings=warnings)


def _named(records: list[Record]) -> str:
    """Call one record by the start of its title, and several by their number."""
    if len(records) > 1:
        return counted(len(records), "record")
    title = records[0].headline()
    return f"“{title if len(title) <= _LONGEST_NAME else title[:_LONGEST_NAME] + '…'}”"


def _ids(records: list[Record]) -> list[str]:
    return [record.id for record in records]
