"""One project's keys on the server: greeting it, running its scripts, and sealing and opening its values."""

import os
import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import orjson

from goldenfish.caller import Caller
from goldenfish.errors import GoldenfishError, OutdatedError
from goldenfish.live.address import Address
from goldenfish.live.connection import Connection, is_forbidden
from goldenfish.live.failures import FullError, only_a_reader
from goldenfish.live.items import text_of
from goldenfish.live.posts import LARGEST_BYTES, Post
from goldenfish.live.sealing import NO_KEY, Sealer, missing_key
from goldenfish.records.ids import new_id
from goldenfish.records.kinds import Record, Snapshot
from goldenfish.records.revisions import Revision
from goldenfish.records.values import Json
from goldenfish.text.printable import one_line

# Sealing makes a value a third longer.
_LARGEST_SEALED = 2 * LARGEST_BYTES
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
        is_begun = self._read_meta()
        new = {_REPOSITORY + mark: "" for mark in self._admit(self.repositories) - self.repositories}
        try:
            if not is_begun:
                self.set_meta("", generation=new_id(), key=self.sealer.newest, **new)
            elif new:
                self.set_meta(self.sealer.current, **new)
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
        self.sealer.use(key, meta)
        self.generation, self.retired, self.is_resealing = generation, retired.split(), bool(resealing)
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
        body = orjson.dumps(request | {"generation": self.generation, "key": self.sealer.current})
        keys = [self.key(name).encode() for name in dict.fromkeys((*_FIXED_KEYS, *names))]
        for _ in range(_MOST_RUNS):
            (reply,) = self.connection.send((command, source, len(keys), *keys, body))
            if command == "EVAL" and is_forbidden(reply):
                raise only_a_reader()
            match self.connection.checked(reply):
                case [b"undeclared", more]:
                    keys += [self.address.prefix.encode() + name for name in {*more}]
                case [b"outdated"]:
                    break
                case _:
                    return reply
        raise OutdatedError

    def sealed(self, post: Post, name: str) -> str:
        """Every value passes here on its way to the server."""
        if isinstance(post.record, Snapshot) and not self.sealer.has_keys:
            post = Post(Revision.of(_without_dialogue(post.record)), post.sender, post.at)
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
