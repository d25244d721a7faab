"""Learning rules, and their share of the brief."""

import pytest

from goldenfish.core.records.kinds import Fact
from goldenfish.core.records.revisions import content_key
from tests.agents.hooks.hooked import Harness
from tests.agents.hooks.transcribed import section
from tests.project import Project, fails, one

IN_A_HARNESS = {"CLAUDECODE": "1"}


def add_rules(project, memory, count, **fields):
    text = "Ask team {} before you change their pipeline: two other repositories copy it, and a change broke both."
    texts = [text.format(number)[:100] for number in range(count)]
    memory.import_file(
        project.write("rules.jsonl", [{"kind": "fact", "pinned": True, "text": each, **fields} for each in texts])
    )
    return texts


def test_a_rule_is_a_pinned_fact_whose_triggers_are_no_part_of_its_content(project, memory):
    project.write("api/routes.py", "old")
    learned = project.json("learn", "rule", "Note it in CHANGES.", "--before", "git  commit", "--file", "api/routes.py")
    project.write("api/routes.py", "new")
    (rule,) = project.json("rules")["rules"]
    assert (rule["id"], rule["kind"], rule["pinned"], rule["in_brief"]) == (learned["id"], "fact", True, True)
    assert (rule["before"], rule["files"], one(memory, rule["id"]).flags) == (["git commit"], ["api/routes.py"], [])
    assert content_key(Fact(text="Use uv", before=["pip"])) == content_key(Fact(text="Use uv")) == "25730d96ec63"


def test_a_glob_starts_in_the_package_where_it_was_typed(project, memory):
    project.write("db/a.sql", "")
    Project(project.path / "web").run(
        "learn", "rule", "Be typed.", "--file", "*.ts", "--file", "ui/**", "--file", "db/**"
    )
    assert memory.rules().rules[0].files == ["web/**/*.ts", "web/ui/**", "db/**"]


def test_a_trigger_that_could_never_be_met_is_refused(memory):
    with fails("invalid_value", "not one command"):
        memory.learn.rule("Lint first.", before="git add . && git commit")


@pytest.mark.parametrize(
    "narrowing", [("rule", "--before", "ls"), ("rule", "--file", "docs/**"), ("fact", "--file", "a")]
)
def test_an_approved_command_cannot_narrow_a_standing_rule(project, memory, narrowing):
    memory.learn.rule("Never push to main.")
    kind, *option = narrowing
    refusal = project.run("learn", kind, "Never push to main.", *option, env=IN_A_HARNESS, status=None)
    assert "needs the user's approval" in refusal.err
    memory.learn.rule("Never push to main.", before="git push")
    project.run("learn", "rule", "Never push to main.", "--before", "gh pr merge", env=IN_A_HARNESS)
    assert [rule.before for rule in memory.rules().rules] == [["git push", "gh pr merge"]]


@pytest.mark.parametrize(
    ("first", "second", "is_similar"),
    [
        ("Always run the linter before you commit.", "Run the linter before committing, or CI fails.", True),
        ("Always run the linter before you commit.", "Don't run the linter before you commit.", True),
        ("Use pnpm, not npm.", "Use npm, not pnpm.", True),
        ("Never squash.", "Always squash.", True),
        ("The batch size is 100", "The batch size is 500", True),
        ("コミットの前に必ずリンターを実行する", "コミット前にリンターを実行しないこと", True),
        ("Always run the linter before you commit.", "Never commit secrets.", False),
        ("Run the linter before you commit.", "Run the tests before you commit.", False),
        ("Use uv.", "Use tabs.", False),
        ("Never push to main.", "Push small fixes straight to main.", True),
        ("Mock the database in unit tests.", "Avoid mocks: tests need a real database.", True),
        ("Always squash commits when merging.", "Squashing is forbidden: keep every commit in a merge.", True),
        ("main への直接プッシュは禁止", "小さな修正は main に直接プッシュしてよい", True),
        ("Never push to main.", "Push the Docker image after a release.", False),
        ("コミットの前に必ずリンターを実行する", "金額は整数のセントで持つ", False),
    ],
)
def test_learn_names_what_says_nearly_the_same_or_the_opposite(project, memory, first, second, is_similar):
    earlier = memory.learn.fact(first).id
    assert memory.learn.rule(second).similar == [earlier] * is_similar
    memory.forget(earlier)
    assert memory.learn.rule(second).similar == []


def test_fifty_rules_fit_beside_the_tasks_and_the_handoff(project, memory):
    texts = add_rules(project, memory, 50)
    texts += [f"Export the invoices of region {number} to the new ledger" for number in range(7)]
    for title in texts[50:]:
        memory.tasks.add(title)
    texts += [
        "Remove the old endpoint",
        "The exporter writes every region " * 8,
        "Check the rounding of credit notes " * 8,
    ]
    memory.tasks.add(texts[-3], backlog=True)
    memory.sessions.save(done=texts[-2], next=texts[-1])
    brief = Harness(project, "claude-code").send("SessionStart")
    assert ([text for text in texts if text.strip() not in brief], len(brief.encode()) < 10_000) == ([], True)


def test_past_that_triggered_rules_leave_first_then_the_oldest_and_everything_says_so(project, memory):
    add_rules(project, memory, 70)
    triggered, newest = (
        memory.learn.rule("Lint first.", before="git commit"),
        memory.learn.rule("Write British English."),
    )
    rules = memory.rules().rules
    kept = [rule.in_brief for rule in rules if rule.id != triggered.id]
    assert (kept == sorted(kept), [rule.in_brief for rule in rules[-2:]]) == (True, [False, True])
    brief = memory.brief()
    assert [rule.id in brief.text for rule in rules] == [rule.in_brief for rule in rules]
    assert [rule.id in brief.omitted for rule in rules] == [not rule.in_brief for rule in rules]
    for said in (brief.text, newest.warnings[0], memory.doctor().advice[0].message):
        assert f"{kept.count(False)} of the standing rules and 1 of" in said


@pytest.mark.parametrize("budget", [150, 400, 1000])
def test_a_budget_that_was_given_holds_and_the_work_in_hand_still_fits(project, memory, budget):
    add_rules(project, memory, 50)
    memory.tasks.add("Export invoices")
    brief = memory.brief(budget=budget)
    assert (brief.tokens <= budget, "Export invoices" in brief.text, "goldenfish rules" in brief.text) == (True,) * 3


def test_neither_rules_nor_their_notice_take_a_word_from_the_current_task(project, memory):
    memory.tasks.start(memory.tasks.add("請求書を月ごとにCSVで書き出して、経理の共有フォルダに置く").id)

    def task_lines():
        return [
            section(memory.brief(budget=budget).text, "Current task") for budget in (14, 20, 30, 50, 100, 180, 300, 400)
        ]

    alone = task_lines()
    add_rules(project, memory, 20)
    assert task_lines() == alone


def test_rules_with_one_trigger_need_fewer_words_in_common_to_be_similar(memory):
    tabs = memory.learn.rule("Indent Python with tabs", files="*.py").id
    assert memory.learn.rule("Indent Python by four spaces", files="*.py").similar == [tabs]


def test_the_brief_teaches_the_commands_only_where_no_block_does(repo):
    assert "goldenfish learn rule" in Harness(repo, "codex").send("SessionStart")
    repo.write("AGENTS.md", "<!-- goldenfish:begin -->\nAdd `--pin` to a rule.\n<!-- goldenfish:end -->\n")
    repo.run("setup", "codex")
    block = (repo.path / "AGENTS.md").read_text()
    assert ("--pin" in block, "goldenfish learn rule" in block) == (False, True)
    assert "learn rule" not in (Harness(repo, "codex").send("SessionStart") or "")
