import os
import sys
import time
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.project import Clock, Project

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Before HOME moves, so that the embeddings model is downloaded once and not for every run.
os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """No test sees this machine's git settings, agent settings, time zone or goldenfish variables."""
    home = tmp_path_factory.mktemp("home")
    (home / ".gitconfig").write_text(
        "[user]\nname = Tester\nemail = tester@example.invalid\n[init]\ndefaultBranch = main\n"
    )
    for name in list(os.environ):
        if name.startswith(("GOLDENFISH_", "GIT_", "CLAUDE_", "XDG_", "NO_COLOR", "EDITOR", "VISUAL")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("TZ", "UTC")
    time.tzset()


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def project(tmp_path):
    """A store outside git."""
    return Project(tmp_path / "project").init()


@pytest.fixture
def repo(tmp_path):
    """A store in a git repository, committed on main."""
    repo = Project(tmp_path / "repo")
    repo.git("init", "-q")
    repo.init().commit()
    return repo


@pytest.fixture
def memory(project, clock):
    return project.open(clock=clock)
