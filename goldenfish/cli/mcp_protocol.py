"""The part of the Model Context Protocol that a server of tools needs: JSON-RPC, one message a line.

The official SDK takes seconds to import, for HTTP and much else that is not used here, and a harness does not wait
that long for a server. The tests talk to this one through the SDK's client.
"""

import inspect
import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any

import orjson
from pydantic import ConfigDict, ValidationError, create_model

from goldenfish.core.errors import GoldenfishError, invalid
from goldenfish.core.records.values import Json
from goldenfish.formats.loose import as_object, as_text

# These begin with `initialize`. In the later one, each request says which version it speaks.
_HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
_STATELESS_VERSION = "2026-07-28"
_VERSION_KEY, _SERVER_KEY = "io.modelcontextprotocol/protocolVersion", "io.modelcontextprotocol/serverInfo"
_CLIENT_KEY = "io.modelcontextprotocol/clientCapabilities"
_PARSE_ERROR, _INVALID_REQUEST, _NO_SUCH_METHOD, _INVALID_PARAMETERS = -32700, -32600, -32601, -32602
_UNSUPPORTED_VERSION = -32022
_CAPABILITIES = {"tools": {"listChanged": False}}
_NOT_TO_BE_CACHED = {"ttlMs": 0, "cacheScope": "private"}


class _ProtocolError(Exception):
    """A fault of the client's. One of the model's, such as a bad argument, is a result that the model can read."""

    def __init__(self, code: int, message: str, **more: Json) -> None:
        self.error = {"code": code, "message": message, **more}

    def response(self, id: Any = None) -> Json:
        return {"jsonrpc": "2.0", "id": id, "error": self.error}


class Tool:
    """A function that a model may call. Its signature gives the schema, and its docstring the description."""

    def __init__(
        self, function: Callable[..., Json], *, is_read_only: bool = False, is_destructive: bool = False
    ) -> None:
        self.name = function.__name__
        self._function = function
        self._hints = {"readOnlyHint": is_read_only, "destructiveHint": is_destructive, "openWorldHint": False}
        fields: dict[str, Any] = {
            name: (parameter.annotation, ... if parameter.default is parameter.empty else parameter.default)
            for name, parameter in inspect.signature(function).parameters.items()
        }
        self._arguments = create_model(self.name, __config__=ConfigDict(extra="forbid"), **fields)

    def describe(self) -> Json:
        return {
            "name": self.name,
            "description": inspect.getdoc(self._function),
            "inputSchema": self._arguments.model_json_schema(),
            "outputSchema": {"type": "object", "additionalProperties": True},
            "annotations": self._hints,
        }

    def call(self, arguments: Any) -> Json:
        """An argument that the tool does not have is refused, since dropping it would lose what the agent meant."""
        try:
            valid = self._arguments.model_validate(arguments)
        except ValidationError as error:
            problems = "; ".join(_problem(each["loc"], each["type"], each["msg"]) for each in error.errors())
            raise invalid(problems, f"{self.name} takes: {', '.join(self._arguments.model_fields)}.") from None
        return self._function(**dict(valid))


def _problem(place: tuple[int | str, ...], kind: str, message: str) -> str:
    name = place[0] if place else "arguments"
    return f"there is no argument {name}" if kind == "extra_forbidden" else f"{name}: {message}"


class Server:
    """Answers one request at a time. `before_call` is given the `_meta` that comes with each call of a tool."""

    def __init__(self, about: Json, instructions: str, tools: list[Tool], before_call: Callable[[Json], None]) -> None:
        self._about = about
        self._instructions = instructions
        self._tools = {tool.name: tool for tool in tools}
        self._before_call = before_call

    def run(self) -> None:
        """Serve standard input until it closes."""
        output = sys.stdout.buffer
        with redirect_stdout(sys.stderr):  # a library's stray line must not reach the client
            for line in sys.stdin.buffer:
                if line.strip() and (response := self._respond_to_line(line)):
                    output.write(orjson.dumps(response) + b"\n")
                    output.flush()

    def _respond_to_line(self, line: bytes) -> Json | list[Json] | None:
        try:
            # A client that cuts text short can leave half of a surrogate pair, which is valid JSON but not Unicode.
            whole = json.dumps(json.loads(line.decode(errors="replace")), ensure_ascii=False).encode(errors="replace")
            message = orjson.loads(whole)
        except (ValueError, RecursionError) as error:
            return _ProtocolError(_PARSE_ERROR, f"not valid JSON: {error}").response()
        if message and isinstance(message, list):
            return [response for each in message if (response := self._respond(each))]
        return self._respond(message)

    def _respond(self, message: Any) -> Json | None:
        message = as_object(message)
        if "result" in message or "error" in message or ("method" in message and "id" not in message):
            return None  # a response or a notification
        try:
            if not isinstance(message.get("method"), str) or type(message["id"]) not in (int, str):
                raise _ProtocolError(_INVALID_REQUEST, "a request is a JSON object with a method and an id")
            parameters = as_object(message.get("params"))
            is_stateless = _is_stateless(as_object(parameters.get("_meta")))
            result = self._result(message["method"], parameters)
        except _ProtocolError as error:
            return error.response(message.get("id"))
        if is_stateless:
            result |= {"resultType": "complete", "_meta": {_SERVER_KEY: self._about}}
        return {"jsonrpc": "2.0", "id": message["id"], "result": result}

    def _result(self, method: str, parameters: Json) -> Json:
        greeting = {"capabilities": _CAPABILITIES, "instructions": self._instructions}
        match method:
            case "initialize":
                asked = parameters.get("protocolVersion")
                version = asked if asked in _HANDSHAKE_VERSIONS else _HANDSHAKE_VERSIONS[-1]
                return {"protocolVersion": version, "serverInfo": self._about, **greeting}
            case "server/discover":
                return {"supportedVersions": [_STATELESS_VERSION], **greeting, **_NOT_TO_BE_CACHED}
            case "ping":
                return {}
            case "tools/list":
                return {"tools": [tool.describe() for tool in self._tools.values()], **_NOT_TO_BE_CACHED}
            case "tools/call":
                return self._call(parameters)
        raise _ProtocolError(_NO_SUCH_METHOD, f"there is no method {method}")

    def _call(self, parameters: Json) -> Json:
        name = as_text(parameters.get("name"))
        if name not in self._tools:
            raise _ProtocolError(_INVALID_PARAMETERS, f"there is no tool {name}, only {', '.join(self._tools)}")
        try:
            self._before_call(as_object(parameters.get("_meta")))
            answer = self._tools[name].call(parameters.get("arguments") or {})
        except GoldenfishError as error:
            return _failed(f"{error.message}. {error.hint}".strip())
        except Exception as error:  # a bug in one call must not end the session's server
            return _failed(f"goldenfish failed: {type(error).__name__}: {error}")
        text = orjson.dumps(answer).decode()
        return {"content": [{"type": "text", "text": text}], "structuredContent": answer, "isError": False}


def _failed(message: str) -> Json:
    return {"content": [{"type": "text", "text": message}], "isError": True}


def _is_stateless(meta: Json) -> bool:
    """Whether a request names its own version. If so, it must be one that we speak, and be whole."""
    if _VERSION_KEY not in meta:
        return False
    version = meta[_VERSION_KEY]
    if isinstance(version, str) and version != _STATELESS_VERSION:
        choices = {"supported": [_STATELESS_VERSION], "requested": version}
        raise _ProtocolError(_UNSUPPORTED_VERSION, "unsupported protocol version", data=choices)
    if not isinstance(version, str) or not isinstance(meta.get(_CLIENT_KEY), dict):
        raise _ProtocolError(_INVALID_PARAMETERS, f"_meta needs {_VERSION_KEY} and {_CLIENT_KEY}")
    return True
