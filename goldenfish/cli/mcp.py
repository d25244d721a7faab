"""The MCP server: the part of the Model Context Protocol that tools need, which is JSON-RPC with one message a line.

The official SDK takes seconds to import, for HTTP and much else that is not used here, and a harness does not wait
that long for a server. The tests talk to this one through the SDK's client.
"""

import inspect
import json
import sys
from contextlib import redirect_stdout
from functools import cache
from typing import Any

import orjson
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from goldenfish import __version__
from goldenfish.cli.mcp_tools import INSTRUCTIONS, READING_TOOLS, TOOLS, Tools
from goldenfish.core.caller import Caller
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
_ABOUT = {"name": "goldenfish", "version": __version__}
_GREETING = {"capabilities": {"tools": {"listChanged": False}}, "instructions": INSTRUCTIONS}
_NOT_TO_BE_CACHED = {"ttlMs": 0, "cacheScope": "private"}


class _ProtocolError(Exception):
    """A fault of the client's. One of the model's, such as a bad argument, is a result that the model can read."""

    def __init__(self, code: int, message: str, **more: Json) -> None:
        self.error = {"code": code, "message": message, **more}

    def response(self, id: Any = None) -> Json:
        return {"jsonrpc": "2.0", "id": id, "error": self.error}


def serve(caller: Caller) -> None:
    """Answer one request at a time, until standard input closes."""
    output = sys.stdout.buffer
    with redirect_stdout(sys.stderr):  # a library's stray line must not reach the client
        for line in sys.stdin.buffer:
            if line.strip() and (response := _respond_to_line(caller, line)):
                output.write(orjson.dumps(response) + b"\n")
                output.flush()


def _respond_to_line(caller: Caller, line: bytes) -> Json | list[Json] | None:
    try:
        # A client that cuts text short can leave half of a surrogate pair, which is valid JSON but not Unicode.
        whole = json.dumps(json.loads(line.decode(errors="replace")), ensure_ascii=False).encode(errors="replace")
        message = orjson.loads(whole)
    except (ValueError, RecursionError) as error:
        return _ProtocolError(_PARSE_ERROR, f"not valid JSON: {error}").response()
    if message and isinstance(message, list):
        return [response for each in message if (response := _respond(caller, as_object(each)))]
    return _respond(caller, as_object(message))


def _respond(caller: Caller, message: Json) -> Json | None:
    if "result" in message or "error" in message or ("method" in message and "id" not in message):
        return None  # a response or a notification
    try:
        if not isinstance(message.get("method"), str) or type(message["id"]) not in (int, str):
            raise _ProtocolError(_INVALID_REQUEST, "a request is a JSON object with a method and an id")
        parameters = as_object(message.get("params"))
        is_stateless = _is_stateless(as_object(parameters.get("_meta")))
        result = _result(caller, message["method"], parameters)
    except _ProtocolError as error:
        return error.response(message.get("id"))
    if is_stateless:
        result |= {"resultType": "complete", "_meta": {_SERVER_KEY: _ABOUT}}
    return {"jsonrpc": "2.0", "id": message["id"], "result": result}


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


def _result(caller: Caller, method: str, parameters: Json) -> Json:
    match method:
        case "initialize":
            asked = parameters.get("protocolVersion")
            version = asked if asked in _HANDSHAKE_VERSIONS else _HANDSHAKE_VERSIONS[-1]
            return {"protocolVersion": version, "serverInfo": _ABOUT, **_GREETING}
        case "server/discover":
            return {"supportedVersions": [_STATELESS_VERSION], **_GREETING, **_NOT_TO_BE_CACHED}
        case "ping":
            return {}
        case "tools/list":
            return {"tools": [_describe(name) for name in TOOLS], **_NOT_TO_BE_CACHED}
        case "tools/call":
            return _call(caller, as_text(parameters.get("name")), parameters)
    raise _ProtocolError(_NO_SUCH_METHOD, f"there is no method {method}")


def _describe(name: str) -> Json:
    return {
        "name": name,
        "description": inspect.getdoc(getattr(Tools, name)),
        "inputSchema": _model_for(name).model_json_schema(),
        "outputSchema": {"type": "object", "additionalProperties": True},
        "annotations": {
            "readOnlyHint": name in READING_TOOLS,
            "destructiveHint": name == "forget",
            "openWorldHint": False,
        },
    }


def _call(caller: Caller, name: str, parameters: Json) -> Json:
    if name not in TOOLS:
        raise _ProtocolError(_INVALID_PARAMETERS, f"there is no tool {name}, only {', '.join(TOOLS)}")
    try:
        tool = getattr(Tools(caller, as_object(parameters.get("_meta"))), name)
        answer = tool(**_checked(name, parameters.get("arguments") or {}))
    except GoldenfishError as error:
        problem = f"{error.message}. {error.hint}".strip()
    except Exception as error:  # a bug in one call must not end the session's server
        problem = f"goldenfish failed: {type(error).__name__}: {error}"
    else:
        text = orjson.dumps(answer).decode()
        return {"content": [{"type": "text", "text": text}], "structuredContent": answer, "isError": False}
    return {"content": [{"type": "text", "text": problem}], "isError": True}


def _checked(name: str, arguments: Any) -> Json:
    """An argument that the tool does not have is refused, since dropping it would lose what the agent meant."""
    model = _model_for(name)
    try:
        return dict(model.model_validate(arguments))
    except ValidationError as error:
        problems = "; ".join(_problem(each["loc"], each["type"], each["msg"]) for each in error.errors())
        raise invalid(problems, f"{name} takes: {', '.join(model.model_fields)}.") from None


def _problem(place: tuple[int | str, ...], kind: str, message: str) -> str:
    name = place[0] if place else "arguments"
    return f"there is no argument {name}" if kind == "extra_forbidden" else f"{name}: {message}"


@cache
def _model_for(name: str) -> type[BaseModel]:
    """A tool's arguments, from its signature. As in a command's, a text in `Annotated` says what one means."""
    fields: dict[str, Any] = {}
    for each in list(inspect.signature(getattr(Tools, name)).parameters.values())[1:]:
        meaning = next((note for note in getattr(each.annotation, "__metadata__", ()) if isinstance(note, str)), None)
        default = ... if each.default is each.empty else each.default
        fields[each.name] = each.annotation, Field(default, description=meaning)
    return create_model(name, __config__=ConfigDict(extra="forbid"), **fields)
