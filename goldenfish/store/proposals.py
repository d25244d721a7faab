"""The inbox's file: a proposal a line."""

from dataclasses import field
from typing import Any, Literal, get_args

import orjson

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.decode import decode
from goldenfish.core.records.kinds import Record
from goldenfish.core.records.time import seconds
from goldenfish.core.records.values import Json, Value, to_json
from goldenfish.core.text.decoding import to_utf8
from goldenfish.store import disk
from goldenfish.store.folder import Folder
from goldenfish.store.state import PROPOSALS

Action = Literal["add", "update", "retire"]
ASKED_BY_USER = "capture:user"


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
    evidence: list[Evidence] = field(default_factory=list)
    expires_at: str = ""

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def ends_at(self) -> str | None:
        """When it expires. What the user asked to have remembered never does."""
        return None if self.record.source == ASKED_BY_USER else self.expires_at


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
    known |= {"record": decode(body["record"]), "evidence": evidence}
    proposal = Proposal(**known)
    if not (proposal.id and seconds(proposal.expires_at) and proposal.action in get_args(Action)):
        raise ValueError("a proposal needs an id, an action and a time to expire")
    proposal.lesson = str(proposal.lesson)
    return proposal


def read_proposals(folder: Folder) -> tuple[list[Proposal], list[bytes]]:
    """Give the proposals, oldest first, and the lines that could not be read. Each of those gets a warning."""
    proposals, unread = parse_proposals(folder.read(PROPOSALS) or b"")
    for number in unread:
        folder.warn(f"{folder.path_from_root(PROPOSALS)}:{number}: not a proposal; repair or delete the line")
    return list(proposals.values()), list(unread.values())


def write_proposals(folder: Folder, proposals: list[Proposal], unread: list[bytes]) -> None:
    if lines := [*map(to_json, proposals), *unread]:
        disk.replace(folder.path(PROPOSALS), b"".join(line + b"\n" for line in lines))
    else:
        disk.remove(folder.path(PROPOSALS))
