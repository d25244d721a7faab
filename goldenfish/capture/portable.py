"""Making text from a session fit to share: no secret, no path of this machine's, and of a log only one line."""

import os
import re

from goldenfish.tank import Tank
from goldenfish.text.failures.telling import error_line
from goldenfish.text.secrets.private import without_home


class Portable:
    def __init__(self, tank: Tank, worktree: str | None = None) -> None:
        """`worktree` is the root of the one in which the session ran, if that was another."""
        self._redact = tank.redactor(for_dialogue=True)
        self._project = worktree or tank.store.project
        self._home = tank.caller.home

    def text(self, text: str) -> str:
        """A path in the project starts from its root, and one in a home folder from `~`."""
        text = self._redact("text", text)
        if os.path.dirname(self._project) != self._project:
            inside = rf"(?:file://|(?<![\w.~/-])){re.escape(self._project)}(?:([/\\])|(?![\w.-]))"
            text = re.sub(inside, lambda found: "" if found[1] else ".", text)
        return without_home(text, self._home)

    def error(self, log: str) -> str:
        """Give the line that names a log's failure. The rest of a log may hold anything, such as customers' data."""
        return error_line(log, lambda _, text: self.text(text))
