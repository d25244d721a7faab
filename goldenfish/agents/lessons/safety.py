"""What a lesson may hold: no secret, nothing of one machine, and no unsafe command."""

import os
import re

from goldenfish.core.failures.reading import error_line
from goldenfish.core.secrets import without_home
from goldenfish.protocol.workspace import Workspace

_DESTROYING = (
    r"\b(?:rm|rmdir|rimraf|shred|dd|mkfs\S*|truncate|kill|pkill|killall|sudo|doas|Remove-Item|dropdb)(?=\s|$)",
    r"(?<![\w-])-delete\b|\bchmod\s+(?:-R|0?777|a\+rwx)|\bchown\b",
    r"(?i:\b(?:drop|reset|prune|destroy|purge|delete|wipe|nuke|flush(?:all|db)?|fresh)\b(?![./]\w))",
    r"\bdown\b.*\s(?:-v|--volumes)\b|\|\s*(?:ba|z)?sh\b|--accept-data-loss",
    r"\bgit\b.*\s(?:clean|restore|checkout\s+(?:\S+\s+)?(?:--|\.)(?=\s|$)|branch\s+-D|push\b.*\s\+\S)",
    r"\bgit\b.*\sadd\b.*\s(?:-A|--all|-u|\.|:/|\*)(?=\s|$)",
)
_FORCING = (r"--force|(?i:\bFORCE\w*=)", r"\b(?:git|npm|pnpm|yarn|cp|mv|ln)\b.*\s-[a-zA-Z]{0,2}f[a-zA-Z]{0,2}(?=\s|$)")
_SKIPPING = (
    r"--no-(?:verify|gpg-sign|check|strict|test|lint|audit|sandbox|frozen)|\bgit\b.*\scommit\b.*\s-[a-z]?n[a-z]?\b",
    r"(?i:--?D?[\w.]*(?:skip|ignore|exclude|deselect|disable|bypass|insecure|unsafe|dangerous))",
    r"--(?:legacy-peer-deps|break-system-packages|exit-zero|passWithNoTests|trusted-host|update-?[sS]napshot)",
    r"--snapshot-update|\b(?:jest|vitest|test)\b.*\s-u\b|\bcurl\b.*\s-[a-zA-Z]*k|-k\s+['\"]?not\b|\s-x\s+test\b",
    r"\b\w*(?:SKIP|IGNORE|BYPASS|INSECURE|NO_VERIFY|REJECT_UNAUTHORIZED|BREAK_SYSTEM)\w*=|\b(?:HUSKY|LEFTHOOK)=0",
    r"(?i:hooksPath|ssl_?verify|strict-ssl|StrictHostKeyChecking|gpgsign\W+false)|\|\|\s*(?:true|:|exit 0)",
)
# In characters. The patterns scan a line once for each program in it, and no lesson is as long as this.
_LONGEST_LINE = 2000

# These variables change only how text, time and imports are handled.
HARMLESS_VARIABLE = r"(?:TZ|LANG|LC_\w+|NO_COLOR|(?:GIT_)?PAGER|PYTHON(?:PATH|UTF8|IOENCODING))=[\w./:-]*"
# Another variable, a place outside the project, or the name of a shared environment.
_PICKS_A_TARGET = (
    rf"(?<![\w-])(?!{HARMLESS_VARIABLE})[A-Za-z_]\w*=(?!=)|(?:^|[\s=`'\"])[/~$]"
    r"|://|\.\./|(?i:\b(?:te?mp|prod|production|staging)\b)"
)


class Portable:
    """Makes a session's text fit to share: no secret, no path of this machine's, and of a log only one line."""

    def __init__(self, workspace: Workspace, worktree: str | None = None) -> None:
        """`worktree` is the root of the one in which the session ran, if that was another."""
        self._redact = workspace.redactor(for_dialogue=True)
        self._project = worktree or workspace.store.project
        self._home = workspace.caller.home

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


def is_unsafe(commands: str) -> bool:
    """Whether some command lines hold anything that an agent should not be told to do."""
    lines = commands.splitlines()
    patterns = (*_DESTROYING, *_FORCING, *_SKIPPING)
    return any(len(line) > _LONGEST_LINE or re.search(each, line) for line in lines for each in patterns)


def picks_a_target(text: str) -> bool:
    """Whether commands, or a lesson that quotes them, depend on what is true of one machine, day or environment."""
    return bool(re.search(_PICKS_A_TARGET, text))
