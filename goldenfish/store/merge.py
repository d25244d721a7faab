"""The one record-wise merge. It serves the merge driver, folding and `doctor --fix`."""

from goldenfish.errors import GoldenfishError
from goldenfish.records.kinds import FILES, Tombstone
from goldenfish.records.revisions import Revision, distinct
from goldenfish.store import disk, formats
from goldenfish.store.contents import Contents
from goldenfish.text.decoding import to_utf8


def merge(ours: Contents, theirs: Contents, base: Contents | None = None) -> Contents:
    """Every revision of both sides, less those in `base` that one side has deleted, by hand or by a revert."""
    base = base or Contents(path=ours.path)
    known = {unread.raw for unread in (*ours.unread, *base.unread)}
    return Contents(
        path=ours.path,
        revisions=_without_erased(_merged_revisions(ours, theirs, base)),
        unread=[*ours.unread, *(unread for unread in theirs.unread if unread.raw not in known)],
        preamble=_merged_preamble(ours.preamble, theirs.preamble, base.preamble),
        asides=_merged_asides(ours, theirs, base),
    )


def _merged_revisions(ours: Contents, theirs: Contents, base: Contents) -> list[Revision]:
    before, left, right = ({each.key for each in side.revisions} for side in (base, ours, theirs))
    deleted = before - (left & right)
    revisions = distinct([*ours.revisions, *theirs.revisions])
    # What a surviving revision was built on stays, as its history.
    deleted -= {(each.id, sum) for each in revisions if each.key not in deleted for sum in each.prev}
    return [each for each in revisions if each.key not in deleted]


def _without_erased(revisions: list[Revision]) -> list[Revision]:
    erased = {revision.id for revision in revisions if isinstance(revision.record, Tombstone)}
    return [each for each in revisions if each.id not in erased or isinstance(each.record, Tombstone)]


def _merged_preamble(ours: bytes, theirs: bytes, base: bytes) -> bytes:
    if ours == base:
        return theirs or ours
    known = {*ours.split(b"\n"), *base.split(b"\n")}
    return b"\n".join([ours, *(line for line in theirs.split(b"\n") if line not in known)])


def _merged_asides(ours: Contents, theirs: Contents, base: Contents) -> list[tuple[str, bytes]]:
    before, left, right = ({text for _, text in side.asides} for side in (base, ours, theirs))
    kept = [(id, text) for id, text in ours.asides if text in right or text not in before]
    return kept + [(id, text) for id, text in theirs.asides if text not in left and text not in before]


def merge_files(base: str, ours: str, theirs: str, name: str | None) -> None:
    """Git's merge driver: the result replaces `ours`. Git's temporary files have no extension to go by."""
    sides = [disk.read(path) for path in (ours, theirs, base)]
    if sides[0] is None or sides[1] is None:
        raise GoldenfishError("not_found", f"cannot read {theirs if sides[0] else ours}", "Git passes %O %A %B %P.")
    start = (to_utf8(sides[0]).lstrip() or to_utf8(sides[1]).lstrip())[:1]
    guess = {b"[": FILES["task"], b"{": FILES["fact"]}.get(start, FILES["decision"])
    path = next((known for known in FILES.values() if name and name.endswith(known)), guess)
    disk.replace(ours, formats.render(merge(*(formats.parse(path, side or b"") for side in sides))))
