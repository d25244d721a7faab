"""One input as the format readers see it: its names, and its lines as JSON objects."""

import os
import posixpath
from collections.abc import Iterable, Iterator
from typing import Any

from goldenfish.core.caller import Caller
from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.values import Json, Value
from goldenfish.core.text.jsonl import Line
from goldenfish.formats.items import Item, Skip
from goldenfish.formats.loose import as_object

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
