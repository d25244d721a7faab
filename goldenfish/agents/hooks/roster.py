"""The harness sessions in this clone, and which Bubble each one has.

The roster has a lock of its own, which nobody holds for more than a moment. So a session gets its agent, and gives it
back, however long the store is locked. A killed harness reports no end, so the roster looks for its process.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain, count
from typing import NamedTuple

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.time import seconds
from goldenfish.core.records.values import Value
from goldenfish.protocol.workspace import Workspace
from goldenfish.store import disk
from goldenfish.store.bubbles import SESSION_AGENT, all_bubbles, bubble_path, is_agent_name, is_hook_agent, read_bubble
from goldenfish.store.folder import Folder
from goldenfish.store.places import MAIN_WORKTREE
from goldenfish.store.state import HOOKS, ROSTER
from goldenfish.store.store import Store

_MOST_REMEMBERED = 100
# Enough for dozens of sessions that start at once on a slow machine, and within every harness's limit for a start.
_LOCK_SECONDS = 5.0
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


class Session(Value):
    agent: str
    # The key of the worktree that it was last seen in, and whose Bubble it has.
    worktree: str = MAIN_WORKTREE
    branch: str = ""
    harness: str = ""
    process: Process | None = None
    # The variable that holds this session's id in the harness's shell.
    variable: str = ""
    started_at: float = 0.0
    seen_at: float = 0.0
    has_ended: bool = False
    # Its own transcript, and how far that and each of its subagents' has been paged in.
    transcript: str = ""
    offsets: dict[str, int] = {}
    # The events just answered, each with the time, where the user's hooks and the project's may both report them.
    answered: dict[str, float] = {}


def read_sessions(folder: Folder) -> dict[str, Session]:
    sessions = folder.document(ROSTER, dict[str, Session]) or {}
    return {id: session for id, session in sessions.items() if is_agent_name(session.agent)}


def agent_of_shell(store: Store, environment: Mapping[str, str]) -> str | None:
    """Find the agent of the session whose shell has this environment. Of nested harnesses, the inner one counts."""
    here = {id: each for id, each in read_sessions(store).items() if each.worktree == store.worktree_key}
    sessions = [session for id, session in here.items() if environment.get(session.variable) == id]
    return max(sessions[::-1], key=lambda session: session.started_at).agent if sessions else None


class Roster:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.sessions = read_sessions(workspace.store)

    @property
    def here(self) -> dict[str, Session]:
        """The sessions of this worktree."""
        return {id: each for id, each in self.sessions.items() if each.worktree == self._workspace.store.worktree_key}

    def busy_agents(self, but: str) -> list[str]:
        """List the agents of the other sessions that have neither ended nor been silent past the lease."""
        lease = self._workspace.config.lease_seconds
        others = [session for id, session in self.here.items() if id != but and not session.has_ended]
        return [session.agent for session in others if self._workspace.now < self._last_sign_of_life(session) + lease]

    def _last_sign_of_life(self, session: Session) -> float:
        with suppress(ValueError):
            bubble = read_bubble(self._workspace.store, bubble_path(session.agent))
            return max(session.seen_at, seconds(bubble.active_at if bubble else None))
        return session.seen_at

    def killed(self, but: str) -> dict[str, Session]:
        """Find the other sessions whose process has gone, though they reported no end."""
        others = {id: each for id, each in self.sessions.items() if id != but and not each.has_ended}
        ours = {id: each for id, each in others.items() if self._workspace.store.answers_for(each.worktree)}
        return {id: each for id, each in ours.items() if each.process and is_gone(each.process)}

    def is_live(self, id: str) -> bool:
        return id in self.sessions and not self.sessions[id].has_ended

    def join(self, id: str, named_agent: str | None) -> Session:
        """Note that a session is alive, and give it an agent. It keeps the one that it had, while that is free."""
        session = self.sessions.pop(id, None) or Session(agent="", has_ended=True)
        if session.worktree != self._workspace.store.worktree_key:  # it has left its Bubble behind
            session.worktree, session.has_ended = self._workspace.store.worktree_key, True
        if named_agent:
            session.agent = named_agent
        elif session.has_ended:
            session.agent = self._free_agent(session.agent, self.busy_agents(id))
            for other in self.here.values():
                if other.agent == session.agent:
                    other.has_ended = True
        if session.has_ended:  # it starts after all that has been seen, even if the clock has been set back
            session.started_at = max([self._workspace.now, *(each.seen_at for each in self.sessions.values())])
        session.seen_at, session.has_ended = self._workspace.now, False
        session.branch = self._workspace.store.branch or ""
        self.sessions[id] = session
        return session

    def _free_agent(self, former: str, busy: list[str]) -> str:
        """Choose its former agent; else one that was left with tasks; else `default`, `session-2`, and so on."""
        left = [bubble.agent for bubble in all_bubbles(self._workspace.store) if bubble.tasks]
        numbered = (f"{SESSION_AGENT}{number}" for number in count(2))
        candidates = chain([former], left, ["default"], numbered)
        return next(name for name in candidates if is_hook_agent(name) and name not in busy)

    def save(self) -> None:
        """The sessions are kept in the order last seen, and past the limit the oldest that have ended go first."""
        surplus = max(0, len(self.sessions) - _MOST_REMEMBERED)
        for id in sorted(self.sessions, key=self.is_live)[:surplus]:
            del self.sessions[id]
        self._workspace.store.put_document(ROSTER, self.sessions)


@contextmanager
def changing_roster(workspace: Workspace) -> Iterator[Roster]:
    """Lock and read the roster, and save it afterwards. In a store that cannot be written, it is only read."""
    with ExitStack() as lock:
        is_locked = False
        with suppress(OSError, GoldenfishError):
            folder = workspace.store.path(HOOKS)
            disk.make_folder(folder)
            lock.enter_context(disk.locked(folder, folder=True, timeout=_LOCK_SECONDS))
            is_locked = True
        roster = Roster(workspace)
        yield roster
        if is_locked:
            with suppress(OSError, GoldenfishError):
                roster.save()


class _Status(NamedTuple):
    parent: int
    started: str
    # The program, and the script if the program is an interpreter.
    names: list[str]


def harness_process(program: str) -> Process | None:
    """Find the ancestor whose name holds `program`, or failing that the nearest that is no mere go-between.

    None where the system will not say. Then only the lease can free a session's agent.
    """
    nearest = None
    id = os.getppid()
    for _ in range(_MOST_ANCESTORS):
        try:
            status = _status(id) if id > 1 else None
        except OSError:
            return None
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
    import subprocess  # heavy, and Linux does without it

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
