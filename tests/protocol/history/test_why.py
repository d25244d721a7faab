import pytest

from goldenfish.core.records.kinds import Turn
from goldenfish.search.keys import edited_paths
from tests.project import Project, fails, one
from tests.protocol.history.past import commit, edit, session

ASKED = "The login loops when people come back from the provider"
REASON = "The cookie must be Lax, because Strict drops it on the way back."
BODY = "".join(f"setting_number_{number} = {number}\n" for number in range(8))


def told(result):
    return [hit.title if hit.kind != "turn" else hit.passage for hit in result.hits]


@pytest.fixture
def shop(repo):
    commit(repo, 30, "Add the cookie", cookie_py=f"SAME_SITE = 'Strict'\n{BODY}")
    steps = [("user", ASKED), ("assistant", "Let me look."), ("user", "go on"), edit(repo.path / "cookie.py")]
    session(repo, "login", 20.01, *steps, ("assistant", f"Done.\n\n{REASON}"))
    commit(repo, 20, "Relax the cookie", cookie_py=f"SAME_SITE = 'Lax'\n{BODY}")
    repo.git("mv", "cookie.py", "auth.py")
    commit(repo, 10, "Rename it")
    return repo


@pytest.mark.parametrize("follows", [True, False])
def test_a_line_gives_its_commit_through_a_rename_and_the_session_that_wrote_it(shop, follows):
    memory = shop.open()
    if follows:
        memory.follow()
    assert told(memory.why("auth.py:1")) == ["Relax the cookie", ASKED, REASON]
    assert told(memory.why("auth.py:2-4")) == ["Add the cookie"]
    assert told(memory.why("auth.py")) == ["Rename it", "Relax the cookie", ASKED, REASON, "Add the cookie"]


def test_the_screen_says_which_lines_each_commit_made(shop):
    shown = shop.run("why", "auth.py:1-3").out
    assert [text in shown for text in ("Add the cookie  [lines 2-3]", "[line 1]", "asked:", REASON)] == [True] * 4
    assert shop.json("why", "auth.py:1")["path"] == "auth.py"


def test_a_later_commit_by_hand_is_not_put_down_to_an_earlier_session(shop):
    commit(shop, 9, "Go back", auth_py=f"SAME_SITE = 'None'\n{BODY}")
    assert told(shop.open().why("auth.py:1")) == ["Go back"]


def test_lines_that_are_not_committed_give_the_session_since_the_last_commit(shop):
    session(shop, "late", 1, ("user", "Make it secure"), edit(shop.write("auth.py", f"SECURE = 1\n{BODY}")))
    result = shop.open().why("auth.py:1")
    assert (told(result), result.warnings) == (["Make it secure"], ["not all of these lines are committed"])


def test_a_session_counts_from_any_worktree_but_not_for_another_file_of_that_name(repo, tmp_path):
    commit(repo, 9, "Start", README_md="a\n", **{"docs/README_md": "b\n"})
    (tmp_path / "neighbour").mkdir()
    places = {
        "sibling": repo.worktree("feature").path / "README.md",
        "removed": tmp_path / "gone" / "README.md",
        "nested": repo.path / ".claude/worktrees/old/README.md",
        "relative": "README.md",
        "deeper": tmp_path / "gone/docs/README.md",
        "neighbour": tmp_path / "neighbour/README.md",
    }
    for name, path in places.items():
        session(repo, name, 2, ("user", f"Work of {name}"), edit(path))
    sessions = {hit.session for hit in repo.open().why("README.md", limit=9).hits}
    assert sessions == {None, "sibling", "removed", "nested", "relative"}


@pytest.mark.parametrize(
    ("role", "text", "paths"),
    [
        ("assistant", 'Edit: {"file_path":"C:\\\\shop\\\\a.py","old_string":"x', ["C:/shop/a.py"]),
        ("assistant", "apply_patch: *** Begin Patch\n*** Update File: src/a.py\n+x", ["src/a.py"]),
        ("assistant", 'Read: {"file_path":"/shop/a.py"}', []),
        ("assistant", "Edited: a.py, as you asked", []),
        ("tool", "Write: a.py\nb c.py", ["a.py", "b c.py"]),
        ("tool", "Write: a.py\n[failed]", []),
        ("tool", "Bash: sed -i 's/a/b/' src/a.py && cat > b.toml <<EOF\n[passed]", ["src/a.py", "b.toml"]),
        ("tool", "Bash: cat a.py 2>/dev/null\n[passed]", []),
    ],
)
def test_edits_are_read_from_calls_in_the_released_form_and_in_todays(role, text, paths):
    name = text.partition(":")[0] if role == "tool" else None
    assert edited_paths(Turn(text=text, role=role, name=name, ref="codex:s:1:0")) == paths


def test_decisions_and_rules_count_if_they_cover_the_lines_or_name_the_file(shop):
    memory = shop.open()
    memory.learn.fact("About line one", files=["auth.py:1"])
    memory.learn.fact("About other lines", files=["auth.py:5-6"])
    memory.learn.fact("A rule for Python", files=["*.py"], pinned=True)
    memory.learn.decision("Names it", decision="All cookies are set in auth.py.")
    memory.learn.decision("Names another", decision="Tokens are made in oauth.py and lib/auth.py.")
    memory.forget(memory.learn.fact("Forgotten", files=["auth.py"]).id)
    assert told(memory.why("auth.py:1"))[3:] == ["A rule for Python", "Names it", "About line one"]


@pytest.mark.parametrize(
    ("place", "code"), [("nothing.py", "not_found"), ("auth.py:99", "invalid_value"), ("../x", "invalid_value")]
)
def test_a_place_that_is_not_there_is_refused(shop, place, code):
    with fails(code):
        shop.open().why(place)


@pytest.mark.parametrize("filter", ["blob:none", "tree:0"])
def test_a_partial_clone_answers_from_what_it_has_and_fetches_nothing(shop, tmp_path, filter):
    shop.git("config", "uploadpack.allowFilter", "true")
    shop.git("clone", "-q", f"--filter={filter}", shop.path.as_uri(), tmp_path / "part")
    clone = Project(tmp_path / "part")
    packs = sorted((clone.path / ".git/objects/pack").iterdir())
    assert clone.open().why("auth.py:1").warnings
    assert "Relax the cookie" in [event.title for event in clone.open().log().events]
    assert sorted((clone.path / ".git/objects/pack").iterdir()) == packs


def test_a_shallow_clones_oldest_commit_is_not_blamed_for_older_lines(shop, tmp_path):
    shop.git("clone", "-q", "--depth=1", shop.path.as_uri(), tmp_path / "shallow")
    result = Project(tmp_path / "shallow").open().why("auth.py:1")
    assert (result.hits, ["shallow" in each for each in result.warnings]) == ([], [True])


def test_keep_copies_a_turn_a_section_or_a_commit_once_with_its_source(shop):
    shop.write("README.md", "# Shop\n\n## Walrus\n\nThe walrus is fed at noon by whoever is in.\n")
    memory = shop.open()
    memory.follow("README.md", no_commits=True)
    made, _, said = memory.why("auth.py:1").hits
    kept = memory.keep(said.id, text="Cookies are Lax", pinned=True)
    record = one(memory, kept.id)
    assert (record.text, record.source, record.layer) == ("Cookies are Lax", f"session:login#{said.id}", "castle")
    assert not memory.keep(said.id, text="Cookies are Lax").created
    assert one(memory, memory.keep(made.record.commit[:8]).id).source == f"commit:{made.record.commit}"
    section = memory.keep(memory.recall("walrus").hits[0].id)
    (shop.path / "README.md").unlink()
    assert [hit.id for hit in memory.recall("walrus").hits] == [section.id]
    with fails("refused", "already"):
        memory.keep(kept.id)
