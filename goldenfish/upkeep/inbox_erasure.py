"""Erasure in the inbox. A proposal or a kept failure that holds an erased text is dropped whole."""

from goldenfish.capture.inbox import Inbox, changing_inbox
from goldenfish.capture.kept_failures import KeptFailure, all_failures, drop_failure, read_failure
from goldenfish.catalog.entry import Entry
from goldenfish.records.ids import is_safe_id
from goldenfish.records.kinds import Fix, Record
from goldenfish.records.revisions import Revision
from goldenfish.store import disk
from goldenfish.store.proposals import Proposal
from goldenfish.store.state import WATCHLISTS
from goldenfish.tank import Tank
from goldenfish.upkeep.quotes import Quotes, is_distinctive


def unserved_entry(tank: Tank, id: str) -> Entry | None:
    """Find a proposal or a kept failure by its whole id, since the catalog has only the sure proposals."""
    records = [proposal.record for proposal in Inbox(tank).proposals if proposal.id == id]
    if is_safe_id(id) and (failure := read_failure(tank.store, id)):
        records.append(Fix(id=id, title=failure.log, error=failure.log, tried=failure.tried))
    return Entry([Revision.of(records[0])]) if records and not tank.stored.get(id) else None


def scrub_inbox(tank: Tank, erased: list[Record], quotes: Quotes) -> None:
    store, taint = tank.store, _Taint(erased, quotes)
    with changing_inbox(tank) as inbox:
        inbox.settle_where(taint.is_in_proposal)
        inbox.scrub_unread(quotes.scrub_bytes)
    for failure in filter(taint.is_in_failure, all_failures(store)):
        drop_failure(store, failure.id)
    # These hold the commands that were tried on open failures.
    disk.remove_all(file.path for file in store.entries(WATCHLISTS))


class _Taint:
    """Tells what in the inbox still holds something of the erased records."""

    def __init__(self, erased: list[Record], quotes: Quotes) -> None:
        self._ids = {record.id for record in erased}
        self._said = [text for record in erased for _, text in record.parts()]
        self._quotes = quotes

    def is_in_proposal(self, proposal: Proposal) -> bool:
        texts = [*(text for _, text in proposal.record.parts()), *(each.quote for each in proposal.evidence)]
        own_words = getattr(proposal.record, "error", None) or proposal.record.body_text()
        return not self._ids.isdisjoint((proposal.id, proposal.target)) or self._is_in(texts, own_words)

    def is_in_failure(self, failure: KeptFailure) -> bool:
        return failure.id in self._ids or self._is_in([failure.log, *failure.tried], failure.log)

    def _is_in(self, texts: list[str], own_words: str) -> bool:
        """It may quote what was erased, or have been made from a part of that, such as one sentence of a turn."""
        is_made_from = is_distinctive(own_words) and any(own_words in text for text in self._said)
        return is_made_from or any(self._quotes.scrub("text", text) != text for text in texts)
