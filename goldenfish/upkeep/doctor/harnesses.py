"""Checks on the harnesses: the files that `fish setup` wrote, and the hooks that failed."""

import os
from functools import partial

from goldenfish.harnesses.setup import Change
from goldenfish.harnesses.setup.checks import planned_changes, setup_problems
from goldenfish.session.hook_faults import logged_faults
from goldenfish.store.ignored import ignored_files, ignored_store
from goldenfish.store.state import HOOK_FAULTS
from goldenfish.tank import Tank
from goldenfish.upkeep.doctor.findings import Finding

_FAULTS_SHOWN = 5


def harness_setup(tank: Tank) -> list[Finding]:
    project = os.path.dirname(tank.store.root)
    planned = planned_changes(project, tank.caller.environment, prompt_hook=tank.config.hooks_every_prompt)
    return [*_broken_files(tank), *_outdated_files(planned), *_ignored_files(tank, planned), *_hook_faults(tank)]


def _broken_files(tank: Tank) -> list[Finding]:
    problems = setup_problems(os.path.dirname(tank.store.root), tank.caller.environment)
    hint = "Mend it, then run `fish setup HARNESS` again."
    return [Finding(code="setup", message=message, path=path, hint=hint) for path, message in problems]


def _outdated_files(planned: dict[str, list[Change]]) -> list[Finding]:
    outdated = {
        name: [each.path for each in changes if each.action != "unchanged"] for name, changes in planned.items()
    }
    return [
        Finding(
            code="setup",
            message=f"`fish setup {name}` would add to or update {', '.join(paths)}",
            hint="Run it again. `--dry-run` shows the changes first.",
            is_advice=True,
        )
        for name, paths in outdated.items()
        if paths
    ]


def _ignored_files(tank: Tank, planned: dict[str, list[Change]]) -> list[Finding]:
    """It is advice, since someone may be keeping their memory to themselves."""
    paths = sorted({each.path for changes in planned.values() for each in changes if each.action != "create"})
    ignored = [*ignored_store(tank.store), *ignored_files(tank.store, paths)]
    return [Finding(code="ignored", message=message, hint=cure, is_advice=True) for message, cure in ignored]


def _hook_faults(tank: Tank) -> list[Finding]:
    mend = partial(tank.store.set_aside, HOOK_FAULTS)
    return [
        Finding(code="hook_fault", message=f"a hook failed: {fault}", path=HOOK_FAULTS, mend=mend)
        for fault in logged_faults(tank.store)[-_FAULTS_SHOWN:]
    ]
