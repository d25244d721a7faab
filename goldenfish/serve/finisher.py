"""The one-off process that a hook leaves behind to empty the spool. Only one runs, and it exits when that is done."""

import sys
import time

from goldenfish.caller import Caller
from goldenfish.errors import GoldenfishError
from goldenfish.live.opening import open_live_store
from goldenfish.session.checkpoint import finish_jobs
from goldenfish.session.spool import waiting_jobs
from goldenfish.store import disk
from goldenfish.store.state import SPOOL
from goldenfish.tank import Tank

# A finisher that is about to exit may have missed the newest job, so the next gives it a moment to go.
_HANDOVER_SECONDS = 1.0
# After this long behind someone's lock, the jobs are left to the next hook or command.
_MOST_SECONDS = 600


def main(root: str, agent: str) -> None:
    """`agent` is the hook's, of whose handoff any live store should then hear."""
    store = Tank(Caller(root)).store
    deadline = time.monotonic() + _MOST_SECONDS
    with disk.locked(store.path(SPOOL), folder=True, patience=_HANDOVER_SECONDS):
        while waiting_jobs(store) and time.monotonic() < deadline:
            try:
                finish_jobs(Tank(Caller(root), open_live_store=open_live_store))
            except GoldenfishError as error:
                if error.code != "busy":
                    raise
    open_live_store(store).sync_in_background(agent)


if __name__ == "__main__":
    main(*sys.argv[1:])
