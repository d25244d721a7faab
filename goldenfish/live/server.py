"""One project's keys on the server: greeting it, running its scripts, and encrypting its values.

With a key, the server can neither read a value nor move one to another place.
"""

import os
import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from hashlib import blake2b
from typing import Any

import orjson

from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError, OutdatedError
from goldenfish.core.records.ids import new_id
from goldenfish.core.records.kinds import Record, Snapshot
from goldenfish.core.records.revisions import Revision
from goldenfish.core.records.values import Json
from goldenfish.core.text.fitting import one_line
from goldenfish.live.address import Address
from goldenfish.live.values import LARGEST_BYTES, FullError, Post, not_installed, only_a_reader, text_of

# Encryption makes a value a third longer.
_LARGEST_ENCRYPTED = 2 * LARGEST_BYTES
_LONGEST_CAUSE = 120
_CONFIRMATION_MILLISECONDS = 2000
# The keys that any script may use, with `meta` first. A script is run again for each that others add meanwhile.
_FIXED_KEYS = ("meta", "items", "due", "priority", "filed", "indexes", "lessons", "posted")
_MOST_RUNS = 20
# How the fields of `meta` start that say whose store it is.
_REPOSITORY = "repository:"
_RECORDED_IN_CLEAR = ("harness", "session", "agent", "active_at", "files", "task_ids")


class Server:
    def __init__(self, url: str, caller: Caller, admit: Callable[[set[str]], set[str]]) -> None:
        """`admit` is given the marks of the store's repositories. It raises, or gives those that it should have."""
        self._admit = admit
        self.repositories: set[str] = set()
        self.address = Address(url)
        self.keyring = Keyring(caller.environment)
        try:
            from goldenfish.live.connection import Connection
        except ImportError as error:
            raise not_installed(error.name) from None
        self.connection = Connection(self.address)
        self._caller = caller
        # It differs after the server has been emptied. It is empty itself until a writer has greeted an empty server.
        self.generation = ""
        # The ids of the keys that were rotated out, and whether some values may still be encrypted with one.
        self.retired: list[str] = []
        self.is_rotating = False
        # Why each value was skipped, since the last report.
        self._faults: list[str] = []
        # How many scripts have written.
        self.writes = 0

    def key(self, name: str) -> str:
        return self.address.prefix + name

    def now(self) -> float:
        return self._caller.clock().timestamp()

    def greet(self, *, was_encrypted: bool = False) -> None:
        """Learn the store's generation, and check our keys against it. An empty store is begun with our newest key.

        `was_encrypted` says that the store has been encrypted, so that a caller with no key must send it nothing.
        """
        if was_encrypted and not self.keyring.has_keys:
            raise missing_key()
        is_begun = self._read_meta()
        new = {_REPOSITORY + mark: "" for mark in self._admit(self.repositories) - self.repositories}
        try:
            if not is_begun:
                self.set_meta("", generation=new_id(), key=self.keyring.newest, **new)
            elif new:
                self.set_meta(self.keyring.current, **new)
        except GoldenfishError as error:
            if error.code != "read_only" and not (is_begun and isinstance(error, FullError)):
                raise

    def set_meta(self, if_key: str, **fields: str) -> None:
        self.write("greet", {"if_key": if_key, "fields": fields})
        self._read_meta()

    def _read_meta(self) -> bool:
        """One that is damaged counts as missing."""
        meta = self.key("meta")
        replies = self.connection.send(("HMGET", meta, "generation", "key", "retired", "resealing"), ("HKEYS", meta))
        fields, names = ([None] * 4, []) if "WRONGTYPE" in str(replies[0]) else map(self.connection.checked, replies)
        generation, key, retired, resealing = map(text_of, fields)
        marks = (name.partition(_REPOSITORY)[2] for name in map(text_of, names))
        self.repositories = {*filter(None, marks)}
        if not re.fullmatch(f"[0-9a-fA-F]+ ([0-9a-fA-F]+|{NO_KEY})", f"{generation} {key}"):
            self.generation = ""
            return False
        self.keyring.use(key, meta)
        self.generation, self.retired, self.is_rotating = generation, retired.split(), bool(resealing)
        return True

    def read(self, script: str, request: Json, names: Iterable[str]) -> Any:
        return self._run("EVAL_RO", b"#!lua flags=no-writes\n" + _source(script), request, names)

    def write(self, script: str, request: Json, names: Iterable[str] = (), *, only_frees: bool = False) -> Any:
        """A full server refuses a script that starts with `#!lua`. It lets any other go on once that has written."""
        first_line = b"#!lua flags=allow-oom\n" if only_frees else b"#!lua\n"
        reply = self._run("EVAL", first_line + _source(script), request | {"version": new_id()}, names)
        self.writes += 1
        return reply

    def _run(self, command: str, source: bytes, request: Json, names: Iterable[str]) -> Any:
        """`names` are the keys that the script is known to use, and it asks for any others.

        Raises OutdatedError, with nothing written, if the store is no longer as it was when it was greeted.
        """
        body = orjson.dumps(request | {"generation": self.generation, "key": self.keyring.current})
        keys = [self.key(name).encode() for name in dict.fromkeys((*_FIXED_KEYS, *names))]
        for _ in range(_MOST_RUNS):
            (reply,) = self.connection.send((command, source, len(keys), *keys, body))
            if command == "EVAL" and self.connection.is_forbidden(reply):
                raise only_a_reader()
            match self.connection.checked(reply):
                case [b"undeclared", more]:
                    keys += [self.address.prefix.encode() + name for name in {*more}]
                case [b"outdated"]:
                    break
                case _:
                    return reply
        raise OutdatedError

    def encoded(self, post: Post, name: str) -> str:
        """Every value passes here on its way to the server."""
        if isinstance(post.record, Snapshot) and not self.keyring.has_keys:
            post = Post(Revision.of(_without_dialogue(post.record)), post.sender, post.at)
        return self.keyring.encrypted(post.as_bytes(), self.key(name))

    def decoded(self, value: bytes | None, name: str, belongs: Callable[[Record], bool]) -> Post | None:
        """What the server gives is someone else's input. A value that is not a fitting post is noted and skipped."""
        try:
            if not value or len(value) > _LARGEST_ENCRYPTED:
                raise ValueError("it is empty, or too large")
            post = Post.from_json(orjson.loads(self.keyring.decrypted(value, self.key(name))))
            if not belongs(post.record):
                raise ValueError(f"that {post.record.kind} does not belong where it is")
        except ValueError as error:
            self._faults.append("it is not JSON" if isinstance(error, orjson.JSONDecodeError) else str(error))
            return None
        post.at, post.entry = min(post.at, self.now()), ""
        return post

    def report_faults(self) -> None:
        if faults := self._faults:
            cause = one_line(faults[0])[:_LONGEST_CAUSE]
            self._caller.warn(f"skipped {len(faults):,} of the live store's values as malformed (the first: {cause})")
        self._faults = []

    def is_replicated(self) -> bool:
        """Whether most of the primary and its replicas have what was just written. A lone server is all there is."""
        online = sum("state=online" in value for value in self.info("replication").values())
        needed = (max(online, self.connection.known_replicas) + 1) // 2
        return not needed or self.connection.ask("WAIT", needed, _CONFIRMATION_MILLISECONDS) >= needed

    def info(self, section: str) -> dict[str, str]:
        """Nothing, where the server refuses. INFO is one of the @dangerous commands, which many users are denied."""
        (reply,) = self.connection.send(("INFO", section))
        lines = [] if isinstance(reply, Exception) else text_of(reply).splitlines()
        return {name: value for name, _, value in (line.partition(":") for line in lines)}


def _without_dialogue(snapshot: Snapshot) -> Snapshot:
    """Leave out the text that hooks took from a session with nobody asking.

    A plan, a command and the agent's last word may all repeat what the user said, so only the edited files' names stay.
    """
    recorded = {name: value for name, value in snapshot.recorded.items() if name in _RECORDED_IN_CLEAR}
    snapshot = snapshot.but(recorded=recorded if recorded.get("files") else {})
    tasks = snapshot.bubble.get("tasks", [])
    written = [task for task in tasks if not (task.get("source") or "").startswith("plan:")]
    if written == tasks and (tasks or not snapshot.task_ids):
        return snapshot
    ids, current = [task["id"] for task in written], snapshot.bubble.get("current")
    tree = snapshot.bubble | {"tasks": written, "current": current if current in ids else None}
    return snapshot.but(title=f"Session of {snapshot.agent}", task_ids=ids, bubble=tree)


@cache
def _source(script: str) -> bytes:
    source = b""
    for name in ("common", script):
        with open(os.path.join(os.path.dirname(__file__), "scripts", f"{name}.lua"), "rb") as file:
            source += file.read()
    return source


# Encryption

# What stands for a key's id where nothing is encrypted.
NO_KEY = "none"
_KEY_BYTES, _NONCE_BYTES = 32, 12
_SHORTEST_KEY = 32
_KEY_HINT = "Set GOLDENFISH_LIVE_KEY to the team's key. During a rotation, list both: NEW,OLD."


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
        self.newest = self.current = next(iter(self._keys), NO_KEY)

    @property
    def has_keys(self) -> bool:
        return bool(self._keys)

    def use(self, id: str, meta: str) -> None:
        """Encrypt with the key that the server names in the hash `meta`. Raises `bad_config` if we lack it."""
        if id not in (self._keys or [NO_KEY]):
            raise _wrong_key(id, meta, has_keys=bool(self._keys))
        self.current = id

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

    def is_current(self, value: bytes) -> bool:
        return value.startswith(f"{self.current}.".encode())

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


def _wrong_key(id: str, meta: str, *, has_keys: bool) -> GoldenfishError:
    if id == NO_KEY:
        message = "GOLDENFISH_LIVE_KEY is set, but this project's live store is not encrypted"
        return GoldenfishError(
            "bad_config", message, f"If someone began it without the key, delete {meta} on the server."
        )
    if has_keys:
        return GoldenfishError("bad_config", "GOLDENFISH_LIVE_KEY is the wrong key for the live store", _KEY_HINT)
    return missing_key()


def missing_key() -> GoldenfishError:
    return GoldenfishError("bad_config", "the live store is encrypted, and GOLDENFISH_LIVE_KEY is not set", _KEY_HINT)
