"""The one place that starts git, so that it never writes on a read and never reaches a remote, and reads its log."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from goldenfish.core.errors import GoldenfishError

# A partial clone fetches each object that it lacks. Git 2.45 can be told not to, and an older one fails to connect,
# since "none" is no protocol. Either way the command fails, and its caller does without the object.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
# What `parse_log` reads. A commit opens with a slash, as no path does. A later `--format` may add lines to the first.
LOG_FORMAT = "--format=/%H %at %ct %D"
LOG = (
    *("log", "-z", "--root", "--no-relative", "--no-show-signature", "--encoding=UTF-8", LOG_FORMAT),
    *("--decorate=short", "--decorate-refs=refs/none"),  # so that `%D` names no branch
)


class GitFailed(GoldenfishError):
    """`output` is what git printed before it failed."""

    def __init__(self, cause: str, output: bytes = b"") -> None:
        super().__init__("io_error", cause, "Check that `git status` works in this repository.")
        self.output = output


def run_git(
    folder: str,
    arguments: Sequence[str],
    environment: Mapping[str, str],
    timeout: float | None = None,
    feed: bytes = b"",
) -> bytes:
    """Give git's output. Raises `GitFailed`, or TimeoutError after `timeout` seconds."""
    import subprocess  # a brief imports this module, and seldom starts git

    # Without optional locks, `git status` does not rewrite git's index.
    command = ["git", "--no-optional-locks", "-c", "core.quotepath=off", *arguments]
    offline = {**environment, **_OFFLINE}
    try:
        git = subprocess.run(command, cwd=folder, env=offline, input=feed, capture_output=True, timeout=timeout)
    except subprocess.TimeoutExpired:
        raise TimeoutError from None
    except OSError as error:
        raise GitFailed(f"git cannot be run ({error.strerror})") from None
    if git.returncode:
        cause = " ".join(git.stderr.decode(errors="replace").split()).removeprefix("fatal: ")
        raise GitFailed(f"git refuses this repository: {cause}", git.stdout)
    return git.stdout


class Commit(NamedTuple):
    """With no `hash`, it stands for what is not committed yet. The times are in seconds, and 0 where git has none."""

    hash: str
    authored: float
    committed: float
    paths: list[str]
    # Whether it is a shallow clone's oldest. Git has no parent to compare that with, and lists every file as changed.
    is_shallow: bool = False
    # The further lines that the format asked for.
    text: bytes = b""


def parse_log(output: bytes) -> list[Commit]:
    commits = []
    for token in output.split(b"\0"):
        if token.startswith(b"/"):
            first, _, text = token[1:].partition(b"\n")
            hash, authored, committed, marks = os.fsdecode(first).split(" ", 3)
            commits.append(Commit(hash, int(authored or 0), int(committed or 0), [], "grafted" in marks, text))
        elif commits and (path := token.lstrip(b"\n")):
            commits[-1].paths.append(os.fsdecode(path))
    return commits
