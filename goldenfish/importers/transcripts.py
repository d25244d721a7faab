"""Agents' session transcripts, read whole for `import` or from a byte offset for hooks."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import BinaryIO

import orjson

from goldenfish.importers import Item, Skip
from goldenfish.importers.dialogue import Dialogue, Utterance, speech
from goldenfish.importers.source import Source, as_object, as_objects, as_text
from goldenfish.limits import MEGABYTE
from goldenfish.records.ids import short_hash
from goldenfish.records.values import Json
from goldenfish.text.jsonl import Line

# A result is ours if its call was, and that call may lie just before the offset.
_LOOK_BACK_BYTES = MEGABYTE // 2


class Transcript:
    """The state that carries from one line of a transcript to the next."""

    harness = ""
    # Whether lines may come with neither an id nor a time, so that only their numbers tell repeats apart.
    needs_line_numbers = False

    def __init__(self, file_stem: str, fallback_session: str) -> None:
        self.dialogue = Dialogue()
        self.session = ""
        self._file_stem = file_stem
        self._fallback_session = fallback_session or file_stem
        self._seen: set[tuple[str, str]] = set()

    def utterances(self, entry: Json) -> Iterator[Utterance]:
        raise NotImplementedError

    def entry_id(self, entry: Json) -> str:
        return ""

    def turns(self, entry: Json, number: int) -> Iterator[Json]:
        key = ""
        for part, role, text, _ in self.utterances(entry):
            time = as_text(entry.get("timestamp"))
            key = key or self.entry_id(entry) or self._content_key(role, text, time, number)
            ref = f"{self.harness}:{self.session or self._file_stem}:{key}:{part}"
            if (ref, text) not in self._seen:
                self._seen.add((ref, text))
                turn = {"kind": "turn", "text": text, "role": role, "session": self.session or self._fallback_session}
                yield {**turn, **({"created_at": time} if time else {}), "source": self.harness, "ref": ref}

    def _content_key(self, role: str, text: str, time: str, number: int) -> str:
        return short_hash([role, text, time or (number if self.needs_line_numbers else 0)])


class ClaudeCode(Transcript):
    harness = "claude-code"

    def entry_id(self, entry: Json) -> str:
        return as_text(entry.get("uuid"))

    def utterances(self, entry: Json) -> Iterator[Utterance]:
        if session := as_text(entry.get("sessionId")):
            subagent = as_text(entry.get("agentId")) if entry.get("isSidechain") else ""
            self.session = f"{session}-agent-{subagent}" if subagent else session
        attachment = as_object(entry.get("attachment"))
        if entry.get("isMeta") or entry.get("isCompactSummary") or entry.get("isApiErrorMessage"):
            return
        if entry.get("type") in ("user", "assistant"):
            yield from self.dialogue.message({"role": entry["type"], **as_object(entry.get("message"))})
        elif attachment.get("type") == "queued_command":
            yield from speech("0", "user", attachment.get("prompt"))


class Codex(Transcript):
    harness = "codex"
    needs_line_numbers = True

    def utterances(self, entry: Json) -> Iterator[Utterance]:
        payload = as_object(entry.get("payload"))
        if entry.get("type") == "session_meta" or "type" not in entry:
            # A fork repeats its parent's header after its own.
            self.session = self.session or as_text((payload or entry).get("id"))
        elif entry["type"] == "response_item":  # `event_msg` lines say the same things again
            yield from self.dialogue.message(payload)
        elif not payload:  # early files have no wrapper
            yield from self.dialogue.message(entry)


class Gemini(Transcript):
    """A message is written again, under the same id, as its tool calls finish."""

    harness = "gemini"

    def entry_id(self, entry: Json) -> str:
        return as_text(entry.get("id"))

    def turns(self, entry: Json, number: int) -> Iterator[Json]:
        self.session = self.session or as_text(entry.get("sessionId"))
        for message in as_objects((as_object(entry.get("$set")) or entry).get("messages")) or [entry]:
            yield from super().turns(message, number)

    def utterances(self, entry: Json) -> Iterator[Utterance]:
        if entry.get("type") in ("user", "gemini"):
            role = "user" if entry["type"] == "user" else "assistant"
            yield from speech("0", role, entry.get("displayContent") or entry.get("content"))
        for index, call in enumerate(as_objects(entry.get("toolCalls")), 1):
            yield from self.dialogue.call(f"c{index}", call.get("id"), as_text(call.get("name")), call.get("args"))
            replies = [as_object(part.get("functionResponse")) for part in as_objects(call.get("result"))]
            answers = [as_object(reply.get("response")) for reply in replies if reply]
            output = [answer.get("output") or answer.get("error") for answer in answers] or call.get("result")
            yield from self.dialogue.result(f"r{index}", call.get("id"), output)


class Cursor(Transcript):
    harness = "cursor"
    needs_line_numbers = True

    def utterances(self, entry: Json) -> Iterator[Utterance]:
        return self.dialogue.message({"role": entry.get("role"), **as_object(entry.get("message"))})


_READERS: dict[str, type[Transcript]] = {reader.harness: reader for reader in (ClaudeCode, Codex, Gemini, Cursor)}


def read_transcript(lines: Iterable[Line], source: Source, harness: str) -> Iterator[Item | Skip]:
    transcript = _READERS[harness](source.stem, source.stem)
    for found in source.objects(lines):
        if isinstance(found, Skip):
            yield found
        else:
            number, entry = found
            yield from (source.item(number, turn) for turn in transcript.turns(entry, number))


def read_new_turns(path: str, harness: str, offset: int, session: str) -> tuple[list[Json], int]:
    """The turns in the complete lines from byte `offset` on, and the offset to pass next time.

    An offset past the end means that the file was replaced, so reading starts over. A missing file has no turns.
    """
    if harness not in _READERS or not os.path.isfile(path):
        return [], offset
    transcript = _READERS[harness](os.path.splitext(os.path.basename(path))[0], session)
    turns: list[Json] = []
    with open(path, "rb") as stream:
        if not 0 <= offset <= os.fstat(stream.fileno()).st_size:
            offset = 0
        start = max(0, offset - _LOOK_BACK_BYTES)
        if start:
            _turns_in(stream.readline(), 1, transcript)  # the header names the session
        first_number = 1 + (_count_lines(stream, start) if transcript.needs_line_numbers else 0)
        position = stream.seek(start)
        for number, line in enumerate(stream, first_number):
            if not line.endswith(b"\n"):
                break
            found = _turns_in(line, number, transcript)
            position += len(line)
            if position > offset:
                turns += found
    return turns, max(position, offset)


def _turns_in(line: bytes, number: int, transcript: Transcript) -> list[Json]:
    with suppress(orjson.JSONDecodeError):
        return list(transcript.turns(as_object(orjson.loads(line.removeprefix(b"\xef\xbb\xbf"))), number))
    return []


def _count_lines(stream: BinaryIO, end: int) -> int:
    stream.seek(0)
    return sum(stream.read(min(MEGABYTE, end - start)).count(b"\n") for start in range(0, end, MEGABYTE))
