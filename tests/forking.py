"""Running the product in a process of its own, without the cost of starting Python and importing it.

Each run is forked from one server, which has loaded the product and run none of it. pytest's own process cannot be
forked safely, because it has threads.
"""

import atexit
import gc
import json
import os
import pkgutil
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from functools import cache
from pathlib import Path

import goldenfish

# Python reads these as it starts, so a fork cannot be given other values.
_READ_AT_START = ("PYTHON", "LANG", "LC_")
# These load large libraries that few runs need, and that would make every fork slower.
_NOT_LOADED = {"__main__", "ui", "embeddings", "encoder"}
_STREAMS = ("stdin", "stdout", "stderr")
# The server starts with these variables, which are noted before any test changes them.
ENVIRONMENT = {}


def can_fork(environment):
    """The server runs one thing at a time, so a test's other threads start processes of their own."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    return hasattr(os, "fork") and is_main_thread and _at_start(environment) == _at_start(ENVIRONMENT)


def _at_start(environment):
    return {name: value for name, value in environment.items() if name.startswith(_READ_AT_START)}


def run(entry_point, command, *, cwd, input, env):
    """As `subprocess.run` with its output captured, where the program is a `MODULE:FUNCTION`."""
    server = _server()
    umask = os.umask(0o022)
    os.umask(umask)
    with tempfile.TemporaryDirectory() as streams:
        stdin, stdout, stderr = (Path(streams, name) for name in _STREAMS)
        stdin.write_bytes(input)
        print(json.dumps([entry_point, command, os.path.abspath(cwd), env, umask, streams]), file=server.stdin)
        server.stdin.flush()
        status = int(server.stdout.readline())
        return subprocess.CompletedProcess(command, status, stdout.read_bytes(), stderr.read_bytes())


@cache
def _server():
    server = subprocess.Popen(
        [sys.executable, "-m", __name__],
        cwd=Path(__file__).parent.parent,
        env=ENVIRONMENT,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    atexit.register(server.communicate)
    return server


def _serve():
    for module in pkgutil.walk_packages(goldenfish.__path__, "goldenfish."):
        if _NOT_LOADED.isdisjoint(module.name.split(".")):
            __import__(module.name)
    gc.freeze()
    # `sys.stdin` and `sys.stdout` stay untouched, for the forks.
    with open(0, closefd=False) as requests:
        for line in requests:
            entry_point, *request = json.loads(line)
            function = pkgutil.resolve_name(entry_point)
            if (child := os.fork()) == 0:
                _become(function, *request)
            os.write(1, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def _become(function, command, folder, environment, umask, streams):
    """This never returns to the server's loop."""
    status = 1
    try:
        for number, name in enumerate(_STREAMS):
            os.dup2(os.open(os.path.join(streams, name), os.O_RDWR | os.O_CREAT), number)
        os.chdir(folder)
        os.umask(umask)
        os.environ.clear()
        os.environ.update(environment)
        time.tzset()
        sys.argv = command
        status = function() or 0
    except SystemExit as leaving:
        status = leaving.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        try:
            sys.stdout.flush()
        finally:
            os._exit(status)


if __name__ == "__main__":
    _serve()
