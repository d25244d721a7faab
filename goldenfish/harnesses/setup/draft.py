"""Edits to a project's files, held in memory until all of them are known to be possible."""

import codecs
import difflib
import os
from contextlib import suppress
from typing import Literal

from goldenfish.errors import GoldenfishError
from goldenfish.harnesses.setup.harness_files import bad_settings
from goldenfish.records.values import Value
from goldenfish.store import disk

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class Change(Value):
    """What happens to one file, with a unified diff."""

    path: str
    action: Literal["create", "update", "remove", "unchanged"]
    diff: str


class _File(Value):
    """`before` and `after` are None where the file is absent."""

    mark: bytes
    before: str | None
    after: str | None

    def encoded(self) -> bytes:
        return self.mark + (self.after or "").encode(_MARKS.get(self.mark, "utf-8"), "surrogateescape")


class Draft:
    def __init__(self, project: str) -> None:
        self.project = os.path.realpath(project)
        self._files: dict[str, _File] = {}
        self._written: dict[str, None] = {}

    def resolve(self, path: str) -> str:
        """The path once its links are followed, so that two names for one file are one file."""
        return os.path.relpath(os.path.realpath(os.path.join(self.project, path)), self.project).replace(os.sep, "/")

    def is_inside(self, path: str) -> bool:
        return self.resolve(path).partition("/")[0] not in ("..", ".git")

    def read(self, path: str) -> str:
        """The text as drafted so far, with its own line endings. A file that is absent, or outside, is empty."""
        return (self._load(path).after or "") if self.is_inside(path) else ""

    def write(self, path: str, text: str | None) -> None:
        """Draft a file's new text, or with None its deletion."""
        if not self.is_inside(path):
            hint = "Replace the link with a file or folder inside the project, then run `goldenfish setup` again."
            raise GoldenfishError("unsafe_path", f"{path} leads outside the project's files", hint)
        self._load(path).after = text
        self._written[self.resolve(path)] = None

    def changes(self) -> list[Change]:
        return [_change(path, self._files[path]) for path in self._written]

    def apply(self) -> None:
        for path in self._written:
            file, full_path = self._files[path], os.path.join(self.project, path)
            if file.after == file.before:
                continue
            if file.after is not None:
                disk.replace(full_path, file.encoded())
                continue
            disk.remove(full_path)
            if "/" in path:
                with suppress(OSError):  # the folder holds something else
                    os.rmdir(os.path.dirname(full_path))

    def _load(self, path: str) -> _File:
        path = self.resolve(path)
        if path not in self._files:
            self._files[path] = _read_file(os.path.join(self.project, path), path)
        return self._files[path]


def _read_file(full_path: str, path: str) -> _File:
    try:
        with open(full_path, "rb") as stream:
            data = stream.read()
    except FileNotFoundError:
        return _File(mark=b"", before=None, after=None)
    mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
    try:
        # We add only ASCII, so the bytes of a legacy encoding can pass through undecoded.
        text = data[len(mark) :].decode(_MARKS.get(mark, "utf-8"), "surrogateescape")
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise bad_settings(path, "is not text in UTF-8")
    return _File(mark=mark, before=text, after=text)


def _change(path: str, file: _File) -> Change:
    if file.before == file.after:
        return Change(path=path, action="unchanged", diff="")
    before, after = (
        (text or "").encode(errors="surrogateescape").decode(errors="replace").splitlines()
        for text in (file.before, file.after)
    )
    # Little context, since the neighbouring lines of a settings file may hold keys.
    diff = "\n".join(difflib.unified_diff(before, after, f"a/{path}", f"b/{path}", n=1, lineterm="")) + "\n"
    if file.before is None:
        return Change(path=path, action="create", diff=diff)
    return Change(path=path, action="remove" if file.after is None else "update", diff=diff)


def with_line_ends_of(text: str, lines: str) -> str:
    return lines.replace("\n", "\r\n") if "\r\n" in text else lines


def append_paragraph(text: str, paragraph: str) -> str:
    """Add lines after a blank one. A file with no final line break gets none, which lets `cut_paragraph` restore it."""
    if not text:
        return f"{paragraph}\n"
    return text + with_line_ends_of(text, f"\n{paragraph}\n" if text.endswith("\n") else f"\n\n{paragraph}")


def cut_paragraph(text: str, start: int, end: int) -> str:
    """Undo `append_paragraph`, wherever the paragraph has come to lie."""
    newline = with_line_ends_of(text, "\n")
    above, (_, line_break, below) = text[:start], text[end:].partition("\n")
    if not line_break:
        return above.removesuffix(newline).removesuffix(newline)
    is_set_apart = above.endswith(("\n\n", "\n\r\n")) and (not below or below.startswith(newline))
    return (above.removesuffix(newline) if is_set_apart else above) + below
