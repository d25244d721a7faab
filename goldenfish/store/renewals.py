"""When each agent's leases in the live store next need renewing, in a form that a quiet hook can afford to read.

An agent may call tools for hours within one turn, and never call goldenfish. Its hooks are then its only sign of life.
Each agent that holds a task has an empty file here, whose modification time is when it is due.
"""

import os
import time
import zlib
from collections.abc import Mapping
from contextlib import suppress

RENEWALS = ".cache/live-renewals"
# A renewal that fails is not begun again sooner than this.
_RETRY_SECONDS = 60


def _path(root: str, agent: str) -> str:
    return os.path.join(root, RENEWALS, f"{zlib.crc32(agent.encode(errors='replace')):08x}")


def plan_renewal(root: str, agent: str, seconds: float | None) -> None:
    """Say in how many seconds it is due. With None, the agent holds nothing."""
    path = _path(root, agent)
    with suppress(OSError):
        if os.path.islink(os.path.dirname(path)):
            return
        if os.path.lexists(path):
            os.unlink(path)
        if seconds is not None:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o666))
            os.utime(path, (time.time() + seconds,) * 2)


def renew_if_due(root: str, agent: str, environment: Mapping[str, str]) -> None:
    """Leave the renewal to a process of its own, so that the hook does not wait."""
    with suppress(OSError):
        if os.lstat(_path(root, agent)).st_mtime <= time.time():
            plan_renewal(root, agent, _RETRY_SECONDS)
            start_sync(root, agent, environment)


def start_sync(root: str, agent: str, environment: Mapping[str, str]) -> None:
    from goldenfish.core.processes import start_detached

    start_detached("goldenfish.agents.hooks.worker", root, agent, environment=environment)
