"""The one place that starts git, so that it never writes on a read and never reaches a remote."""

import subprocess
from collections.abc import Mapping, Sequence

from goldenfish.core.errors import GoldenfishError

# A partial clone fetches each object that it lacks. Git 2.45 can be told not to, and an older one fails to connect,
# since "none" is no protocol. Either way the command fails, and its caller does without the object.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
# For `git log`. They make `%D` say "grafted" of a shallow clone's oldest commit, and nothing of any other. Git lists
# every file as changed by that commit, because it has no parent to compare with.
MARK_SHALLOW = ("--decorate=short", "--decorate-refs=refs/none")
SHALLOW = "grafted"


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
    # Without optional locks, `git status` does not rewrite git's index.
    command, pipe = ["git", "--no-optional-locks", "-c", "core.quotepath=off", *arguments], subprocess.PIPE
    try:
        git = subprocess.Popen(
            command, cwd=folder, env={**environment, **_OFFLINE}, stdin=pipe, stdout=pipe, stderr=pipe
        )
    except OSError as error:
        raise GitFailed(f"git cannot be run ({error.strerror})") from None
    with git:
        try:
            output, complaint = git.communicate(feed, timeout)
        except subprocess.TimeoutExpired:
            git.kill()
            raise TimeoutError from None
    if git.returncode:
        cause = " ".join(complaint.decode(errors="replace").split()).removeprefix("fatal: ")
        raise GitFailed(f"git refuses this repository: {cause}", output)
    return output
