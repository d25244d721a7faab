"""Reading the part of a transcript file that has been written since a hook last looked."""

import os
from contextlib import suppress
from typing import BinaryIO, NamedTuple

import orjson

from goldenfish.harnesses.loose_json import as_object
from goldenfish.harnesses.reader import Reader
from goldenfish.harnesses.steps import Step, ToolUse
from goldenfish.limits import MEGABYTE
from goldenfish.text.decoding import to_utf8

# A result belongs to its call, and that call may lie a little before the offset.
_LOOK_BACK_BYTES = MEGABYTE // 2


class Reading(NamedTuple):
    """Steps, of which those placed before `first_new_line` were given before, and the offset to pass next time."""

    steps: list[Step]
    first_new_line: int
    offset: int

    @property
    def new_steps(self) -> list[Step]:
        """The steps that were not given before, and the calls whose results were not."""
        return [step for step in self.steps if _last_line(step) >= self.first_new_line]


def _last_line(step: Step) -> int:
    place = step.result_place if isinstance(step, ToolUse) and step.result_place else step.place
    return place.line if place else 0


def bytes_to_read(path: str, offset: int) -> int:
    """Measure the work of `read_from`. An offset past the end means that the file was replaced, and is read anew."""
    size = os.path.getsize(path) if os.path.isfile(path) else offset
    if size == offset:
        return 0
    return size - max(0, offset - _LOOK_BACK_BYTES) if offset < size else size


def read_from(path: str, offset: int, reader: Reader) -> Reading:
    """Read the complete lines from a byte offset on. A missing file has no steps."""
    if not bytes_to_read(path, offset):
        return Reading([], 0, offset)
    with open(path, "rb") as stream:
        if not 0 <= offset <= os.fstat(stream.fileno()).st_size:
            offset = 0
        start = max(0, offset - _LOOK_BACK_BYTES)
        if start:
            _feed(reader, stream.readline(), 0)  # the header names the session
        first_new_line = first_line = 1 + (_count_lines(stream, start) if reader.needs_line_numbers else 0)
        position = stream.seek(start)
        for number, line in enumerate(stream, first_line):
            if not line.endswith(b"\n"):
                break
            _feed(reader, to_utf8(line) if position == 0 else line, number)
            position += len(line)
            if position <= offset:
                first_new_line = number + 1
    return Reading(reader.steps, first_new_line, max(position, offset))


def _feed(reader: Reader, line: bytes, number: int) -> None:
    with suppress(orjson.JSONDecodeError):
        reader.feed(as_object(orjson.loads(line)), number)


def _count_lines(stream: BinaryIO, end: int) -> int:
    stream.seek(0)
    return sum(stream.read(min(MEGABYTE, end - start)).count(b"\n") for start in range(0, end, MEGABYTE))
