"""`fish keep`: making a lasting record of something that was only found."""

from goldenfish.core.errors import GoldenfishError, refused
from goldenfish.core.records.kinds import KNOWLEDGE, OWN_FIELDS, Fact, Record, Turn
from goldenfish.core.secrets import without_home
from goldenfish.protocol.history.commits import changes, commit_entries, is_commit
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import Entry

_SHORTEST_HASH = 7


def copy_to_keep(workspace: Workspace, id: str, text: str | None) -> Record:
    """A fix, a decision or a recipe stays one. All else becomes a fact, and so does whatever is given a new `text`."""
    entry = _found(workspace, id)
    record = entry.record
    if entry.origin.type == "inbox":
        raise refused(f"{entry.id} is a proposal", f"`fish review accept {entry.id}` keeps it.")
    if entry.origin.is_writable and entry.layer == "castle":
        raise refused(f"{entry.id} is in the Castle already", f"`fish edit {entry.id}` changes it.")
    copy: Record
    if text is None and record.kind in KNOWLEDGE:
        copy = type(record)(**{name: getattr(record, name) for name in OWN_FIELDS[record.kind]})
    else:
        copy = Fact(text=text or without_home("\n".join(part for _, part in record.parts()), workspace.caller.home))
    files = [] if entry.is_linked else record.files
    return copy.but(source=_source(entry), tags=record.tags, files=files)


def _found(workspace: Workspace, id: str) -> Entry:
    """A commit may be named by its hash."""
    try:
        return workspace.with_every_bubble().beside(workspace.linked_shards).resolve(id)
    except GoldenfishError as error:
        may_be_a_hash = error.code == "not_found" and len(id) >= _SHORTEST_HASH and not id.strip("0123456789abcdef")
        named = changes(workspace, "--no-walk", f"{id}^{{commit}}", paths=[]) if may_be_a_hash else []
        for entry in commit_entries(workspace, [change.hash for change in named]).values():
            return entry
        raise


def _source(entry: Entry) -> str:
    record = entry.record
    if isinstance(record, Turn):
        return f"session:{record.session}#{entry.id}"
    if is_commit(entry):
        return f"commit:{record.commit}"
    if entry.origin.is_followed:
        return f"document:{(record.ref or '').partition(':')[2] or record.source}"
    return f"{record.kind}:{entry.id}"
