"""Running `GOLDENFISH_EXTRACTOR`: the user's own command, or the preset for a harness."""

import math
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from goldenfish.caller import Caller
from goldenfish.capture.extractor.prompt import ROLE
from goldenfish.errors import invalid
from goldenfish.harnesses import NAMES, harness_named
from goldenfish.harnesses.harness import Headless
from goldenfish.store.piping import pipe_through

_DEFAULT_SECONDS = 120.0

# It takes a prompt and gives the answer, or raises OSError or ValueError.
Ask = Callable[[str], str]


@contextmanager
def extractor_of(caller: Caller) -> Iterator[Ask | None]:
    """Give the way to ask the caller's extractor, or None if there is none."""
    named = caller.environment.get("GOLDENFISH_EXTRACTOR", "").strip()
    if not named:
        yield None
    elif named in NAMES:
        with tempfile.TemporaryDirectory(prefix="goldenfish-extractor-", ignore_cleanup_errors=True) as folder:
            yield _Preset(named, caller, folder)
    else:
        yield partial(
            pipe_through, named, environment=caller.environment, seconds=_seconds(caller), folder=caller.folder
        )


def _seconds(caller: Caller) -> float:
    given = caller.environment.get("GOLDENFISH_EXTRACTOR_TIMEOUT") or _DEFAULT_SECONDS
    try:
        seconds = float(given)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise invalid(f"GOLDENFISH_EXTRACTOR_TIMEOUT: {given!r} is not a number of seconds above 0", "Try 120.")
    return seconds


class _Preset:
    """Runs a harness in an empty folder, where it finds no project's hooks or instructions, and no store."""

    def __init__(self, name: str, caller: Caller, folder: str) -> None:
        self._harness = harness_named(name)
        self._caller = caller
        self._folder = folder
        self._seconds = _seconds(caller)

    def __call__(self, prompt: str) -> str:
        caller, folder = self._caller, self._folder
        headless = self._harness.headless(ROLE, folder, self._harness.user_folder(caller.home, caller.environment))
        if not headless:
            raise ValueError(f"there is no preset for {self._harness.name}; give a shell command")
        name, *arguments = headless.command
        program = shutil.which(name, path=caller.environment.get("PATH", os.defpath))
        if not program:
            raise ValueError(f"`{name}` is not on PATH")
        self._write_files(headless)
        environment = {**caller.environment, **headless.variables, "PWD": folder, "GOLDENFISH_DIR": folder}
        # A harness attaches the file that `@path` names. Any `@` here is in a JSON string, which may spell it thus.
        text = prompt.replace("@", "\\u0040")
        return pipe_through([os.path.abspath(program), *arguments], text, environment, self._seconds, folder)

    def _write_files(self, headless: Headless) -> None:
        for name, content in headless.files.items():
            path = os.path.join(self._folder, name)
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "w", encoding="utf-8") as file:
                file.write(content)
