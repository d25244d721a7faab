"""Faults at the calls that change files: a full disk in this process, or SIGKILL in another."""

import errno
import importlib
import json
import os
import signal
import subprocess
import sys
import traceback
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from goldenfish.cli.fast import parse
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
    """Gives `run_killed(point, arguments)`, which runs a command that dies at that call, and gives its exit status.

    Starting Python costs several times what a command does. So each run is forked from one process, which has loaded
    the product and run none of it. pytest's own process cannot be forked safely, because it has threads.
    """
    if not CAN_FORK:
        yield _run_killed_in_new_process
        return
    with subprocess.Popen([sys.executable, __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

        def run_killed(point, arguments):
            loaded = [name for name in sys.modules if name.startswith("goldenfish.")]
            request = [loaded, os.getcwd(), dict(os.environ), point, arguments]
            server.stdin.write(json.dumps(request).encode() + b"\n")
            server.stdin.flush()
            return int(server.stdout.readline())

        yield run_killed


def _run_killed_in_new_process(point, arguments):
    return subprocess.call([sys.executable, __file__, str(point), *arguments])


def _serve():
    for line in sys.stdin:
        modules, *request = json.loads(line)
        for name in modules:
            importlib.import_module(name)
        child = os.fork()
        if child == 0:
            try:
                os._exit(_run_until_killed(*request))
            except BaseException:
                traceback.print_exc()
                os._exit(1)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


def _run_until_killed(folder, environment, point, arguments):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (sys.stdin, sys.stdout):
        os.dup2(nowhere, stream.fileno())
    with fault_at(point, lambda: os.kill(os.getpid(), KILL_SIGNAL)):
        return run_command(arguments)


if __name__ == "__main__":
    if CAN_FORK:
        _serve()
    else:
        sys.exit(_run_until_killed(os.getcwd(), dict(os.environ), int(sys.argv[1]), sys.argv[2:]))
