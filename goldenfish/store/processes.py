"""Starting one of our own modules as a second process."""

import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress

from goldenfish.store import system


def module_command(module: str, *arguments: str) -> list[str] | None:
    """None where Python is embedded, and its "executable" is some other program."""
    if not os.path.basename(sys.executable or "").lower().startswith("python"):
        return None
    # With -P, nothing is imported from the working folder, which may hold a stranger's files.
    return [sys.executable, "-P", "-m", module, *arguments]


def start_detached(module: str, *arguments: str, environment: Mapping[str, str]) -> None:
    """Leave slow work to a process that outlives this one and holds none of its pipes. It may fail to start."""
    if command := module_command(module, *arguments):
        nowhere = subprocess.DEVNULL
        with suppress(OSError):
            subprocess.Popen(command, env=environment, stdin=nowhere, stdout=nowhere, stderr=nowhere, **system.DETACHED)
