"""The plugin, installed by each harness's own command from a copy of this repository."""

import runpy
import subprocess

import pytest

from tests.project import ROOT, Project
from tests.real_harnesses.drivers import CURE, ERROR, RULE

INSTALLING = {
    "claude-code": ["plugin marketplace add {}", "plugin install goldenfish@goldenfish"],
    "codex": ["plugin marketplace add {}", "plugin add goldenfish@goldenfish"],
    "copilot": ["plugin marketplace add {}", "plugin install goldenfish@goldenfish"],
    "gemini": ["extensions install {} --consent"],
}


@pytest.mark.parametrize("agent", INSTALLING, indirect=True)
def test_the_plugin_works_alone_says_nothing_twice_and_blocks_nothing_without_the_program(agent):
    source = Project(agent.folder / "marketplace")
    for path in runpy.run_path(ROOT / "docs/generate_plugin.py")["files"]():
        source.write(path, (ROOT / path).read_bytes())
    for line in INSTALLING[agent.name]:
        command = [agent.command("", [], False)[0], *line.format(source.path).split()]
        subprocess.run(command, cwd=agent.project.path, env=agent.environment, input=b"y\n", check=True)

    for is_set_up in (False, True):
        if is_set_up:
            agent.set_up()
        failure = agent.shell("sh build.sh")
        opening = agent.play(failure).opening
        assert (opening.count(RULE), failure.heard.count(CURE)) == (1, 1)
        assert "Search and add to this project" in opening or agent.name == "codex"
    notes = agent.project.json("uninstall", "--dry-run", env={"HOME": str(agent.home)})["notes"]
    assert any(agent.name in note for note in notes)

    (agent.folder / "bin" / "goldenfish").unlink()
    failure = agent.shell("sh build.sh")
    flags = ["--output-format", "stream-json", "--verbose"] if agent.name == "claude-code" else []
    opening = agent.play(failure, flags=flags).opening
    assert ERROR in failure.heard
    # Headless, Codex does not print what a hook has for the user.
    assert "pipx install" in opening + (agent.folder / "output.log").read_text() or agent.name == "codex"
