"""The one error that a user can repair. Anything else that escapes is a bug."""

from collections.abc import Iterator
from contextlib import contextmanager

CODES = {
    "usage": "The command line is malformed.",
    "no_store": "No `.memory/` was found.",
    "not_found": "No record, scope, entity, file or git ref has that name.",
    "ambiguous_id": "The id prefix fits several records.",
    "invalid_value": "A value is empty, out of bounds, ambiguous or of the wrong type.",
    "too_large": "A stated limit was passed.",
    "refused": "The move is impossible in the present state, and nothing was changed.",
    "read_only": "The record is part of something that goldenfish only reads, such as a followed document.",
    "rev_mismatch": "The record has changed since the revision given to `--if-rev`.",
    "taken": "Another agent holds the task.",
    "live_unavailable": "The command needs the live store, which is not configured or cannot be used just now.",
    "bad_config": "`config.toml` or a harness's settings file cannot be understood.",
    "bad_file": "A file's encoding or content cannot be understood.",
    "unknown_format": "The file is in no format that `import` reads.",
    "newer_format": "The store was written by a later goldenfish.",
    "unsafe_path": "A symbolic link or a name would lead outside the store.",
    "missing_extra": "An optional part of goldenfish is not installed.",
    "io_error": "The system refused a read or a write.",
    "busy": "Another process held the lock for too long. Try again.",
}


class GoldenfishError(Exception):
    """A failure with a stable `code`, its cause in `message`, and the next thing to try in `hint`."""

    def __init__(self, code: str, message: str, hint: str = "") -> None:
        super().__init__(code, message, hint)
        self.code = code
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return self.message


def invalid(message: str, hint: str = "Correct the value, and run the command again.") -> GoldenfishError:
    return GoldenfishError("invalid_value", message, hint)


def refused(message: str, hint: str = "") -> GoldenfishError:
    return GoldenfishError("refused", message, hint)


def from_os_error(error: OSError) -> GoldenfishError:
    place = f"{error.filename}: " if error.filename else ""
    hint = "Check the path, its permissions and the free space, then run the command again."
    return GoldenfishError("io_error", f"{place}{error.strerror or error}", hint)


class OutdatedError(Exception):
    """The live store had changed since it was read, so nothing was written. The command starts again."""


@contextmanager
def unless_busy() -> Iterator[None]:
    """Do without whatever would have to wait too long for a lock, or for an index to be built."""
    try:
        yield
    except GoldenfishError as error:
        if error.code != "busy":
            raise
