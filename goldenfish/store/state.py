"""The registry of state: every kind of file that goldenfish keeps for a project, declared once.

The place follows from who wrote it:

- `tracked`: a command, for the team. It is in `.memory/`, and git tracks it.
- `local`: a command, for this worktree. It is in `.memory/`, in a folder that ignores itself.
- `private`: a hook, with nobody asking. It is in the clone's private folder, and its name starts with `private/`.
- `user`: a hook, for what no one project can know. It is in the user's state folder.

Erasing, the doctor, the safety copy and the migration walk `KINDS`, and a test fails on a file that is not among them.
The quiet hook reads these names, so this module imports nothing of ours.
"""

from typing import Any, Literal, NamedTuple

Place = Literal["tracked", "local", "private", "user"]
# `records` holds revisions. A `document` is replaced whole, a `log` gains lines, and each file of a `queue` is removed
# when its work is done. What is `derived` can be deleted at any time.
Form = Literal["records", "document", "log", "queue", "derived"]

STORE_NAME = ".memory"
PRIVATE, USER = "private/", "user/"
# In a name, this stands for the key of one worktree.
WORKTREE = "{worktree}"


class Kind(NamedTuple):
    """`name` is a file, a folder with all that is in it, or a folder and a pattern such as `*.json`.

    `has_text` is false where a file holds only ids, numbers and hashes. A `copied` one has a safety copy. `was` is
    where version 0.1.0 kept it, if that was somewhere else.
    """

    name: str
    place: Place
    form: Form
    lifetime: str
    has_text: bool = True
    copied: bool = False
    was: str | None = None


KINDS: list[Kind] = []


def _declare(place: Place, form: Form, name: str, lifetime: str, **traits: Any) -> str:
    name = {"private": PRIVATE, "user": USER}.get(place, "") + name
    KINDS.append(Kind(name, place, form, lifetime, **traits))
    return name


def waiting_name(log: str) -> str:
    """Where the lines for a private log wait while it cannot be written."""
    return f"{WAITING}/{log.rpartition('/')[2]}"


_FOR_GOOD, _UNTIL_REBUILT, _WITH_CLONE = "until it is erased", "until it is built again", "as long as the clone"

for _name in ("README.md", "config.toml", ".gitignore", ".gitattributes"):
    _declare("tracked", "document", _name, "as long as the store", has_text=False)
_declare("tracked", "records", "castle", _FOR_GOOD)
_declare("tracked", "records", "gravel/backlog.json", _FOR_GOOD)
_declare("tracked", "records", "gravel/shared_sessions.jsonl", _FOR_GOOD)
JOURNAL = _declare("tracked", "records", "journal", "until it is folded")

# Git tracks these five after `init --commit-sessions`.
SESSION_DATA = (
    _declare("local", "records", "gravel/context_pages", "`retention.pages`", copied=True),
    _declare("local", "records", "gravel/sessions", "`retention.snapshots`", copied=True),
    _declare("local", "records", "gravel/notes.jsonl", "`retention.notes`", copied=True),
    _declare("local", "records", "gravel/scopes.jsonl", _FOR_GOOD, copied=True),
    _declare("local", "records", "gravel/summaries.jsonl", _FOR_GOOD, copied=True),
)
_declare("local", "records", "gravel/ended_tasks.jsonl", _FOR_GOOD, copied=True)
BUBBLES = "bubble"
_declare("local", "document", f"{BUBBLES}/*.json", "as long as the worktree", copied=True)
IDENTITY = _declare("local", "document", f"{BUBBLES}/worktree", "as long as the worktree", has_text=False, copied=True)
IMPORTED_FILES = _declare("local", "document", f"{BUBBLES}/imports/files.json", "until the next import", has_text=False)
OUTBOXES = _declare("local", "queue", f"{BUBBLES}/outbox", "until the live store has it")
# Lines for the private folder's logs, left by a command that could not write there. The folder itself says so too.
WAITING = _declare("local", "queue", f"{BUBBLES}/waiting", "until the next hook")
SET_ASIDE = _declare("local", "document", "set_aside", "until a person deletes it")
CACHE = _declare("local", "derived", ".cache", _UNTIL_REBUILT)
SELF_IGNORING = (BUBBLES, CACHE, "gravel", SET_ASIDE)
for _name in SELF_IGNORING:
    _declare("local", "document", f"{_name}/.gitignore", "as long as its folder", has_text=False)

# Dialogue and snapshots, what removed worktrees left, and the tombstones of all that was erased in this clone.
PRIVATE_GRAVEL = _declare("private", "records", "gravel", "as in the store's own Gravel")
PRIVATE_TOMBSTONES = _declare("private", "records", "castle/erased.jsonl", _WITH_CLONE, has_text=False)
ERASURES = _declare("private", "log", "erasures.jsonl", _WITH_CLONE, has_text=False)
UNCOMMITTED = _declare("private", "log", "uncommitted.jsonl", "until git has it")
SAFETY_COPY = _declare("private", "document", f"worktrees/{WORKTREE}/copy", "as long as the worktree")
RULE_CACHE = _declare("private", "derived", f"worktrees/{WORKTREE}/rules", _UNTIL_REBUILT)
HINT_CACHE = _declare("private", "derived", f"worktrees/{WORKTREE}/hints", _UNTIL_REBUILT)

# The files of a store that `init --private` keeps from git, from which a new or a cleaned worktree gets them.
PRIVATE_STORE = _declare("private", "document", "store", "until `init --shared`", has_text=False)
# It is there while hooks are off, and says since when, and how long each transcript was then.
OFF = _declare("private", "log", "off", "until `on`", has_text=False)
OFF_WAITING = waiting_name(OFF)

INBOX = f"{PRIVATE}inbox"
PROPOSALS = _declare("private", "log", "inbox/proposals.jsonl", "until reviewed", was="bubble/inbox/proposals.jsonl")
# The lessons that were accepted, rejected or erased, a hash a line. None of them is proposed again.
SETTLED = _declare("private", "log", "inbox/settled", _WITH_CLONE, has_text=False, was="bubble/inbox/settled")
HINT_LOG = _declare("private", "log", "inbox/hints.log", "the last 64 KB", has_text=False, was="bubble/inbox/hints.log")
BOOKMARKS = _declare(
    "private", "document", "inbox/bookmarks.json", _WITH_CLONE, has_text=False, was="bubble/inbox/bookmarks.json"
)
FAILURES = _declare("private", "document", "inbox/failures", "the last 200", was="bubble/inbox/failures")
WATCHLISTS = _declare("private", "document", "inbox/watched", "two hours", was="bubble/inbox/watched")

HOOKS = f"{PRIVATE}hooks"
DRAFTS = _declare("private", "document", "hooks/handoffs", "until its session ends", was="bubble/handoffs")
SPOOL = _declare("private", "queue", "hooks/spool", "until the job is done", was="bubble/spool")
HOOK_FAULTS = _declare("private", "log", "hooks/faults.log", "the last 50", was="bubble/hook-faults.log")
ROSTER = _declare("private", "document", "hooks/roster", "the last 100 sessions", has_text=False, was="bubble/roster")
TOLD = _declare("private", "log", "hooks/told", "until its session ends or is compacted", has_text=False)
_declare("private", "document", SET_ASIDE, "until a person deletes it")
_declare("private", "derived", CACHE, _UNTIL_REBUILT)

SESSION_HOMES = _declare("user", "document", "sessions", "the last 1,000", has_text=False)
# The parts of transcripts and the times that are never to be read. They outlast `uninstall`, as the transcripts do.
OFF_SPANS = _declare("user", "document", "off", "for good", has_text=False)
# Where a private folder last was, by its store's identity, so that the folder follows a store that is moved.
STORE_PLACES = _declare("user", "document", "places", "as long as the store", has_text=False)
# A harness's file as it was before `setup`, where taking our entries out again would not give that back.
ORIGINALS = _declare("user", "document", "originals", "until `setup --remove`", has_text=False)
