"""The inbox's files, in the private folder: proposals, settled lessons, kept failures and bookmarks.

A failure that a hook has kept waits for an agent, which can turn it into a fix by giving only a title and the cure.
"""

from collections.abc import Iterable
from typing import Any, Literal, get_args

import orjson

from goldenfish.core.errors import GoldenfishError, invalid
from goldenfish.core.records.decode import decode
from goldenfish.core.records.ids import is_safe_id, short_hash
from goldenfish.core.records.kinds import Record, Turn
from goldenfish.core.records.time import seconds
from goldenfish.core.records.values import Json, Value
from goldenfish.core.text.decoding import to_utf8
from goldenfish.store import disk
from goldenfish.store.folder import Folder
from goldenfish.store.state import BOOKMARKS, FAILURES, PROPOSALS, SETTLED

Action = Literal["add", "update", "retire"]
ReaderName = Literal["rules", "extractor"]
ASKED_BY_USER = "capture:user"
_MOST_FAILURES = 200


class Evidence(Value):
    """What happened in one session: the commands, or the words that were said."""

    session: str
    at: str
    quote: str


class Proposal(Value):
    """A change that nobody has agreed to yet. `target` is the record that an `update` or a `retire` acts on.

    A `sure` one is served already. One that `waits` is hidden until a second session bears it out. `lesson` is the
    same for every proposal of the same thing, so that a repeat is known, and so is one that was rejected.
    """

    record: Record
    lesson: str
    action: Action = "add"
    target: str | None = None
    sure: bool = False
    waits: bool = False
    evidence: list[Evidence] = []
    expires_at: str = ""

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def ends_at(self) -> str | None:
        """When it expires. What the user asked to have remembered never does."""
        return None if self.record.source == ASKED_BY_USER else self.expires_at

    def texts(self) -> list[str]:
        return [*(text for _, text in self.record.parts()), *(each.quote for each in self.evidence)]

    def lacks_of(self, repeat: "Proposal") -> list[Evidence]:
        """The evidence of a repeat that comes from other sessions."""
        known = {each.session for each in self.evidence}
        return [each for each in repeat.evidence if each.session not in known]


def parse_proposals(data: bytes) -> tuple[dict[int, Proposal], dict[int, bytes]]:
    """Give the proposals, and the lines that could not be read, each by its line number."""
    proposals, unread = {}, {}
    for number, line in enumerate(to_utf8(data).splitlines(), 1):
        try:
            if line.strip():
                proposals[number] = _proposal(orjson.loads(line))
        except (ValueError, TypeError, KeyError, AttributeError, GoldenfishError):
            unread[number] = line
    return proposals, unread


def _proposal(body: Any) -> Proposal:
    known: Json = {name: value for name, value in body.items() if name in Proposal.field_names}
    evidence = [Evidence(**{name: str(each[name]) for name in Evidence.field_names}) for each in body["evidence"]]
    known |= {"record": decode(body["record"]), "lesson": str(body["lesson"]), "evidence": evidence}
    proposal = Proposal(**known)
    if not (proposal.id and seconds(proposal.expires_at) and proposal.action in get_args(Action)):
        raise ValueError("a proposal needs an id, an action and a time to expire")
    return proposal


def read_proposals(folder: Folder) -> tuple[list[Proposal], list[bytes]]:
    """Give the proposals, oldest first, and the lines that could not be read. Each of those gets a warning."""
    proposals, unread = parse_proposals(folder.read(PROPOSALS) or b"")
    for number in unread:
        folder.warn(f"{folder.path_from_root(PROPOSALS)}:{number}: not a proposal; repair or delete the line")
    return list(proposals.values()), list(unread.values())


def read_settled(folder: Folder) -> set[str]:
    return set((folder.read(SETTLED) or b"").decode(errors="replace").split())


def id_starting(prefix: str, ids: Iterable[str], option: str, hint: str) -> str | None:
    """Find the one id that starts so. `option` and `hint` are for the error about an empty `prefix`."""
    if not prefix.strip():
        raise invalid(f"{option}: is empty", hint)
    found = [id for id in ids if id.startswith(prefix.strip())]
    if len(found) > 1:
        message = f"{prefix!r} starts {len(found)} ids: {' '.join(found)}"
        raise GoldenfishError("ambiguous_id", message, "Give more of the id.")
    return found[0] if found else None


class KeptFailure(Value):
    """One way of failing, as it was last met. Its id comes from its error, and every text in it has been redacted."""

    id: str
    log: str
    # The sessions that have met it, and those that were asked for its fix.
    sessions: list[str] = []
    asked: list[str] = []
    tried: list[str] = []
    files: list[str] = []

    @property
    def path(self) -> str:
        return f"{FAILURES}/{self.id}.json"


def read_failure(folder: Folder, id: str) -> KeptFailure | None:
    failure = folder.document(f"{FAILURES}/{id}.json", KeptFailure) if is_safe_id(id) else None
    return failure if failure and failure.id == id else None


def all_failures(folder: Folder) -> dict[str, KeptFailure]:
    ids = (file.name.removesuffix(".json") for file in folder.entries(FAILURES))
    return {id: failure for id in ids if (failure := read_failure(folder, id))}


def resolve_failure(folder: Folder, prefix: str) -> KeptFailure:
    failures = all_failures(folder)
    if not (id := id_starting(prefix, failures, "from", "Give the id that the hook named.")):
        raise GoldenfishError("not_found", f"no kept failure has the id {prefix[:80]!r}", "Give the log with --error.")
    return failures[id]


def keep_failure(folder: Folder, failure: KeptFailure) -> None:
    """Save it, and make room by dropping those that were met longest ago."""
    folder.put_document(failure.path, failure)
    if len(files := folder.entries(FAILURES)) > _MOST_FAILURES:
        oldest_first = sorted(files, key=lambda file: file.stat().st_mtime)
        disk.remove_all(file.path for file in oldest_first[:-_MOST_FAILURES])


class Bookmarks:
    """How far the rules and the extractor have read each session, and which transcripts have been paged in.

    Without them everything is read again, which repeats no proposal. Change them only under the store's lock.
    """

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        body = folder.document(BOOKMARKS, dict[str, Json]) or {}
        self._tables = {name: body.get(name, {}) for name in (*get_args(ReaderName), "failures", "transcripts")}

    def last_read(self, reader: ReaderName, session: str | None) -> tuple[int, str]:
        """Give the place and the id of the last turn that was read. Before any was, the place is -1."""
        match self._tables[reader].get(short_hash(session)):
            case [int(seq), str(id)]:
                return seq, id
        return -1, ""

    def note_read(self, reader: ReaderName, turns: Iterable[Turn]) -> None:
        """Move each session's bookmark to the last of these turns."""
        for session, turn in {turn.session: turn for turn in turns}.items():
            self._tables[reader][short_hash(session)] = [turn.seq or 0, turn.id]

    def failures(self, session: str | None) -> int:
        """Count the times that the extractor has failed on a session."""
        count = self._tables["failures"].get(short_hash(session))
        return count if isinstance(count, int) else 0

    def note_failure(self, session: str | None) -> None:
        self._tables["failures"][short_hash(session)] = self.failures(session) + 1

    def has_transcript(self, name: str, signature: Any) -> bool:
        return bool(self._tables["transcripts"].get(short_hash(ascii(name))) == short_hash(signature))

    def note_transcript(self, name: str, signature: Any) -> None:
        self._tables["transcripts"][short_hash(ascii(name))] = short_hash(signature)  # it may not be valid Unicode

    def save(self) -> None:
        self._folder.put_document(BOOKMARKS, self._tables)
