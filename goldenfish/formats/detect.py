"""From a path to its records: walking a folder, and telling a document from JSON."""

import io
import os
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, BinaryIO

from goldenfish.core import limits
from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError, from_os_error
from goldenfish.core.records.values import Value
from goldenfish.core.text.decoding import decode_text, is_wide, to_utf8
from goldenfish.core.text.jsonl import Line, read_lines
from goldenfish.formats import commits
from goldenfish.formats.json_formats import read_json
from goldenfish.formats.source import (
    EMPTY_FILE,
    MARKUP_SUFFIXES,
    STDIN,
    TEXT_SUFFIXES,
    FormatName,
    Item,
    Skip,
    Source,
    located,
    relative_to,
    source_for,
)

TEXT_FORMATS = ("adr", "markdown", "rst", "asciidoc")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json", ".jsonl.zst")

_HEAD_BYTES = 64 * 1024
_TITLE_LINES = 10
_ZSTANDARD = b"\x28\xb5\x2f\xfd"
_JSON_START = re.compile(rb"[ \t]*(?:\{|\[[ \t]*(?:[{\[\]]|\r?$))")
_MARKDOWN_SIGN = re.compile(rb"(?m)^(?:#{1,6} \S|===+\r?$)")

PASSED_FOLDERS = frozenset((".git", ".memory", ".venv", "venv", "node_modules", "site-packages", "__pycache__"))
LICENCE = re.compile(r"(?i)(?:(?:un)?licen[cs]es?|copying|notice)(?:[-.](?:mit|apache|bsd|[al]?gpl|cc)[\w.-]*)?\.\w+")
# Documents that no reader here understands. They are named, so that nobody takes them for imported.
_OTHER_DOCUMENT = re.compile(
    r"(?i).*\.(?:org|textile|(?:media)?wiki|rdoc|docx?|odt|rtf|pdf)|(?:adr[-_]?)?\d{3,4}-.*\.(?:txt|html?)"
)


def read_path(path: str, format: FormatName | None, project: str, caller: Caller) -> Iterator[Item | Skip]:
    """Read standard input, a repository's history, a folder or a file, whichever `path` names."""
    if path == STDIN and format != "git":
        return read_stream(sys.stdin.buffer, source_for(path, project, caller), format)
    place = located(path, caller)
    if not path or not os.path.exists(place):
        raise GoldenfishError("not_found", f"{path}: no such file or folder", "Check the path, then import again.")
    if format == "git" or (format is None and os.path.basename(os.path.normpath(place)) == ".git"):
        return commits.read(path, caller)
    walk = _Walk(top=place, format=format, project=project, caller=caller)
    return walk.read_top(path) if os.path.isdir(place) else walk.read_file(path)


class _Walk(Value):
    """The reading of everything at or below `top`. Its methods take paths as the user would write them."""

    top: str
    format: FormatName | None
    project: str
    caller: Caller

    def read_file(self, path: str) -> Iterator[Item | Skip]:
        try:
            with open(located(path, self.caller), "rb") as stream:
                yield from read_stream(stream, source_for(path, self.project, self.caller), self.format)
        except OSError as error:
            error.filename = path
            raise from_os_error(error) from None

    def read_top(self, folder: str) -> Iterator[Item | Skip]:
        """Read the folder that was named. If it gives nothing at all, say so."""
        found = self.read_folder(folder)
        if first := next(found, None):
            yield first
            yield from found
        elif os.listdir(self.top):
            yield Skip(path=folder, line=None, reason=f"no record in any file that ends in {' '.join(self._suffixes)}")

    def read_folder(self, folder: str) -> Iterator[Item | Skip]:
        try:
            entries = sorted(os.scandir(located(folder, self.caller)), key=lambda entry: entry.name)
        except OSError as error:
            yield Skip(path=folder, line=None, reason=error.strerror or str(error))
            return
        for entry in entries:
            path = os.path.join(folder, entry.name)
            if entry.is_dir(follow_symlinks=False):
                if entry.name not in PASSED_FOLDERS:
                    yield from self.read_folder(path)
            elif entry.name.endswith(".meta.json") or LICENCE.fullmatch(entry.name):
                continue
            elif entry.name.lower().endswith(self._suffixes):
                yield from self._read_entry(entry, path)
            elif self.format in (None, *TEXT_FORMATS) and _OTHER_DOCUMENT.fullmatch(entry.name):
                reason = "not Markdown, reStructuredText or AsciiDoc by its name"
                yield Skip(path=path, line=None, reason=reason, is_fault=False)

    def _read_entry(self, entry: os.DirEntry[str], path: str) -> Iterator[Item | Skip]:
        """Read one file of a folder. A file that cannot be read is a skip, so that the others are still imported."""
        if entry.is_symlink():
            # A link within the folder is read under its target's name; any other could expose a private file.
            if not relative_to(os.path.realpath(entry.path), self.top):
                yield Skip(path=path, line=None, reason="a link that leads out of the folder")
        elif entry.is_file():
            try:
                yield from self.read_file(path)
            except GoldenfishError as error:
                yield Skip.of_error(path, error)

    @property
    def _suffixes(self) -> tuple[str, ...]:
        if self.format is None:
            return TEXT_SUFFIXES + JSON_SUFFIXES
        if self.format in ("rst", "asciidoc"):  # many projects keep such pages in .txt files
            return (*MARKUP_SUFFIXES[self.format], ".txt")
        return TEXT_SUFFIXES if self.format in TEXT_FORMATS else JSON_SUFFIXES


def read_stream(stream: BinaryIO, source: Source, format: FormatName | None) -> Iterator[Item | Skip]:
    head = stream.read(_HEAD_BYTES)
    if head.startswith(_ZSTANDARD):
        raise GoldenfishError("bad_file", f"{source.path}: compressed with Zstandard; unpack it with `zstd -d` first")
    if is_wide(head):  # it cannot be cut into lines until it has been recoded
        head += stream.read()
    as_saved, head = head, to_utf8(head)
    if not head.strip():
        yield source.skip(None, EMPTY_FILE)
        return
    if _is_text(head, source.path.lower(), format):
        yield from _read_text(as_saved + stream.read(limits.INPUT_BYTES), source, format)
    else:
        yield from read_json(_json_lines(head, stream), source, format)


def _is_text(head: bytes, name: str, format: FormatName | None) -> bool:
    """Tell a document from JSON: by the format that was asked for, or else by the file's name, or else by its start."""
    if format:
        return format in TEXT_FORMATS
    if name.endswith(TEXT_SUFFIXES + JSON_SUFFIXES):
        return name.endswith(TEXT_SUFFIXES)
    return _lines_above_json(head) is None and bool(_MARKDOWN_SIGN.search(head)) and b"\0" not in head


def _read_text(data: bytes, source: Source, format: FormatName | None) -> Iterable[Item | Skip]:
    from goldenfish.formats import documents

    if len(data) > limits.INPUT_BYTES:
        raise limits.too_large(source.path, f"{limits.INPUT_BYTES // limits.MEGABYTE} MB")
    return documents.read(decode_text(data, source.path), _markup_of(source.path.lower(), format), source, format)


def _markup_of(name: str, format: FormatName | None) -> str:
    if format in ("rst", "asciidoc"):
        return format
    return next((markup for markup, suffixes in MARKUP_SUFFIXES.items() if name.endswith(suffixes)), "markdown")


def _lines_above_json(head: bytes) -> int | None:
    """How many lines of title come before JSON starts, or None if it does not start soon."""
    for count, line in enumerate(head.split(b"\n", _TITLE_LINES)[:_TITLE_LINES]):
        if line.startswith((b"```", b"~~~")):
            break
        if _JSON_START.match(line):
            return count
    return None


def _json_lines(head: bytes, rest: BinaryIO) -> Iterator[Line]:
    if head.lstrip().startswith(b"```"):  # pasted from a chat
        head = re.sub(rb"(?m)^```\w*\r?$", b"", head + rest.read(limits.INPUT_BYTES))
    title_lines = _lines_above_json(head) or 0
    # The title is read apart, so that indented JSON below it still parses as a whole.
    *title, head = head.split(b"\n", title_lines)
    above = read_lines(io.BytesIO(b"\n".join(title)))
    return chain(above, read_lines(io.BufferedReader(_Rejoined(head, rest), _HEAD_BYTES), title_lines + 1))


class _Rejoined(io.RawIOBase):
    """The bytes already read, then the rest of their stream: a pipe cannot be rewound."""

    def __init__(self, head: bytes, rest: BinaryIO) -> None:
        self._head = io.BytesIO(head)
        self._rest = rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
