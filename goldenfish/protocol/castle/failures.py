"""The failures that hooks have kept, so that an agent can turn one into a fix by giving only a title and the cure."""

from dataclasses import field

import orjson

from goldenfish.core.errors import GoldenfishError, invalid
from goldenfish.core.records.ids import is_safe_id
from goldenfish.core.records.values import Value, to_json
from goldenfish.store import disk
from goldenfish.store.folder import Folder
from goldenfish.store.state import FAILURES

_MOST_KEPT = 200


class KeptFailure(Value):
    """One way of failing, as it was last met. Its id comes from its error, and every text in it has been redacted."""

    id: str
    log: str
    # The sessions that have met it, and those that were asked for its fix.
    sessions: list[str] = field(default_factory=list)
    asked: list[str] = field(default_factory=list)
    tried: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)


def read_failure(folder: Folder, id: str) -> KeptFailure | None:
    """A file that is damaged counts as none, and the next such failure replaces it."""
    try:
        failure = KeptFailure(**orjson.loads(folder.read(f"{FAILURES}/{id}.json") or b""))
    except (ValueError, TypeError):
        return None
    lists = (failure.sessions, failure.asked, failure.tried, failure.files)
    is_whole = all(isinstance(each, list) and all(isinstance(text, str) for text in each) for each in lists)
    return failure if is_whole and isinstance(failure.log, str) and failure.id == id else None


def all_failures(folder: Folder) -> list[KeptFailure]:
    return [failure for id in _ids(folder) if (failure := read_failure(folder, id))]


def resolve_failure(folder: Folder, prefix: str) -> KeptFailure:
    """Find the one kept failure that an id, or the start of one, names."""
    if not prefix.strip():
        raise invalid("from: is empty", "Give the id that the hook named.")
    ids = [id for id in _ids(folder) if id.startswith(prefix.strip())]
    if len(ids) > 1:
        raise GoldenfishError("ambiguous_id", f"{prefix!r} starts {len(ids)} ids: {' '.join(ids)}", "Give more of it.")
    if not ids or not (failure := read_failure(folder, ids[0])):
        raise GoldenfishError("not_found", f"no kept failure has the id {prefix[:80]!r}", "Give the log with --error.")
    return failure


def keep_failure(folder: Folder, failure: KeptFailure) -> None:
    """Save it, and make room by dropping those that were met longest ago."""
    disk.replace(folder.path(f"{FAILURES}/{failure.id}.json"), to_json(failure), durable=False)
    files = folder.entries(FAILURES)
    if len(files) > _MOST_KEPT:
        oldest_first = sorted(files, key=lambda file: file.stat().st_mtime)
        disk.remove_all(file.path for file in oldest_first[:-_MOST_KEPT])


def drop_failure(folder: Folder, id: str) -> None:
    disk.remove(folder.path(f"{FAILURES}/{id}.json"))


def _ids(folder: Folder) -> list[str]:
    names = (file.name.removesuffix(".json") for file in folder.entries(FAILURES) if file.name.endswith(".json"))
    return sorted(filter(is_safe_id, names))
