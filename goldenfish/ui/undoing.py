"""Making changes one after another, and taking them back.

Some changes have no inverse, such as rejecting a proposal. Those are held back for a while, and undoing one drops it.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from goldenfish.errors import GoldenfishError
from goldenfish.ui.changes import Done

HOLD_SECONDS = 10.0


@dataclass(eq=False)
class Held:
    """A change that is said to be made, but waits. Meanwhile the rows with its `keys` are hidden."""

    said: str
    carry_out: Callable[[], object]
    keys: set[str] = field(default_factory=set)


class UndoStack:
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
                await self._take_back(step, step.undo)
            return Done(f"Undone: {step.said}")

    async def _take_back(self, step: Done, undo: Callable[[], object]) -> None:
        try:
            await asyncio.to_thread(undo)
        except GoldenfishError as error:
            if error.code == "busy":
                self._steps.append(step)
            raise

    def clear(self) -> None:
        """After an erasure, no undo may write the erased text again."""
        self._steps = [step for step in self._steps if step in self.held]
