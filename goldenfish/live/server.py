"""One project's keys on the server: greeting it, running its scripts, and sealing and opening its values."""

import os
import re
from collections.abc import Callable
from functools import cache
from typing import Any

import orjson

from goldenfish.caller import Caller
from goldenfish.errors import GoldenfishError, OutdatedError
from goldenfish.live.address import Address
from goldenfish.live.connection import Connection, is_forbidden
from goldenfish.live.failures import only_a_reader
from goldenfish.live.items import text_of
from goldenfish.live.posts import LARGEST_BYTES, Post
from goldenfish.live.sealing import NO_KEY, Sealer, missing_key
from goldenfish.records.ids import new_id
from goldenfish.records.kinds import Record
from goldenfish.records.values import Json
from goldenfish.text.printable import one_line

# Sealing makes a value a third longer.
_LARGEST_SEALED = 2 * LARGEST_BYTES
_LONGEST_CAUSE = 120
_CONFIRMATION_MILLISECONDS = 2000


class Server:
    def __init__(self, url: str, caller: Caller) -> None:
        self.address = Address(url)
        self.sealer = Sealer(caller.environment)
        self.connection = Connection(self.address)
        self._caller = caller
        # It differs after the server has been emptied. It is empty itself until a writer has greeted an empty server.
        self.generation = ""
        # The ids of the keys that were rotated out, and whether some values may still be sealed with one.
        self.retired: list[str] = []
        self.is_resealing = False
        # Why each value was skipped, since the last report.
        self._faults: list[str] = []
        # How many scripts have written.
        self.writes = 0

    def key(self, name: str) -> str:
        return self.address.prefix + name

    def now(self) -> float:
        return self._caller.clock().timestamp()

    def greet(self, *, was_sealed: bool = False) -> None:
        """Learn the store's generation, and check our keys against it. An empty store is begun with our newest key.

        `was_sealed` says that the store has been encrypted, so that a caller with no key must send it nothing.
        """
        if was_sealed and not self.sealer.has_keys:
            raise missing_key()
        if self._read_meta():
            return
        try:
            self.set_meta("", generation=new_id(), key=self.sealer.newest)
        except GoldenfishError as error:
            if error.code != "read_only":
                raise

    def set_meta(self, if_key: str, **fields: str) -> None:
        self.write("greet", {"if_key": if_key, "fields": fields})
        self._read_meta()

    def _read_meta(self) -> bool:
        """One that is damaged counts as missing."""
        (reply,) = self.connection.send(("HMGET", self.key("meta"), "generation", "key", "retired", "resealing"))
        fields = [None] * 4 if "WRONGTYPE" in str(reply) else self.connection.checked(reply)
        generation, key, retired, resealing = map(text_of, fields)
        if not re.fullmatch(f"[0-9a-fA-F]+ ([0-9a-fA-F]+|{NO_KEY})", f"{generation} {key}"):
            self.generation = ""
            return False
        self.sealer.use(key, self.key("meta"))
        self.generation, self.retired, self.is_resealing = generation, retired.split(), bool(resealing)
        return True

    def read(self, script: str, request: Json) -> Any:
        """Raises OutdatedError if the store is no longer as it was when it was greeted."""
        request = {**request, "generation": self.generation, "key": self.sealer.current}
        reply = self.connection.ask("EVAL_RO", _source(script), 1, self.key("meta"), orjson.dumps(request))
        if reply == [b"outdated"]:
            raise OutdatedError
        return reply

    def write(self, script: str, request: Json) -> Any:
        """Raises OutdatedError, with nothing written, if the store is no longer as it was when it was greeted."""
        request = {**request, "generation": self.generation, "key": self.sealer.current, "version": new_id()}
        (reply,) = self.connection.send(("EVAL", _source(script), 1, self.key("meta"), orjson.dumps(request)))
        if is_forbidden(reply):
            raise only_a_reader()
        if self.connection.checked(reply) == [b"outdated"]:
            raise OutdatedError
        self.writes += 1
        return reply

    def sealed(self, post: Post, name: str) -> str:
        return self.sealer.sealed(post.as_bytes(), self.key(name))

    def opened(self, value: bytes | None, name: str, belongs: Callable[[Record], bool]) -> Post | None:
        """What the server gives is someone else's input. A value that is not a fitting post is noted and skipped."""
        try:
            if not value or len(value) > _LARGEST_SEALED:
                raise ValueError("it is empty, or too large")
            post = Post.from_json(orjson.loads(self.sealer.opened(value, self.key(name))))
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
        lines = (line.partition(":") for line in text_of(self.connection.ask("INFO", section)).splitlines())
        return {name: value for name, _, value in lines}


@cache
def _source(script: str) -> bytes:
    source = b""
    for name in ("common", script):
        with open(os.path.join(os.path.dirname(__file__), "scripts", f"{name}.lua"), "rb") as file:
            source += file.read()
    return source
