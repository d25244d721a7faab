"""From a path to its records: standard input, a repository's history, a file, or each file below a folder."""

import os
import re
import sys
from collections.abc import Iterator

from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError, from_os_error
from goldenfish.core.records.values import Value
from goldenfish.formats import source
from goldenfish.formats.commits import read_commits
from goldenfish.formats.detect import JSON_SUFFIXES, TEXT_FORMATS, read_stream
from goldenfish.formats.source import TEXT_SUFFIXES, FormatName, Item, Skip, located, source_for

PASSED_FOLDERS = frozenset((".git", ".memory", ".venv", "venv", "node_modules", "site-packages", "__pycache__"))
LICENCE = re.compile(r"(?i)(?:(?:un)?licen[cs]es?|copying|notice)(?:[-.](?:mit|apache|bsd|[al]?gpl|cc)[\w.-]*)?\.\w+")
# Documents that no reader here understands. They are named, so that nobody takes them for imported.
_OTHER_DOCUMENT = re.compile(
    r"(?i).*\.(?:org|textile|(?:media)?wiki|rdoc|docx?|odt|rtf|pdf)|(?:adr[-_]?)?\d{3,4}-.*\.(?:txt|html?)"
)


def read_path(path: str, format: FormatName | None, project: str, caller: Caller) -> Iterator[Item | Skip]:
    """Read standard input, a repository's history, a folder or a file, whichever `path` names."""
    if path == source.STDIN and format != "git":
        return read_stream(sys.stdin.buffer, source_for(path, project, caller), format)
    place = located(path, caller)
    if not path or not os.path.exists(place):
        raise GoldenfishError("not_found", f"{path}: no such file or folder", "Check the path, then import again.")
    if format == "git" or (format is None and os.path.basename(os.path.normpath(place)) == ".git"):
        return read_commits(path, None, caller)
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
            if not source.relative_to(os.path.realpath(entry.path), self.top):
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
            return (*source.MARKUP_SUFFIXES[self.format], ".txt")
        return TEXT_SUFFIXES if self.format in TEXT_FORMATS else JSON_SUFFIXES
