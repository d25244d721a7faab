"""The live store's URL, and the rights that its user needs. It may hold a password, so no message repeats any of it."""

import re
from ipaddress import ip_address
from typing import Literal
from urllib.parse import unquote, urlsplit

from goldenfish.core.errors import GoldenfishError, invalid

_SCHEME = r"redis(s?)(?:\+(sentinel|cluster))?"
_PROJECT = r"\w[\w.-]{0,79}"
_TLS_FILES = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_OPTIONS = ("project", "service", "sentinel_username", "sentinel_password", *_TLS_FILES)
_PORT, _SENTINEL_PORT = 6379, 26379
# What Sentinel's own sample config calls the primary.
_USUAL_SERVICE = "mymaster"


class Address:
    """`topology` is `standalone`, `sentinel` or `cluster`. Making one raises `bad_config` for a malformed URL."""

    def __init__(self, url: str) -> None:
        try:
            self._read(url.strip())
        except ValueError:
            raise _malformed("cannot be read; write any / ? # or @ in a password as %2F %3F %23 or %40") from None

    def _read(self, url: str) -> None:
        scheme, _, rest = url.partition("://")
        if not (parts := re.fullmatch(_SCHEME, scheme)):
            raise _malformed("must start with redis://, rediss://, redis+sentinel:// or redis+cluster://")
        self.scheme, self.uses_tls, self.topology = scheme, bool(parts[1]), parts[2] or "standalone"
        place, _, query = rest.partition("?")
        authority, _, path = place.partition("/")
        if "@" in path or "@" in query.partition("=")[0]:
            raise ValueError
        login, _, hosts = authority.rpartition("@")
        self.user, _, self.password = map(unquote, login.partition(":"))
        self.hosts = [self._host(each) for each in hosts.split(",")]
        if len(self.hosts) > 1 and self.topology == "standalone":
            raise _malformed("names several hosts, which needs redis+sentinel:// or redis+cluster://")
        options = _options_in(query)
        self.project = options.get("project", "")
        if not re.fullmatch(_PROJECT, self.project):
            raise _malformed("needs ?project=NAME, the same on every machine, in letters, digits and dashes")
        self.sentinel_user = options.get("sentinel_username", "")
        self.sentinel_password = options.get("sentinel_password", "")
        self.tls_files = {name: options[name] for name in _TLS_FILES if name in options}
        if self.tls_files and not self.uses_tls:
            raise _malformed("names a certificate, which needs rediss:// in place of redis://")
        self._read_path([unquote(part) for part in path.split("/") if part], options)

    def _host(self, text: str) -> tuple[str, int]:
        parts = urlsplit(f"//{text}")
        if not parts.hostname:
            raise _malformed("names no host")
        return parts.hostname, parts.port or (_SENTINEL_PORT if self.topology == "sentinel" else _PORT)

    def _read_path(self, parts: list[str], options: dict[str, str]) -> None:
        self.service = options.get("service", _USUAL_SERVICE)
        if self.topology == "sentinel" and parts and not parts[0].isdecimal():
            self.service = parts.pop(0)
        if len(parts) > 1 or not all(part.isdecimal() for part in parts):
            raise _malformed("must have a database's number as its path, or none")
        self.database = int(parts[0]) if parts else 0
        if self.database and self.topology == "cluster":
            raise _malformed("names a database, and a Cluster has only database 0")

    def __str__(self) -> str:
        """The URL with no password."""
        hosts = ",".join(f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for host, port in self.hosts)
        path = f"{self.service}/{self.database}" if self.topology == "sentinel" else self.database
        return f"{self.scheme}://{f'{self.user}@' if self.user else ''}{hosts}/{path}?project={self.project}"

    @property
    def prefix(self) -> str:
        """How every key of the project starts. The braces keep them all on one node of a Cluster."""
        return f"goldenfish:{{{self.project}}}:"

    @property
    def is_exposed(self) -> bool:
        """Whether the traffic leaves this machine with no TLS."""
        return not self.uses_tls and not all(_is_loopback(host) for host, _ in self.hosts)

    def without_passwords(self, text: str) -> str:
        for password in filter(None, (self.password, self.sentinel_password)):
            text = text.replace(password, "…")
        return text


def _options_in(query: str) -> dict[str, str]:
    """A misspelt option is an error, since it may be the one that names a certificate."""
    pairs = (each.partition("=") for each in query.split("&") if each)
    options = {name: unquote(value) for name, _, value in pairs}
    if not options.keys() <= {*_OPTIONS}:
        raise _malformed(f"has an option that is none of {', '.join(_OPTIONS)}")
    return options


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _malformed(cause: str) -> GoldenfishError:
    hint = "Write it as redis://HOST:6379/0?project=NAME, in GOLDENFISH_LIVE or with `fish live connect`."
    return GoldenfishError("bad_config", f"the live store's URL {cause}", hint)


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
