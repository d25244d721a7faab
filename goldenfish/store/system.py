"""The calls that differ between Unix and Windows. Nothing else in goldenfish asks which it is on."""

import os
import sys
from typing import NoReturn

if sys.platform == "win32":
    import msvcrt

    OPEN_FLAGS = os.O_BINARY
    CAN_DELETE_OPEN_FILES = False

    def is_still_at(descriptor: int, path: str) -> bool:
        return True

    def try_lock(descriptor: int) -> bool:
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except PermissionError:
            return False
        return True

    def open_folder_for_locking(folder: str) -> int:
        # Windows cannot open a folder, so a file in it stands for it.
        return os.open(os.path.join(folder, "goldenfish.lock"), os.O_RDWR | os.O_CREAT)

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
