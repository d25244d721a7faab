"""`reflect` by the rules: on stored dialogue, and on the transcripts in the harnesses' own folders."""

import hashlib
import json
import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from goldenfish.store.state import BOOKMARKS
from tests.agents.lessons.sessions import INSTALLING, MISSING, WRAPPING, WRONG_FLAG, Session, failed, ran
from tests.project import Project, found

WISH = "Remember this: staging is rebuilt every Monday."
CURE = "Run `npm install`, then `npm test` again."


def claude_lines(session, cwd, *steps, day=1, **more):
    """A step is the user's words, a command, or a list of commands that are called together."""
    messages = []
    for step in steps:
        if isinstance(step, str):
            messages.append(("user", {"type": "text", "text": step}))
            continue
        calls = {f"c{len(messages)}-{n}": each for n, each in enumerate(step if isinstance(step, list) else [step])}
        for id, call in calls.items():
            arguments = {"command": call.text} if call.tool == "Bash" else {"file_path": call.text}
            messages.append(("assistant", {"type": "tool_use", "id": id, "name": call.tool, "input": arguments}))
        for id, call in calls.items():
            result = {"type": "tool_result", "tool_use_id": id, "content": call.output, "is_error": not call.passed}
            messages.append(("user", result))
    envelope = {"sessionId": session, "cwd": str(cwd), "timestamp": f"2026-09-{day:02}T10:00:00Z", **more}
    return [
        {"type": role, "uuid": f"{session}-{number}", **envelope, "message": {"role": role, "content": [block]}}
        for number, (role, block) in enumerate(messages)
    ]


def using(tool):
    step = ran("src/app.py", "Done")
    step.tool = tool
    return step


@pytest.fixture
def home():
    return Project(Path.home())


def put_claude(home, session, cwd, *steps, root=".claude", **options):
    name = f"{root}/projects/{re.sub('[^A-Za-z0-9]', '-', str(cwd))}/{session}.jsonl"
    return home.write(name, [{"type": "mode", "sessionId": session}, *claude_lines(session, cwd, *steps, **options)])


def put_codex(home, session, cwd, words, root=".codex/sessions/2026/09/01", **header):
    message = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": words}]}
    lines = [
        {"type": "session_meta", "payload": {"id": session, "cwd": str(cwd), **header}},
        {"type": "response_item", "payload": message},
    ]
    return home.write(f"{root}/rollout-{session}.jsonl", lines)


def put_gemini(home, session, folder, words):
    lines = [{"sessionId": session, "projectHash": "x"}, {"id": "m1", "type": "user", "content": words}]
    return home.write(f".gemini/tmp/{folder}/chats/session-{session}.jsonl", lines)


def imported(project, *steps):
    memory = project.open()
    memory.import_file(project.write("s1.jsonl", claude_lines("s1", project.path, *steps)))
    return memory


def said(memory):
    return sorted(record["text"] for record in memory.export().records if record["kind"] == "turn")


def proposed(memory):
    return [each.solution if each.kind == "fix" else each.text for each in memory.review.list().proposals]


# Stored dialogue


def test_an_imported_transcript_is_read_once(project):
    memory = imported(project, WISH, *INSTALLING)
    result = project.json("reflect")
    assert (result["sessions"], result["proposed"]) == (1, [each.id for each in memory.review.list().proposals])
    assert proposed(memory) == [CURE, "staging is rebuilt every Monday."]
    assert (memory.reflect().sessions, memory.reflect().proposed) == (0, [])


def test_a_dry_run_changes_nothing(project, home):
    imported(project, *INSTALLING)
    put_claude(home, "s2", project.path, *WRAPPING)
    project.configure('capture.accept = "sure"')
    before = project.files()
    assert "Would propose 2" in project.run("reflect", "--history", "--dry-run").out
    assert project.files() == before


def test_sure_proposals_are_accepted_where_the_team_has_asked_for_that(project):
    memory = imported(project, *INSTALLING)
    project.configure('capture.accept = "sure"')
    result = memory.reflect()
    assert (result.accepted, proposed(memory)) == (result.proposed, [])
    assert CURE in (project.store / "castle/troubleshooting_guide.jsonl").read_text()


def test_turns_in_any_bubble_are_read_and_a_recovery_may_span_two_runs(project):
    memory, other = project.open(), project.open(agent="other")
    for command, output in [("npm test", f"Exit code 1\n{MISSING}"), ("npm install", "added 3 packages")]:
        other.turns.add(f"Bash: {command}", role="assistant")
        other.turns.add(output, role="tool")
    other.turns.add("Bash: npm test", role="assistant")
    assert memory.reflect().proposed == []
    other.turns.add("3 passed", role="tool")
    assert (len(memory.reflect().proposed), proposed(memory)) == (1, [CURE])


@pytest.mark.parametrize(
    "steps",
    [
        [INSTALLING[0], using("Edit"), *INSTALLING[1:]],
        [INSTALLING[0], "Try again", *INSTALLING[1:]],
        [*INSTALLING[:2], failed("npm test", "Stopped")],
        [*INSTALLING[:2], [using("Read"), failed("npm test")]],
        [ran("cat notes", WISH)],
    ],
    ids=["an edit", "the user", "no pass", "calls of two kinds", "a wish in a file"],
)
def test_nothing_is_proposed_where_the_turns_leave_doubt(project, steps):
    result = imported(project, *steps).reflect()
    assert (result.sessions, result.proposed) == (1, [])


def test_what_a_hook_has_read_as_steps_is_not_read_again(project):
    Session(project).records(*INSTALLING)
    assert (proposed(project.open()), project.open().reflect().sessions) == ([CURE], 0)


@pytest.mark.parametrize("damage", ["", "[1]", '{"rules": {"a": 1}, "transcripts": 3}', "\x00{"])
def test_damaged_bookmarks_only_cost_a_second_reading(project, damage):
    memory = imported(project, *INSTALLING)
    memory.reflect()
    project.write(project.state(BOOKMARKS), damage)
    result = memory.reflect()
    assert (result.sessions, result.proposed, proposed(memory)) == (1, [], [CURE])


def test_a_session_that_goes_on_after_its_pages_were_pruned_is_read(project):
    memory = imported(project, *INSTALLING)
    memory.reflect()
    for page in (project.store / "gravel/context_pages").glob("*.jsonl"):
        page.unlink()
    memory.turns.add(WISH, session="s1")
    assert len(memory.reflect().proposed) == 1


# History


def test_history_takes_this_projects_sessions_and_no_others(tmp_path, home):
    project = Project(tmp_path / "a" / "b-c").init()
    Project(project.path / "vendored").git("init", "-q")
    Project(project.path / "own-store").init()
    (tmp_path / "link").symlink_to(project.path)
    ours = {"root": project.path, "sub": project.path / "src/gone", "link": tmp_path / "link"}
    others = {
        "same-name": tmp_path / "a/b/c",
        "same-prefix": tmp_path / "a/b-c-2",
        "parent": tmp_path / "a",
        "nested": project.path / "vendored/lib",
        "own-store": project.path / "own-store",
        "relative": ".",
    }
    for name, cwd in (ours | others).items():
        put_claude(home, f"c-{name}", cwd, f"claude {name}")
        put_codex(home, f"x-{name}", cwd, f"codex {name}")
        put_gemini(home, f"g-{name}", name, f"gemini {name}")
        home.write(f".gemini/tmp/{name}/.project_root", str(cwd))
    assert project.json("reflect", "--history")["sessions"] == 9
    expected = [f"{harness} {name}" for harness in ("claude", "codex", "gemini") for name in ours]
    assert said(project.open()) == sorted(expected)


def test_history_is_read_oldest_first_without_a_bubble_and_only_when_it_changes(project, home):
    put_claude(home, "a-later", project.path, *WRONG_FLAG, day=9)
    path = put_claude(home, "b-earlier", project.path, *WRONG_FLAG, day=2)
    memory = project.open()
    result = memory.reflect(history=True)
    (proposal,) = memory.review.list().proposals
    assert (result.sessions, result.paged, result.proposed) == (2, 6, [proposal.id])
    assert [each.session for each in proposal.evidence] == ["b-earlier", "a-later"]
    assert list(project.store.glob("bubble/*.json")) == []

    before = project.files()
    assert (memory.reflect(history=True).sessions, project.files()) == (0, before)
    path.write_text(put_claude(home, "b-earlier", project.path, *WRONG_FLAG, "One more thing", day=2).read_text())
    result = memory.reflect(history=True)
    assert (result.sessions, result.paged, said(memory).count("One more thing")) == (1, 1, 1)


def test_history_gives_the_ids_that_import_gives(project, home):
    paths = [put_claude(home, "s1", project.path, WISH, *INSTALLING), put_codex(home, "x1", project.path, "Hello")]
    paths.append(put_gemini(home, "g1", hashlib.sha256(bytes(project.path)).hexdigest(), "Hello"))
    paged = project.open().reflect(history=True).paged
    again = project.open().import_file(paths)
    assert (paged, again.added, again.unchanged) == (7, 0, 7)


def test_a_subagent_is_paged_in_but_is_no_user(project, home):
    path = put_claude(home, "s1", project.path, "Delegate it")
    lines = claude_lines("s1", project.path, WISH, *INSTALLING, isSidechain=True, agentId="a1")
    home.write(path.with_suffix("") / "subagents/agent-a1.jsonl", lines)
    put_codex(home, "x1", project.path, WISH, source={"subagent": {}})
    memory = project.open()
    assert (memory.reflect(history=True).sessions, proposed(memory), said(memory).count(WISH)) == (1, [CURE], 2)


def test_the_harnesses_variables_move_their_folders(project, home):
    put_claude(home, "s0", project.path, "In the usual place")
    put_claude(home, "s1", project.path, "claude", root="[work]")
    put_codex(home, "x1", project.path, "codex", root="cx/archived_sessions")
    put_gemini(Project(home.path / "gm"), "g1", "shop", "gemini")
    home.write("gm/.gemini/projects.json", json.dumps({"projects": {str(project.path): "shop"}}))
    folders = {"CLAUDE_CONFIG_DIR": "[work]", "CODEX_HOME": "cx", "GEMINI_CLI_HOME": "gm"}
    project.run("reflect", "--history", env={name: str(home.path / folder) for name, folder in folders.items()})
    assert said(project.open()) == ["claude", "codex", "gemini"]


def test_opencodes_database_is_read_and_left_as_it_was(project, home, tmp_path):
    path = home.write(".local/share/opencode/opencode.db", b"")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE session (id, directory, parent_id, time_created)")
        database.execute("CREATE TABLE message (id, session_id, time_created, data)")
        database.execute("CREATE TABLE part (id, message_id, session_id, time_updated, data)")
        for id, folder in [("ours", project.path), ("theirs", tmp_path)]:
            part = json.dumps({"type": "text", "text": f"Remember this: {id} is the word."})
            database.execute("INSERT INTO session VALUES (?, ?, NULL, 1)", (id, str(folder)))
            database.execute("INSERT INTO message VALUES (?, ?, 1, ?)", (f"m-{id}", id, '{"role": "user"}'))
            database.execute("INSERT INTO part VALUES (?, ?, ?, 1, ?)", (f"p-{id}", f"m-{id}", id, part))
    before, memory = path.read_bytes(), project.open()
    assert [memory.reflect(history=True).sessions for _ in range(2)] == [1, 0]
    assert (proposed(memory), path.read_bytes()) == (["ours is the word."], before)


def test_a_file_that_cannot_be_read_is_a_warning(project, home):
    sound = put_claude(home, "sound", project.path, "First", "Second")
    first, *rest = sound.read_text().splitlines(keepends=True)
    sound.write_text("".join([first, "{torn\n", *rest, '{"still being wri']))
    sound.with_name("noise.jsonl").write_bytes(b"\xff\x00\x81 noise\n")
    sound.with_name("folder.jsonl").mkdir()
    sound.with_name("empty.jsonl").touch()
    home.write(".local/share/opencode/opencode.db", "not a database, but long enough to be looked at")
    home.write(".codex/sessions/2026/09/01/rollout-old.jsonl.zst", b"\x28\xb5\x2f\xfd")
    memory = project.open()
    warnings = memory.reflect(history=True).warnings
    named = ["folder.jsonl", "noise.jsonl", "compressed rollouts", "opencode.db", "sound.jsonl:2"]
    assert [name in warning for name, warning in zip(named, warnings, strict=True)] == [True] * 5
    assert said(memory) == ["First", "Second"]


def test_a_named_pipe_among_transcripts_is_a_warning_and_is_not_waited_for(project, home):
    os.mkfifo(put_claude(home, "sound", project.path, "First").with_name("pipe.jsonl"))
    memory = project.open()
    (warning,) = memory.reflect(history=True).warnings
    assert ("pipe.jsonl" in warning, said(memory)) == (True, ["First"])


def test_what_was_erased_does_not_come_back_from_a_transcript(project, home):
    memory = project.open()
    memory.import_file(put_claude(home, "s1", project.path, WISH))
    memory.erase(*found(memory, "staging", kind="turn"))
    assert (memory.reflect(history=True).proposed, said(memory)) == ([], [])


def test_secrets_in_history_are_redacted(project, home):
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hL3nR6"
    put_claude(home, "s1", project.path, f"Remember this: the deploy token is {token}")
    assert len(project.open().reflect(history=True).proposed) == 1
    assert not any(token.encode() in data for data in project.files(cache=True).values())
