"""One connection to the server that is the project's primary, with a limit on how long the caller waits for it."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.crc import key_slot
from redis.exceptions import AuthenticationError, NoPermissionError, OutOfMemoryError, RedisError, ResponseError
from redis.retry import Retry

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.text.fitting import one_line
from goldenfish.live.access import Address
from goldenfish.live.values import FullError, TooSlowError, fields_of, unavailable

Command = Sequence[str | bytes | int]

# How long a caller with no limit of its own waits for one answer.
_ANSWER_SECONDS = 5.0
# One Sentinel or node that is gone must leave time to ask the next.
_DISCOVERY_SECONDS = 1.0
_LONGEST_CAUSE = 200


class Connection:
    """`seconds_left` is how much longer the caller will wait in all. With None, each answer has its own limit."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self.seconds_left: float | None = None
        # How many replicas the Sentinels or the Cluster say that the primary has.
        self.known_replicas = 0
        self._socket: Any = None

    def ask(self, *command: str | bytes | int) -> Any:
        return self.ask_all(command)[0]

    def ask_all(self, *commands: Command) -> list[Any]:
        return [self.checked(reply) for reply in self.send(*commands)]

    def send(self, *commands: Command) -> list[Any]:
        """Give each command's reply, after one round trip. A command that the server refused has an exception."""
        outcome: list[list[Any] | Exception] = []
        socket, self._socket = self._socket, None

        def exchange() -> None:
            nonlocal socket
            try:
                socket = socket or self._connected()
                socket.send_packed_command(socket.pack_commands(commands))
                outcome.append([_reply_from(socket) for _ in commands])
            except Exception as error:
                outcome.append(error)

        # A socket's own limit covers neither the search for a host's name nor an answer that comes in a trickle.
        worker, started = threading.Thread(target=exchange, daemon=True), time.monotonic()
        worker.start()
        worker.join(_ANSWER_SECONDS if self.seconds_left is None else max(0.0, self.seconds_left))
        if self.seconds_left is not None:
            self.seconds_left -= time.monotonic() - started
        if not outcome:
            raise unavailable("it did not answer in time", kind=TooSlowError)
        if isinstance(outcome[0], Exception):
            raise self._translated(outcome[0])
        self._socket = socket
        return outcome[0]

    def checked(self, reply: Any) -> Any:
        if isinstance(reply, Exception):
            raise self._translated(reply)
        return reply

    def is_forbidden(self, reply: object) -> bool:
        return isinstance(reply, NoPermissionError)

    def _translated(self, error: Exception) -> GoldenfishError:
        if isinstance(error, AuthenticationError):
            return unavailable("it refused the user's name or password", "Correct them in the live store's URL.")
        if isinstance(error, OutOfMemoryError):
            hint = "Raise `maxmemory`, and then run `fish live sync`."
            return unavailable("its server is over its maxmemory, and takes no more", hint, FullError)
        if self.is_forbidden(error):
            cause = f"this user has no access to the project {self.address.project}"
            return unavailable(cause, "`fish live acl` prints the rights that a user needs.")
        is_understood = isinstance(error, RedisError | OSError)
        cause = self.address.without_passwords(str(error)) if is_understood else "it does not answer as Redis does"
        return unavailable(one_line(cause)[:_LONGEST_CAUSE].rstrip("."))

    def _connected(self) -> Any:
        if self.address.topology == "sentinel":
            return self._primary_by_sentinel()
        host, port = self._primary_of_slot() if self.address.topology == "cluster" else self.address.hosts[0]
        return self._socket_to(host, port, _ANSWER_SECONDS)

    def _socket_to(self, host: str, port: int, seconds: float, *, is_sentinel: bool = False) -> Any:
        """With no `driver_info`, redis-py spends neither a round trip nor a search of its metadata on a greeting."""
        address = self.address
        if is_sentinel:
            login: dict[str, Any] = {"username": address.sentinel_user, "password": address.sentinel_password}
        else:
            login = {"username": address.user, "password": address.password, "db": address.database}
        waiting = {"socket_timeout": seconds, "socket_connect_timeout": seconds, "retry": Retry(NoBackoff(), 0)}
        kind: Any = redis.SSLConnection if address.uses_tls else redis.Connection
        socket = kind(host=host, port=port, protocol=2, driver_info=None, **login, **waiting, **address.tls_files)
        socket.connect()
        return socket

    def _primary_by_sentinel(self) -> Any:
        """A Sentinel's news may be old, so the server that it names must itself say that it is the primary."""
        for sentinel in self.address.hosts:
            if place := self._primary_named_by(*sentinel):
                try:
                    if _is_primary(socket := self._socket_to(*place, _ANSWER_SECONDS)):
                        return socket
                except AuthenticationError:
                    raise
                except (redis.ConnectionError, redis.TimeoutError):
                    continue
        raise RedisError(f"no Sentinel answered with a working primary called {self.address.service}")

    def _primary_named_by(self, host: str, port: int) -> tuple[str, int] | None:
        with suppress(RedisError):
            sentinel = self._socket_to(host, port, _DISCOVERY_SECONDS, is_sentinel=True)
            if primary := _ask(sentinel, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", self.address.service):
                replicas = _ask(sentinel, "SENTINEL", "REPLICAS", self.address.service)
                self.known_replicas = sum(b"down" not in fields_of(each)[b"flags"] for each in replicas)
                return primary[0].decode(), int(primary[1])
        return None

    def _primary_of_slot(self) -> tuple[str, int]:
        """All the project's keys are in one slot. redis-py's Cluster client would first fetch a list of commands."""
        *others, last = self.address.hosts
        for host, port in others:
            with suppress(redis.ConnectionError, redis.TimeoutError):
                return self._primary_known_to(host, port, _DISCOVERY_SECONDS)
        return self._primary_known_to(*last, _ANSWER_SECONDS)

    def _primary_known_to(self, host: str, port: int, seconds: float) -> tuple[str, int]:
        node, slot = self._socket_to(host, port, seconds), key_slot(self.address.prefix.encode())
        for first, last, primary, *replicas in _ask(node, "CLUSTER", "SLOTS"):
            if first <= slot <= last:
                self.known_replicas = len(replicas)
                return primary[0].decode() if primary[0] else host, primary[1]
        raise RedisError("no node of the Cluster serves the project's slot")


def _is_primary(socket: Any) -> bool:
    """ROLE is one of the @dangerous commands, which many users are denied. Anyone may say HELLO."""
    try:
        return bool(_ask(socket, "ROLE")[0] == b"master")
    except ResponseError:
        return bool(fields_of(_ask(socket, "HELLO", 2))[b"role"] == b"master")


def _ask(socket: Any, *command: str | int) -> Any:
    socket.send_command(*command)
    return socket.read_response()


def _reply_from(socket: Any) -> Any:
    try:
        return socket.read_response()
    except ResponseError as refusal:
        return refusal
