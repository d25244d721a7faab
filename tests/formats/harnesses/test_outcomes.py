import pytest

from goldenfish.formats.harnesses.outcomes import outcome_of
from goldenfish.formats.harnesses.steps import Command, Request
from goldenfish.formats.harnesses.transcripts import READERS

REFUSAL = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nUse a view"


@pytest.mark.parametrize(
    ("line", "passed", "output", "outcome"),
    [
        ("make", True, "", "passed"),
        ("make", False, "make: *** Fehler 2", "failed"),
        ("make", False, "sh: ./build: Permission denied", "failed"),
        ("pytest | tail", True, "3 passed in 0.1s", "passed"),
        ("jest | tail", True, "Tests: 3 passed, 3 total\nTime: 1s\nRan all test suites.", "passed"),
        ("go vet 2>&1 | head", True, "", "passed"),
        ("pytest | tail", True, "FAILED a.py::test_a - KeyError: 'x'\n1 failed", "failed"),
        ("make | tail", True, "PASS a\nmake: *** Arrêt.", "unknown"),
        ("go test | head -2", True, "ok  a 1s\nok  b 1s", "unknown"),
        ("pytest | grep passed", True, "3 passed", "unknown"),
        ("jest | cat", True, "<persisted-output>\nPASS a.js", "unknown"),
        ("make &", True, "", "unknown"),
        ("make & sleep 2", True, "", "unknown"),
        ("! pytest", True, "1 failed", "unknown"),
        ("echo $(make)", True, "make: *** Arrêt.", "unknown"),
        ("echo `make`", True, "make: *** Arrêt.", "unknown"),
        ("cd a && (make)", True, "some words", "passed"),
        ("cd $(pwd) && make", True, "some words", "passed"),
        ("timeout 5 make", False, "Exit code 124", "unknown"),
        ("make", False, "Interrupted by user", "unknown"),
        ("make", False, "Tool permission request failed: Error: Stream closed", "never ran"),
        ("make", True, "Command is running in background. PID: 7.", "unknown"),
        ("make", False, "Exit code 143\nCommand timed out after 2m", "unknown"),
        ("make", None, "", "unknown"),
        ("make", False, REFUSAL, "never ran"),
        ("make", False, "PreToolUse:Bash hook error: Read this rule first", "never ran"),
        ("make", None, "Script error:\nCommand blocked by PreToolUse hook: Read this", "never ran"),
        ("make", False, "Tool execution blocked: Read this", "never ran"),
        ("make", False, "Denied by preToolUse hook: Read this", "never ran"),
    ],
)
def test_a_command_has_one_of_four_outcomes(line, passed, output, outcome):
    step = Command("Bash", None, line)
    step.passed, step.output = passed, output
    assert outcome_of(step) == outcome


def requests(harness, *entries):
    reader = READERS[harness]()
    for line, entry in enumerate(entries, 1):
        reader.feed(entry, line)
    return [step.text for step in reader.steps if isinstance(step, Request)]


def claude(content, **fields):
    return {"type": "user", "message": {"content": content}, **fields}


def codex(text):
    return {"type": "response_item", "payload": {"type": "message", "role": "user", "content": text}}


def test_a_turn_that_was_taken_back_is_not_the_users():
    links = [("one", None), ("two", "one"), ("three", "one")]
    assert requests("claude-code", *(claude(id, uuid=id, parentUuid=up) for id, up in links)) == ["one", "three"]
    back = {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}}
    assert requests("codex", codex("one"), codex("two"), back) == ["one"]
    said = [{"id": text, "type": "user", "content": text} for text in ("one", "two")]
    assert requests("gemini", *said, {"$rewindTo": "two"}) == ["one"]


def test_nor_is_an_editor_a_hook_or_another_agent():
    wrapped = "# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\nSort it"
    assert requests("codex", codex(wrapped), codex('<hook_prompt id="1">Go on</hook_prompt>')) == ["Sort it"]
    others = [claude("Stop hook feedback:\nLint"), claude("Done", origin={"kind": "peer"})]
    assert requests("claude-code", *others, claude("<my-tag>x</my-tag> is broken")) == ["<my-tag>x</my-tag> is broken"]


@pytest.mark.parametrize(("is_error", "words"), [(True, ["Use a view"]), (False, [])])
def test_words_typed_while_refusing_are_the_users_and_a_page_that_quotes_a_refusal_is_not(is_error, words):
    assert requests("claude-code", claude([{"type": "tool_result", "content": REFUSAL, "is_error": is_error}])) == words


def test_words_typed_while_refusing_in_copilot_are_the_users():
    error = {"message": "The user rejected this tool call. User feedback: ビューを使って"}
    entry = {"type": "tool.execution_complete", "data": {"success": False, "error": error}}
    assert requests("copilot", entry) == ["ビューを使って"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("<ide_diagnostics>a.py:1</ide_diagnostics>Sort it<system_reminder>Be brief</system_reminder>", "Sort it"),
        ("<open_files>a.py</open_files><user_query>Sort it</user_query><mode_note>Ask</mode_note>", "Sort it"),
        (["<image name=[Image #1]>", "</image>", "Sort it"], "Sort it"),
        ("<my-tag>x</my-tag> hides <my-tag>y</my-tag>", "<my-tag>x</my-tag> hides <my-tag>y</my-tag>"),
    ],
)
def test_words_between_tags_are_kept(content, words):
    assert requests("claude-code", claude(content)) == [words]
