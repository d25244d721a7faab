"""Telling whether a harness's process is still there, since a harness that is killed reports no end."""

import os
from typing import NamedTuple

from goldenfish.records.values import Value

# These stand between a harness and its hook, and last no longer than the hook does.
_GO_BETWEENS = frozenset(
    ("sh", "bash", "dash", "zsh", "fish", "pwsh", "git", "env", "timeout", "uv", "uvx", "pipx", "poetry", "goldenfish")
)
_MOST_ANCESTORS = 12
_PS_SECONDS = 2
_WORDS_IN_A_DATE = 5


class Process(Value):
    """A number is used again, so `started` is part of a process's name. `host` is where the number means something."""

    id: int
    started: str
    host: str


class _Status(NamedTuple):
    parent: int
    started: str
    # The program, and the script if the program is an interpreter.
    names: list[str]


def harness_process(program: str) -> Process | None:
    """Find the ancestor whose name holds `program`, or failing that the nearest that is no mere go-between.

    None where the system will not say. Then only the lease can free a session's agent.
    """
    try:
        return _harness_process(program)
    except OSError:
        return None


def _harness_process(program: str) -> Process | None:
    nearest = None
    id = os.getppid()
    for _ in range(_MOST_ANCESTORS):
        status = _status(id) if id > 1 else None
        if not status or not status.names:
            break
        process = Process(id=id, started=status.started, host=_host())
        if status.names[0] not in _GO_BETWEENS:
            if any(program in name.lower() for name in status.names):
                return process
            nearest = nearest or process
        id = status.parent
    return nearest


def is_gone(process: Process) -> bool:
    """A process in another container, or on another machine that shares the folder, is never known to be gone."""
    if process.host != _host():
        return False
    try:
        status = _status(process.id)
    except OSError:
        return False
    return status is None or status.started != process.started


def _host() -> str:
    if os.name != "posix":
        return ""
    namespace = "/proc/self/ns/pid"
    return f"{os.uname().nodename} {os.readlink(namespace) if os.path.islink(namespace) else ''}"


def _status(id: int) -> _Status | None:
    """None where there is no such living process, and on Windows. Raises OSError where the system will not say."""
    if os.path.exists("/proc/self/stat"):
        return _status_from_proc(id)
    return _status_from_ps(id) if os.name == "posix" else None


def _status_from_proc(id: int) -> _Status | None:
    try:
        with open(f"/proc/{id}/stat", "rb") as stat, open(f"/proc/{id}/cmdline", "rb") as command:
            fields = stat.read().rpartition(b")")[2].decode().split()
            words = os.fsdecode(command.read()).split("\0")
    except (FileNotFoundError, ProcessLookupError):
        return None
    state, parent, started = fields[0], fields[1], fields[19]
    return None if state == "Z" else _Status(int(parent), started, _names(words))


def _status_from_ps(id: int) -> _Status | None:
    import subprocess

    command = ["/bin/ps", "-o", "state=,ppid=,lstart=,command=", "-p", str(id)]
    try:
        listing = subprocess.run(command, capture_output=True, timeout=_PS_SECONDS, env={"TZ": "UTC"}).stdout
    except subprocess.TimeoutExpired:
        raise TimeoutError("ps did not answer") from None
    if not listing.strip() or listing.lstrip().startswith(b"Z"):
        return None
    _, parent, *rest = os.fsdecode(listing).split()
    return _Status(int(parent), " ".join(rest[:_WORDS_IN_A_DATE]), _names(rest[_WORDS_IN_A_DATE:]))


def _names(words: list[str]) -> list[str]:
    names = [os.path.basename(word).lstrip("-") for word in words[:1]]
    if names and names[0].startswith(("node", "bun")):
        names += [os.path.basename(word) for word in words[1:] if not word.startswith("-")][:1]
    return names
