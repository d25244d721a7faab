"""Readers and writers in processes of their own. Run as a program, this is one of them."""

import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager

from goldenfish import Memory
from goldenfish.store import disk

_WRITES = 12


@contextmanager
def process(role, project, *arguments):
    """Start a member of the crowd, and wait until it is at work. It ends when its standard input does."""
    command = [sys.executable, "-P", __file__, role, project.path, *arguments]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, text=True) as member:
        greeting = member.stdout.readline()
        assert greeting == "ready\n", greeting + member.communicate()[0]
        yield member


def finish(member):
    """Give the words that it printed."""
    output = member.communicate()[0]
    assert member.returncode == 0, output
    return output.split()


@contextmanager
def readers(project):
    """Two processes read all the while, one by the index and one without. Each fails if it misses a walrus."""
    with ExitStack() as stack:
        members = [stack.enter_context(process("reader", project, way)) for way in ("index", "files")]
        yield
        for member in members:
            (rounds,) = finish(member)
            assert int(rounds) > 1


def _reader(memory, way):
    done = threading.Event()
    seen, rounds = set(), 0
    while not done.is_set():
        hits = memory.recall("walrus", limit=1000, no_index=way == "files").hits
        now = {hit.id for hit in hits}
        assert (seen - now, len(hits), memory.warnings) == (set(), len(now), [])
        memory.status()
        seen, rounds = now, rounds + 1
        if rounds == 1:
            print("ready", flush=True)
            # Only now, since on Windows a thread that waits on standard input holds up the loading of libraries.
            threading.Thread(target=lambda: (sys.stdin.read(), done.set()), daemon=True).start()
    print(rounds)


def _writer(memory, name):
    """Appends to a log, and rewrites of the decision log and the backlog, in turn."""
    disk.LOCK_SECONDS = 600  # the lock keeps no queue, so on a slow machine one writer may wait for all the others
    print("ready", flush=True)
    sys.stdin.readline()
    for number in range(_WRITES // 3):
        text = f"walrus {name} {number}"
        print(memory.learn.fact(text).id, memory.learn.decision(text).id, memory.tasks.add(text, backlog=True).id)


def _idler(memory):
    """Like an MCP server between two calls."""
    memory.recall("walrus")
    memory.learn.fact("An idle walrus")
    memory.brief()
    print("ready", flush=True)
    sys.stdin.read()


def _index_holder(memory):
    """Like a reader that is stuck in the middle of a command."""
    from goldenfish.core.caller import Caller
    from goldenfish.protocol.workspace import Workspace

    workspace = Workspace(Caller(sys.argv[2]))
    assert workspace.stored.own.index_fault is None
    print("ready", flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    role, folder, *rest = sys.argv[1:]
    roles = {"reader": _reader, "writer": _writer, "idler": _idler, "index holder": _index_holder}
    roles[role](Memory.open(folder), *rest)
