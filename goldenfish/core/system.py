"""The calls that differ between Unix and Windows. Nothing else in goldenfish asks which it is on."""

import errno
import os
import sys
from collections.abc import Mapping
from typing import Any, NoReturn

if sys.platform == "win32":
    import msvcrt

    # Windows looks for a program in the working folder first, and a stranger's clone may have a `git.exe` there.
    os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"

    OPEN_FLAGS = os.O_BINARY
    CAN_DELETE_OPEN_FILES = False
    # Popen's options for a process that neither our console's end nor Ctrl-C reaches, and that opens no window.
    # The flags are CREATE_NO_WINDOW and CREATE_NEW_PROCESS_GROUP, spelled out because importing subprocess is slow.
    DETACHED: dict[str, Any] = {"creationflags": 0x08000000 | 0x00000200}

    _SEPARATORS = frozenset("\\:")
    _DEVICES = frozenset(["con", "prn", "aux", "nul", *(f"{port}{n}" for port in ("com", "lpt") for n in range(1, 10))])

    def is_plain_name(name: str) -> bool:
        """Whether a name means a file in its folder, and not a path, a drive or a device such as `nul.json`."""
        return _SEPARATORS.isdisjoint(name) and name.partition(".")[0].lower() not in _DEVICES

    def status_of(entry: os.DirEntry[str]) -> os.stat_result:
        """The file itself is asked. A folder's listing has no inode, and its sizes and times may be out of date."""
        return os.stat(entry.path)

    def may_be_in_use(error: OSError) -> bool:
        """Whether the error is what comes of another process having the file open. A real denial looks the same."""
        return error.errno in (errno.EACCES, errno.ENOTEMPTY)

    def is_broken_pipe(error: OSError) -> bool:
        return error.errno in (errno.EPIPE, errno.EINVAL)

    def is_still_at(descriptor: int, path: str) -> bool:
        return True

    def try_lock(descriptor: int) -> bool:
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except PermissionError:
            return False
        return True

    def open_folder_for_locking(folder: str) -> int:
        # Windows cannot open a folder, so a file in it stands for it. Nobody can delete that while it is open, and
        # every store's .gitignore has its name.
        path = os.path.join(folder, ".lock")
        if os.path.islink(path):
            raise OSError(errno.ELOOP, "a symbolic link, which goldenfish never follows", path)
        return os.open(path, os.O_RDWR | os.O_CREAT)

    def sync_folder(folder: str) -> None:
        """NTFS journals a rename itself, and offers no handle to flush."""

    def kill_process_group(process_id: int) -> None:
        import subprocess

        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process_id)], capture_output=True, check=False)

    def become(program: str, arguments: list[str]) -> NoReturn:
        import subprocess

        sys.exit(subprocess.call([program, *arguments]))

else:
    import fcntl

    OPEN_FLAGS = os.O_NOFOLLOW
    CAN_DELETE_OPEN_FILES = True
    DETACHED: dict[str, Any] = {"start_new_session": True}

    status_of = os.DirEntry.stat

    def is_plain_name(name: str) -> bool:
        return True

    def may_be_in_use(error: OSError) -> bool:
        return False

    def is_broken_pipe(error: OSError) -> bool:
        return isinstance(error, BrokenPipeError)

    def is_still_at(descriptor: int, path: str) -> bool:
        try:
            return os.path.samestat(os.fstat(descriptor), os.stat(path))
        except OSError:
            return False

    def try_lock(descriptor: int) -> bool:
        """Take a kernel lock, which ends with the descriptor, so a killed holder leaves nothing behind."""
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def open_folder_for_locking(folder: str) -> int:
        # Read-only, because some sandboxes make `.git` so.
        return os.open(folder, os.O_RDONLY)

    def sync_folder(folder: str) -> None:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

    def kill_process_group(process_id: int) -> None:
        import signal

        os.killpg(process_id, signal.SIGKILL)

    def become(program: str, arguments: list[str]) -> NoReturn:
        import signal

        # Python ignores these, and the next program would inherit that.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        os.execv(program, [program, *arguments])


def home_of(environment: Mapping[str, str]) -> str:
    """The account's own, if the environment names none."""
    return environment.get("USERPROFILE" if os.name == "nt" else "HOME") or os.path.expanduser("~")
