"""A scripted model on loopback, which speaks the APIs of Anthropic, OpenAI (Responses) and Gemini."""

import json
import re
import threading
import uuid
from collections import Counter
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SUMMARY = "The work so far was on the build."
_ASKS_FOR_SUMMARY = (
    "<state_snapshot>",
    "detailed summary of the conversation",
    "CONTEXT CHECKPOINT COMPACTION",
    "anchored summary",
)


@dataclass
class Move:
    """One answer of the model: words, or a call of a tool. `heard` becomes all that was new in the next request."""

    words: str = ""
    tool: str = ""
    arguments: object = None
    namespace: str = ""
    # The size of context to report, which is how a harness is made to compact.
    tokens: int = 100
    # What happens in the world while the harness waits for this answer.
    meanwhile: object = None
    # Further calls that it makes in the same reply.
    beside: tuple = ()
    heard: str = ""


@dataclass
class Script:
    """The moves of one conversation, which `prompt` calls for. `opening` becomes the text of its first request."""

    moves: list
    prompt: str
    opening: str = ""
    played: int = 0
    last_texts: Counter = field(default_factory=Counter)

    def next_move(self, body):
        texts = Counter(_strings(body))
        news = "\n".join(texts - self.last_texts)
        self.last_texts = texts
        if self.played == 0:
            self.opening = news
        elif self.played <= len(self.moves):
            self.moves[self.played - 1].heard = news
        self.played += 1
        return self.moves[self.played - 1] if self.played <= len(self.moves) else Move("That is all.")


class Model(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self._scripts = []
        self._last_played = None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A harness that a test has killed hangs up in mid-answer."""

    def script(self, *moves):
        self._scripts.append(Script(list(moves), f"job-{len(self._scripts)}"))
        return self._scripts[-1]

    def answer(self, body):
        items = body.get("messages") or body.get("input") or body.get("contents")
        requests = [item for item in items if item.get("role") == "user" or item.get("type") == "agent_message"]
        last = " ".join(_strings(requests[-1:]))
        if SUMMARY not in last and any(sign in last for sign in _ASKS_FOR_SUMMARY):
            return Move(f"<state_snapshot>{SUMMARY}</state_snapshot>")
        if not body.get("tools") and not any(item.get("type") == "additional_tools" for item in items):
            return Move('{"next_speaker": "user"}')  # the harness wants a title, or something of the kind
        # The brief may quote the prompts of earlier sessions.
        asked = re.sub(r"(?s)goldenfish-memory.*?/goldenfish-memory", "", " ".join(_strings(requests)))
        if numbers := re.findall(r"\bjob-(\d+)", asked):
            self._last_played = self._scripts[int(numbers[-1])]
        move = self._last_played.next_move(body)
        if move.meanwhile:
            move.meanwhile()
        return move


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _strings(member)


def _anthropic_block(move, index):
    if move.tool:
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": move.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(move.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": move.words}
    yield {"type": "content_block_start", "index": index, "content_block": block}
    yield {"type": "content_block_delta", "index": index, "delta": delta}
    yield {"type": "content_block_stop", "index": index}


def _anthropic_events(move):
    usage = {"input_tokens": move.tokens, "output_tokens": 1}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "content": [], "usage": usage}
    yield {"type": "message_start", "message": {**message, "model": "scripted"}}
    for index, each in enumerate((move, *move.beside)):
        yield from _anthropic_block(each, index)
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if move.tool else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def _openai_item(move):
    id = uuid.uuid4().hex
    call = {"call_id": f"call_{id}", "name": move.tool}
    if move.namespace:
        call["namespace"] = move.namespace
    if isinstance(move.arguments, str):
        item = {"type": "custom_tool_call", **call, "input": move.arguments}
    elif move.tool:
        item = {"type": "function_call", **call, "arguments": json.dumps(move.arguments)}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": move.words}]}
    return {"id": f"item_{id}", **item}


def _openai_events(move):
    id = uuid.uuid4().hex
    usage = {"input_tokens": move.tokens, "output_tokens": 1, "total_tokens": move.tokens + 1}
    yield {"type": "response.created", "response": {"id": id}}
    for index, each in enumerate((move, *move.beside)):
        yield {"type": "response.output_item.done", "output_index": index, "item": _openai_item(each)}
    yield {"type": "response.completed", "response": {"id": id, "usage": usage}}


def _gemini_answer(move):
    calls = [{"functionCall": {"name": each.tool, "args": each.arguments}} for each in (move, *move.beside)]
    usage = {"promptTokenCount": move.tokens, "candidatesTokenCount": 1, "totalTokenCount": move.tokens + 1}
    candidate = {
        "content": {"role": "model", "parts": calls if move.tool else [{"text": move.words}]},
        "finishReason": "STOP",
    }
    return {"candidates": [candidate], "usageMetadata": usage}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        endpoint = re.split("[/:]", self.path.partition("?")[0])[-1]
        match endpoint:
            case "messages":
                self._stream(_anthropic_events(self.server.answer(body)))
            case "responses":
                self._stream(_openai_events(self.server.answer(body)))
            case "streamGenerateContent":
                self._stream([_gemini_answer(self.server.answer(body))])
            case "generateContent":
                self._send("application/json", json.dumps(_gemini_answer(self.server.answer(body))))
            case "count_tokens" | "countTokens":
                self._send("application/json", '{"input_tokens": 100, "totalTokens": 100}')
            case _:
                self.send_error(404)

    def _stream(self, events):
        lines = []
        for event in events:
            if "type" in event:
                lines.append(f"event: {event['type']}\n")
            lines.append(f"data: {json.dumps(event)}\n\n")
        self._send("text/event-stream", "".join(lines))

    def _send(self, kind, text):
        self.send_response(200)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
