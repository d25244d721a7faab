"""What comes first, where several records match."""

from tests.project import found


def test_japanese_grammar_does_not_outweigh_the_topic(memory):
    memory.learn.fact("迷ったときはどうすればいいですかと聞いてください")
    topic = memory.learn.fact("脆弱性の報告先は保守担当").id
    assert found(memory, "脆弱性はどうすればいいですか")[0] == topic


def test_signals_for_chat_leave_other_records_alone(project, memory):
    answer = memory.learn.fact("The request timeout is 30 seconds").id
    memory.learn.fact("After a request timeout the next worker is tried")
    turn = {"kind": "turn", "text": "We raised the request timeout last week, or so I am told", "session": "a"}
    memory.import_file(project.write("rows.jsonl", [turn]))
    hits = memory.recall("how long is the request timeout", explain=True).hits
    assert hits[0].id == answer
    assert not any("when" in hit.explain["factors"] for hit in hits)


def test_a_rule_comes_before_a_commit_that_matches_better(repo):
    repo.write("a.txt", "a")
    repo.git("add", "a.txt")
    repo.git("commit", "-m", "Package manager: npm\n\nThe package manager is npm, since everybody has it already.")
    repo.write("CLAUDE.md", "# Rules\n\n## Package manager\n\nUse pnpm for every install, here and in CI.\n")
    repo.run("follow")
    rule, commit = repo.open().recall("package manager").hits
    assert (rule.origin.type, commit.origin.type, commit.origin.path) == ("document", "commit", None)
    assert f"commit {commit.origin.name[:12]}" in repo.run("recall", "package manager").out


def test_a_request_for_work_finds_the_rule_and_a_question_the_description(memory):
    description = memory.learn.fact("The users table has a name column").id
    rule = memory.learn.fact("A column in the users table must have a default").id
    assert found(memory, "add a column to the users table")[0] == rule
    assert found(memory, "what columns has the users table?")[0] == description


def test_filters_alone_give_the_newest_first(memory, clock):
    made = []
    for number in range(30):
        clock.advance(days=1)
        made.append(memory.learn.fix(f"walrus {number}").id)
    assert [hit.id for hit in memory.recall(kind="fix", limit=20).hits] == made[:9:-1]
