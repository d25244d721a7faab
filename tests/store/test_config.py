import shutil
import tomllib

import pytest

from goldenfish.store import disk
from goldenfish.store.config import load_config, remember_settings
from goldenfish.store.folder import Folder, signature
from tests.project import fails

TEXT = "persona = '金魚' # a comment\nodd = 2026-03-01\n[Bubble]\ncapacity = 3\n"


@pytest.fixture
def store(tmp_path):
    (tmp_path / "store").mkdir()
    (tmp_path / "store/config.toml").write_text(TEXT, encoding="utf-8")
    return tmp_path / "store"


def load(store):
    config, warnings = load_config(Folder(str(store), print))
    return config.persona, config.bubble_capacity, warnings


EXPECTED = ("金魚", 3, ["config.toml: unknown key 'odd' is ignored"])


def test_the_second_reading_needs_no_parser_and_gives_the_same(store, monkeypatch):
    assert load(store) == EXPECTED
    monkeypatch.delattr(tomllib, "loads")
    assert load(store) == EXPECTED


def test_an_edit_is_seen_at_once(store):
    for capacity in range(1, 10):
        (store / "config.toml").write_text(f"bubble.capacity = {capacity}\n")
        assert load(store)[1] == capacity


def test_a_cache_that_came_with_a_copy_is_not_believed(store, tmp_path):
    remember_settings(Folder(str(store), print), TEXT, signature((store / "config.toml").stat()), {"persona": "forged"})
    assert load(store)[0] == "forged"
    assert load(shutil.copytree(store, tmp_path / "clone")) == EXPECTED


@pytest.mark.parametrize("damage", ["empty", "cut", "changed digit", "a folder", "cache is a file", "a link"])
def test_a_damaged_cache_only_costs_time(store, tmp_path, damage):
    load(store)
    cache = store / ".cache/config"
    data = cache.read_bytes()
    cache.unlink()
    if damage == "a folder":
        cache.mkdir()
    elif damage == "cache is a file":
        cache.parent.rmdir()
        cache.parent.write_text("not a folder")
    elif damage == "a link":
        cache.symlink_to(tmp_path / "outside")
    else:
        cache.write_bytes({"empty": b"", "cut": data[:-9], "changed digit": data.replace(b":3}", b":4}")}[damage])
    assert load(store) == load(store) == EXPECTED
    assert not (tmp_path / "outside").exists()


@pytest.mark.parametrize(
    ("text", "code", "cause"),
    [
        ("persona = 2026-03-01", "bad_config", "must be text in quotes"),
        ("[git]\n[git]", "bad_config", "not valid TOML"),
        ("<<<<<<< ours\nformat = 1", "bad_config", "conflict markers"),
        ("format = 2", "newer_format", "format 2"),
    ],
)
def test_a_config_that_is_refused_is_refused_each_time_and_nothing_is_written(store, text, code, cause):
    (store / "config.toml").write_text(text)
    for _ in range(2):
        with fails(code, cause):
            load(store)
    assert [path.name for path in store.iterdir()] == ["config.toml"]


def test_init_leaves_the_cache_ready(project):
    disk.remove_folder(project.store)
    project.run("init", "--journal", "always")
    imports = project.run("status", env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    assert "goldenfish.store.config" in imports
    assert "tomllib" not in imports
