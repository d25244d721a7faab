"""Making text from a session fit to keep: no secret, no path of this machine's, and no endless log."""

import os
import re

from goldenfish.tank import Tank
from goldenfish.text.failures.excerpt import excerpt
from goldenfish.text.trimming import trimmed

# In characters.
_LONGEST_LOG = 6000
_SOMEONES_HOME = r"(?<![\w.~/-])(?:/Users|/home|[A-Z]:\\Users)[/\\][^/\\\s'\"]+(?=[/\\])"


class Portable:
    def __init__(self, tank: Tank, worktree: str | None = None) -> None:
        """`worktree` is the root of the one in which the session ran, if that was another."""
        self._redact = tank.redactor(for_dialogue=True)
        self._project = worktree or tank.store.project

    def text(self, text: str) -> str:
        """A path in the project starts from its root, and one in a home folder from `~`."""
        text = self._redact("text", text)
        if os.path.dirname(self._project) != self._project:
            inside = rf"(?<![\w.~/-]){re.escape(self._project)}(?:([/\\])|(?![\w.-]))"
            text = re.sub(inside, lambda found: "" if found[1] else ".", text)
        return re.sub(_SOMEONES_HOME, "~", text)

    def log(self, log: str) -> str:
        """Of a long log, this keeps the two ends of the lines that are worth reading."""
        if len(log) > _LONGEST_LOG:
            # `trimmed` drops a private key whole, while an excerpt could keep a part that is no longer known as one.
            worth_reading = log if "PRIVATE KEY" in log else "\n".join(excerpt(log))
            log = trimmed(worth_reading, _LONGEST_LOG)
        return self.text(log)
