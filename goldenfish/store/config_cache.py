"""What tomllib last read from `config.toml`, kept because importing tomllib would add 3 ms to every command.

The cache holds for one text in one file. A file's signature includes its inode and change time, which no clone can
carry, so a cache that someone committed is never believed. One that cannot be read or written only costs time.
"""

import zlib
from contextlib import suppress

import orjson

from goldenfish.errors import GoldenfishError
from goldenfish.records.values import Json
from goldenfish.store import disk
from goldenfish.store.folder import Folder, Signature
from goldenfish.store.state import CACHE

_PATH = f"{CACHE}/config"


def recall_settings(folder: Folder, text: str, signature: Signature) -> Json | None:
    """Return the settings that were remembered for this very file, if there are any."""
    with suppress(OSError, GoldenfishError, ValueError):
        checksum, _, body = (folder.read(_PATH) or b"").partition(b" ")
        if checksum == _checksum(body):
            match orjson.loads(body):
                case [known_signature, known_text, dict(settings)] if (known_signature, known_text) == (
                    signature,
                    text,
                ):
                    return settings
    return None


def remember_settings(folder: Folder, text: str, signature: Signature, settings: Json) -> None:
    with suppress(OSError, GoldenfishError, orjson.JSONEncodeError):
        body = orjson.dumps([signature, text, settings])
        disk.replace(folder.path(_PATH), _checksum(body) + b" " + body, durable=False)


def _checksum(body: bytes) -> bytes:
    return b"%08x" % zlib.crc32(body)
