"""Nothing acknowledged is lost, wherever a later command fails or is killed."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter

import pytest

from goldenfish.cli.table import COMMANDS
from goldenfish.store import disk
from tests.agents.lessons.sessions import put_proposal
from tests.project import Project, fails, found, ids, isolate
from tests.store import faults

# Each writing command, with {names} for the ids of `set_the_scene`, and the records that it is meant to end.
PROPOSAL = "b81d5f0c7a21"
WRITERS = {
    "init": (["init", "--journal", "always"], []),
    "learn recipe": (["learn", "recipe", "New"], []),
    "learn fix": (["learn", "fix", "New"], []),
    "learn decision": (["learn", "decision", "New", "--supersedes", "{decision}"], ["decision"]),
    "learn fact": (["learn", "fact", "New"], []),
    "learn rule": (["learn", "rule", "New", "--before", "git commit"], []),
    "edit": (["edit", "{decision}", "--set", "context=New"], []),
    "review accept": (["review", "accept", PROPOSAL], []),
    "review reject": (["review", "reject", PROPOSAL], []),
    "reflect": (["reflect"], []),
    "feedback": (["feedback", "{fact}", "worked"], []),
    "forget": (["forget", "{note}"], ["note"]),
    "restore": (["restore", "{forgotten}"], []),
    "pin": (["pin", "{fact}", "{decision}"], []),
    "unpin": (["unpin", "{rule}"], []),
    "erase": (["erase", "{fact}", "--yes"], ["fact"]),
    "keep": (["keep", "{note}"], []),
    "recall": (["recall", "walrus", "--load"], []),
    "task add": (["task", "add", "Urgent", "--priority", "9"], []),
    "task start": (["task", "start", "{waiting}"], []),
    "task take": (["task", "take", "{waiting}"], []),
    "task next": (["task", "next", "--take"], []),
    "task defer": (["task", "defer", "{root}"], []),
    "task fail": (["task", "fail", "--error", "Again"], []),
    "task done": (["task", "done", "--result", "Oiled", "--lesson", "Oil"], ["child"]),
    "task drop": (["task", "drop", "{root}"], ["root", "child"]),
    "turn add": (["turn", "add", "word " * 50], []),
    "session save": (["session", "save", "--share"], []),
    "session end": (["session", "end"], []),
    "session resume": (["session", "resume"], []),
    "note add": (["note", "add", "Another", "--priority", "9"], []),
    "note extend": (["note", "extend", "{note}", "--ttl", "1h"], []),
    "note promote": (["note", "promote", "{note}", "--to", "castle"], []),
    "note drop": (["note", "drop", "{note}"], ["note"]),
    "scope new": (["scope", "new", "c/d"], []),
    "scope switch": (["scope", "switch", "b"], []),
    "scope pause": (["scope", "pause", "a"], []),
    "scope close": (["scope", "close", "a"], []),
    "scope link": (["scope", "link", "a", "b"], []),
    "scope merge": (["scope", "merge", "a", "b"], []),
    "scope split": (["scope", "split", "a", "c", "{fact}", "{note}"], []),
    "summary set": (["summary", "set", "New", "--for", "workspace"], []),
    "entity alias": (["entity", "alias", "a", "b"], []),
    "import": (["import", "rows.jsonl"], []),
    "follow": (["follow", "notes.md"], []),
    "unfollow": (["unfollow", "gone.md"], []),
    "consolidate": (["consolidate", "--fold"], []),
    "doctor": (["doctor", "--fix"], []),
    "setup": (["setup", "cursor"], []),
}


def test_every_command_is_either_crash_tested_or_writes_no_memory():
    readers = {
        "why",
        "log",
        "rules",
        "status",
        "context",
        "list",
        "show",
        "export",
        "diff",
        "backlog list",
        "entity show",
    }
    readers |= {f"{group} list" for group in ("task", "session", "scope", "entity", "review")}
    wrappers = {"hook", "mcp", "merge-driver", "review each", "ui"}
    # These need a second store, and are tested in `tests/commands/stores/`.
    across_stores = {"move", "store add", "store remove", "store list"}
    # These need a server, and are tested in `tests/live/`.
    live = {name for name in COMMANDS if name.startswith("live ")}
    switches = {"off", "on", "uninstall"}  # they write no record
    assert set(COMMANDS) == set(WRITERS) | switches | readers | wrappers | across_stores | live


def set_the_scene(project):
    """A store with something of everything, a full Bubble, a journal file and a bad line. Gives the ids."""
    project.configure('git.journal = "always"')
    memory = project.open()
    named = {"journaled": memory.learn.decision("Journaled walrus").id}
    project.configure("[bubble]\ncapacity = 3\nnotes = 1\ndialogue_tokens = 70")
    for name in "ab":
        memory.scopes.new(name)
    memory.scopes.switch("a")
    named["fact"], named["decision"] = memory.learn.fact("A walrus fact").id, memory.learn.decision("A decision").id
    named["root"], named["spare"] = memory.tasks.add("Root").id, memory.tasks.add("Spare", priority=1).id
    named["child"] = memory.tasks.start(memory.tasks.add("Child", parent=named["root"]).id).id
    named["rule"] = memory.learn.fact("A rule", pinned=True).id
    named["waiting"] = memory.tasks.add("Waiting", backlog=True).id
    memory.tasks.fail(error="It jammed")
    named["turn"], named["note"] = memory.turns.add("A walrus fact, they say").id, memory.notes.add("A note").id
    memory.sessions.save(next="More")
    forgotten = memory.forget(memory.learn.fact("Forgotten").id).id
    project.append("castle/facts.jsonl", "{bad line\n")
    project.append("config.toml", '[follow]\npaths = ["gone.md"]\n')
    project.write("notes.md", "# Notes\n\nThey are followed.\n")
    memory.import_file(project.write("said.jsonl", [{"role": "user", "content": "Remember this: tusks grow."}]))
    project.write("rows.jsonl", [{"kind": "fact", "text": "Imported"}, {"kind": "turn", "text": "Imported"}])
    return named, forgotten


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    """Built once, since every trial works on a copy."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        isolate(monkeypatch, home=tmp_path_factory.mktemp("home"))
        project = Project(tmp_path_factory.mktemp("scene")).init()
        return project, *set_the_scene(project)


@pytest.fixture(scope="session")
def run_killed():
    with faults.killer() as run:
        yield run


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["disk full", "killed"])
@pytest.mark.parametrize("name", WRITERS)
def test_a_fault_at_any_write_loses_nothing_acknowledged(scene, run_killed, name, fault, tmp_path, monkeypatch, capsys):
    (project, named, forgotten), (template, ending) = scene, WRITERS[name]
    arguments = [word.format(**named, forgotten=forgotten) for word in template]
    safe = {role: id for role, id in named.items() if role not in ending}

    def enter_copy(number):
        trial = Project(tmp_path / f"trial{number}")
        shutil.copytree(project.path, trial.path, ignore=shutil.ignore_patterns(".cache"), dirs_exist_ok=True)
        put_proposal(trial, PROPOSAL)
        trial.open().list()  # builds the index
        monkeypatch.chdir(trial.path)
        return trial

    enter_copy(0)
    with faults.fault_at(0, None) as points:
        assert faults.run_command(arguments) == 0
    assert {"write", "fsync"} <= set(points)
    for point in range(1, len(points) + 1):
        trial = enter_copy(point)
        if fault == "killed":
            status = run_killed(point, arguments)
            # The index's own writes come and go with the clock, so the last points may not be reached.
            assert status == faults.KILLED or (status == 0 and point > 1)
        else:
            with faults.fault_at(point, faults.fill_disk):
                assert faults.run_command(arguments) in (0, 1)
        assert_nothing_is_lost(trial, safe, f"at {points[:point]}")


def assert_nothing_is_lost(trial, safe, where):
    memory = trial.open()
    listed = Counter(ids(memory.list().records))
    assert (set(safe.values()) - set(listed), max(listed.values())) == (set(), 1), where
    held = [task for task in memory.tasks.list().tasks if task.status in ("pending", "active")]
    open_tasks = ids(held + memory.tasks.backlog().tasks)
    for role in safe.keys() & {"root", "spare", "child", "waiting"}:
        assert open_tasks.count(safe[role]) == 1, where
    assert any(b"{bad line" in data for data in trial.files().values()), where
    assert memory.show(memory.learn.fact("Written after").id).records, where


@pytest.mark.slow
def test_a_log_cut_at_any_byte_serves_the_whole_lines_and_takes_the_next_write(project, memory):
    written = [memory.learn.fact(text).id for text in ("セイウチ one", "walrus two")]
    path = project.store / "castle/facts.jsonl"
    whole = path.read_bytes()
    for length in range(len(whole) + 1):
        path.write_bytes(whole[:length])
        after = memory.learn.fact("after").id
        assert ids(memory.list().records) == [*written[: whole[: length + 1].count(b"\n")], after]


def test_a_really_full_file_system_limit_refuses_the_write_and_leaves_no_torn_line(project, memory):
    id = memory.learn.fact("walrus").id
    # Python would leave bytecode that the limit has cut short.
    script = f"ulimit -f 1; PYTHONDONTWRITEBYTECODE=1 exec goldenfish learn fact {'x' * 5000} --json"
    done = project.run("-c", script, program="sh", status=1)
    assert json.loads(done.out)["error"]["code"] == "io_error"
    assert (ids(memory.list().records), memory.warnings) == ([id], [])


WRITER = """
import sys
from goldenfish import Memory
memory = Memory.open(sys.argv[1], agent=sys.argv[2])
for n in range(50):
    write = [memory.learn.fact, memory.learn.decision, memory.learn.fix, memory.tasks.add, memory.turns.add][n % 5]
    print(write(f"walrus {sys.argv[2]} {n}").id)
"""


@pytest.mark.slow
def test_eight_writers_beside_a_reader_lose_nothing(project):
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, project.path, f"w{n}"], stdout=subprocess.PIPE, text=True)
        for n in range(8)
    ]
    reader, seen = project.open(), set()
    while any(writer.poll() is None for writer in writers):
        now = set(found(reader, "walrus", limit=1000))
        assert (seen <= now, reader.warnings) == (True, [])
        seen = now
    acknowledged = [id for writer in writers for id in writer.communicate()[0].split()]
    assert len(acknowledged) == 400
    assert sorted(record["id"] for record in reader.export().records) == sorted(acknowledged)


def test_a_held_lock_ends_in_busy_and_does_not_stop_a_read(project, memory, monkeypatch):
    from goldenfish.store import disk

    id = memory.learn.fact("walrus").id
    monkeypatch.setattr(disk, "LOCK_SECONDS", 0.05)
    monkeypatch.chdir(project.path)
    with disk.locked(str(project.store), folder=True):
        with fails("busy"):
            memory.learn.fact("blocked")
        assert (faults.run_command(["learn", "fact", "blocked"]), found(memory, "walrus")) == (75, [id])


@pytest.mark.parametrize("damage", ["delete", "empty", "garble", "flip", "file"])
def test_a_damaged_index_never_loses_a_hit(project, memory, damage):
    id = memory.learn.fact("walrus").id
    cache = project.store / ".cache"
    found(memory, "walrus")
    for name in sorted(path.name for path in cache.rglob("*") if path.is_file()):
        for path in sorted(cache.rglob(f"*{name[-5:]}")):
            data = path.read_bytes()
            middle = len(data) // 2
            path.unlink()
            if damage != "delete":
                path.write_bytes(
                    {"empty": b"", "flip": data[:middle] + b"\xff" + data[middle + 1 :]}.get(
                        damage, os.urandom(len(data))
                    )
                )
        if damage == "file":
            disk.remove_folder(cache) if cache.is_dir() else None
            cache.write_text("not a folder")
        assert found(memory, "walrus") == [id]


AS_NOBODY = """
import os, sys
from goldenfish import GoldenfishError, Memory
import goldenfish, pkgutil, shutil, tomllib
# Loaded first, since the other user may not be able to read this checkout or this Python.
for module in pkgutil.walk_packages(goldenfish.__path__, "goldenfish."):
    if module.name.split(".")[1] in ("catalog", "castle", "store") or module.name.endswith("typos"):
        __import__(module.name)
os.chdir(sys.argv[1])
if os.getuid() == 0:
    os.setgid(65534)
    os.setuid(65534)
memory = Memory.open(".")
print(len(memory.recall("walrus").hits), "walrus" in memory.brief().text, memory.status().castle["fact"])
try:
    memory.learn.fact("more")
except GoldenfishError as error:
    print(error.code)
"""


@pytest.mark.parametrize("with_index", [True, False])
def test_a_read_only_checkout_works_for_a_user_who_is_not_root(with_index):
    with tempfile.TemporaryDirectory() as folder:  # pytest's own folders are closed to other users
        project = Project(folder).init()
        project.open().learn.fact("walrus", pinned=True)
        project.open().notes.add("walrus note")
        project.open().list() if with_index else disk.remove_folder(project.store / ".cache")
        subprocess.run(["chmod", "-R", "a+rX,a-w", folder], check=True)
        try:
            assert project.run("-c", AS_NOBODY, folder, program=sys.executable).out == "2 True 1\nio_error\n"
        finally:
            subprocess.run(["chmod", "-R", "u+w", folder], check=True)
