"""The one-off process that syncs for a hook, or for a command that could not wait. It exits when that is done."""

import sys

from goldenfish.caller import Caller
from goldenfish.live.client import Live
from goldenfish.live.opening import open_live_store
from goldenfish.tank import Tank

if __name__ == "__main__":
    tank = Tank(Caller(sys.argv[1], sys.argv[2]), open_live_store=open_live_store)
    if isinstance(tank.live, Live):
        tank.live.try_to_sync(tank, None, "everyone")
        _ = tank.live_shelves  # this indexes what has arrived, for which a hook may have no time
