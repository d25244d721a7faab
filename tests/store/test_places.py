import pytest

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


@pytest.mark.parametrize("cone", ["src", ".memory/castle", ".memory/journal"])
def test_nothing_is_written_over_a_store_that_a_sparse_checkout_hides(repo, cone):
    repo.open().learn.fact("A walrus")
    repo.write("src/app.py", "pass\n")
    repo.commit()
    clone = repo.clone("clone")
    clone.git("sparse-checkout", "set", "src", cone)
    for command in (["init"], ["init", "--dir", ".memory"], ["learn", "fact", "A seal"], ["doctor", "--fix"]):
        said = clone.run(*command, status=1).err
        assert ("git sparse-checkout add .memory" in said, "fish init" in said) == (True, False), command
    for call in (Memory.init, Memory.open):
        with fails("refused", "sparse checkout"):
            call(clone.path)
    assert clone.git("status", "--porcelain", "--ignored") == ""
    clone.git("sparse-checkout", "add", ".memory")
    assert len(clone.open().list().records) == 1


def test_a_sparse_checkout_with_no_store_can_be_given_one(repo):
    repo.git("rm", "-rq", ".memory")
    repo.git("commit", "-qm", "Remove the store")
    clone = repo.clone("clone")
    clone.git("sparse-checkout", "set", "src")
    assert clone.json("init")["created"]


def test_a_submodule_with_no_store_names_its_projects_and_can_still_have_its_own(repo, tmp_path):
    library = Project(tmp_path / "library")
    library.git("init", "-q")
    library.commit()
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.path, "vendor/library")
    inner = Project(repo.path / "vendor/library")
    error = inner.json("recall", "walrus", status=1)["error"]
    assert (error["code"], str(repo.store) in error["hint"], "init" in error["hint"]) == ("no_store", True, False)
    assert inner.json("init")["path"] == str(inner.store)
