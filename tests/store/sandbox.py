"""Running commands as Codex's sandbox does, with a `.git` that is mounted read-only."""

import shlex
import subprocess

import pytest


def in_sandbox(project, *arguments, program_inside="goldenfish", **options):
    if subprocess.run("unshare -rm true", shell=True, capture_output=True).returncode:
        pytest.skip("this system lets no user make a mount of their own")
    git = shlex.quote(project.git("rev-parse", "--git-common-dir"))
    script = f'mount --bind {git} {git} && mount -o remount,ro,bind {git} && exec "$@"'
    return project.run("-rm", "sh", "-c", script, "sh", program_inside, *arguments, program="unshare", **options)
