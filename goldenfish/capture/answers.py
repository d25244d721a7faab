"""The agent's answer to a hook's request: a title and a cure, to which a kept failure adds the rest of the fix."""

import os
from collections.abc import Callable

from goldenfish.capture.inbox import changing_inbox
from goldenfish.capture.kept_failures import resolve_failure
from goldenfish.capture.portable import Portable
from goldenfish.castle.anchors import anchor
from goldenfish.errors import invalid
from goldenfish.records.kinds import Fix
from goldenfish.records.written import Written
from goldenfish.tank import Tank
from goldenfish.text.failures.telling import without_data

# What the request has in the places that the agent is to fill in.
TITLE, CURE = "TITLE", "THE CURE"


def learn_from_failure(tank: Tank, given: Fix, failure_id: str, keep: Callable[[Fix], Written]) -> Written:
    """Have `keep` store the fix. It takes the place of any proposal that the rules have made of the same log."""
    if given.title == TITLE or given.solution == CURE:
        raise invalid(f"{TITLE} and {CURE} stand for your own words", "Name the error, and say what cured it.")
    with changing_inbox(tank) as inbox:
        failure = resolve_failure(tank.store, failure_id)
        paths = (os.path.join(tank.store.project, name) for name in failure.files)
        files, anchors = anchor(tank.store, filter(os.path.isfile, paths))
        portable = Portable(tank)
        error = portable.error(failure.log)  # version 0.1 kept whole logs
        dead_ends = [without_data(portable.text(each)) for each in failure.tried]
        if not given.error:
            tank.warn(f"the fix quotes this line of the log: {error}")
        fix = given.but(
            error=given.error or error,
            tried=list(dict.fromkeys([*dead_ends, *given.tried])),
            files=list(dict.fromkeys([*given.files, *files])),
            anchors=anchors | given.anchors,
        )
        learned = keep(fix)
        if fix.solution:
            inbox.settle_where(lambda proposal: getattr(proposal.record, "error", None) == failure.log)
    return learned
