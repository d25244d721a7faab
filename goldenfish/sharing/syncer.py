"""The one-off process that syncs for a hook, or for a command that could not wait. It exits when that is done."""

import sys

from goldenfish.caller import Caller
from goldenfish.sharing.timing import try_to_sync
from goldenfish.tank import Tank


def main(root: str, agent: str) -> None:
    tank = Tank(Caller(root, agent))
    if tank.live:
        try_to_sync(tank, tank.live, None, "everyone")


if __name__ == "__main__":
    main(*sys.argv[1:])
