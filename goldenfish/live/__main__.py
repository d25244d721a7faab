"""The one-off process that syncs for a hook, or for a command that could not wait. It exits when that is done."""

import sys

from goldenfish.core.caller import Caller
from goldenfish.live.client import Live
from goldenfish.live.opening import open_live_store
from goldenfish.protocol.workspace import Workspace

if __name__ == "__main__":
    workspace = Workspace(Caller(sys.argv[1], sys.argv[2]), open_live_store=open_live_store)
    if isinstance(workspace.live, Live):
        workspace.live.try_to_sync(workspace, None, "everyone")
        _ = workspace.live_shards  # this indexes what has arrived, for which a hook may have no time
