"""Redraws the README's picture from the real output of a few commands on the demo's sample. It needs a Unix pty."""

import io
import os
import pty
import re
import shlex
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from goldenfish import Memory

_DOCS = Path(__file__).resolve().parent
_WIDTH = 92
_SHOWN = (
    'fish recall "why were customers charged twice?" -n 1',
    'fish recall "postgres or a document store" -n 1',
    'fish recall --error "connection to server at localhost, port 5432 failed: Connection refused"',
    "fish status",
)


def _on_a_terminal(command: str, folder: str) -> str:
    ours, theirs = pty.openpty()
    arguments = [sys.executable, "-m", "goldenfish", *shlex.split(command)[1:]]
    settings = {**os.environ, "TERM": "xterm", "COLUMNS": str(_WIDTH), "PAGER": "cat"}
    subprocess.run(arguments, cwd=folder, stdout=theirs, env=settings, check=True)
    os.close(theirs)
    output = b""
    with suppress(OSError):
        while chunk := os.read(ours, 65536):
            output += chunk
    return output.decode().replace("\r\n", "\n").replace(folder + "/", "")


def draw() -> None:
    console = Console(record=True, width=_WIDTH + 4, file=io.StringIO())
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(XDG_CONFIG_HOME=folder, XDG_DATA_HOME=folder, GOLDENFISH_LIVE="")  # no other store is drawn
        memory = Memory.init(folder)
        memory.import_file(_DOCS / "examples" / "sample.jsonl")
        goal = memory.tasks.add("Export invoices as YAML", priority=8).id
        first, second, _ = (
            memory.tasks.add(title, parent=goal).id
            for title in ("Agree on the layout", "Write the exporter", "Document it")
        )
        memory.tasks.done(first, result="one file a month")
        memory.tasks.start(second)
        for command in _SHOWN:
            console.print(Text.assemble(("$ ", "green"), (command, "bold")))
            console.print(Text.from_ansi(_on_a_terminal(command, os.path.realpath(folder))))
    picture = console.export_svg(title="goldenfish", theme=MONOKAI).replace("<svg ", '<svg xml:space="preserve" ', 1)
    # The picture must not fetch a font.
    (_DOCS / "images" / "terminal.svg").write_text(
        re.sub(r"@font-face \{.*?\}", "", picture, flags=re.S), encoding="utf-8"
    )


if __name__ == "__main__":
    draw()
