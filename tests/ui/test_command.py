import os
import subprocess

import pytest


def test_outside_a_terminal_it_says_so(project):
    assert "needs a terminal" in project.run("ui", status=1).err


def test_on_a_terminal_it_starts_with_the_query_and_quits(project):
    pty = pytest.importorskip("pty", reason="there is no pseudo-terminal here")
    project.open().learn.fact("Walruses hibernate")
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "80", "LINES": "24"}
    with subprocess.Popen(["goldenfish", "ui", "wal"], cwd=project.path, env=environment, **streams) as child:
        os.close(theirs)
        drawn = b""
        while b"hibernate" not in drawn:
            drawn += os.read(ours, 65536)
        os.write(ours, b"\x03")
        while b"\x1b[?1049l" not in drawn:  # back from the alternate screen
            drawn += os.read(ours, 65536)
    os.close(ours)
    assert child.returncode == 0
