"""Every kind of record, defined once, the table of where each is kept, and the names that records bear."""

from dataclasses import field
from typing import Any, ClassVar, Literal, TypeGuard, TypeVar
from unicodedata import normalize

from goldenfish.core.errors import invalid
from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.values import Json, Value, to_json

Layer = Literal["bubble", "gravel", "castle"]
KindName = Literal[
    "recipe", "fix", "decision", "fact", "task", "turn", "note", "page", "snapshot", "summary", "scope", "feedback"
]
DecisionStatus = Literal["proposed", "accepted", "rejected", "deprecated", "superseded"]
TaskStatus = Literal["pending", "active", "done", "dropped"]
NoteType = Literal["conversation", "task", "calculation", "user_intent", "system_state", "temporary_data"]
ScopeType = Literal["project", "session", "task", "conversation", "query"]
ScopeStatus = Literal["active", "paused", "closed"]
Level = Literal["workspace", "channel", "thread"]
Term = Literal["long", "short"]
Outcome = Literal["worked", "failed"]

HIGHEST_PRIORITY = 10

# Field metadata, which `decode` enforces.
_TIME = {"time": True}
_ID = {"id": True}
_PRIORITY = {"ge": 1, "le": HIGHEST_PRIORITY}
_COUNT = {"ge": 0, "le": 2**53}

TITLE_LENGTH = 100

# The tags by which a reader of documents or commits tells the search that something no longer holds.
OUTDATED = "outdated"
REVERTS = "reverts:"


class Record(Value):
    """The envelope that every kind shares. `extra` holds the fields that this version does not know."""

    kind: ClassVar[str]
    required: ClassVar[tuple[str, ...]] = ()
    # The own fields that say what the record is about: they are searched, and compared to find a repeat.
    prose: ClassVar[tuple[str, ...]] = ()

    id: str = field(default="", metadata=_ID)
    rev: int = field(default=1, metadata=_COUNT)
    created_at: str | None = field(default=None, metadata=_TIME)
    updated_at: str | None = field(default=None, metadata=_TIME)
    tags: list[str] = []
    scope: str | None = None
    source: str | None = None
    author: str | None = None
    commit: str | None = None
    confidence: float | None = field(default=None, metadata={"ge": 0, "le": 1})
    pinned: bool = False
    valid_from: str | None = field(default=None, metadata=_TIME)
    valid_until: str | None = field(default=None, metadata=_TIME)
    supersedes: str | None = None
    superseded_by: str | None = None
    forgotten_at: str | None = field(default=None, metadata=_TIME)
    forgotten_reason: str | None = None
    files: list[str] = []
    anchors: Json = {}
    entities: list[str] = []
    ref: str | None = None
    # Hashes of fields as an import's source had them, to tell its changes from edits here. Else revision 1 serves.
    imported: Json = {}
    # The tombstones of this same text that its writer knew of. They do not hide a record that was learned again.
    relearned: list[str] = []
    extra: Json = {}

    def as_json(self) -> Json:
        """The fields that are set: id and kind, then the kind's own, then the envelope."""
        body: Json = {"id": self.id, "kind": self.kind}
        for name in _WRITING_ORDER[self.kind]:
            value = getattr(self, name)
            if value or (value == 0 and value is not False) or (name == "content" and value is not None):
                body[name] = value
        return {**body, **self.extra} if self.extra else body

    def parts(self) -> list[tuple[str, str]]:
        """The prose that is set, as (field, text), a list giving one pair an item."""
        found = []
        for name in self.prose:
            value = getattr(self, name)
            if isinstance(value, str):
                if value:
                    found.append((name, value))
            elif isinstance(value, list) and name != "content":
                found += [(name, item if isinstance(item, str) else _joined(item)) for item in value]
            elif value is not None:
                found.append((name, to_json(value).decode()))
        return found

    def headline(self) -> str:
        """One line that names the record: its title, or else the start of its text."""
        parts = self.parts()
        if not parts:
            return ""
        name, text = parts[0]
        if name == "title":
            return " ".join(text.split())
        line = " ".join(text.lstrip()[: TITLE_LENGTH * 4].partition("\n")[0].split())
        return as_title(line)

    def body_text(self) -> str:
        """All the prose but the title, labelled where there are several fields."""
        if len(self.prose) == 1:
            return "\n".join(text for _, text in self.parts())
        return "\n".join(f"{name.capitalize()}: {text}" for name, text in self.parts() if name != "title")

    def has_ended(self) -> bool:
        """Whether this revision outranks a live one beside it, so that no merge brings the record back."""
        return bool(self.forgotten_at or self.superseded_by)

    def has_trigger(self) -> bool:
        """Whether, as a rule, it is also said at an action. One with no trigger is a standing rule."""
        return bool(self.files or getattr(self, "before", None))

    def home(self) -> str:
        """The file that holds this record once it is out of the Bubble and the journal."""
        return FILES[self.kind]


AnyKind = TypeVar("AnyKind", bound=Record)


def _joined(item: Json) -> str:
    return " — ".join(str(value) for name, value in item.items() if name != "at" and value)


class Recipe(Record):
    """A plan that worked."""

    kind = "recipe"
    required = ("title",)
    prose = ("title", "steps", "lesson")

    title: str = ""
    steps: list[str] = []
    lesson: str | None = None


class Fix(Record):
    """A failure, the dead ends, and what cured it. A hook says it before any run of its `command`."""

    kind = "fix"
    required = ("title",)
    prose = ("title", "error", "cause", "tried", "solution")

    title: str = ""
    error: str | None = None
    cause: str | None = None
    tried: list[str] = []
    solution: str | None = None
    command: str | None = None


class Decision(Record):
    """An architecture decision."""

    kind = "decision"
    required = ("title",)
    prose = ("title", "context", "decision", "consequences")

    title: str = ""
    status: DecisionStatus = "accepted"
    context: str | None = None
    decision: str | None = None
    consequences: str | None = None


class Fact(Record):
    """A statement: free text, a subject, relation and object, or both.

    A pinned one is a rule. A hook says it `before` those commands, and before an edit of its `files`.
    """

    kind = "fact"
    prose = ("text", "subject", "relation", "object")

    text: str | None = None
    subject: str | None = None
    relation: str | None = None
    object: str | None = None
    before: list[str] = []

    def parts(self) -> list[tuple[str, str]]:
        parts = [("text", self.text)] if self.text else []
        return [*parts, ("triple", f"{self.subject} {self.relation} {self.object}")] if self.subject else parts

    def body_text(self) -> str:
        return "\n".join(text for _, text in self.parts())


class Task(Record):
    """Work to do. `finished` keeps the subtasks that have ended, which become the steps of a recipe."""

    kind = "task"
    prose = ("title", "description", "attempts", "result")

    title: str = ""
    status: TaskStatus = "pending"
    priority: int = field(default=5, metadata=_PRIORITY)
    description: str | None = None
    parent: str | None = None
    after: list[str] = []
    # Those of its links that lead into a Bubble, which no other clone has.
    links_in_bubble: list[str] = []
    attempts: list[Json] = []
    result: str | None = None
    finished: list[Json] = []
    holder: str | None = None
    holder_branch: str | None = None
    holder_worktree: str | None = None
    lease_until: str | None = field(default=None, metadata=_TIME)

    @property
    def links(self) -> list[str]:
        return [self.parent, *self.after] if self.parent else self.after

    @property
    def is_open(self) -> bool:
        return self.status in ("pending", "active")

    @property
    def has_progress(self) -> bool:
        return bool(self.attempts or self.finished)

    def has_ended(self) -> bool:
        return not self.is_open or super().has_ended()

    def as_json(self) -> Json:
        return super().as_json() if self.title else {"id": self.id, "kind": self.kind, "status": self.status}

    def stub(self) -> "Task":
        """What git keeps of an ended task, for good: without it a merge would bring the task back."""
        return Task(id=self.id, status=self.status)

    def home(self) -> str:
        return ENDED_TASKS if self.title and not self.is_open else FILES["task"]


# The changes that end a lease.
UNHELD: Json = dict.fromkeys(("holder", "holder_branch", "holder_worktree", "lease_until"))


def is_ended_task(record: Record) -> TypeGuard[Task]:
    return isinstance(record, Task) and not record.is_open


class Turn(Record):
    """One utterance. `seq` is its place in its session, and `page` the page that holds it once it leaves the Bubble."""

    kind = "turn"
    required = prose = ("text",)

    text: str = ""
    role: str | None = None
    name: str | None = None
    session: str | None = None
    seq: int | None = field(default=None, metadata=_COUNT)
    page: str | None = field(default=None, metadata=_ID)

    def home(self) -> str:
        return f"{PAGES}/{self.page or self.id}.jsonl"


class Note(Record):
    """A working note: text or any JSON value."""

    kind = "note"
    required = prose = ("content",)

    content: Any = None
    type: NoteType = "temporary_data"
    priority: int = field(default=5, metadata=_PRIORITY)
    expires_at: str | None = field(default=None, metadata=_TIME)
    access_count: int = field(default=0, metadata=_COUNT)
    last_accessed_at: str | None = field(default=None, metadata=_TIME)


class Page(Record):
    """A run of old turns from one session, and their summary. The turns follow it in its file."""

    kind = "page"
    prose = ("summary",)

    summary: str | None = None
    session: str | None = None
    turn_count: int = field(default=0, metadata=_COUNT)
    last_seq: int = field(default=0, metadata=_COUNT)

    def home(self) -> str:
        return f"{PAGES}/{self.id}.jsonl"


class Snapshot(Record):
    """A saved Bubble, with a handoff and the git position.

    `done`, `next` and `unsure` are a handoff written by hand. `recorded` is one that a hook took from the transcript.
    """

    kind = "snapshot"
    prose = ("title", "done", "next", "unsure")

    title: str = ""
    agent: str = "default"
    done: str | None = None
    next: str | None = None
    unsure: str | None = None
    branch: str | None = None
    # The key of the linked worktree that it was taken in, if it is in the clone's private folder.
    worktree: str | None = None
    shared: bool = False
    task_ids: list[str] = []
    bubble: Json = {}
    recorded: Json = {}

    @property
    def has_handoff(self) -> bool:
        return bool(self.done or self.next or self.unsure)

    @property
    def is_automatic(self) -> bool:
        return (self.source or "").startswith("hook:") and not self.has_handoff

    def home(self) -> str:
        return SHARED_SESSIONS if self.shared else f"{SESSIONS}/{self.id}.jsonl"


class Summary(Record):
    """What a workspace, channel or thread has been about. `generated` ones are `consolidate`'s to rewrite."""

    kind = "summary"
    required = prose = ("text",)

    text: str = ""
    level: Level = "workspace"
    term: Term = "long"
    generated: bool = False
    # A hash of what it was generated from, and whether that was dialogue, which reaches git only on request.
    basis: str | None = None
    from_dialogue: bool = False
    # The records that it repeats, so that it does not go on saying what has been forgotten or erased.
    sources: list[str] = []

    def home(self) -> str:
        return FILES["summary"] if self.term == "long" and not self.from_dialogue else SHORT_SUMMARIES


class Scope(Record):
    """A named place for memories. Names nest with `/`."""

    kind = "scope"
    required = prose = ("name",)

    name: str = ""
    type: ScopeType = "project"
    status: ScopeStatus = "active"
    expires_at: str | None = field(default=None, metadata=_TIME)
    related: list[str] = []
    merged_into: str | None = None


class Feedback(Record):
    """One report that a memory worked or failed."""

    kind = "feedback"
    required = ("target",)
    prose = ("outcome", "target", "note")

    target: str = ""
    outcome: Outcome = "worked"
    note: str | None = None


class Tombstone(Record):
    """All that is left of an erased record. It beats every revision.

    `hashes` are made from `salt` and the erased content. By them, a copy that another branch learned is recognised.
    """

    kind = "tombstone"

    salt: str | None = None
    hashes: list[str] = []

    def as_json(self) -> Json:
        bare: Json = {"id": self.id, "kind": self.kind}
        return {**bare, "salt": self.salt, "hashes": self.hashes} if self.hashes else bare


KINDS: dict[str, type[Record]] = {
    kind.kind: kind
    for kind in (Recipe, Fix, Decision, Fact, Task, Turn, Note, Page, Snapshot, Summary, Scope, Feedback, Tombstone)
}

PAGES = "gravel/context_pages"
SESSIONS = "gravel/sessions"
SHARED_SESSIONS = "gravel/shared_sessions.jsonl"
SHORT_SUMMARIES = "gravel/summaries.jsonl"
ENDED_TASKS = "gravel/ended_tasks.jsonl"
FILES = {
    "recipe": "castle/successful_recipes.jsonl",
    "fix": "castle/troubleshooting_guide.jsonl",
    "decision": "castle/architecture_decision_log.md",
    "fact": "castle/facts.jsonl",
    "summary": "castle/summaries.jsonl",
    "feedback": "castle/feedback.jsonl",
    "tombstone": "castle/erased.jsonl",
    "task": "gravel/backlog.json",
    "note": "gravel/notes.jsonl",
    "scope": "gravel/scopes.jsonl",
}
KNOWLEDGE = ("recipe", "fix", "decision", "fact")

OWN_FIELDS = {name: [f for f in kind.field_names if f not in Record.field_names] for name, kind in KINDS.items()}
# What a record says. Ids and tombstones are made from these fields, so a kind's list must never change.
CONTENT_FIELDS = {name: [each for each in own if each != "before"] for name, own in OWN_FIELDS.items()}
_ENVELOPE = [name for name in Record.field_names if name not in ("id", "extra")]
_WRITING_ORDER = {name: [*own, *_ENVELOPE] for name, own in OWN_FIELDS.items()}


def as_title(line: str) -> str:
    return line if len(line) <= TITLE_LENGTH else line[: TITLE_LENGTH - 1] + "…"


def folded(name: str) -> str:
    """The form in which two spellings of a name are equal."""
    return " ".join(normalize("NFKC", name).casefold().split())


def with_parents(name: str) -> list[str]:
    """`a/b/c`, `a/b` and `a`."""
    parts = name.split("/", 64)
    return ["/".join(parts[:end]) for end in range(len(parts), 0, -1)]


def scope_name(typed: str) -> str:
    """Scopes nest: the store is the workspace, `a` a channel, and `a/b` a thread."""
    parts = [part.strip() for part in typed.strip().strip("/").split("/")]
    if not all(parts) or {".", ".."} & {*parts} or len(typed) > 160 or not typed.isprintable():
        raise invalid(f"scope: {typed[:160]!r} is not a scope name", "Write it as backend, or backend/login-bug.")
    return "/".join(parts)


def channel_of(name: str | None) -> str | None:
    return name.partition("/")[0] if name else None


def reverts_hash(hash: str) -> str:
    """The tag of a commit that undoes the one with this hash, of which git shows at least seven digits."""
    return REVERTS + hash[:7].lower()


def reverts_subject(subject: str) -> str:
    """The same for a revert that only quotes a subject. A squash merge adds the number of its pull request."""
    return REVERTS + short_hash(subject.partition(" (#")[0])
