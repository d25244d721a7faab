import random

import pytest

from tests.project import Project, found, ids, one


@pytest.fixture
def bare_merges(repo):
    """As on a host that knows neither our attributes nor our driver."""
    repo.git("config", "--remove-section", "merge.goldenfish")
    repo.git("rm", "-q", ".memory/.gitattributes")
    repo.commit()
    return repo


def write_everything(memory, name, shared_task=None):
    """Every tracked kind, and a change to the backlog. Gives the ids that must outlive any merge."""
    written = [getattr(memory.learn, kind)(f"{kind} of {name}").id for kind in ("recipe", "fix", "decision", "fact")]
    memory.edit(written[2], {"decision": f"Chosen by {name}"})
    written.append(memory.feedback(written[1], "worked").id)
    written.append(memory.summaries.set(name, level="channel", scope=name).id)
    written.append(memory.tasks.add(f"task of {name}", backlog=True).id)
    written.append(memory.sessions.save(next=name, share=True).id)
    if shared_task:
        memory.tasks.done(memory.tasks.take(shared_task).id)
    return written


def branch_off(repo, name, shared_task=None):
    repo.git("switch", "-qc", name, "main")
    written = write_everything(repo.open(), name, shared_task)
    repo.commit()
    repo.git("switch", "-q", "main")
    return written


def assert_whole(repo, written):
    memory = repo.open()
    records = memory.list().records
    assert sorted(id for id in ids(records) if id in written) == sorted(written)
    assert ([record.flags for record in records if record.flags], memory.warnings) == ([], [])


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2])
def test_ten_branches_merge_in_any_order_with_no_conflict_and_no_loss(bare_merges, seed):
    repo = bare_merges
    shared = [repo.open().tasks.add(f"shared {n}", backlog=True).id for n in range(10)]
    repo.commit()
    written = [id for n in range(10) for id in branch_off(repo, f"b{n}", shared[n])]
    for step, n in enumerate(random.Random(seed).sample(range(10), 10)):
        repo.git("merge", "-q", "--no-edit", f"b{n}")
        if step == 4:  # a fold, and more work on the trunk, while branches are open
            assert repo.open().consolidate(fold=True).folded
            written += write_everything(repo.open(), "main")
            repo.commit()
    assert_whole(repo, written)
    repo.open().consolidate(fold=True)
    assert [path.name for path in (repo.store / "journal").iterdir()] == ["README.md"]
    assert_whole(repo, written)
    assert set(shared).isdisjoint(ids(repo.open().tasks.backlog().tasks))


@pytest.mark.slow
@pytest.mark.parametrize("fold", [False, True])
@pytest.mark.parametrize("landing", ["squash", "rebase", "cherry-pick"])
def test_rewritten_history_and_more_work_on_the_branch_merge_cleanly(bare_merges, landing, fold):
    repo = bare_merges
    written = branch_off(repo, "topic") + write_everything(repo.open(), "main")
    repo.commit()
    if landing == "squash":
        repo.git("merge", "-q", "--squash", "topic")
    elif landing == "cherry-pick":
        repo.git("cherry-pick", "topic")
    repo.open().consolidate(fold=fold)
    repo.commit()
    repo.git("switch", "-q", "topic")
    if landing == "rebase":
        repo.git("rebase", "-q", "main")
    repo.open().edit(written[2], {"consequences": "Later"})
    written += write_everything(repo.open(), "more")
    repo.commit()
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", "--no-edit", "topic")
    assert_whole(repo, written)
    assert one(repo.open(), written[2]).consequences == "Later"


def test_no_merge_revives_a_forgotten_record_an_erased_one_or_a_finished_task(repo):
    memory = repo.open()
    forgotten, erased = memory.learn.decision("walrus one").id, memory.learn.fact("walrus two").id
    task = memory.tasks.add("walrus three", backlog=True).id
    repo.commit()
    repo.git("switch", "-qc", "topic")
    for id in (forgotten, erased, task):
        memory.edit(id, {"tags": ["touched"]})
    repo.commit()
    repo.git("switch", "-q", "main")
    memory.forget(forgotten)
    memory.erase(erased)
    memory.tasks.done(task)
    repo.commit()
    repo.git("merge", "-q", "--no-edit", "topic")
    assert (found(memory, "walrus"), memory.tasks.backlog().tasks) == ([], [])
    assert [problem.code for problem in memory.doctor().problems] == ["erased_text"]
    memory.consolidate(fold=True)
    assert found(memory, "walrus") == []
    assert not any(b"walrus two" in data for data in repo.files(cache=True).values())


@pytest.mark.slow
@pytest.mark.parametrize("driver", ["registered", "absent", "missing command"])
def test_two_clones_that_write_on_the_trunk_converge_and_mix_no_decisions(repo, driver):
    rivalled = repo.open().learn.decision("Shared", context="Before").id
    repo.commit()
    clone = repo.clone("clone")
    if driver == "registered":
        clone.run("init")
    elif driver == "missing command":
        clone.git("config", "merge.goldenfish.driver", "no-such-command %O %A %B")
    written = []
    for side, name, field in ((repo, "ours", "context"), (clone, "theirs", "decision")):
        written += write_everything(side.open(), name)
        written.append(
            side.open().learn.decision(f"Pick {name}", context="Same", decision=name, consequences="Same").id
        )
        side.open().edit(rivalled, {field: f"By {name}"})
        side.commit()
    clone.git("pull", "-q", "--no-rebase", "--no-edit", status=0 if driver == "registered" else 1)
    memory = clone.open()
    if driver == "absent":
        assert {hit.title for hit in memory.recall("pick").hits} == {"Pick ours", "Pick theirs"}
        assert any("conflict marker" in warning for warning in memory.warnings)
    assert [problem["code"] for problem in clone.json("doctor", "--fix", status=1)["problems"]] == ["rival_revisions"]
    assert [record.flags for record in memory.show(rivalled).records] == [["conflict"]] * 2
    memory.edit(rivalled, {"consequences": "Joined"})
    clone.commit()
    repo.git("pull", "-q", "--ff-only", clone.path, "main")
    for side in (repo, clone):
        assert_whole(side, [*written, rivalled])
    decisions = {
        each.title: (each.context, each.decision, each.consequences)
        for each in repo.open().list(kind="decision").records
    }
    assert (decisions["Pick ours"], decisions["Pick theirs"]) == (("Same", "ours", "Same"), ("Same", "theirs", "Same"))
    assert decisions["Shared"] == ("By ours", "By theirs", "Joined")


@pytest.mark.parametrize(
    ("mode", "place", "journaled"),
    [
        ("branches", "main", False),
        ("branches", "topic", True),
        ("branches", "detached", True),
        ("always", "main", True),
        ("never", "topic", False),
    ],
)
def test_the_journal_modes(repo, mode, place, journaled):
    repo.run("init", "--journal", mode)
    repo.git(
        *{"main": ["status"], "topic": ["switch", "-qc", "topic"], "detached": ["switch", "-q", "--detach"]}[place]
    )
    written = repo.json("learn", "decision", "Use walrus")
    assert (written["path"].startswith("journal/"), written["path"].endswith(".md")) == (journaled, True)


def test_a_checkout_shows_in_the_next_command(repo):
    written = branch_off(repo, "topic")
    assert found(repo.open(), "recipe") == []
    repo.git("switch", "-q", "topic")
    assert found(repo.open(), "recipe") == written[:1]


def test_an_unusual_trunk_is_detected_and_a_repository_needs_no_commit(tmp_path):
    repo = Project(tmp_path / "repo")
    repo.git("init", "-qb", "develop")
    repo.run("init")
    assert repo.json("learn", "fact", "walrus")["path"] == "castle/facts.jsonl"
    assert [each["title"] for each in repo.json("diff")["added"]] == ["walrus"]


def test_committed_sessions_merge_cleanly_too(bare_merges):
    repo = bare_merges
    repo.run("init", "--commit-sessions")
    repo.commit()
    for name in ("a", "b"):
        repo.git("switch", "-qc", name, "main")
        memory = repo.open()
        memory.scopes.new(name)
        memory.notes.add(f"walrus note {name}")
        memory.turns.add(f"walrus turn {name}")
        memory.sessions.end()
        repo.commit()
    repo.git("merge", "-q", "--no-edit", "a")
    assert len(found(repo.clone("clone").open(), "walrus")) == 4


def test_diff_shows_a_branch_as_markdown_and_status_counts_what_is_uncommitted(repo):
    memory = repo.open()
    changed, retired = memory.learn.fact("To change").id, memory.learn.fact("To retire").id
    repo.commit()
    repo.git("switch", "-qc", "topic")
    added = memory.learn.fix("New <b>fix</b>", solution="Oil").id
    memory.edit(changed, {"text": "Changed"})
    memory.forget(retired, reason="wrong")
    assert memory.status().uncommitted == 3
    assert (one(memory, added).author, one(memory, added).commit) == ("Tester", repo.git("rev-parse", "HEAD"))
    assert repo.run("diff").out == (
        f"## Memory changes since main\n\n### Added (1)\n\n- **fix** `{added}` New \\<b>fix\\</b>. Solution: Oil\n\n"
        f"### Changed (1)\n\n- **fact** `{changed}` Changed\n  - text: To change → Changed\n\n"
        f"### Retired (1)\n\n- **fact** `{retired}` To retire (forgotten: wrong)\n"
    )
    assert repo.json("diff", "nowhere", status=1)["error"]["code"] == "not_found"


def test_a_task_finished_here_stays_finished_when_another_branch_had_put_it_in_the_backlog(repo):
    memory = repo.open()
    task = memory.tasks.add("Twice").id
    repo.git("switch", "-qc", "topic")
    memory.sessions.end()
    repo.commit()
    repo.git("switch", "-q", "main")
    memory.sessions.resume()
    memory.tasks.done(task)
    repo.commit()
    repo.git("merge", "-q", "--no-edit", "topic")
    assert repo.clone("clone").open().tasks.backlog().tasks == []


def test_only_an_edit_settles_rival_revisions(repo):
    memory = repo.open()
    fact, task = memory.learn.fact("base").id, memory.tasks.add("base", backlog=True).id
    repo.commit()
    for name, change in (("left", {"priority": 9}), ("right", {"title": "right"})):
        repo.git("switch", "-qc", name, "main")
        memory.edit(fact, {"text": name})
        memory.edit(task, change)
        repo.commit()
    repo.git("merge", "-q", "--no-edit", "left")
    memory.learn.fact("right", tags=["again"])
    memory.restore(memory.forget(fact).id)
    memory.tasks.take(task)
    assert {problem.id for problem in memory.doctor().problems} == {fact, task}
    memory.edit(fact, {"tags": ["joined"]})
    assert "both sides changed text" in memory.warnings[0]
    memory.edit(task)
    assert (one(memory, task).title, one(memory, task).priority, memory.doctor().problems) == ("right", 9, [])


LOG = "castle/architecture_decision_log.md"


def test_successive_hand_edits_merge_with_no_false_conflict(repo):
    id = repo.open().learn.decision("Use version 12").id
    repo.replace(LOG, "version 12", "version 13")
    repo.commit()
    repo.git("branch", "other")
    repo.replace(LOG, "version 13", "version 14")
    repo.commit()
    repo.git("switch", "-q", "other")
    repo.append(LOG, "\n## Unrelated\n")
    repo.commit()
    repo.git("merge", "-q", "--no-edit", "main")
    assert one(repo.open(), id).title == "Use version 14"


def test_doctor_unmixes_accepted_both_keeps_other_edits_and_stages_no_erased_text(repo):
    repo.git("config", "--remove-section", "merge.goldenfish")
    repo.configure('git.journal = "never"')
    memory = repo.open()
    erased, apart = memory.learn.decision("Zanzibarite vault").id, memory.learn.decision("Stands apart").id
    repo.commit()
    for name in ("right", "left"):  # once it is erased, no branch of this clone can edit it
        repo.git("switch", "-qc", name, "main")
        memory.erase(erased) if name == "left" else memory.edit(erased, {"context": "More"})
        memory.learn.decision(f"Pick {name}", context="Same", decision=name)
        repo.commit()
    repo.git("switch", "-q", "right")
    repo.git("merge", "-q", "--no-edit", "left", status=1)
    lines = (repo.store / LOG).read_text().replace("Stands apart", "Stands alone").splitlines(keepends=True)
    repo.write(f".memory/{LOG}", "".join(line for line in lines if not line.startswith(("<<<<", "====", ">>>>"))))
    assert memory.doctor(fix=True).ok
    repo.git("commit", "-q", "--no-edit")
    repo.git("grep", "-q", "Zanzibarite", "HEAD", status=1)
    decisions = {each.title: each.decision for each in memory.list(kind="decision").records}
    assert (decisions, one(memory, apart).rev) == (
        {"Stands alone": None, "Pick left": "left", "Pick right": "right"},
        2,
    )


def test_an_erasure_on_a_branch_reaches_a_summary_made_on_the_trunk(repo):
    memory = repo.open()
    id = memory.learn.fact("pw 1234").id
    repo.commit()
    repo.git("switch", "-qc", "topic")
    memory.erase(id)
    repo.commit()
    repo.git("switch", "-q", "main")
    memory.consolidate()
    repo.commit()
    repo.git("merge", "-q", "--no-edit", "topic")
    assert "pw 1234" not in memory.brief().text
    assert memory.doctor(fix=True).ok
    assert not any(b"pw 1234" in data for data in repo.files(cache=True).values())
