import pytest

from goldenfish.store.config import load_config
from goldenfish.store.folder import Folder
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


def test_settings_are_read_and_an_unknown_key_is_named(store):
    assert load(store) == EXPECTED


def test_an_edit_is_seen_at_once(store):
    for capacity in range(1, 10):
        (store / "config.toml").write_text(f"bubble.capacity = {capacity}\n")
        assert load(store)[1] == capacity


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
