"""The one module that changes memory files. When a function here returns, its change survives a power cut."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from goldenfish.errors import GoldenfishError
from goldenfish.store import system

LOCK_SECONDS = 10.0
TEMPORARY_PREFIX = ".tmp-"


def read(path: str) -> bytes | None:
    """A file's bytes, or None where there is no such file."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None


def append(path: str, data: bytes | bytearray) -> None:
    """Add lines to a log, first closing a last line that a crash or an editor left open."""
    if not os.path.exists(path):
        replace(path, data)
        return
    descriptor = os.open(path, os.O_RDWR | os.O_APPEND | system.OPEN_FLAGS)
    try:
        size = os.fstat(descriptor).st_size
        if size:
            os.lseek(descriptor, size - 1, os.SEEK_SET)
            data = data if os.read(descriptor, 1) == b"\n" else b"\n" + data
        try:
            _write_durably(descriptor, data)
        except OSError as error:
            with suppress(OSError):  # half a line from a full disk would be warned about on every later read
                os.ftruncate(descriptor, size)
            error.filename = path
            raise
    finally:
        os.close(descriptor)


def replace(path: str, data: bytes | bytearray, *, durable: bool = True) -> None:
    """Put a whole file in place: a reader sees the old bytes or the new. A cache need not be `durable`."""
    folder = os.path.dirname(path) or "."
    make_folder(folder)
    temporary = os.path.join(folder, TEMPORARY_PREFIX + os.urandom(6).hex())
    try:
        descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL | system.OPEN_FLAGS, 0o666)
        try:
            (_write_durably if durable else _write)(descriptor, data)
        finally:
            os.close(descriptor)
        with suppress(FileNotFoundError):
            os.chmod(temporary, os.stat(path).st_mode & 0o777)
        os.replace(temporary, path)
    except OSError as error:
        with suppress(OSError):
            os.unlink(temporary)
        error.filename = path
        raise
    if durable:
        system.sync_folder(folder)


def move(path: str, destination: str) -> None:
    make_folder(os.path.dirname(destination))
    os.replace(path, destination)
    system.sync_folder(os.path.dirname(destination))


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)
        system.sync_folder(os.path.dirname(path) or ".")


def make_folder(folder: str) -> None:
    if not os.path.isdir(folder):
        parent = os.path.dirname(os.path.abspath(folder))
        make_folder(parent)
        os.makedirs(folder, exist_ok=True)
        system.sync_folder(parent)


def _write(descriptor: int, data: bytes | bytearray) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def _write_durably(descriptor: int, data: bytes | bytearray) -> None:
    _write(descriptor, data)
    os.fsync(descriptor)


@contextmanager
def locked(path: str, *, folder: bool = False, patience: float = LOCK_SECONDS) -> Iterator[None]:
    """Hold the lock on a file, which is never unlinked, or on a folder."""
    if folder:
        descriptor = system.open_folder_for_locking(path)
    else:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | system.OPEN_FLAGS, 0o666)
    try:
        deadline = time.monotonic() + patience
        while not system.try_lock(descriptor):
            if time.monotonic() > deadline:
                message = f"another process has held {path} for over {patience:g} s"
                raise GoldenfishError("busy", message, "Nothing was changed. Run the command again.")
            time.sleep(0.004)
        yield
    finally:
        os.close(descriptor)
