"""A record's history is a set of revisions. Each names its ancestors, so order and repeats mean nothing.

A task's progress, which is its failed attempts and finished subtasks, adds up over revisions that stand side by side.
That settles work done on one task in two places at once, and lets a journal file hold only what is new.
"""

from collections.abc import Container, Iterable, Sequence
from functools import cached_property
from typing import Any, Self

import orjson

from goldenfish.core import limits
from goldenfish.core.errors import invalid
from goldenfish.core.records.decode import decode, kind_of
from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.kinds import CONTENT_FIELDS, UNHELD, Record, Task, Tombstone
from goldenfish.core.records.time import seconds
from goldenfish.core.records.values import Json

_BOOKKEEPING = ("rev", "prev", "sum", "by_hand", "created_at", "updated_at", "author", "commit")
# Enough to bridge revisions that a side never got, and few enough that a long history grows linearly.
_MOST_ANCESTORS = 100

# The agent that sent a revision to the live store, and its branch.
Sender = tuple[str, str | None]
_PROGRESS = ("attempts", "finished")
_NOT_WORDING = (*_PROGRESS, *UNHELD, "status", "links_in_bubble", "imported", "rev", "updated_at")


def name_of(sender: Sender) -> str:
    agent, branch = sender
    return f"{agent}@{branch}" if branch else agent


class Revision:
    """One state of a record. `body` is sealed: it has an `id`, a `kind` and a true `sum`."""

    # The bytes as they stand in the file, so that a rewrite leaves them alone.
    raw: bytes | None = None
    # Written by hand with no id, so the id comes from its content and changes with it.
    anonymous = False
    # Where an index has it from: the file, the number of the piece of that file, and the line within the piece.
    spot: tuple[str, int, int] = ("", 0, 0)
    sender: Sender | None = None

    def __init__(self, body: Json, path: str = "", line: int | None = None) -> None:
        self.body = body
        self.id: str = body["id"]
        self.sum: str = body["sum"]
        self.path = path
        self.line = line

    @classmethod
    def read(cls, value: Any, default_kind: str | None, path: str = "", line: int | None = None) -> Self:
        """Seal what a file holds. A body that no longer matches its `sum` is a hand edit on top of that revision."""
        if not isinstance(value, dict):
            raise invalid("not a record: expected a JSON object")
        body = {**value, "kind": kind_of(value, default_kind)}
        record = decode(body)
        claimed = body.pop("sum", None)
        prev = body.get("prev") or []
        if not isinstance(prev, list) or not all(isinstance(ancestor, str) for ancestor in prev):
            raise invalid("prev: must be a list of hashes")
        anonymous = not record.id
        body["id"] = record.id = record.id or short_hash(body)
        actual = short_hash(body)
        if isinstance(claimed, str) and claimed != actual:
            record.rev += 1
            body |= {"rev": record.rev, "prev": [*prev, claimed], "by_hand": True}
            actual = short_hash(body)
        body["sum"] = actual
        revision = cls(body, path, line)
        revision.record, revision.anonymous = record, anonymous
        return revision

    @classmethod
    def of(cls, record: Record, after: Sequence["Revision"] = ()) -> Self:
        """The revision that puts `record` on top of every revision in `after`."""
        if after:
            record = record.but(rev=max(record.rev, *(earlier.record.rev + 1 for earlier in after)))
        body = record.as_json()
        if after and not _is_bare(record):
            oldest_first = sorted(after, key=lambda earlier: earlier.record.rev)
            ancestors = dict.fromkeys(each for earlier in oldest_first for each in (*earlier.prev, earlier.sum))
            recent = {*list(ancestors)[-_MOST_ANCESTORS:], *(head.sum for head in heads(oldest_first))}
            body["prev"] = [each for each in ancestors if each in recent]
        body["sum"] = short_hash(body)
        # Until it is written, its path is that of the one before it, so that a private record stays private.
        revision = cls(body, after[0].path if after else "")
        revision.record = record
        return revision

    @cached_property
    def record(self) -> Record:
        return decode(self.body)

    @property
    def key(self) -> tuple[str, str]:
        """The same for every copy of this revision, in whatever file."""
        return self.id, self.sum

    @property
    def prev(self) -> list[str]:
        return self.body.get("prev") or []

    @property
    def by_hand(self) -> bool:
        """Whether it is a hand edit of the last revision in `prev`."""
        return bool(self.body.get("by_hand") and self.prev)

    def as_stored(self) -> Json:
        return self.record.as_json() if _is_bare(self.record) else self.body

    def as_line(self) -> bytes:
        return orjson.dumps(self.as_stored())

    def showing(self, record: Record) -> "Revision":
        """This revision, read as `record`: what it amounts to once other revisions are taken into account."""
        revision = Revision(self.body, self.path, self.line)
        revision.record, revision.spot, revision.sender = record, self.spot, self.sender
        return revision

    def fresh(self) -> "Revision":
        """This revision as goldenfish would write it, apart from any file."""
        return Revision(self.body)


def _is_bare(record: Record) -> bool:
    """Tombstones and task stubs win by what they are, so they need no ancestors."""
    return isinstance(record, Tombstone) or (isinstance(record, Task) and not record.title)


def check_storable(kind: str, fields: Json, limit: int | None = None) -> None:
    """Refuse a record's fields if they are too large, or are not JSON, before anything has changed."""
    limit = limit or limits.RECORD_BYTES
    try:
        size = len(orjson.dumps(fields))
    except orjson.JSONEncodeError as error:
        raise invalid(f"the {kind} cannot be stored as JSON: {error}", "Pass UTF-8 text.") from None
    if size > limit:
        raise limits.too_large(f"the {kind}", f"{limit // limits.MEGABYTE} MB")


def distinct(revisions: Iterable[Revision]) -> list[Revision]:
    seen: dict[tuple[str, str], Revision] = {}
    for revision in revisions:
        seen.setdefault(revision.key, revision)
    return list(seen.values())


def by_id(revisions: Iterable[Revision]) -> dict[str, list[Revision]]:
    groups: dict[str, list[Revision]] = {}
    for revision in revisions:
        groups.setdefault(revision.id, []).append(revision)
    return groups


def heads(revisions: list[Revision]) -> list[Revision]:
    """The revisions of one record that no other names, the one to show first. More than one is a conflict."""
    if len(revisions) == 1:
        return revisions
    final = [revision for revision in revisions if _finality(revision.record)]
    if final:
        return [max(final, key=lambda revision: (_finality(revision.record), len(revision.body), revision.sum))]
    replaced = _replaced(revisions)
    latest = [revision for revision in distinct(revisions) if revision.sum not in replaced] or revisions
    sides: dict[str, Revision] = {}
    for revision in sorted(latest, key=_precedence, reverse=True):
        # Two clones that made the same change have nothing to settle.
        sides.setdefault(short_hash({k: v for k, v in revision.body.items() if k not in _BOOKKEEPING}), revision)
    # Nor have two that each generated a summary: the next one replaces both.
    real = [revision for revision in sides.values() if not revision.body.get("generated")]
    return real or list(sides.values())[:1]


def without_second_readings(current: list[Revision]) -> list[Revision]:
    """The decision log's second reading, a first revision with an ancestor, gives way to an edit."""
    edits = [each for each in current if not (each.record.kind == "decision" and each.record.rev == 1 and each.prev)]
    return edits or current


def _replaced(revisions: list[Revision]) -> set[str]:
    """The sums of the revisions that a later one stands on."""
    named = {ancestor for revision in revisions for ancestor in revision.prev}
    # A search and replace edits a record's earlier lines as well as its last. They stay its history.
    hand_edits = [revision for revision in revisions if revision.by_hand]
    below_an_edit = {ancestor for revision in hand_edits for ancestor in revision.prev[:-1]}
    return named | {revision.sum for revision in hand_edits if revision.prev[-1] in below_an_edit}


def _finality(record: Record) -> int:
    """Above 0 for a state that nothing undoes. The higher one wins."""
    if isinstance(record, Task):
        return {"dropped": 1, "done": 2}.get(record.status, 0)
    return 3 if isinstance(record, Tombstone) else 0


def _precedence(revision: Revision) -> tuple[bool, float, int, str]:
    record = revision.record
    return record.has_ended(), seconds(record.updated_at), record.rev, revision.sum


def content_key(record: Record) -> str:
    """The same for two records with the same kind and content."""
    return short_hash([record.kind, [getattr(record, name) for name in CONTENT_FIELDS[record.kind]]])


def salted_hash(salt: str, content: str) -> str:
    """What a tombstone keeps of a `content_key`."""
    return short_hash([salt, content])


# A task's progress


def with_progress_joined(sides: list[Revision]) -> list[Revision]:
    """Make one of the sides that are the same task but for its progress, unless two agents hold it."""
    alike: dict[str, list[Revision]] = {}
    for side in sides:
        alike.setdefault(_wording(side.record) if isinstance(side.record, Task) else side.sum, []).append(side)
    return [head for group in alike.values() for head in _joined(group)]


def _joined(group: list[Revision]) -> list[Revision]:
    """`group` has the newest first."""
    tasks = [revision.record for revision in group if isinstance(revision.record, Task)]
    if len(tasks) < 2:
        return group
    holding: dict[object, Revision] = {}
    for revision, task in zip(group, tasks, strict=True):
        if task.holder:
            holding.setdefault((task.holder, task.holder_worktree), revision)
    progress = {
        name: list({short_hash(item): item for task in reversed(tasks) for item in getattr(task, name)}.values())
        for name in _PROGRESS
    }
    rev = max(task.rev for task in tasks)
    return [chosen.showing(chosen.record.but(**progress, rev=rev)) for chosen in holding.values() or group[:1]]


def with_only_new_progress(
    task: Task, earlier: list[Revision], stored_here: Container[tuple[str, str]]
) -> list[Revision]:
    """Revisions that make `task` the current state without repeating the progress that is stored already.

    The revisions that carry that progress are left standing beside the new ones. A carrier has no holder, so that it
    can stay when the task changes hands.
    """
    carriers = [head for head in heads(earlier) if head.key in stored_here and _can_carry(head, task)]
    carried = {short_hash(item) for carrier in carriers for item in _items(carrier.record)}
    standing = {carrier.key for carrier in carriers}
    replaced = [revision for revision in earlier if revision.key not in standing]
    new = {name: [item for item in getattr(task, name) if short_hash(item) not in carried] for name in _PROGRESS}
    task = task.but(rev=max(task.rev, *(revision.record.rev + 1 for revision in earlier)))
    if task.holder and any(new.values()):
        states = [task.but(attempts=[], finished=[]), task.but(**new, **UNHELD, status="pending")]
    else:
        states = [task.but(**new)]
    revisions = [Revision.of(state, replaced) for state in states]
    # Progress that was reordered or repeated by hand does not add up again, and is written whole.
    adds_up = [head.record for head in with_progress_joined(heads([*earlier, *revisions]))] == [task]
    return revisions if adds_up else [Revision.of(task, earlier)]


def _can_carry(head: Revision, task: Task) -> bool:
    other = head.record
    if not isinstance(other, Task) or other.holder or not _items(other) or _wording(other) != _wording(task):
        return False
    current = _items(task)
    return all(item in current for item in _items(other))


def _items(task: object) -> list[Json]:
    return [item for name in _PROGRESS for item in getattr(task, name)]


def _wording(task: Task) -> str:
    return short_hash({name: value for name, value in task.as_json().items() if name not in _NOT_WORDING})
