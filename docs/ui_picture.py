"""Redraws the README's picture of `fish ui`, on the demo's sample."""

import asyncio
import os
import re
import tempfile
from pathlib import Path

from goldenfish import Memory
from goldenfish.ui.app import MemoryApp

_DOCS = Path(__file__).resolve().parent
_SIZE = (92, 24)


async def _screenshot(memory: Memory) -> str:
    app = MemoryApp(memory)
    async with app.run_test(size=_SIZE) as pilot:
        while app.main.pane.is_behind:
            await pilot.pause()
        await pilot.press("enter", *["down"] * 4)
        await pilot.pause()
        return app.export_screenshot()


def draw() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(XDG_CONFIG_HOME=folder, XDG_DATA_HOME=folder, GOLDENFISH_LIVE="")  # no other store is drawn
        memory = Memory.init(folder)
        memory.import_file(_DOCS / "examples" / "sample.jsonl")
        fix = memory.recall("charged twice").hits[0].id
        memory.edit(fix, {"solution": "Store the event id in `seen_events`, and ignore repeats."})
        memory.feedback(fix, "worked")
        picture = asyncio.run(_screenshot(memory)).replace("<svg ", '<svg xml:space="preserve" ', 1)
    # Rich takes a Japanese character to be one column wide, which would squeeze it.
    picture = re.sub(r' textLength="[\d.]+"(?=[^<]*[\u3040-\u9fff])', "", picture)
    # The picture must not fetch a font.
    (_DOCS / "images" / "ui.svg").write_text(re.sub(r"@font-face \{.*?\}", "", picture, flags=re.S), encoding="utf-8")


if __name__ == "__main__":
    draw()
