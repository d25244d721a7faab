"""One input as the format readers see it, and the items and skips that they make of it."""

import os
import posixpath
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.values import Json, PythonOnly, Value
from goldenfish.core.text.jsonl import Line
from goldenfish.formats.harnesses import HarnessName

_OtherTool = Literal["beads", "mulch", "mem0", "mcp-memory", "claude-ai", "chatgpt"]
FormatName = Literal["jsonl", "adr", "markdown", "messages", HarnessName, "git", _OtherTool, "rst", "asciidoc"]
EMPTY_FILE = "the file is empty"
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


class Item(Value):
    """One record in our own JSONL shape, not yet validated, and where it was found."""

    body: Json
    path: str
    line: int
    # The refs of the records that it replaces, which may lie in other files. A `*` stands for any one part of a ref.
    forerunners: Sequence[str] = ()


class OwnRecord(Item):
    """A line of our own JSON Lines. Such a file is a batch of records, so one that it no longer has is not missed."""


class Spoken(Item):
    """A turn from a harness's transcript, which is kept with what hooks gather."""


class Skip(Value):
    """A file or line that was left out, and why."""

    path: str
    line: int | None
    reason: str
    # False for a file that was understood and holds no record, such as a template. Nobody need be warned of it.
    is_fault: PythonOnly[bool] = True

    @staticmethod
    def of_error(path: str, error: GoldenfishError) -> "Skip":
        """The `path:line:` that starts an error's message moves into the skip's own fields."""
        line, _, reason = error.message.removeprefix(f"{path}:").partition(": ")
        if line.isdecimal():
            return Skip(path=path, line=int(line), reason=reason)
        return Skip(path=path, line=None, reason=error.message.removeprefix(f"{path}: "))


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

    def key_beside(self, name: str) -> str:
        """Give the key of another file of this one's folder."""
        if self.key == self.label:
            return posixpath.join(posixpath.dirname(self.key), storable(name))
        return _outside_key(os.path.join(os.path.dirname(self.path), name), self.caller)

    def item(self, line: int, body: Json, forerunners: Sequence[str] = ()) -> Item:
        """Make an item, without the fields that the input left empty."""
        filled = {name: value for name, value in body.items() if value not in (None, "", [], {})}
        return Item(body={"source": self.label, **filled}, path=self.path, line=line, forerunners=forerunners)

    def skip(self, line: int | None, reason: str) -> Skip:
        return Skip(path=self.path, line=line, reason=reason)

    def passed_over(self, reason: str, line: int | None = None) -> Skip:
        """Report a file or a line that was understood and holds no record."""
        return Skip(path=self.path, line=line, reason=reason, is_fault=False)

    def objects(self, lines: Iterable[Line]) -> Iterator[tuple[int, Json | Skip]]:
        """Yield each value's line, and the object or a skip. A list gives its members."""
        for number, _, value, problem in lines:
            for member in value if isinstance(value, list) else [value]:
                yield number, member if isinstance(member, dict) else self.skip(number, problem or "not a JSON object")


def source_for(path: str, project: str, caller: Caller) -> Source:
    """Name an input. A file inside `project` is named by its path from there, so that every clone agrees."""
    if path == STDIN:
        return Source(path=path, label="stdin", key="stdin", caller=caller)
    real = os.path.realpath(located(path, caller))
    if inside := relative_to(real, project):
        return Source(path=path, label=inside, key=inside, caller=caller)
    return Source(path=path, label=storable(os.path.basename(real)), key=_outside_key(path, caller), caller=caller)


def _outside_key(path: str, caller: Caller) -> str:
    """The hash tells two folders apart without recording anyone's home directory."""
    real = os.path.realpath(located(path, caller))
    return f"@{short_hash(relative_to(real, caller.home) or storable(real))}/{storable(os.path.basename(real))}"


def located(path: str, caller: Caller) -> str:
    """Return a path that can be opened. A relative one starts at the caller's folder."""
    return path if os.path.isabs(path) else os.path.join(caller.folder, path)


def relative_to(real_path: str, folder: str) -> str | None:
    """Return a resolved path as seen from `folder`, with forward slashes, or None if it lies outside."""
    prefix = os.path.join(os.path.realpath(folder), "")
    return storable(real_path[len(prefix) :].replace(os.sep, "/")) if real_path.startswith(prefix) else None


def storable(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")


def paragraphs(*texts: str) -> str:
    return "\n\n".join(text for text in texts if text)
