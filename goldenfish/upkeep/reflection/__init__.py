"""`reflect`: proposals from dialogue that nothing has read yet.

It has three passes, and each works in short transactions: `history`, then `rules`, then `extraction`.
"""

from goldenfish.capture.extractor.asking import extractor_of
from goldenfish.tank import Tank
from goldenfish.upkeep.reflection.extraction import Extraction
from goldenfish.upkeep.reflection.findings import Findings, Reflected
from goldenfish.upkeep.reflection.history import read_history
from goldenfish.upkeep.reflection.rules import read_by_rules


def reflect(tank: Tank, *, history: bool, dry_run: bool) -> Reflected:
    if not dry_run:
        tank.store.require_private()
    findings = Findings(tank, dry_run=dry_run)
    with extractor_of(tank.caller) as ask:
        if history:
            read_history(tank, findings)
        read_by_rules(tank, findings)
        if ask:
            Extraction(tank, findings, ask).run()
    return findings.result()
