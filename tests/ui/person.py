"""Someone at the keyboard of `fish ui`, who presses keys and reads the screen."""

import asyncio
import functools
import time

from textual.events import Key

from goldenfish.store.state import PROPOSALS
from goldenfish.ui.app import MemoryApp

# Only a test that fails waits this long.
TIMEOUT = 30


def in_a_loop(test):
    """Run an async test."""

    @functools.wraps(test)
    def run(*arguments, **fixtures):
        asyncio.run(test(*arguments, **fixtures))

    return run


class Person:
    def __init__(self, memory, query="", size=(80, 24)):
        self.app = MemoryApp(memory, query)
        self.app.animation_level = "none"
        self._running = self.app.run_test(size=size)

    async def __aenter__(self):
        self.pilot = await self._running.__aenter__()
        await self.press()
        return self

    async def __aexit__(self, *error):
        return await self._running.__aexit__(*error)

    @property
    def lines(self):
        return [strip.text.rstrip() for strip in self.app.screen._compositor.render_strips()]

    @property
    def screen(self):
        return "\n".join(self.lines)

    @property
    def titles(self):
        return [(row.record or row.proposal).headline() for row in self.app.main.pane.list.rows if row.preview]

    async def press(self, *keys):
        """Press keys, and wait until all that they started is done."""
        await self.pilot.press(*keys)
        await self.until(lambda: not (self.app.main.is_changing or self.app.main.pane.is_reading))

    def send(self, *keys):
        """Send keys all at once, as they arrive after a stall."""
        for key in keys:
            self.app.post_message(Key({"/": "slash", " ": "space"}.get(key, key), key if len(key) == 1 else None))

    async def until(self, condition):
        deadline = time.monotonic() + TIMEOUT
        while True:
            await self.pilot.pause(0)
            if condition():
                return
            assert time.monotonic() < deadline, self.screen
            await asyncio.sleep(0.01)

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.screen for text in texts))


def propose(project, *titles):
    evidence = [{"session": "s1", "at": "2026-09-30T10:00:00Z", "quote": "$ make db\n12 passed"}]
    records = [{"id": f"b81d5f0c7a2{at}", "kind": "fix", "title": title} for at, title in enumerate(titles)]
    more = {"evidence": evidence, "expires_at": "2999-01-01T00:00:00Z"}
    project.write(project.state(PROPOSALS), [{"record": each, "lesson": each["id"], **more} for each in records])


def make_rivals(repo):
    """Have two branches change the solution of one fix, and merge them. Gives its id."""
    id = repo.open().learn.fix("No database", solution="Wait").id
    repo.commit()
    for branch, solution in (("left", "Run make db"), ("right", "Start docker")):
        repo.git("checkout", "-qb", branch, "main")
        repo.open().edit(id, {"solution": solution})
        repo.commit()
    repo.git("merge", "-q", "--no-edit", "left")
    return id
