import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from goldenfish.formats.harnesses import NAMES
from tests.agents.hooks.hooked import Harness
from tests.cli.terminals import on_a_terminal
from tests.project import Project, holders


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """A project with no store. PATH leads to no real harness."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, (Path(sys.executable).parent, tmp_path / "bin"))))
    shop = Project(tmp_path / "shop")
    shop.git("init", "-q")
    shop.write("README.md", "# Shop\n\n## When do we release?\n\nWe release on Tuesdays, once the tests pass.\n")
    shop.write("CLAUDE.md", "")
    shop.commit()
    said = {"role": "user", "content": "The quokka ledger closes monthly"}
    line = {"type": "user", "uuid": "u", "sessionId": "s0", "cwd": str(shop.path), "message": said}
    Project(Path.home()).write(".claude/projects/shop/s0.jsonl", [line])
    (Path.home() / ".codex").mkdir()
    return shop


def everything(*folders):
    return {path: path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("flags", [[], ["--private"]])
def test_init_all_takes_every_step_and_offers_a_question_that_it_can_answer(shop, flags):
    started = shop.json("init", "--all", *flags)
    assert [each["harness"] for each in started["harnesses"]] == ["claude-code", "codex"]
    assert (started["history"]["sessions"], started["question"]) == (1, "When do we release?")
    assert "Tuesdays" in shop.run("recall", started["question"]).out
    assert "quokka" in shop.run("recall", "ledger").out
    assert bool(shop.git("status", "--porcelain")) == (not flags)


def test_init_ends_on_its_question_and_in_no_pager(shop):
    shown = on_a_terminal(shop, "init", "--all", columns=20, NO_COLOR="1", PAGER="sed s/^/paged/")
    assert (shown.count("\n") > 24, "paged" in shown, "release?'" in shown.splitlines()[-1]) == (True, False, True)


def test_a_file_with_only_our_block_is_named_as_unread_and_not_counted(shop):
    shop.run("init", "--all")
    shown = shop.run("follow").out
    assert (shown.count("CLAUDE.md"), shown.startswith("Following 1 document ")) == (1, True)
    assert shop.json("status")["followed"]["documents"] == 1


def test_a_step_that_fails_does_not_stop_the_others(shop):
    shop.write(".claude/settings.json", "{broken")
    done = shop.run("init", "--all")
    assert ("setup claude-code` failed" in done.err, "Connected codex" in done.out) == (True, True)


def test_a_terminal_is_asked_about_each_step_and_a_pipe_gets_only_the_store(shop):
    assert "following" not in shop.json("init")
    shown = on_a_terminal(shop, "init", keys="\nn\ny\nn\n", NO_COLOR="1", PAGER="cat")
    assert (shown.count("[Y/n]"), "recall 'When do we release?'" in shown) == (4, True)
    assert [(shop.path / name).exists() for name in (".claude", ".codex")] == [False, True]
    assert holders(shop, "quokka") == []


@pytest.mark.parametrize("flags", [[], ["--private"]])
@pytest.mark.parametrize("by_hand", [False, True])
def test_uninstall_leaves_the_clone_and_the_users_folders_as_they_were(shop, flags, by_hand):
    linked = shop.worktree("topic")
    before = everything(shop.path, linked.path, Path.home())
    shop.run("init", "--all", *flags)
    for harness in NAMES:
        shop.open().setup(harness, mcp=True)
    for project in (shop, linked):
        session = Harness(project, "claude-code", project.path.name)
        session.say("The walrus eats at noon")
        session.send("Stop")
    if by_hand:
        shutil.rmtree(shop.store)
    notes = shop.json("uninstall", "--store", "--yes")["notes"]
    assert len(notes) == (len(NAMES) if flags else 0)
    for harness in NAMES if flags else ():
        assert any(f"setup {harness} --user --remove" in note for note in notes)
        shop.run("setup", harness, "--user", "--remove")
    after = everything(shop.path, linked.path, Path.home())
    # Of a worktree with no store, all that is known is that its session met none.
    assert {path: data for path, data in after.items() if not data.startswith(b'["", ""')} == before
    assert not shop.store.exists()


def test_uninstall_asks_first_and_keeps_the_store_and_what_was_there_before(shop):
    shop.write(".memory/mine.txt", "Mine")
    shop.run("init", "--all")
    shop.run("learn", "fact", "The walrus eats at noon")
    before = everything(shop.path)
    assert "--yes" in shop.run("uninstall", status=2).err
    assert "would remove  .claude/settings.json" in shop.run("uninstall", "--dry-run").out
    assert "Go ahead?" in on_a_terminal(shop, "uninstall", keys="\n", status=1)
    assert everything(shop.path) == before
    on_a_terminal(shop, "uninstall", keys="y\n", PAGER="cat")
    assert (shop.private.exists(), holders(shop, "quokka"), bool(holders(shop, "walrus"))) == (False, [], True)
    shop.open().uninstall(store=True)
    assert [path.name for path in shop.store.iterdir()] == ["mine.txt"]


def test_uninstall_spares_another_store_of_the_repository(repo):
    inner = Project(repo.path / "api").init()
    repo.commit()
    session = Harness(inner, "claude-code")
    session.say("The walrus eats at noon")
    session.send("Stop")
    assert not repo.open().uninstall(store=True).merge_driver
    assert json.loads(inner.run("recall", "walrus", "--json").out)["hits"]
