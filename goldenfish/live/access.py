"""What gives access to a live store: its URL, the team's keys, its user's rights, and the marks of a repository.

The URL may hold a password, so no message repeats any of it. With a key, the server can neither read a value nor move
one to another place.
"""

import os
import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Mapping
from hashlib import blake2b
from ipaddress import ip_address
from typing import Any, Literal
from urllib.parse import unquote, urlsplit

from goldenfish.core.errors import GoldenfishError, invalid
from goldenfish.core.records.ids import short_hash
from goldenfish.live.values import not_installed
from goldenfish.store import disk
from goldenfish.store.store import Store

Role = Literal["reader", "writer"]

_SCHEME = r"redis(s?)(?:\+(sentinel|cluster))?"
_PROJECT = r"\w[\w.-]{0,79}"
_TLS_FILES = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_OPTIONS = ("project", "service", "sentinel_username", "sentinel_password", *_TLS_FILES)
_PORT, _SENTINEL_PORT = 6379, 26379
# What Sentinel's own sample config calls the primary.
_USUAL_SERVICE = "mymaster"

# KEYS and SCAN are left out, because they list other projects' keys whatever a user's prefix.
_READING = (
    *("ping", "select", "info", "role", "time", "cluster|slots", "eval_ro", "exists", "type", "pttl"),
    *("hget", "hkeys", "hmget", "smembers", "sismember", "zrange", "zrangebyscore", "zscore", "xrange"),
)
_WRITING = (
    *("eval", "wait", "del", "pexpire", "persist", "hset", "hdel", "sadd", "srem"),
    *("zadd", "zrem", "zcard", "zremrangebyscore", "xadd", "xdel", "xtrim"),
)

# What stands for a key's id where nothing is encrypted.
NO_KEY = "none"
_KEY_BYTES, _NONCE_BYTES = 32, 12
_SHORTEST_KEY = 32
_KEY_HINT = "Set GOLDENFISH_LIVE_KEY to the team's key. During a rotation, list both: NEW,OLD."

_FIRST_COMMIT = "commit-"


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
        # How every key of the project starts. The braces keep them all on one node of a Cluster.
        self.prefix = f"goldenfish:{{{self.project}}}:"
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


def setuser_command(address: Address, name: str, role: Role) -> str:
    """The user has no password yet, and cannot log in until an administrator adds one."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}", name) or name == "default":
        raise invalid(f"name: a user cannot be called {name[:80]!r}", "Use letters, digits and dashes.")
    keys, commands = ("%R~", _READING) if role == "reader" else ("~", _READING + _WRITING)
    return f"ACL SETUSER {name} reset on {keys}{address.prefix}* {' '.join(f'+{command}' for command in commands)}"


def new_key() -> str:
    """By its prefix, redaction knows it wherever it turns up."""
    return f"fishkey_{os.urandom(_KEY_BYTES).hex()}"


class Keyring:
    """The keys in GOLDENFISH_LIVE_KEY, by their ids. Any of them decrypts a value, and `current` encrypts one."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        keys = environment.get("GOLDENFISH_LIVE_KEY", "").replace(",", " ").split()
        if any(len(key) < _SHORTEST_KEY for key in keys):
            message = f"GOLDENFISH_LIVE_KEY holds a key of under {_SHORTEST_KEY} characters"
            raise GoldenfishError("bad_config", message, "`fish live key` makes one.")
        self._keys = {_derived(key, "id")[:4].hex(): key for key in keys}
        self._ciphers = {id: _cipher(_derived(key, "values")) for id, key in self._keys.items()}
        self.has_keys = bool(keys)
        self.newest = self.current = next(iter(self._keys), NO_KEY)

    def use(self, id: str, meta: str) -> None:
        """Encrypt with the key that the server names in the hash `meta`. Raises `bad_config` if we lack it."""
        if id == NO_KEY and self._keys:
            message = "GOLDENFISH_LIVE_KEY is set, but this project's live store is not encrypted"
            hint = f"If someone began it without the key, delete {meta} on the server."
            raise GoldenfishError("bad_config", message, hint)
        if id != NO_KEY and id not in self._keys:
            self.require_keys()
            raise GoldenfishError("bad_config", "GOLDENFISH_LIVE_KEY is the wrong key for the live store", _KEY_HINT)
        self.current = id

    def require_keys(self) -> None:
        if not self._keys:
            message = "the live store is encrypted, and GOLDENFISH_LIVE_KEY is not set"
            raise GoldenfishError("bad_config", message, _KEY_HINT)

    def encrypted(self, value: bytes, key_name: str) -> str:
        if not self._keys:
            return value.decode()
        nonce = os.urandom(_NONCE_BYTES)
        secret = nonce + self._ciphers[self.current].encrypt(nonce, value, key_name.encode())
        return f"{self.current}.{urlsafe_b64encode(secret).decode()}"

    def decrypted(self, value: bytes, key_name: str) -> bytes:
        """Raises ValueError for a value that none of our keys encrypted for this place."""
        if not self._keys:
            return value
        from cryptography.exceptions import InvalidTag

        id, _, text = value.decode().partition(".")
        secret = urlsafe_b64decode(text)
        try:
            return bytes(self._ciphers[id].decrypt(secret[:_NONCE_BYTES], secret[_NONCE_BYTES:], key_name.encode()))
        except (KeyError, InvalidTag):
            raise ValueError("it was not encrypted with a key in GOLDENFISH_LIVE_KEY, or has been changed") from None

    def is_current(self, value: bytes | None) -> bool:
        return (value or b"").startswith(f"{self.current}.".encode())

    def hidden(self, name: str) -> str:
        """What the server sees of a tag or a scope. With no key, it is a hash that anyone can make."""
        secret = _derived(self._keys[self.current], "names") if self._keys else b""
        return blake2b(name.encode(), key=secret, digest_size=12).hexdigest()


def _derived(key: str, purpose: str) -> bytes:
    return blake2b(os.fsencode(key), person=purpose.encode(), digest_size=_KEY_BYTES).digest()


def _cipher(secret: bytes) -> Any:
    try:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM
    except ImportError:
        raise not_installed("cryptography") from None
    return AESGCM(secret)


def marks_of(store: Store, earlier: list[str]) -> set[str]:
    """Hashes of its first commits, of its remotes, which a shallow clone has too, and else of its folder.

    The `earlier` ones stay, and spare a second walk through the history.
    """
    marks = {*earlier}
    if worktree := store.worktree:
        config = (disk.read(os.path.join(worktree.common_dir, "config")) or b"").decode(errors="replace")
        remotes = re.findall(r'(?m)^\[remote .*\n(?:[^[\n].*\n)*?\s*url\s*=\s*"?(.+?)"?\s*$', config)
        marks |= {_mark(store, _without_transport(url)) for url in remotes}
        is_shallow = os.path.exists(os.path.join(worktree.common_dir, "shallow"))
        if not is_shallow and not any(mark.startswith(_FIRST_COMMIT) for mark in marks):
            commits = worktree.ask("rev-list", "--max-parents=0", "--first-parent", "HEAD") or ""
            marks |= {_FIRST_COMMIT + _mark(store, commit) for commit in commits.split()}
    return marks or {mark_as_remote(store)}


def mark_as_remote(store: Store) -> str:
    """The mark that a clone of this very folder has."""
    return _mark(store, _without_transport(store.worktree.common_dir if store.worktree else store.root))


def _mark(store: Store, text: str) -> str:
    """Two stores in one repository are two projects."""
    return short_hash(ascii([text, store.place_in_project if store.worktree else ""]))


def _without_transport(url: str) -> str:
    """git@host:team/shop.git and https://user@host:443/team/shop are one remote."""
    place = re.sub(r"^(\w+://)?([^/]*@)?", "", url.lower())
    return re.sub(r"[/.]*(\.git)?/*$", "", re.sub(r":(\d+/|/)?", "/", place, count=1))
