"""What comes first, where several records match."""

import pytest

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


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ("Reset the database with make clean", "db reset"),
        ("A pull request needs two approvals", "approvals for PRs"),
        ("Never push to main", "main にプッシュしていい？"),
        ("デプロイはサーバーの再起動を伴う", "server deploy"),
    ],
)
def test_a_short_form_or_a_loanword_finds_the_word_it_stands_for(memory, stored, asked):
    memory.learn.fact("Reset the approvals on the staging host")
    memory.learn.fact(stored)
    result = memory.recall(asked)
    assert (result.hits[0].text, result.sure, result.unknown) == (stored, True, [])


def test_a_section_is_found_by_its_heading_and_its_words_together_and_not_for_being_short(repo):
    other = "Nothing of note is said in this sentence, which only takes up room. " * 4
    sections = {
        "Cache": "Size: see below.",
        "Notes": f"There is a cache. {other} Every file has a size. {other}",
        "Cache size": f"It is 64 MB. {other} {other}",
    }
    repo.write("docs/guide.md", "# Guide\n\n" + "".join(f"## {name}\n\n{text}\n\n" for name, text in sections.items()))
    repo.run("follow", "docs")
    hits = repo.open().recall("cache size", explain=True).hits
    assert [hit.title for hit in hits] == ["Guide > Cache size", "Guide > Cache", "Guide > Notes"]
    assert "substance" in hits[1].explain["factors"]


def test_a_decision_with_a_subheading_on_the_query_comes_first(project, memory):
    for name, line in (("0001-a", "### Receipt paper"), ("0002-b", "Receipt paper")):
        project.write(f"adr/{name}.md", f"# Tills\n\nStatus: Accepted\n\n## Decision\n\nBuy.\n\n{line}\n\nThermal.\n")
    project.json("import", "adr")
    first, second = memory.recall("receipt paper", explain=True).hits
    assert "### Receipt" in first.text
    assert "subheading" not in second.explain["signals"]


def test_a_decision_is_found_by_its_number_before_one_that_cites_it(project, memory):
    project.write("adr/0007-tills.md", f"# Tills\n\nStatus: Accepted\n\n## Decision\n\n{'Buy two of them. ' * 40}\n")
    project.write("adr/0008-paper.md", "# Paper\n\nStatus: Accepted\n\n## Decision\n\nADR-0007. ADR-0007.\n")
    project.json("import", "adr")
    assert [hit.title for hit in memory.recall("ADR-0007").hits] == ["Tills", "Paper"]


def say(project, memory, session, *turns):
    rows = [{"kind": "turn", "session": session, "role": role, "text": text} for role, text in turns]
    memory.import_file(project.write(f"{session}.jsonl", rows))


def test_words_that_stand_in_one_passage_beat_the_same_words_far_apart(memory):
    other = "Nothing of note is said in this sentence, which only takes up room. " * 12
    together = memory.learn.fact(f"{other} The walrus has a feeder. {other}").id
    memory.learn.fact(f"{other} The walrus has {other} a feeder.")
    assert found(memory, "feeder walrus")[0] == together


def test_a_synonym_lifts_a_record_and_finds_none_by_itself(memory):
    meant = memory.learn.fact("Telemetry is disabled with one flag").id
    other = memory.learn.fact("Telemetry is gathered with one call").id
    memory.learn.fact("Colours are disabled in a pipe")
    assert found(memory, "turn telemetry off") == [meant, other]


def test_british_and_american_endings_find_each_other(memory):
    id = memory.learn.fact("Pages are summarized at night").id
    assert found(memory, "summarising") == [id]


def test_the_reply_that_gives_the_cause_beats_the_question_and_the_announcement(project, memory):
    calls = [("tool", f"Bash: make step{number}") for number in range(4)]
    cause = "The export crashed because two jobs shared one temporary folder, so each now gets its own."
    asked = [("user", "Why does the nightly export crash?"), ("assistant", "Let me look at the nightly export crash.")]
    say(project, memory, "a", *asked, *calls, ("assistant", cause))
    assert memory.recall("why did the nightly export crash").hits[0].text == cause


def test_a_request_that_is_the_only_hit_is_shown_with_its_reply(project, memory):
    say(
        project, memory, "a", ("user", "Pick a port for the walrus proxy"), ("tool", "Bash: ss"), ("assistant", "8443.")
    )
    heading, reply, hint = project.run("recall", "walrus proxy port", "-n", "1").out.splitlines()
    assert (heading.split()[1:4:2], reply, "--around" in hint) == (["session", "user:"], "    reply: 8443.", True)
    assert memory.recall("walrus proxy port", limit=1).hits[0].passage == heading.partition("user: ")[2]


def test_asked_what_the_user_said_recall_gives_the_user(project, memory):
    request = "Keep the changelog short, and write it for people who run the shop"
    say(project, memory, "a", ("user", request), ("assistant", "The user can now say more in the changelog."))
    assert memory.recall("what did the user say about the changelog").hits[0].text == request


def test_a_late_reply_is_credited_with_the_words_of_its_request(memory):
    said = [
        ("user", "Make the walrus export faster"),
        *(("assistant", f"Step {number} is done") for number in range(3)),
    ]
    for role, text in [*said, ("assistant", "An index on the ledger cured it")]:
        reply = memory.turns.add(text, role=role, session="one").id
    [hit] = [hit for hit in memory.recall("walrus ledger index", explain=True).hits if hit.id == reply]
    assert hit.explain["signals"]["neighbours"] > 0
