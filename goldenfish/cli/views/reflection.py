"""What `reflect` says."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from goldenfish.cli.output import Line
from goldenfish.cli.views.following import counted
from goldenfish.text.printable import one_line

if TYPE_CHECKING:
    from goldenfish.upkeep.reflection.findings import Reflected


def reflected(result: "Reflected") -> Iterator[Line]:
    if not result.sessions and not result.paged and not result.proposed:
        yield [("No new dialogue was read.", "dim")]
        return
    page_in, propose = ("would page in", "Would propose") if result.dry_run else ("paged in", "Proposed")
    paging = f", and {page_in} {counted(result.paged, 'turn')}" if result.paged else ""
    yield [("Read ", "green"), (f"{counted(result.sessions, 'session')}{paging}.", "")]
    if not result.proposals:
        yield [("Nothing in that is worth proposing.", "dim")]
        return
    yield [(f"{propose} ", "green"), (f"{len(result.proposals):,}:", "")]
    for proposal in result.proposals:
        id = "" if result.dry_run else f"{proposal.id}  "
        what = f"{proposal.action} {proposal.record.kind}{', accepted' if proposal.id in result.accepted else ''}"
        yield [(f"  {id}", "bold"), (f"{what}  ", "yellow"), (one_line(proposal.record.headline()), "")]
    if not result.dry_run and result.proposed != result.accepted:
        yield [("`fish review` goes through them.", "dim")]
