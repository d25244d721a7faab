"""One input as the format readers see it, and the items and skips that they make of it."""

import os
import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import field
from typing import Any, Literal

from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.values import NOT_IN_JSON, Json, Value
from goldenfish.core.text.jsonl import Line
from goldenfish.formats.harnesses import HarnessName
from goldenfish.formats.loose import as_object

FormatName = Literal[
    "jsonl",
    "adr",
    "markdown",
    "messages",
    HarnessName,
    "git",
    "beads",
    "mulch",
    "mem0",
    "mcp-memory",
    "claude-ai",
    "chatgpt",
    "rst",
    "asciidoc",
]
EMPTY_FILE = "the file is empty"


class Item(Value):
    """One record in our own JSONL shape, not yet validated, and where it was found."""

    body: Json
    path: str
    line: int


class Skip(Value):
    """A file or line that was left out, and why."""

    path: str
    line: int | None
    reason: str
    # False for a file that was understood and holds no record, such as a template. Nobody need be warned of it.
    is_fault: bool = field(default=True, metadata=NOT_IN_JSON)

    @staticmethod
    def of_error(path: str, error: GoldenfishError) -> "Skip":
        """The `path:line:` that starts an error's message moves into the skip's own fields."""
        line, _, reason = error.message.removeprefix(f"{path}:").partition(": ")
        if line.isdecimal():
            return Skip(path=path, line=int(line), reason=reason)
        return Skip(path=path, line=None, reason=error.message.removeprefix(f"{path}: "))


def read(path: str, format: FormatName | None, project: str, caller: Caller) -> Iterator[Item | Skip]:
    """What a file, a folder or `-` holds. Refs of files inside `project` are relative to it."""
    from goldenfish.formats.detect import read_path

    return read_path(path, format, project, caller)


class OwnRecord(Item):
    """A line of our own JSON Lines. Such a file is a batch of records, so one that it no longer has is not missed."""


class Spoken(Item):
    """A turn from a harness's transcript, which is kept with what hooks gather."""


class Successor(Item):
    """A record that replaces others, which may lie in other files. In their refs, a `*` stands for any one part."""

    forerunners: list[str]


STDIN = "-"
MARKUP_SUFFIXES = {
    "markdown": (
        *(".md", ".markdown", ".mdown", ".mkd", ".mdx", ".mdoc", ".markdoc", ".myst", ".qmd", ".rmd", ".svx", ".mdc"),
        *(".cursorrules", ".windsurfrules", ".clinerules"),
    ),
    "rst": (".rst",),
    "asciidoc": (".adoc", ".asciidoc"),
    "notebook": (".ipynb",),
}
TEXT_SUFFIXES = tuple(suffix for suffixes in MARKUP_SUFFIXES.values() for suffix in suffixes)


class Source(Value):
    """One input, and the caller who asked for it.

    `path` is the name as it was typed, for messages. `label` becomes each record's `source`, and `key` goes into refs.
    """

    path: str
    label: str
    key: str
    caller: Caller

    @property
    def stem(self) -> str:
        return os.path.splitext(os.path.basename(self.label))[0]

    def beside(self, name: str) -> "Source":
        """Name another file of this one's folder."""
        path = os.path.join(os.path.dirname(self.path), name)
        if self.key != self.label:
            return _outside_source(path, self.caller)
        inside = posixpath.join(posixpath.dirname(self.key), _storable(name))
        return Source(path=path, label=inside, key=inside, caller=self.caller)

    def item(self, line: int, body: Json) -> Item:
        """Make an item, without the fields that the input left empty."""
        filled = {name: value for name, value in body.items() if value not in (None, "", [], {})}
        return Item(body={"source": self.label, **filled}, path=self.path, line=line)

    def skip(self, line: int | None, reason: str) -> Skip:
        return Skip(path=self.path, line=line, reason=reason)

    def passed_over(self, reason: str) -> Skip:
        """Report a file that was understood and holds no record."""
        return Skip(path=self.path, line=None, reason=reason, is_fault=False)

    def objects(self, lines: Iterable[Line], *wrappers: str) -> Iterator[tuple[int, Json] | Skip]:
        """Yield each object with its line number. A list under one of the `wrappers` keys gives its members instead."""
        for number, _, value, problem in lines:
            if problem:
                yield self.skip(number, problem)
                continue
            for member in _members(value, wrappers):
                yield (number, member) if isinstance(member, dict) else self.skip(number, "not a JSON object")


def _members(value: Any, wrappers: tuple[str, ...]) -> list[Any]:
    if isinstance(value, list):
        return value
    lists = [value[key] for key in wrappers if isinstance(as_object(value).get(key), list)]
    return [member for members in lists for member in members] if lists else [value]


def source_for(path: str, project: str, caller: Caller) -> Source:
    """Name an input. A file inside `project` is named by its path from there, so that every clone agrees."""
    if path == STDIN:
        return Source(path=path, label="stdin", key="stdin", caller=caller)
    real = os.path.realpath(located(path, caller))
    if inside := relative_to(real, project):
        return Source(path=path, label=inside, key=inside, caller=caller)
    return _outside_source(path, caller)


def _outside_source(path: str, caller: Caller) -> Source:
    """The hash in the key tells two folders apart without recording anyone's home directory."""
    real = os.path.realpath(located(path, caller))
    portable = relative_to(real, caller.home) or _storable(real)
    name = _storable(os.path.basename(real))
    return Source(path=path, label=name, key=f"@{short_hash(portable)}/{name}", caller=caller)


def located(path: str, caller: Caller) -> str:
    """Return a path that can be opened. A relative one starts at the caller's folder."""
    return path if os.path.isabs(path) else os.path.join(caller.folder, path)


def relative_to(real_path: str, folder: str) -> str | None:
    """Return a resolved path as seen from `folder`, with forward slashes, or None if it lies outside."""
    prefix = os.path.join(os.path.realpath(folder), "")
    return _storable(real_path[len(prefix) :].replace(os.sep, "/")) if real_path.startswith(prefix) else None


def _storable(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")


def paragraphs(*texts: str) -> str:
    return "\n\n".join(text for text in texts if text)
