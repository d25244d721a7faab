"""A project folder, driven as its users drive it: the command line, the public API and real git."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from goldenfish import GoldenfishError, Memory
from goldenfish.store import disk
from goldenfish.store.folder import Folder
from goldenfish.store.places import Places
from goldenfish.store.state import KINDS, WORKTREE
from tests import forking

ROOT = Path(__file__).parent.parent
ENTRY_POINT = "goldenfish.cli:goldenfish"
DATA = Path(os.environ.get("DATA") or ROOT.parent / "shared" / "data")
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the public data sets are not here; set DATA")


def isolate(monkeypatch, home):
    """No test sees this machine's git settings, agent settings, time zone or goldenfish variables."""
    (home / ".gitconfig").write_text(
        "[user]\nname = Tester\nemail = tester@example.invalid\n[init]\ndefaultBranch = main\n"
    )
    for name in list(os.environ):
        if name.startswith(
            (
                "GOLDENFISH_",
                "GIT_",
                "CLAUDE",
                "CURSOR_",
                "COPILOT_",
                "CODEX_",
                "GEMINI_",
                "OPENCODE",
                "XDG_",
                "GLIBC_",
                "NO_COLOR",
                "EDITOR",
                "VISUAL",
            )
        ):
            monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    # Importing goldenfish sets this on Windows, and a program that a test starts must do so for itself.
    monkeypatch.delenv("NODEFAULTCURRENTDIRECTORYINEXEPATH", raising=False)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("TZ", "UTC")
    if hasattr(time, "tzset"):  # Windows has none
        time.tzset()


class Clock:
    """Each reading is a millisecond after the last, as on a fast machine."""

    def __init__(self):
        self.now = datetime(2026, 10, 1, 12, tzinfo=UTC)

    def __call__(self):
        self.now += timedelta(milliseconds=1)
        return self.now

    def advance(self, **span):
        self.now += timedelta(**span)


class Project:
    # A command runs in a fork, unless the test is marked `executable`.
    forks = False

    def __init__(self, path):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)
        self.store = self.path / ".memory"

    @property
    def private(self):
        return Path(Places(str(self.store.resolve()), os.environ).private)

    @property
    def folder(self):
        return Folder(str(self.store), print, str(self.private))

    def state(self, name):
        """The path of a name from the registry, with its folder made."""
        path = Path(self.folder.path(name))
        disk.make_folder(str(path.parent))
        return path

    def init(self, **options):
        Memory.init(self.path, **options)
        return self

    def open(self, **options):
        return Memory.open(self.path, **options)

    def configure(self, text):
        (self.store / "config.toml").write_text(f"format = 1\n{text}\n")

    def write(self, name, content):
        """Text and bytes are saved as they are, and a list as JSON Lines."""
        if isinstance(content, list):
            content = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in content)
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def append(self, name, text):
        with open(self.state(name), "ab") as file:
            file.write(text if isinstance(text, bytes) else text.encode())

    def replace(self, name, old, new):
        path = self.store / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def run(self, *arguments, feed="", env=None, status=0, program="goldenfish"):
        command, environment = [program, *map(str, arguments)], {**os.environ, **(env or {})}
        options = {"cwd": self.path, "input": feed if isinstance(feed, bytes) else feed.encode(), "env": environment}
        if program == "goldenfish" and self.forks and forking.can_fork(environment):
            done = forking.run(ENTRY_POINT, command, **options)
        else:
            done = subprocess.run(command, capture_output=True, **options)
        done.out, done.err = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
        assert "Traceback" not in done.err, done.err
        assert status is None or done.returncode == status, done.out + done.err
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def git(self, *arguments, status=0):
        return self.run(*arguments, program="git", status=status).out.strip()

    def commit(self, message="Work"):
        self.git("add", "-A")
        self.git("commit", "-qm", message, "--allow-empty")

    def worktree(self, branch):
        path = self.path.parent / f"worktree-{branch}"
        self.git("worktree", "add", "-qb", branch, path)
        return Project(path)

    def clone(self, name):
        self.git("clone", "-q", self.path, self.path.parent / name)
        return Project(self.path.parent / name)

    def files(self, *, cache=False):
        """The store's files and the private ones, by their names in the registry. Copies count as a cache."""
        paths = {
            prefix + path.relative_to(folder).as_posix(): path
            for prefix, folder in (("", self.store), ("private/", self.private))
            for path in folder.rglob("*")
            if path.is_file()
        }
        derived = r"(private/)?\.cache/|private/(worktrees/|uncommitted)|\w+/\.gitignore"
        return {name: path.read_bytes() for name, path in paths.items() if cache or not re.match(derived, name)}


def ids(items):
    return [item.id for item in items]


def found(memory, query, **options):
    return ids(memory.recall(query, **options).hits)


def one(memory, id):
    (record,) = memory.show(id).records
    return record


@contextmanager
def fails(code, saying=""):
    with pytest.raises(GoldenfishError) as caught:
        yield
    assert (caught.value.code, saying in caught.value.message) == (code, True), caught.value.message


def holders(project, text):
    return [path for path, data in project.files(cache=True).items() if text.encode() in data]


def kind_of(name):
    """The most exact declaration that covers a file."""
    parts = name.split("/")
    patterns = {kind: kind.name.replace(WORKTREE, "*").split("/") for kind in KINDS}
    fitting = [
        kind for kind, each in patterns.items() if len(each) <= len(parts) and all(map(fnmatchcase, parts, each))
    ]
    return max(fitting, key=lambda kind: len(kind.name), default=None)
