"""From a path to the files under it that are worth reading."""

import os
import re
import sys
from collections.abc import Iterator

from goldenfish.errors import GoldenfishError, from_os_error
from goldenfish.importers import FormatName, Item, Skip
from goldenfish.importers.detect import JSON_SUFFIXES, TEXT_FORMATS, TEXT_SUFFIXES, read_stream
from goldenfish.importers.source import STDIN, relative_to, source_for

_PASSED_FOLDERS = frozenset((".git", ".memory", ".venv", "venv", "node_modules", "site-packages", "__pycache__"))
_LICENCE = re.compile(r"(?i)(?:(?:un)?licen[cs]es?|copying|notice)(?:[-.](?:mit|apache|bsd|[al]?gpl|cc)[\w.-]*)?\.\w+")


def read_path(path: str, format: FormatName | None, project: str) -> Iterator[Item | Skip]:
    if path == STDIN and format != "git":
        return read_stream(sys.stdin.buffer, source_for(path, project), format)
    if not os.path.exists(path):
        raise GoldenfishError("not_found", f"{path}: no such file or folder", "Check the path, then import again.")
    if format == "git" or (format is None and os.path.basename(os.path.abspath(path)) == ".git"):
        from goldenfish.importers import git

        return git.read(path)
    return _read_folder(path, path, format, project) if os.path.isdir(path) else _read_file(path, format, project)


def _read_file(path: str, format: FormatName | None, project: str) -> Iterator[Item | Skip]:
    try:
        with open(path, "rb") as stream:
            yield from read_stream(stream, source_for(path, project), format)
    except OSError as error:
        raise from_os_error(error) from None


def _read_folder(folder: str, top: str, format: FormatName | None, project: str) -> Iterator[Item | Skip]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        yield Skip(path=folder, line=None, reason=error.strerror or str(error))
        return
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            if entry.name not in _PASSED_FOLDERS:
                yield from _read_folder(entry.path, top, format, project)
        elif not _is_candidate(entry.name, format):
            continue
        elif entry.is_symlink():
            # A link within the folder is read under its target's name; any other could expose a private file.
            if not relative_to(os.path.realpath(entry.path), top):
                yield Skip(path=entry.path, line=None, reason="a link that leads out of the folder")
        elif entry.is_file():
            try:
                yield from _read_file(entry.path, format, project)
            except GoldenfishError as error:
                yield _as_skip(entry.path, error)


def _is_candidate(name: str, format: FormatName | None) -> bool:
    suffixes = TEXT_SUFFIXES if format in TEXT_FORMATS else JSON_SUFFIXES if format else TEXT_SUFFIXES + JSON_SUFFIXES
    return name.lower().endswith(suffixes) and not name.endswith(".meta.json") and not _LICENCE.fullmatch(name)


def _as_skip(path: str, error: GoldenfishError) -> Skip:
    """The message without the `path:line:` that it starts with, since a skip has fields for those."""
    line, _, reason = error.message.removeprefix(f"{path}:").partition(": ")
    if line.isdecimal():
        return Skip(path=path, line=int(line), reason=reason)
    return Skip(path=path, line=None, reason=error.message.removeprefix(f"{path}: "))
