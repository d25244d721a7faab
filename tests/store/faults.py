"""Faults at the calls that change files: a full disk in this process, or SIGKILL in another."""

import errno
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from goldenfish.cli.parsing import parse
from goldenfish.cli.running import run

CALLS = ("write", "fsync", "replace", "unlink")
CAN_FORK = hasattr(os, "fork")
# On Windows, os.kill ends a process just as abruptly, and the signal's number becomes its exit status.
KILL_SIGNAL = signal.SIGKILL if CAN_FORK else signal.SIGTERM
KILLED = -KILL_SIGNAL if CAN_FORK else KILL_SIGNAL


@contextmanager
def fault_at(point, strike):
    """Gives the list of calls made. A write is struck half-way."""
    made = []

    def faulty(name, real):
        def call(*arguments, **options):
            if ".cache" not in str(arguments[0]) or name == "replace":
                made.append(name)
                if len(made) == point:
                    if name == "write":
                        real(arguments[0], arguments[1][: len(arguments[1]) // 2])
                    strike()
            return real(*arguments, **options)

        return call

    with ExitStack() as patches:
        for name in CALLS:
            patches.enter_context(patch.object(os, name, faulty(name, getattr(os, name))))
        yield made


def fill_disk():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def run_command(arguments):
    return run(parse(arguments))


@contextmanager
def killer():
    """Gives `run_killed(point, arguments)`, which runs a command that dies at that call, and gives its exit status."""
    yield _run_killed


def _run_killed(point, arguments):
    command = [__file__, str(point), *arguments]
    if not CAN_FORK:
        return subprocess.call([sys.executable, *command])
    from tests import forking  # this file also runs as a script, which cannot import it

    done = forking.run(f"{__name__}:run_until_killed", command, cwd=".", input=b"", env=dict(os.environ))
    sys.stderr.write(done.stderr.decode(errors="replace"))
    return done.returncode


def run_until_killed():
    point, *arguments = sys.argv[1:]
    with fault_at(int(point), lambda: os.kill(os.getpid(), KILL_SIGNAL)):
        return run_command(arguments)


if __name__ == "__main__":
    sys.exit(run_until_killed())
