"""What the index was built from, so that the next call re-reads only what has changed."""

import os
import time
import zlib
from dataclasses import field

import orjson

from goldenfish.catalog.in_memory import Problems
from goldenfish.records.values import Value, to_json
from goldenfish.store import disk
from goldenfish.store.folder import CACHE, Folder, Signature, signature
from goldenfish.text import analyzer

INDEX = f"{CACHE}/index"
_MANIFEST = f"{CACHE}/manifest"
# Raise the first number whenever the schema or the keys change.
_VERSION = [1, analyzer.VERSION]
_BLOCK = 1 << 18


class Manifest(Value):
    version: list[int] = field(default_factory=lambda: _VERSION)
    # An empty signature means that the file changed too recently for its times to be trusted.
    signatures: dict[str, Signature] = field(default_factory=dict)
    # How many bytes were read, their CRC, and how many lines they hold if more may simply follow them (else -1).
    read: dict[str, list[int]] = field(default_factory=dict)
    problems: Problems = field(default_factory=dict)
    # The index's own files. Any change that was not ours, from a crash, a clone or a stray edit, means a rebuild.
    index_files: dict[str, Signature] = field(default_factory=dict)
    records: int = 0
    terms: int = 0
    deleted: int = 0

    def save(self, folder: Folder) -> None:
        self.index_files = _index_files(folder)
        data = to_json(self)
        disk.replace(folder.path(_MANIFEST), b"%08x" % zlib.crc32(data) + data, durable=False)


def load_manifest(folder: Folder) -> Manifest | None:
    """The manifest, if it is whole, of this version, and describes the index that is there."""
    data = folder.read(_MANIFEST) or b""
    try:
        manifest = Manifest(**orjson.loads(data[8:]))
        is_sound = data[:8] == b"%08x" % zlib.crc32(data[8:]) and manifest.version == _VERSION
        return manifest if is_sound and manifest.index_files and manifest.index_files == _index_files(folder) else None
    except (ValueError, TypeError, OSError):
        return None


def drop_manifest(folder: Folder) -> None:
    disk.remove(folder.path(_MANIFEST))


def _index_files(folder: Folder) -> dict[str, Signature]:
    with os.scandir(folder.path(INDEX)) as listing:
        return {
            entry.name: signature(entry.stat(follow_symlinks=False))
            for entry in listing
            if not entry.name.endswith(".lock") or entry.is_symlink()
        }


def settled(file: Signature, listed_at: int) -> Signature:
    """The signature, unless a further write could still get the same times."""
    changed = max(file[1] if file[1] <= time.time_ns() else 0, file[2])
    tick = 2_000_000_000 if file[1] % 1_000_000_000 == 0 else 20_000_000
    return file if listed_at - changed > tick else []


def unread_part(path: str, known: list[int] | None) -> tuple[bytes, int, list[int]]:
    """The bytes of a file that are new, the line that they start at, and what to remember of the whole.

    A longer file is no proof of an append, so the old part is checked against its CRC first.
    """
    with open(path, "rb") as file:
        if known and _crc(file.fileno(), known[0]) == known[1]:
            length, crc, lines = known
            data = file.read()
            if not data:
                return b"", 0, known
            if lines >= 0:
                count = lines + data.count(b"\n") if data.endswith(b"\n") else -1
                return data, lines + 1, [length + len(data), zlib.crc32(data, crc), count]
        file.seek(0)
        data = file.read()
    from goldenfish.text.jsonl import is_appendable

    grows = path.endswith(".jsonl") and data.endswith(b"\n") and is_appendable(data[:4096])
    return data, 1, [len(data), zlib.crc32(data), data.count(b"\n") if grows else -1]


def _crc(descriptor: int, length: int) -> int | None:
    crc = 0
    while length:
        block = os.read(descriptor, min(length, _BLOCK))
        if not block:
            return None
        crc, length = zlib.crc32(block, crc), length - len(block)
    return crc
