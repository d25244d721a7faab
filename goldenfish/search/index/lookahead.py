"""Analysing the records of a large import on a second core while it is still being read.

Run as a module, this is the worker. It only ever saves time: whatever it leaves undone is analysed as usual.
"""

import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from functools import cached_property
from itertools import accumulate
from typing import IO, Self

import orjson

from goldenfish.core.processes import module_command
from goldenfish.core.records.kinds import Record
from goldenfish.core.text.analyzer import analyze
from goldenfish.search.entry import searched_texts

# A smaller import does not pay for a second process.
_RECORDS_BEFORE_WORKER = 2000
_PIPE_BYTES = 1 << 20


class Lookahead:
    """`add` every record, and only then ask for `terms`."""

    def __init__(self) -> None:
        self._count = 0
        self._hashes: list[int] = []
        self._resources = ExitStack()
        self._worker: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._worker:
            self._worker.kill()
        with suppress(OSError):
            self._resources.close()

    def add(self, record: Record) -> None:
        self._count += 1
        with suppress(OSError):
            if self._count == _RECORDS_BEFORE_WORKER:
                self._start()
            if self._worker and self._worker.stdin:
                texts = searched_texts(record)
                self._hashes.append(hash(texts))
                self._worker.stdin.write(_line(texts))

    def terms(self, record: Record) -> tuple[str, str] | None:
        offset = self._offsets.get(hash(searched_texts(record))) if self._offsets else None
        if offset is None:
            return None
        self._answers.seek(offset)
        title, body = orjson.loads(self._answers.readline())
        return title, body

    def _start(self) -> None:
        command = module_command(__name__)
        if not command:
            return
        self._answers: IO[bytes] = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        # Not multiprocessing, which would either fork a process with threads or run the caller's script again.
        worker = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=self._answers,
            stderr=subprocess.DEVNULL,
            pipesize=_PIPE_BYTES,
        )
        self._worker = self._resources.enter_context(worker)

    @cached_property
    def _offsets(self) -> dict[int, int]:
        """Where in the answers to find the terms for each hash."""
        if not self._worker:
            return {}
        self._worker.communicate()
        if self._worker.returncode:
            return {}
        self._answers.seek(0)
        offsets = list(accumulate(map(len, self._answers), initial=0))[:-1]
        return dict(zip(self._hashes, offsets, strict=True)) if len(offsets) == len(self._hashes) else {}


def _line(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE)


if __name__ == "__main__":
    sys.stdout.buffer.writelines(_line([*map(analyze, orjson.loads(line))]) for line in sys.stdin.buffer)
