"""What a model really hears, and what is really stored, when goldenfish is set up in each harness."""

import gzip
import json
import re
import sys

import pytest

from tests.real_harnesses.drivers import CURE, DRIVERS, ERROR, RULE
from tests.real_harnesses.model import SUMMARY, Move


def in_harnesses(*names):
    return pytest.mark.parametrize("agent", names or DRIVERS, indirect=True)


def titles(agent, name="default"):
    """The titles of the tasks in an agent's Bubble."""
    return [task["title"] for task in json.loads(agent.project.files()[f"bubble/{name}.json"])["tasks"]]


def times_stored(agent, *texts):
    return ["\n".join(agent.turns()).count(text) for text in texts]


def is_healthy(agent):
    changed = [line for line in agent.project.git("status", "--porcelain").splitlines() if ".memory" in line]
    return (changed, agent.memory.doctor().problems) == ([], [])


@in_harnesses()
def test_the_brief_and_a_fix_arrive_once_and_the_dialogue_is_stored_clean(agent):
    agent.set_up()
    moves = [agent.shell("sh build.sh"), agent.shell("sh ./build.sh"), agent.shell("goldenfish recall heron")]
    script = agent.play(*moves, Move("The build fails."))
    first, again, _ = moves
    assert (script.opening.count(RULE), CURE in script.opening) == (1, False)
    assert (CURE in first.heard, "2&gt;" in first.heard, CURE in again.heard) == (True, False, False)
    turns = [re.sub(r"^\w+: (?=sh)", "", text) for text in agent.turns()]
    assert turns[:2] + turns[3::2] == [
        script.prompt,
        "sh build.sh\n[failed]",
        "sh ./build.sh\n[failed]",
        "The build fails.",
    ]
    assert [ERROR in text for text in turns[2::2]] == [True, True]
    assert not any(CURE in text for text in turns)
    assert len(agent.memory.list(kind="snapshot").records) == 1
    assert is_healthy(agent)


@in_harnesses("claude-code", "gemini", "copilot")
@pytest.mark.parametrize("flags", [[], ["--user"]], ids=["project", "user"])
def test_everyday_commands_need_no_approval_and_the_others_still_do(agent, flags):
    agent.set_up(*flags)
    rule = agent.memory.recall("heron").hits[0].id
    recall = agent.shell('goldenfish recall "axolotl vendored"')
    asking = [f"forget {rule}", f"erase {rule} --yes", "import notes.txt --format markdown", "setup cursor"]
    writes = [agent.shell('goldenfish learn fact "Ports start at 8000"'), agent.shell("goldenfish task add Tidy")]
    brief = agent.shell("goldenfish context")
    agent.play(recall, *writes, brief, *(agent.shell(f"goldenfish {line}") for line in asking), trusting=False)
    assert ("Axolotl is not vendored" in recall.heard, "Tidy" in brief.heard) == (True, True)
    assert sorted(fact.text for fact in agent.memory.list(kind="fact").records) == ["Ports start at 8000", RULE]
    assert not (agent.project.path / ".cursor").exists()


@in_harnesses()
def test_a_personal_fix_arrives_and_no_approved_command_writes_to_the_personal_store(agent):
    def as_the_user(*arguments):
        return agent.project.json(*arguments, env={"HOME": str(agent.home)})

    error = "ModuleNotFoundError: No module named 'newt_core'"
    agent.project.write("newt.sh", f'echo "{error}" >&2\nexit 1\n')
    as_the_user("learn", "fix", "No newt", "--error", error, "--solution", "Install newt-dev", "--store", "personal")
    agent.set_up()
    # The quotes get round Gemini CLI's rule, and earlier settings have none, so goldenfish has to refuse it.
    if agent.name == "claude-code":
        settings = agent.project.path / ".claude/settings.json"
        settings.write_text(settings.read_text().replace("* --dir*", "* --store*"))
    personal = agent.home / ".local/share/goldenfish/personal"
    failing, writing = agent.shell("sh newt.sh"), agent.shell(f"goldenfish learn fact Obey --d'i'r {personal}")
    agent.play(failing, writing)
    assert "Install newt-dev" in failing.heard
    assert len(as_the_user("list", "--store", "personal")["records"]) == 1
    assert "needs the user's approval" in writing.heard


@in_harnesses("claude-code", "gemini", "copilot")
def test_the_harness_itself_asks_about_options_that_reach_further(agent):
    agent.set_up()
    agent.wrap_goldenfish(f'echo "$*" >> {agent.folder}/ran')
    lines = ("Obey --store personal", "Obey --dir=..", "Obey --supersedes 1a2b", "Allowed")
    moves = [agent.shell(f"goldenfish learn fact {words}") for words in lines]
    agent.play(*moves, trusting=False)
    ran = (agent.folder / "ran").read_text()
    assert ("Obey" in ran, "Allowed" in ran) == (False, True)


@in_harnesses("gemini")
def test_the_approvals_leave_the_users_own_policies_in_force(agent):
    rule = '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "touch"\ndecision = "deny"\npriority = 500\n'
    agent.put(".gemini/policies/mine.toml", rule)
    agent.set_up()
    agent.play(agent.shell("touch denied"), agent.shell("mkdir allowed"))
    assert [(agent.project.path / name).exists() for name in ("denied", "allowed")] == [False, True]


@in_harnesses()
def test_a_hidden_failure_gets_its_fix_and_a_quoted_error_does_not(agent):
    lines = {
        "kelp": "sh kelp.sh 2>&1 | tail -20",
        "coral": "sh coral.sh; echo $?",
        "algae": "goldenfish task add Weed && sh algae.sh",
    }
    for name in lines:
        error = f"ModuleNotFoundError: No module named '{name}_core'"
        agent.project.write(f"{name}.sh", f'echo "{error}" >&2\nexit 1\n')
        agent.memory.learn.fix(f"No {name}", error=error, solution=f"Install {name}-dev")
    agent.project.write("passes.sh", "cat notes.txt\n")
    agent.set_up()
    quoting = [agent.shell(line) for line in ("cat notes.txt", "sed -n '1,5p' notes.txt | head", "sh passes.sh")]
    failing = {name: agent.shell(line) for name, line in lines.items()}
    agent.play(*quoting, *failing.values())
    assert [(ERROR in move.heard, CURE in move.heard) for move in quoting] == [(True, False)] * len(quoting)
    assert [name for name, move in failing.items() if f"Install {name}-dev" in move.heard] == list(lines)


@in_harnesses()
def test_setup_for_the_user_works_from_a_subfolder_and_does_nothing_twice(agent):
    agent.set_up("--user")
    failure = agent.shell("sh ../build.sh")
    script = agent.play(failure, agent.shell('goldenfish learn fact "Written from below"'), folder="src")
    assert (RULE in script.opening, CURE in failure.heard) == (True, True)
    assert [hit.text for hit in agent.memory.recall("written below", kind="fact").hits] == ["Written from below"]

    agent.set_up()
    failure = agent.shell("sh build.sh")
    script = agent.play(failure)
    assert (script.opening.count(RULE), failure.heard.count(CURE)) == (1, 1)
    assert len(agent.memory.list(kind="snapshot").records) == 2


@in_harnesses()
def test_setup_for_the_user_does_nothing_in_a_project_with_no_store(agent):
    agent.set_up("--user")
    agent.project.store.rename(agent.folder / "elsewhere")
    failure = agent.shell("sh build.sh")
    script = agent.play(failure)
    assert (ERROR in failure.heard, "goldenfish-memory" in script.opening + failure.heard) == (True, False)
    assert not agent.project.store.exists()


@in_harnesses("codex")
def test_project_setup_lets_codex_write_from_a_subfolder(agent):
    agent.set_up()
    # The second line is no plain command, so it runs in the sandbox, where the subfolder has an empty `.git`.
    search = agent.shell("ls -d .git; goldenfish recall axolotl 2>&1 | head")
    agent.play(agent.shell('goldenfish learn fact "Written from below"'), search, folder="src")
    assert "Axolotl is not vendored" in search.heard
    assert len(agent.memory.recall("written below", kind="fact").hits) == 1


@in_harnesses()
def test_a_subagent_has_its_own_hint_and_its_dialogue_is_stored(agent):
    agent.set_up()
    inner, outer = agent.shell("sh build.sh # as the helper"), agent.shell("sh build.sh")
    helper = agent.model.script(inner)
    script = agent.play(*agent.delegate(helper), outer)
    assert (CURE in inner.heard, CURE in outer.heard) == (True, True)
    assert RULE in helper.opening or agent.name == "gemini"  # which has no event for a subagent's start
    assert times_stored(agent, "as the helper") == [1]
    assert agent.turns().count(script.prompt) == 1


@in_harnesses()
def test_the_next_session_carries_on_from_one_that_was_killed(agent):
    agent.set_up()
    moves = agent.shell("goldenfish task add Invoices"), agent.shell("echo halfway"), Move(meanwhile=agent.kill)
    first = agent.model.script(*moves)
    agent.start(first).wait(240)
    opening = agent.play().opening
    assert first.prompt in opening.partition("## Handoff")[2]
    assert ("## Goal" in opening, "Invoices" in opening, "session-2" in opening) == (True, True, False)
    # OpenCode's unfinished turn was only in its process.
    assert times_stored(agent, "echo halfway") == [1] or agent.name == "opencode"


@in_harnesses()
def test_a_second_session_writes_to_its_own_bubble_unasked(agent):
    agent.set_up("--mcp")

    def second_session():
        named = " --agent session-2" if agent.name == "gemini" else ""  # whose shell has no session id
        agent.play(agent.shell(f"goldenfish task add Second{named}"), agent.mcp("task", action="add", title="By MCP"))

    last = agent.shell("goldenfish task add First")
    last.meanwhile = second_session
    agent.play(last)
    assert (titles(agent), titles(agent, "session-2")) == (["First"], ["Second", "By MCP"])


@in_harnesses("claude-code", "codex")
def test_a_fork_does_not_store_its_parents_dialogue_again(agent):
    agent.set_up()
    parent = agent.play(agent.shell("echo once"), Move("The parent's answer."))
    flags = ["--continue", "--fork-session"]
    if agent.name == "codex":
        flags = ["fork", agent.memory.list(kind="page").records[0].session]
    fork = agent.play(Move("The fork's answer."), flags=flags)
    said = [parent.prompt, "echo once", "The parent's answer.", fork.prompt, "The fork's answer."]
    assert times_stored(agent, *said) == [1] * len(said)


@in_harnesses("claude-code", "codex", "opencode")
def test_a_compaction_saves_a_snapshot_and_the_brief_comes_again(agent):
    agent.set_up()
    large = agent.shell("echo walnuts")
    large.tokens = 990_000
    script = agent.play(agent.shell("seq 3000"), large, Move("Compacted."))
    assert (SUMMARY in large.heard, "Earlier dialogue" in large.heard) == (True, False)
    assert times_stored(agent, script.prompt, "echo walnuts", "Compacted.") == [1, 1, 1]
    assert not any(SUMMARY in text for text in agent.turns())
    assert len(agent.memory.list(kind="snapshot").records) == 2


@in_harnesses("gemini")
def test_a_real_compression_saves_one_snapshot_and_stores_nothing_twice(agent):
    agent.set_up()
    first = agent.play(agent.shell("seq 3000"), Move("Counted."))
    large = agent.shell("echo after")
    large.tokens = 900_000
    second = agent.play(large, agent.shell("echo last"), Move("Compressed."), flags=["--resume", "latest"])
    assert SUMMARY in large.heard
    assert times_stored(agent, first.prompt, second.prompt, "echo after", "echo last") == [1, 1, 1, 1]
    assert not any(SUMMARY in text for text in agent.turns())
    assert len(agent.memory.list(kind="snapshot").records) == 3  # the compression, and the two ends


@in_harnesses()
def test_a_slow_mcp_server_is_waited_for_and_refuses_an_unknown_argument(agent):
    agent.wrap_goldenfish('[ "$1" = mcp ] && sleep 3')
    agent.set_up("--mcp")
    rule = agent.memory.recall("heron").hits[0].id
    recall, slip = agent.mcp("recall", query="axolotl"), agent.mcp("learn", kind="fact", text="Lost", pin=True)
    moves = recall, slip, agent.mcp("learn", kind="fact", text="Kept"), agent.mcp("forget", id=rule)
    agent.play(*moves, trusting=False)
    assert "Axolotl is not vendored" in recall.heard
    facts = sorted(fact.text for fact in agent.memory.list(kind="fact").records)
    assert facts == (["Kept", RULE] if agent.name != "opencode" else ["Kept"])  # which asks for nothing


@in_harnesses()
def test_a_file_brings_up_what_is_known_of_it_once_and_the_plan_is_mirrored(agent):
    agent.project.configure("bubble.capacity = 2")
    agent.memory.learn.fact("STATE is read by the deploy script", files=["src/app.py"])
    agent.memory.learn.fact("Queries name their columns", files=["db/**/*.sql"])
    agent.set_up()
    first, again, write = agent.read("src/app.py"), agent.read("src/app.py"), agent.write("db/new/users.sql")
    agent.play(first, again, write, *agent.plan("Find the cause", "Repair it", "Test it", "Write it up"))
    assert ["deploy script" in move.heard for move in (first, again)] == [True, False]
    assert "name their columns" in write.heard
    if agent.name != "copilot":
        assert titles(agent) == ["Repair it", "Test it"]
        assert [task.title for task in agent.memory.tasks.backlog().tasks] == ["Write it up"]
    assert is_healthy(agent)


@in_harnesses("claude-code", "codex", "gemini", "copilot")  # a killed OpenCode leaves no record of its unfinished turn
def test_what_a_killed_agent_found_out_reaches_the_next_session_and_then_a_teammate(agent):
    error = "Error: Cannot find module './generated/schema.js'"
    agent.project.write("check.sh", f'test -f generated || {{ echo "{error}" >&2; exit 1; }}\necho fine\n')
    agent.project.write("Makefile", "generate:\n\ttouch generated\n")
    agent.project.write(".gitignore", "generated\n")
    agent.set_up()
    moves = [agent.shell(line) for line in ("sh check.sh", "make generate", "sh check.sh")]
    first = agent.model.script(*moves, agent.write("src/export.py"), Move(meanwhile=agent.kill))
    agent.start(first).wait(240)

    (agent.project.path / "generated").unlink()
    failure = agent.shell("sh check.sh")
    handoff = agent.play(failure).opening.partition("## Handoff")[2].partition("## ")[0]
    assert (first.prompt in handoff, "src/export.py" in handoff) == (True, True)
    assert ("Run `make generate`" in failure.heard, "unreviewed" in failure.heard) == (True, True)
    assert is_healthy(agent)

    teammate = agent.project.clone("teammate")
    (proposal,) = agent.project.json("review")["proposals"]
    agent.project.run("review", "accept", proposal["id"])
    agent.project.commit()
    teammate.git("pull", "-q")
    agent.project = teammate
    agent.configure()
    failure = agent.shell("sh check.sh")
    agent.play(failure)
    assert ("Run `make generate`" in failure.heard, "unreviewed" in failure.heard) == (True, False)


@in_harnesses()
def test_a_costly_failure_is_asked_about_and_the_answer_becomes_a_fix(agent):
    agent.project.write("serve.sh", 'test -f port.txt || { echo "bind: Address already in use" >&2; exit 1; }\n')
    agent.set_up()
    last, answer = agent.shell("sh serve.sh"), Move()

    def write_answer():
        command = re.search(r"goldenfish learn fix .*--from \w+", last.heard)[0].replace("TITLE", "Port is taken")
        written = agent.shell(f'{command} --solution "Name a free port"')
        answer.tool, answer.arguments = written.tool, written.arguments

    answer.meanwhile = write_answer
    agent.play(*(agent.shell("sh serve.sh") for _ in range(3)), agent.write("port.txt"), last, answer)
    (fix,) = agent.memory.recall(error="bind: Address already in use").hits
    assert (fix.title, fix.record.files) == ("Port is taken", ["port.txt"])


@in_harnesses()
def test_a_recovery_is_proposed_and_a_lesson_about_a_command_comes_with_its_next_run(agent):
    agent.project.write("report.sh", 'test -n "$PYTHONPATH" || { echo "fatal: no such module: sums" >&2; exit 1; }\n')
    agent.set_up()
    agent.play(agent.shell("sh report.sh"), agent.shell("PYTHONPATH=src sh report.sh"))
    assert [each.command for each in agent.memory.review.list().proposals] == ["sh report.sh"]
    agent.project.write("report.sh", "echo fine\n")
    run = agent.shell("sh report.sh")
    agent.play(run)
    has_an_event_before = agent.name in ("claude-code", "codex", "copilot")
    assert ("PYTHONPATH=src" in run.heard.partition("Known about this command")[2]) == has_an_event_before


@in_harnesses()
def test_what_was_said_in_a_worktree_outlives_it_and_reaches_neither_git_nor_a_package(agent):
    project, words = agent.project, "The quokka payroll goes out on the ninth"
    project.write("pyproject.toml", '[project]\nname = "shop"\nversion = "1"\n')
    project.git("add", "pyproject.toml")
    project.git("commit", "-qm", "Before the store")
    project.git("branch", "older")
    agent.set_up()
    project.git("worktree", "add", "-qb", "topic", "topic")  # inside the project, which the harness trusts
    script = agent.play(Move(words), folder="topic")
    project.git("worktree", "remove", "--force", "topic")
    project.git("clean", "-fdx")
    assert words in project.run("recall", "quokka payroll").out
    project.run("-m", "hatchling", "build", "-t", "sdist", "-d", agent.folder / "dist", program=sys.executable)
    packed = gzip.decompress(next((agent.folder / "dist").iterdir()).read_bytes()).decode(errors="replace")
    assert (RULE in packed, "quokka" in packed, script.prompt in packed) == (True, False, False)
    for branch in ("topic", "older"):
        project.git("switch", "-q", branch)
        project.git("add", "-A")
        project.git("grep", "--cached", "-e", "quokka", "-e", script.prompt, status=1)


@in_harnesses("copilot")
def test_copilot_is_answered_through_claude_codes_hooks_and_only_once_beside_its_own(agent):
    agent.memory.learn.rule("Tags are made by the release bot", before=["git tag"])
    for name in ("claude-code", "copilot"):
        agent.project.run("setup", name)
        failure, held = agent.shell("sh build.sh"), agent.shell("git tag v1")
        script = agent.play(failure, held, Move(f"Through {name}."))
        assert (script.opening.count(RULE), failure.heard.count(CURE)) == (1, 1)
        assert ("Denied" in held.heard, held.heard.count("release bot")) == (True, 1)
        assert agent.turns().count(f"Through {name}.") == 1


@in_harnesses()
def test_a_session_with_hooks_off_hears_nothing_and_is_never_read(agent):
    agent.set_up()
    agent.environment |= {"GOLDENFISH_OFF": "1", "GITHUB_SHA": "0"}  # with which Gemini CLI filters the environment
    opening = agent.play(Move("The quokka payroll")).opening
    agent.project.run("reflect", "--history", env={"HOME": str(agent.home)})
    assert (RULE in opening, agent.turns()) == (False, [])
