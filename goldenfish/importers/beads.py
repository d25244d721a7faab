"""A beads export: open issues become tasks, and closed ones the knowledge that they hold."""

from collections.abc import Iterable, Iterator

from pydantic import Field, field_validator

from goldenfish.importers import Item, Skip
from goldenfish.importers.outside import LeftOut, Outside, Several, Text, read_objects
from goldenfish.importers.source import Source, paragraphs
from goldenfish.records.ids import id_for_ref
from goldenfish.records.values import Json
from goldenfish.text.jsonl import Line

# beads counts from 0, the most urgent. Its default, 2, is our default.
_PRIORITIES = {"0": 10, "1": 8, "2": 5, "3": 3, "4": 1}
_DEFAULT_PRIORITY = "2"
_EMPTY_REASONS = ("", "closed", "done", "completed", "complete", "fixed", "resolved")

# From the `Issue` type of beads and its export. `metadata` and `payload` hold the user's data, so they are reported.
_ISSUE_BOOKKEEPING = """
    _type content_hash spec_id is_blocked assignee owner estimated_minutes external_ref source_system source_repo
    updated_at started_at closed_at closed_by_session due_at defer_until lease_expires_at heartbeat_at
    lease_granted_node compaction_level compacted_at compacted_at_commit original_size sender ephemeral no_history wisp
    wisp_type storage_class pinned is_template bonded_from await_type await_id timeout waiters source_formula
    source_location mol_type work_type event_kind actor target deleted_at deleted_by delete_reason original_type
    dependency_count dependent_count comment_count
"""


def read(lines: Iterable[Line], source: Source) -> Iterator[Item | Skip]:
    return read_objects(lines, source, lambda fields: _Memory if fields.get("_type") == "memory" else _Issue)


def _ref(key: str) -> str:
    return f"beads:{key}"


class _Memory(Outside):
    bookkeeping = frozenset(["_type"])
    key: Text = ""
    value: Text = ""

    def bodies(self, source: Source) -> list[Json]:
        fact = {"kind": "fact", "text": self.value, "tags": [self.key] if self.key else []}
        return [{**fact, "source": "beads", "ref": _ref(f"memory:{self.key}")}]


class _Dependency(Outside):
    bookkeeping = frozenset(["issue_id", "created_at", "created_by", "metadata", "thread_id"])
    type: Text = ""
    depends_on_id: Text = ""


class _Comment(Outside):
    bookkeeping = frozenset(["id", "issue_id", "created_at"])
    author: Text = ""
    text: Text = ""


class _Issue(Outside):
    bookkeeping = frozenset(_ISSUE_BOOKKEEPING.split())
    id: Text = ""
    title: Text = ""
    status: Text = ""
    issue_type: Text = ""
    priority: Text = _DEFAULT_PRIORITY
    description: Text = ""
    design: Text = ""
    acceptance_criteria: Text = ""
    notes: Text = ""
    close_reason: Text = ""
    created_at: Text = ""
    created_by: Text = ""
    labels: Several[Text] = Field(default_factory=list)
    dependencies: Several[_Dependency] = Field(default_factory=list)
    comments: Several[_Comment] = Field(default_factory=list)

    @field_validator("priority")
    @classmethod
    def _as_digit(cls, written: str) -> str:
        """Accept 1, 1.0 and P1."""
        digit = written.upper().removeprefix("P").removesuffix(".0") or _DEFAULT_PRIORITY
        if digit not in _PRIORITIES:
            raise ValueError("from 0 to 4")
        return digit

    def bodies(self, source: Source) -> list[Json]:
        if not (self.id and self.title):
            raise LeftOut("not a beads issue: it needs an `id` and a `title`")
        if self.status.lower() == "tombstone":
            return []
        ref = _ref(self.id)
        envelope = {"tags": self.labels, "author": self.created_by, "created_at": self.created_at, "source": "beads"}
        if self.status.lower() != "closed":
            return [{**self._open_task(), **envelope, "ref": ref}]
        # The ended task closes an earlier import of the open issue, and frees the tasks that wait for it.
        ended = {"kind": "task", "title": self.title, "status": "done", "source": "beads", "ref": ref}
        if knowledge := self._knowledge():
            return [ended, {**knowledge, **envelope, "ref": f"{ref}:outcome"}]
        return [ended]

    def _open_task(self) -> Json:
        parents = self._linked("parent-child")
        return {
            "kind": "task",
            "title": self.title,
            "status": "pending",
            "priority": _PRIORITIES[self.priority],
            "description": paragraphs(self.description, self._details()),
            "parent": parents[0] if parents else None,
            "after": self._linked("blocks"),
        }

    def _linked(self, link_type: str) -> list[str]:
        """Return our ids for the issues that this one depends on in one way."""
        keys = [link.depends_on_id for link in self.dependencies if link.type == link_type]
        return [id_for_ref("task", _ref(key)) for key in keys if key]

    def _details(self) -> str:
        labelled = [("Design", self.design), ("Acceptance criteria", self.acceptance_criteria), ("Notes", self.notes)]
        labelled += [(comment.author or "Comment", comment.text) for comment in self.comments]
        return paragraphs(*(f"{label}: {text}" for label, text in labelled if text))

    def _knowledge(self) -> Json | None:
        """Return what a closed issue teaches, unless it says no more than its title."""
        reason = "" if self.close_reason.lower().rstrip(".") in _EMPTY_REASONS else self.close_reason
        outcome = paragraphs(reason, self._details())
        if not (self.description or outcome):
            return None
        match self.issue_type.lower():
            case "bug":
                return {"kind": "fix", "title": self.title, "error": self.description, "solution": outcome}
            case "decision":
                return {"kind": "decision", "title": self.title, "context": self.description, "decision": outcome}
        return {"kind": "fact", "text": paragraphs(self.title, self.description, outcome)}
