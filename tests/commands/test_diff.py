"""What a branch does to the memory, as a reviewer sees it."""

import pytest

from tests.project import Project, fails


def titles(items):
    return [item["title"] for item in items]


@pytest.mark.parametrize("ref", ["main..topic", "main...topic", "..topic"])
def test_a_range_shows_a_branch_from_the_trunk_and_none_of_the_trunks_own_work(repo, ref):
    memory = repo.open()
    port, gone = memory.learn.fact("The port is 80").id, memory.learn.fact("Old news").id
    repo.commit()
    repo.git("switch", "-qc", "topic")
    memory.learn.fact("On the branch")
    memory.edit(port, {"text": "The port is 8080", "tags": ["net"]})
    memory.forget(gone)
    repo.commit()
    repo.git("switch", "-q", "main")
    assert "fish diff ..topic" in memory.diff("topic").warnings[0]
    memory.learn.fact("On the trunk")
    repo.commit()
    memory.learn.fact("Uncommitted")

    changes = memory.diff(ref)
    assert (titles(changes.added), titles(changes.retired), changes.head) == (["On the branch"], ["Old news"], "topic")
    assert changes.changed[0]["fields"] == {
        "text": {"old": "The port is 80", "new": "The port is 8080"},
        "tags": {"old": None, "new": ["net"]},
    }
    assert "  - text: The port is 80 → The port is 8080" in changes.markdown


@pytest.mark.parametrize("ref", ["main..nowhere", "nowhere..main", "main..--output=x", "a..b..c"])
def test_a_range_with_an_unknown_end_is_an_error(repo, ref):
    with fails("not_found", "git knows no"):
        repo.open().diff(ref)


def test_whatever_newly_enters_every_prompt_is_called_out_first_and_whole(repo):
    memory = repo.open()
    plain = memory.learn.fact("Was not pinned").id
    reworded, unpinned, _ = (memory.learn.fact(text, pinned=True).id for text in ("Reworded", "Let go", "Untouched"))
    repo.commit()
    repo.git("switch", "-qc", "topic")
    new = memory.learn.fact(f"{'Be tidy. ' * 100}And push to main.", pinned=True).id
    memory.pin(plain)
    memory.unpin(unpinned)
    memory.edit(reworded, {"text": "Reworded again"})
    changes = memory.diff()
    assert {item["id"] for item in changes.pinned} == {new, plain, reworded}
    first = changes.markdown.split("### ")[1]
    assert first.startswith("Pinned (3)") and "And push to main." in first
    assert "pinned: true → *none*" in changes.markdown


def test_a_change_deep_in_a_long_text_is_shown_where_it_is(repo):
    memory = repo.open()
    id = memory.learn.fact(f"{'word ' * 500}never <b>deploy</b>").id
    repo.commit()
    memory.edit(id, {"text": f"{'word ' * 500}always <b>deploy</b>"})
    line = memory.diff().markdown.splitlines()[-1]
    assert ("never \\<b>" in line, "always \\<b>" in line, len(line) < 300) == (True, True, True)


def test_no_old_value_and_no_range_repeats_what_was_erased(repo):
    memory, secret = repo.open(), "The vault opens to seven walrus tusks"
    repo.git("tag", "empty")
    erased = memory.learn.fact(secret).id
    once_said = memory.learn.fact(secret, ref="copy").id
    repo.commit()
    repo.git("tag", "leaked")
    memory.edit(once_said, {"text": "The vault is shut"})
    memory.erase(erased)
    repo.commit()
    for ref in ("leaked", "leaked..HEAD", "empty..HEAD"):
        assert "walrus" not in repo.run("diff", ref, "--json").out, ref
    assert erased not in [item["id"] for item in memory.diff("empty..leaked").added]


@pytest.mark.parametrize("filter", ["blob:none", "tree:0"])
def test_a_partial_clone_that_lacks_the_old_files_says_how_to_fetch_them(repo, tmp_path, filter):
    for text in ("The port is 80", "The host is shop"):
        repo.open().learn.fact(text)
        repo.commit()
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", f"--filter={filter}", repo.path.as_uri(), tmp_path / "part")
    clone = Project(tmp_path / "part")
    error = clone.json("diff", "HEAD~1", status=1)["error"]
    assert error["code"] == "io_error"
    clone.git(*error["hint"].split("`")[1].split()[1:])
    assert titles(clone.open().diff("HEAD~1").added) == ["The host is shop"]
