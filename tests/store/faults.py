"""Faults at the calls that change files. As a script: `faults.py N ARGUMENT...` runs a command and dies at call N."""

import errno
import os
import signal
import sys
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from goldenfish.cli.fast import parse
from goldenfish.cli.running import run

CALLS = ("write", "fsync", "replace", "unlink")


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


if __name__ == "__main__":
    with fault_at(int(sys.argv[1]), lambda: os.kill(os.getpid(), signal.SIGKILL)):
        sys.exit(run_command(sys.argv[2:]))
