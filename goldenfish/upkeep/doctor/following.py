"""Checks on what the store follows. A fault there is not the store's, so it is only ever advice."""

import os

from goldenfish.tank import Tank
from goldenfish.upkeep.doctor.findings import Finding


def followed_documents(tank: Tank) -> list[Finding]:
    if not tank.followed_shelves:
        return []
    from goldenfish.catalog.following.faults import faults_of
    from goldenfish.catalog.following.paths import FollowedPaths

    faults = faults_of(tank.followed_shelves)
    named = {path for path, _, _ in faults}
    for path in FollowedPaths(tank.config.follow_paths).named:
        if path not in named and not os.path.lexists(os.path.join(tank.store.project, path)):
            faults.append((path, None, "it is followed, but is not here"))
    hint = "Mend it, or leave it out with `fish unfollow`."
    return [
        Finding(code="unread_document", path=path, line=line, message=cause, hint=hint, is_advice=True)
        for path, line, cause in faults
    ]
