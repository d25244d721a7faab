from goldenfish import Memory
from tests.project import Project, fails


def test_the_search_for_a_store_passes_an_empty_git_folder_and_stops_at_a_repository(repo):
    inner = Project(repo.path / "inner")
    (inner.path / ".git").mkdir()
    assert Memory.open(inner.path).path == str(repo.store)
    inner.git("init", "-q")
    with fails("no_store"):
        Memory.open(inner.path)


def test_init_completes_a_named_store_that_has_lost_its_config(tmp_path):
    home = Project(tmp_path)
    home.run("init", "--dir", "lessons")
    id = home.json("learn", "fact", "walrus", "--dir", "lessons")["id"]
    (tmp_path / "lessons/config.toml").unlink()
    home.run("init", "--dir", "lessons")
    assert [record["id"] for record in home.json("list", "--dir", "lessons")["records"]] == [id]
