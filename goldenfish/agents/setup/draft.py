"""Edits to the files under one folder, held in memory until all of them are known to be possible."""

import difflib
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.values import Value
from goldenfish.core.text.decoding import encoding_of
from goldenfish.store import disk


class Change(Value):
    """What happens to one file, with a unified diff."""

    path: str
    action: Literal["create", "update", "remove", "unchanged"]
    diff: str


class _File(Value):
    """`before` and `after` are None where the file is absent."""

    encoding: str
    before: str | None
    after: str | None


class Draft:
    """A project's files may come from a stranger, so no link may lead out of it. The user's own links are followed."""

    def __init__(self, folder: str, *, is_users: bool = False) -> None:
        self.folder = os.path.realpath(folder)
        self.is_users = is_users
        self._files: dict[str, _File] = {}
        self.written: dict[str, _File] = {}

    def resolve(self, path: str) -> str:
        """The path once its links are followed, so that two names for one file are one file."""
        return os.path.relpath(os.path.realpath(os.path.join(self.folder, path)), self.folder).replace(os.sep, "/")

    def is_inside(self, path: str) -> bool:
        return self.is_users or self.resolve(path).partition("/")[0] not in ("..", ".git")

    def read(self, path: str) -> str:
        """The text as drafted so far, with its own line endings. A file that is absent, or outside, is empty."""
        return (self._load(path).after or "") if self.is_inside(path) else ""

    def write(self, path: str, text: str | None) -> None:
        """Draft a file's new text, or with None its deletion."""
        if not self.is_inside(path):
            hint = "Replace the link with a file or folder inside the project, then run `goldenfish setup` again."
            raise GoldenfishError("unsafe_path", f"{path} leads outside the project's files", hint)
        if text is None and os.path.islink(os.path.join(self.folder, path)):
            text = empty_text(path)  # `setup` makes no link, so what this one leads to was there first
        self.written.setdefault(self.resolve(path), self._load(path)).after = text

    def changes(self) -> list[Change]:
        """List what happens to each file. A project's are named from its folder, and the user's in full."""
        prefix = self.folder if self.is_users else ""
        return [_change(os.path.join(prefix, path), file) for path, file in self.written.items()]

    def apply(self) -> None:
        for path, file in self.written.items():
            full_path = os.path.join(self.folder, path)
            if file.after is None and file.before is not None:
                disk.remove(full_path)
            elif file.after != file.before:
                disk.replace(full_path, (file.after or "").encode(file.encoding, "surrogateescape"))

    def empty_folders(self) -> Iterator[str]:
        """Yield the folders above the files to be made or deleted that are empty just then, the deepest first."""
        paths = [path for path, file in self.written.items() if (file.before is None) != (file.after is None)]
        folders = {str(folder) for path in paths for folder in Path(path).parents[:-1] if ".." not in folder.parts}
        for folder in sorted((os.path.join(self.folder, each) for each in folders), reverse=True):
            if os.path.isdir(folder) and not os.listdir(folder):
                yield folder

    def _load(self, path: str) -> _File:
        path = self.resolve(path)
        if path not in self._files:
            self._files[path] = _read_file(os.path.join(self.folder, path), path)
        return self._files[path]


def _read_file(full_path: str, path: str) -> _File:
    try:
        data = Path(full_path).read_bytes()
    except FileNotFoundError:
        return _File(encoding="utf-8", before=None, after=None)
    with suppress(UnicodeError):
        # We add only ASCII, so the bytes of a legacy encoding can pass through undecoded.
        text = data.decode(encoding_of(data), "surrogateescape")
        if "\0" not in text:
            return _File(encoding=encoding_of(data), before=text, after=text)
    raise bad_settings(path, "is not text in UTF-8")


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


def bad_settings(path: str, cause: str) -> GoldenfishError:
    return GoldenfishError("bad_config", f"{path} {cause}", "Repair the file, then run `goldenfish setup` again.")


def empty_text(path: str) -> str:
    return "{}\n" if ".json" in os.path.basename(path) else ""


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
