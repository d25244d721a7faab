import subprocess

import pytest

from goldenfish.core.errors import GoldenfishError

WHY = "Readers blocked the writer, so requests timed out under load."


def git(folder, *arguments, author="Ann"):
    identity = ["-c", f"user.name={author}", "-c", "user.email=ann@example.com"]
    subprocess.run(["git", *identity, *arguments], cwd=folder.path, check=True, capture_output=True)


def commit(folder, message, files=(), author="Ann"):
    for name in files:
        folder.save(name, message)
    git(folder, "add", ".")
    git(folder, "commit", "--allow-empty", "-m", message, author=author)


def test_only_commits_that_explain_become_records(folder):
    git(folder, "init")
    assert folder.read(folder.path, "git") == ([], [])
    commit(folder, f"db: fix the timeouts\n\n{WHY}\n\nSigned-off-by: Ann <ann@example.com>", ["src/金 魚.py"])
    commit(folder, "Tidy up")
    commit(folder, "Tidy more\n\nCo-authored-by: Somebody Else <somebody@example.com>")
    commit(folder, f"Bump version to 1.2\n\n{WHY}")
    commit(folder, f"Update a library\n\n{WHY}", author="renovate[bot]")
    commit(folder, f"Note the load\n\n{WHY}")
    commit(folder, f"Add a fixture\n\n{WHY}", [f"{n}.txt" for n in range(30)])
    (fix, empty, fact), _ = folder.read(folder.path, "git")
    assert (fix["kind"], fix["solution"], fix["files"], fix["author"]) == ("fix", WHY, ["src/金 魚.py"], "Ann")
    assert (fact["text"], len(fact["files"]), fact["ref"]) == (f"Add a fixture\n\n{WHY}", 20, f"git:{fact['commit']}")
    assert "files" not in empty
    assert folder.read(folder.path / ".git")[0] == [fix, empty, fact]
    assert folder.read(folder.path)[0] == []


def test_a_folder_that_is_no_repository_is_named(folder):
    with pytest.raises(GoldenfishError, match="project"):
        folder.read(folder.path, "git")
