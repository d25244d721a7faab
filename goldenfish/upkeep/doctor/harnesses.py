"""Checks on the harnesses: the files that `fish setup` wrote, and the hooks that failed."""

import os
from functools import partial

from goldenfish.harnesses.setup.checks import outdated_setups, setup_problems
from goldenfish.session.hook_faults import logged_faults
from goldenfish.store.folder import HOOK_FAULTS
from goldenfish.tank import Tank
from goldenfish.upkeep.doctor.findings import Finding

_FAULTS_SHOWN = 5


def harness_setup(tank: Tank) -> list[Finding]:
    return [*_broken_files(tank), *_outdated_files(tank), *_hook_faults(tank)]


def _broken_files(tank: Tank) -> list[Finding]:
    problems = setup_problems(os.path.dirname(tank.store.root), tank.caller.environment)
    hint = "Mend it, then run `fish setup HARNESS` again."
    return [Finding(code="setup", message=message, path=path, hint=hint) for path, message in problems]


def _outdated_files(tank: Tank) -> list[Finding]:
    project = os.path.dirname(tank.store.root)
    outdated = outdated_setups(project, tank.caller.environment, prompt_hook=tank.config.hooks_every_prompt)
    return [
        Finding(
            code="setup",
            message=f"`fish setup {name}` would add to or update {', '.join(paths)}",
            hint="Run it again. `--dry-run` shows the changes first.",
            is_advice=True,
        )
        for name, paths in outdated.items()
    ]


def _hook_faults(tank: Tank) -> list[Finding]:
    mend = partial(tank.store.set_aside, HOOK_FAULTS)
    return [
        Finding(code="hook_fault", message=f"a hook failed: {fault}", path=HOOK_FAULTS, mend=mend)
        for fault in logged_faults(tank.store)[-_FAULTS_SHOWN:]
    ]
