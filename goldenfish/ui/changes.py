"""The changes that a person can make, each with the way back. They write, and so run outside the keys' thread."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from goldenfish.commands.corrections import Changed
from goldenfish.commands.memory import Memory
from goldenfish.commands.status import Browsed
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.kinds import Record
from goldenfish.core.records.values import Json
from goldenfish.core.text.fitting import counted
from goldenfish.ui.drawing import BOOKKEEPING

# What `restore` changes in a record that was superseded or had expired.
_VALIDITY = ("superseded_by", "valid_until", "status")
_LONGEST_NAME = 24
# A change with no inverse, such as rejecting a proposal, is held back for so long, and undoing it drops it.
HOLD_SECONDS = 10.0

# Records, each with the fields that are to change.
Edits = list[tuple[Record, Json]]


@dataclass
class Done:
    """What to tell the person, and how to take it back if that can be done."""

    said: str
    undo: Callable[[], object] | None = None
    warnings: Sequence[str] = ()


def pin(memory: Memory, records: list[Record]) -> Done:
    """Pin the records, or unpin them if all are pinned."""
    if all(record.pinned for record in records):
        return _done("Unpinned", records, memory.unpin(*_ids(records)), memory.pin)
    return _done("Pinned", records, memory.pin(*_ids(records)), memory.unpin)


def forget(memory: Memory, records: list[Record]) -> Done:
    return _done("Forgot", records, memory.forget(*_ids(records)), memory.restore)


def restore(memory: Memory, records: list[Record]) -> Done:
    return _done("Restored", records, memory.restore(*_ids(records)), partial(_end_again, memory, records))


def _done(verb: str, records: list[Record], result: Changed, inverse: Callable[..., object]) -> Done:
    """The undo covers only what did change, so that it never brings back a record that was forgotten before."""
    ids = set(result.ids)
    if not (changed := [record for record in records if record.id in ids]):
        return Done("Nothing needed to change")
    return Done(f"{verb} {named(changed)}", partial(inverse, *result.ids), result.warnings)


def _end_again(memory: Memory, records: list[Record], *ids: str) -> None:
    by_reason: dict[str | None, list[str]] = {}
    for record in (each for each in records if each.id in ids):
        if record.forgotten_at:
            by_reason.setdefault(record.forgotten_reason, []).append(record.id)
        else:
            memory.edit(record.id, {name: getattr(record, name) for name in _VALIDITY if getattr(record, name, None)})
    for reason, forgotten in by_reason.items():
        memory.forget(*forgotten, reason=reason)


def edit(memory: Memory, edits: Edits, overwrite: bool) -> Done:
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
    return Done(f"Edited {named([record for record, _ in edits])}", undo, warnings)


def move(memory: Memory, records: list[Record], homes: dict[str, str], store: str) -> Done:
    """`homes` has the store that each record is in now, by its id. An undo takes it back there."""

    def undo() -> None:
        for home in dict.fromkeys(homes.values()):
            memory.move(*(id for id in homes if homes[id] == home), store=home)

    return Done(f"Moved {named(records)} to {store}", undo, memory.move(*_ids(records), store=store).warnings)


def accept_edited(memory: Memory, edits: Edits, _overwrite: bool) -> Done:
    ((proposed, fields),) = edits
    (written,) = memory.review.accept(proposed.id, set=fields).records

    def undo() -> None:
        memory.forget(written.id)
        for forerunner in written.superseded:
            memory.restore(forerunner)

    return Done(f"Accepted “{written.title}”", undo if written.created else None)


def keep_revision(memory: Memory, kept: Browsed, sides: list[Browsed]) -> None:
    """Join conflicting revisions into one that says what `kept` does."""
    wanted, bodies = kept.record.as_json(), [side.record.as_json() for side in sides]
    names = {name for body in bodies for name in body | wanted if body.get(name) != wanted.get(name)}
    memory.edit(kept.id, {name: wanted.get(name) for name in names if name not in BOOKKEEPING})


def confirm(memory: Memory, records: list[Record]) -> None:
    for record in records:
        memory.feedback(record.id, "worked")


def erase(memory: Memory, records: list[Record]) -> Done:
    warnings = [warning for record in records for warning in memory.erase(record.id).warnings]
    return Done(f"Erased {counted(len(records), 'record')}", warnings=warnings)


def named(records: list[Record]) -> str:
    """Call one record by the start of its title, and several by their number."""
    if len(records) > 1:
        return counted(len(records), "record")
    title = records[0].headline()
    return f"“{title if len(title) <= _LONGEST_NAME else title[:_LONGEST_NAME] + '…'}”"


def _ids(records: list[Record]) -> list[str]:
    return [record.id for record in records]


@dataclass(eq=False)
class Held:
    """A change that is said to be made, but waits. Meanwhile the rows with its `keys` are hidden."""

    said: str
    carry_out: Callable[[], object]
    keys: set[str]


class UndoStack:
    """Makes changes one after another, and takes them back."""

    def __init__(self) -> None:
        self.held: list[Held] = []
        self._steps: list[Done | Held] = []
        self._turn = asyncio.Lock()

    async def make(self, change: Callable[[], Done]) -> Done:
        async with self._turn:
            done = await asyncio.to_thread(change)
            if done.undo:
                self._steps.append(done)
            return done

    def hold(self, held: Held) -> None:
        self.held.append(held)
        self._steps.append(held)

    async def release(self, held: Held) -> None:
        """Carry out a change that was held back, unless it has been undone."""
        async with self._turn:
            if held in self.held:
                try:
                    await asyncio.to_thread(held.carry_out)
                finally:
                    self.held.remove(held)

    async def undo(self) -> Done:
        """Take back the last change. If the store is busy, the change stays on the stack for another try."""
        async with self._turn:
            if not self._steps:
                return Done("There is nothing to undo")
            step = self._steps.pop()
            if isinstance(step, Held):
                if step not in self.held:
                    return Done(f"Too late to undo: {step.said}")
                self.held.remove(step)
            elif step.undo:
                try:
                    await asyncio.to_thread(step.undo)
                except GoldenfishError as error:
                    if error.code == "busy":
                        self._steps.append(step)
                    raise
            return Done(f"Undone: {step.said}")

    def clear(self) -> None:
        """After an erasure, no undo may write the erased text again."""
        self._steps = [step for step in self._steps if step in self.held]
