"""The other records of a folder, and which of them a link or a number means."""

import os
import re
from urllib.parse import unquote

from goldenfish.importers.documents.adr.titles import is_numbered_file, number_in
from goldenfish.importers.source import STDIN, Source, located
from goldenfish.text.supersession import mentions_in

_SUFFIXES = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".asciidoc")


def numbered_neighbours(source: Source) -> list[str]:
    """List the names of the numbered documents beside this one. None is opened."""
    if source.path == STDIN:
        return []
    folder, own_name = os.path.split(located(source.path, source.caller))
    try:
        names = [name for name in os.listdir(folder) if name.lower().endswith(_SUFFIXES) and name != own_name]
    except OSError:  # a file can be readable in a folder that cannot be listed
        return []
    return sorted(name for name in names if is_numbered_file(name))


def neighbour_meant(words: str, source: Source) -> Source | None:
    """Find the file that words such as "[Queues](0009-queues.md)" or "ADR-9" name, unless several could be meant."""
    names = numbered_neighbours(source)
    text = unquote(words)
    linked = [name for name in names if re.search(rf"(?<![\w-]){re.escape(os.path.splitext(name)[0])}(?![\w-])", text)]
    if linked:
        return source.beside(min(linked, key=lambda name: text.find(os.path.splitext(name)[0])))
    number = number_meant(words)
    numbered = [name for name in names if number and _numbers_it(name, number)]
    return source.beside(numbered[0]) if len(numbered) == 1 else None


def number_meant(words: str) -> str:
    """Give the number of the first record that some words mention, without its leading zeros."""
    mentions = [words] if words.strip().isdecimal() else mentions_in(words)
    return number_in(mentions[0].strip()).lstrip("0") if mentions else ""


def _numbers_it(name: str, number: str) -> bool:
    return number_in(name).lstrip("0") == number or name.startswith(f"{number}-")
