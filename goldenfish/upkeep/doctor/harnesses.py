"""Checks on the harnesses: the files that `fish setup` wrote, and the hooks that failed."""

import os
from functools import partial

from goldenfish.harnesses.setup.harness_files import setup_problems
from goldenfish.store.folder import HOOK_FAULTS
from goldenfish.tank import Tank
from goldenfish.upkeep.doctor.findings import Finding


def harness_setup(tank: Tank) -> list[Finding]:
    store, hint = tank.store, "Mend it, then run `fish setup HARNESS` again."
    findings = [
        Finding(code="setup", message=message, path=path, hint=hint) for path, message in setup_problems(store.project)
    ]
    has_log = any(entry.name == os.path.basename(HOOK_FAULTS) for entry in store.entries(os.path.dirname(HOOK_FAULTS)))
    faults = (store.read(HOOK_FAULTS) or b"").decode(errors="replace").split("\n")[:-1] if has_log else []
    mend = partial(store.set_aside, HOOK_FAULTS)
    return findings + [
        Finding(code="hook_fault", message=f"a hook failed: {fault}", path=HOOK_FAULTS, mend=mend)
        for fault in faults[-5:]
    ]
