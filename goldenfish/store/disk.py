"""The one module that changes memory files. When a function here returns, its change survives a power cut."""

import errno
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import BinaryIO, TypeVar

from goldenfish.core import system
from goldenfish.core.errors import GoldenfishError
from goldenfish.store.state import STORE_NAME

LOCK_SECONDS = 10.0
TEMPORARY_PREFIX = ".tmp-"
# Our folder in git's directory and in each of the user's own. Only its owner may look inside.
PRIVATE_FOLDER_NAME, OWNER_ALONE = "goldenfish", 0o700
_SECONDS_BETWEEN_TRIES = 0.004
# How long Windows may refuse a file because another process has it open. A reader keeps a file from being replaced
# for as long as it reads, while a writer keeps one from being opened only for the instant of a rename.
IN_USE_SECONDS = 5.0
_RENAMING_SECONDS = 1.0

_Result = TypeVar("_Result")


class ChangedMeanwhileError(OSError):
    """Someone else changed a file between our reading it and our replacing it."""


def when_free(action: Callable[[], _Result], timeout: float) -> _Result:
    """Do something to a file, and on Windows try again for `timeout` seconds while the file is in use."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            return action()
        except OSError as error:
            if not system.may_be_in_use(error):
                raise
            if time.monotonic() >= deadline:
                error.strerror = f"{error.strerror}; another program may have it open"
                raise
        time.sleep(_SECONDS_BETWEEN_TRIES)


def open_to_read(path: str) -> BinaryIO:
    return when_free(lambda: open(path, "rb"), _RENAMING_SECONDS)


def read(path: str) -> bytes | None:
    """A file's bytes, or None where there is no such file."""
    try:
        with open_to_read(path) as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None


def names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def append(path: str, data: bytes) -> os.stat_result:
    """Add lines to a log, first closing a last line that a crash or an editor left open. Gives the file's status."""
    descriptor = when_free(lambda: os.open(path, os.O_RDWR | os.O_APPEND | system.OPEN_FLAGS), IN_USE_SECONDS)
    try:
        size = os.fstat(descriptor).st_size
        if size:
            os.lseek(descriptor, size - 1, os.SEEK_SET)
            data = data if os.read(descriptor, 1) == b"\n" else b"\n" + data
        try:
            _write(descriptor, data, durable=True)
        except OSError as error:
            with suppress(OSError):  # half a line from a full disk would be warned about on every later read
                os.ftruncate(descriptor, size)
            error.filename = path
            raise
        return os.fstat(descriptor)
    finally:
        os.close(descriptor)


def append_unsynced(path: str, data: bytes) -> int:
    """Add to a log that a power cut may shorten, with no lock. Gives the size that it then has."""
    make_folder(os.path.dirname(path))
    with open(os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT | system.OPEN_FLAGS, 0o666), "ab") as file:
        file.write(data)
        return file.tell()


def replace(path: str, data: bytes, *, durable: bool = True, only_if: Callable[[], bool] = lambda: True) -> None:
    """Put a whole file in place: a reader sees the old bytes or the new. A cache need not be `durable`.

    `only_if` is asked at the last moment. If it says no, the file stays and ChangedMeanwhileError is raised.
    """
    temporary = _temporary_beside(path)

    def put_in_place() -> None:
        if not only_if():
            raise ChangedMeanwhileError(path)
        os.replace(temporary, path)

    try:
        descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL | system.OPEN_FLAGS, 0o666)
        try:
            _write(descriptor, data, durable=durable)
        finally:
            os.close(descriptor)
        with suppress(FileNotFoundError):
            os.chmod(temporary, os.stat(path).st_mode & 0o777)
        when_free(put_in_place, IN_USE_SECONDS)
    except OSError as error:
        with suppress(OSError):
            os.chmod(temporary, 0o600)  # Windows deletes no read-only file
        with suppress(OSError):
            os.unlink(temporary)
        error.filename = path
        raise
    if durable:
        system.sync_folder(os.path.dirname(temporary))


def add_missing_lines(path: str, lines: bytes) -> None:
    """Give a log those of the lines that it lacks, so that doing it twice changes nothing."""
    present = dict.fromkeys((read(path) or b"").splitlines())
    if missing := [line for line in dict.fromkeys(lines.splitlines()) if line.strip() and line not in present]:
        replace(path, b"".join(line + b"\n" for line in (*present, *missing) if line))


def link(path: str, second_name: str) -> None:
    """Give a file a second name in place of whatever had it. Between file systems, that takes a copy."""
    temporary = _temporary_beside(second_name)
    try:
        os.link(path, temporary)
    except OSError:
        import shutil

        shutil.copy2(path, temporary)
    when_free(partial(os.replace, temporary, second_name), IN_USE_SECONDS)


def _temporary_beside(path: str) -> str:
    make_folder(folder := os.path.dirname(path) or ".")
    return os.path.join(folder, TEMPORARY_PREFIX + os.urandom(6).hex())


def move(path: str, destination: str) -> None:
    make_folder(os.path.dirname(destination))
    when_free(partial(os.replace, path, destination), IN_USE_SECONDS)
    system.sync_folder(os.path.dirname(destination))


def remove(path: str) -> None:
    remove_all([path])


def remove_all(paths: Iterable[str]) -> None:
    """Each folder is synced once, at the end."""
    folders = set()
    for path in paths:
        with suppress(FileNotFoundError):
            when_free(partial(os.unlink, path), IN_USE_SECONDS)
            folders.add(os.path.dirname(path) or ".")
    for folder in folders:
        system.sync_folder(folder)


def remove_folder(folder: str) -> None:
    """Delete a folder that may hold an index.

    An index's reader makes a lock file there at any moment, from a thread of its own. Under another name, it cannot
    find the folder.
    """
    import shutil

    doomed = os.path.join(os.path.dirname(folder), f"old-{os.urandom(6).hex()}")
    os.rename(folder, doomed)
    shutil.rmtree(doomed)


def make_folder(folder: str) -> None:
    """Make it, and those above it. But a process that outlives its worktree must not bring that back."""
    if not os.path.isdir(folder):
        parent, name = os.path.split(os.path.abspath(folder))
        if name in (STORE_NAME, ".git"):
            raise FileNotFoundError(errno.ENOENT, "it has been removed", folder)
        make_folder(parent)
        with suppress(FileExistsError):
            os.mkdir(folder, OWNER_ALONE if name == PRIVATE_FOLDER_NAME else 0o777)
        system.sync_folder(parent)


def _write(descriptor: int, data: bytes, *, durable: bool) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]
    if durable:
        os.fsync(descriptor)


@contextmanager
def locked(
    path: str,
    *,
    folder: bool = False,
    timeout: float = LOCK_SECONDS,
    is_advancing: Callable[[], bool] = lambda: False,
) -> Iterator[Callable[[], bool]]:
    """Hold the kernel's lock on a file or a folder, or raise `busy` after `timeout` seconds.

    The wait starts afresh whenever `is_advancing` says that the holder has got on with its work. The value is a
    function that tells whether the path still leads to what was locked, since `git clean` may have deleted it.
    """
    deadline = time.monotonic() + timeout
    while (descriptor := _try_to_lock(path, folder)) is None:
        if is_advancing():
            deadline = time.monotonic() + timeout
        if time.monotonic() >= deadline:
            message = f"another process has held {path} for over {timeout:g} s"
            raise GoldenfishError("busy", message, "Nothing was changed. Run the command again.")
        time.sleep(_SECONDS_BETWEEN_TRIES)
    try:
        yield lambda: system.is_still_at(descriptor, path)
    finally:
        os.close(descriptor)


def _try_to_lock(path: str, folder: bool) -> int | None:
    """The path is opened anew for each try, so that a waiter never ends up holding a file that has been deleted."""
    if folder:
        descriptor = system.open_folder_for_locking(path)
    else:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | system.OPEN_FLAGS, 0o666)
    if system.try_lock(descriptor):
        return descriptor
    os.close(descriptor)
    return None
