"""A hook must never fail aloud, so it notes its faults in a short log, which `fish doctor` shows."""

import os

from goldenfish.records.time import stamp, system_clock
from goldenfish.store import disk
from goldenfish.store.folder import Folder
from goldenfish.store.state import HOOK_FAULTS
from goldenfish.text.printable import one_line

_MOST_FAULTS = 50
_LONGEST_FAULT = 500


def log_fault(folder: Folder, doing: str, fault: BaseException) -> None:
    from goldenfish.text.secrets.redaction import Redactor

    message = Redactor((), for_dialogue=True)("", f"{doing}: {type(fault).__name__}: {fault}")[:_LONGEST_FAULT]
    lines = [*logged_faults(folder)[-_MOST_FAULTS:], f"{stamp(system_clock())} {one_line(message)}", ""]
    disk.replace(folder.path(HOOK_FAULTS), "\n".join(lines).encode(errors="replace"), durable=False)


def logged_faults(folder: Folder) -> list[str]:
    parent, name = os.path.split(HOOK_FAULTS)
    if not any(entry.name == name for entry in folder.entries(parent)):  # a link in its place is not followed
        return []
    return (folder.read(HOOK_FAULTS) or b"").decode(errors="replace").split("\n")[:-1]
