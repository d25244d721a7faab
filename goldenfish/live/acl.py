"""The rights that a user of the server needs, and no more."""

import re
from typing import Literal

from goldenfish.errors import invalid
from goldenfish.live.address import Address

Role = Literal["reader", "writer"]

# KEYS and SCAN are left out, because they list other projects' keys whatever a user's prefix.
_READING = (
    *("ping", "select", "info", "role", "time", "cluster|slots", "eval_ro", "exists", "type", "pttl"),
    *("hget", "hkeys", "hmget", "smembers", "sismember", "zrange", "zrangebyscore", "zscore", "xrange"),
)
_WRITING = (
    *("eval", "wait", "del", "pexpire", "persist", "hset", "hdel", "sadd", "srem"),
    *("zadd", "zrem", "zcard", "zremrangebyscore", "xadd", "xdel", "xtrim"),
)


def setuser_command(address: Address, name: str, role: Role) -> str:
    """The user has no password yet, and cannot log in until an administrator adds one."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}", name) or name == "default":
        raise invalid(f"name: a user cannot be called {name[:80]!r}", "Use letters, digits and dashes.")
    keys, commands = ("%R~", _READING) if role == "reader" else ("~", _READING + _WRITING)
    return f"ACL SETUSER {name} reset on {keys}{address.prefix}* {' '.join(f'+{command}' for command in commands)}"
