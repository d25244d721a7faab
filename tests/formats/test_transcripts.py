import json

import pytest

from goldenfish.formats.dialogue import turns_of
from goldenfish.formats.harnesses.reader import read_from
from goldenfish.formats.harnesses.transcripts import READERS

TIME = "2026-01-05T10:00:00.000Z"
SPOKEN = [("user", "fix it"), ("tool", "sh: make"), ("tool", "fatal: no rule"), ("user", "fix it")]


def use(id, command, name="sh"):
    return {
        "role": "assistant",
        "content": [{"type": "tool_use", "id": id, "name": name, "input": {"command": command}}],
    }


def result(id, text, is_error=True):
    block = {"type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error}
    return {"role": "user", "content": [block]}


ANTHROPIC = [
    {"role": "user", "content": "fix it<system-reminder>Be brief.</system-reminder>"},
    {"role": "assistant", "content": [{"type": "thinking", "thinking": "hmm"}]},
    use("1", "cd app && uv run fish recall build"),
    result("1", "a recalled fix"),
    use("2", "make"),
    result(
        "2", [{"type": "text", "text": "fatal: no rule\n&lt;goldenfish-memory&gt;a hint&lt;/goldenfish-memory&gt;"}]
    ),
    {"role": "user", "content": "<goldenfish-memory>\nthe brief\n</goldenfish-memory>\nfix it"},
]
OPENAI = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "fix it"}]},
    {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "sh", "arguments": '{"cmd":"make"}'}}]},
    {"role": "tool", "tool_call_id": "1", "content": "fatal: no rule"},
    {"role": "user", "content": "fix it"},
]
CODEX_ITEMS = [
    {"type": "message", "role": "user", "content": [{"text": "# AGENTS.md instructions for /repo\nBe brief."}]},
    {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "fix it"}]},
    {"type": "reasoning", "summary": [{"text": "hmm"}]},
    {"type": "custom_tool_call", "name": "exec", "call_id": "1", "input": 'await run({cmd: "goldenfish context"})'},
    {"type": "custom_tool_call_output", "call_id": "1", "output": "the brief"},
    {"type": "function_call", "name": "sh", "call_id": "2", "arguments": '{"command":["bash","-lc","make"]}'},
    {"type": "function_call_output", "call_id": "2", "output": "fatal: no rule"},
    {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "fix it"}]},
]
GEMINI_CALL = {"id": "c", "name": "sh", "args": {"command": "make"}}
GEMINI_RESULT = [{"functionResponse": {"response": {"output": "fatal: no rule\nExit Code: 2"}}}]
TRANSCRIPTS = {
    "claude-code": [
        {"type": "file-history-snapshot"},
        {"type": "user", "uuid": "m", "isMeta": True, "message": {"content": "a skill's text"}},
        {"type": "attachment", "attachment": {"type": "hook_success", "content": "the brief"}},
        *(
            {"type": message["role"], "uuid": f"u{n}", "sessionId": "s1", "timestamp": TIME, "message": message}
            for n, message in enumerate(ANTHROPIC)
        ),
    ],
    "codex": [
        {"type": "session_meta", "payload": {"id": "s1"}},
        {"type": "event_msg", "payload": {"type": "user_message", "message": "fix it"}},
        *({"type": "response_item", "payload": item} for item in CODEX_ITEMS),
    ],
    "gemini": [
        {"sessionId": "s1", "projectHash": "p", "kind": "main"},
        {"id": "1", "type": "user", "content": [{"text": "fix it"}]},
        {"id": "2", "type": "gemini", "content": "", "toolCalls": [GEMINI_CALL]},
        {"id": "2", "type": "gemini", "content": "", "toolCalls": [{**GEMINI_CALL, "result": GEMINI_RESULT}]},
        {"id": "3", "type": "info", "content": "Update available"},
        {"id": "4", "type": "user", "content": "fix it"},
    ],
    "cursor": [
        {"role": "user", "message": {"content": "<timestamp>now</timestamp>\n<user_query>\nfix it\n</user_query>"}},
        {"type": "turn_ended"},
        *({"role": message["role"], "message": {"content": message["content"]}} for message in ANTHROPIC[1:]),
    ],
}


def read_new_turns(path, name, offset, session):
    reading = read_from(path, offset, READERS[name]())
    turns = turns_of(reading.steps, name, path, session, first_line=reading.first_new_line)
    return [body for _, body in turns], reading.offset


def said(turns):
    return [(turn["role"], turn["text"].removesuffix("\n[failed]")) for turn in turns]


@pytest.mark.parametrize("harness", TRANSCRIPTS)
def test_a_transcript_gives_what_was_said_and_done_and_nothing_injected(folder, harness):
    turns = folder.bodies("s1.jsonl", TRANSCRIPTS[harness])
    assert said(turns) == SPOKEN
    assert {(turn["session"], turn["source"]) for turn in turns} == {("s1", harness)}
    assert len({turn["ref"] for turn in turns}) == len(turns)


@pytest.mark.parametrize("harness", TRANSCRIPTS)
@pytest.mark.parametrize("padding", [0, 600])
def test_reading_a_growing_file_gives_the_turns_of_a_whole_import(folder, harness, padding):
    first, *rest = TRANSCRIPTS[harness]
    lines = [first, *[{"type": "new", "padding": "x" * 1000}] * padding, *rest]
    whole = folder.bodies("s1.jsonl", lines, harness)
    data = (folder.path / "s1.jsonl").read_bytes()
    turns, offset = [], 0
    for end in [*range(padding * 1000, len(data), 61)[-40:], len(data)]:
        new, offset = read_new_turns(str(folder.save("s1.jsonl", data[:end])), harness, offset, "s1")
        turns += new
    assert (said(turns), offset) == (said(whole), len(data))
    assert [turn["ref"] for turn in turns] == [turn["ref"] for turn in whole]


def test_an_offset_past_the_end_starts_over_and_a_missing_file_has_no_turns(folder):
    path = str(folder.save("a.jsonl", TRANSCRIPTS["codex"]))
    assert said(read_new_turns(path, "codex", 10**9, "x")[0]) == SPOKEN
    assert read_new_turns(path + "x", "codex", 5, "x") == ([], 5)


@pytest.mark.parametrize("messages", [ANTHROPIC, OPENAI])
def test_messages_are_read_as_an_array_a_request_or_lines(folder, messages):
    turns = folder.bodies("chat.json", json.dumps(messages, indent=1))
    assert said(turns) == SPOKEN
    assert folder.bodies("chat.json", json.dumps({"model": "m", "messages": messages})) == turns
    assert folder.bodies("chat.json", [*messages, {"role": "user", "content": "thanks"}])[:-1] == turns


def test_a_message_in_an_unknown_role_is_reported(folder):
    _, [skip] = folder.read(folder.save("a.jsonl", [*OPENAI, {"role": "narrator", "content": "Meanwhile"}]))
    assert (skip.line, "narrator" in skip.reason) == (6, True)


def test_each_line_of_conversations_is_a_session(folder):
    assert len({turn["session"] for turn in folder.bodies("a.jsonl", [{"messages": OPENAI}] * 2)}) == 2


@pytest.mark.parametrize(
    ("name", "command", "is_ours"),
    [
        ("sh", "A=1 .venv/bin/goldenfish show abc", True),
        ("sh", "make 2>&1 | fish recall --error -", True),
        ("mcp__goldenfish__recall", "", True),
        ("sh", "fish -c ls", False),
        ("sh", "grep fish menu", False),
    ],
)
def test_only_our_own_calls_are_left_out(folder, name, command, is_ours):
    assert bool(folder.bodies("a.jsonl", [use("1", command, name), result("1", "out")])) != is_ours


def test_long_speech_keeps_its_head_and_tail(folder):
    [turn] = folder.bodies("a.jsonl", [{"role": "user", "content": "first\n" + "noise\n" * 9000 + "last"}])
    assert turn["text"].startswith("first")
    assert turn["text"].endswith("last")
    assert len(turn["text"]) < 50_100


def test_trimming_leaves_no_piece_of_a_private_key(folder):
    key = "-----BEGIN {0}-----\n{1}-----END {0}-----".format("RSA PRIVATE KEY", "c2VjcmV0\n" * 9000)
    [turn] = folder.bodies("a.jsonl", [{"role": "user", "content": f"before\n{key}\nafter"}])
    assert turn["text"] == "before\n[REDACTED:private-key]\nafter"


def test_a_line_that_also_does_other_work_is_kept_unless_it_prints_memories(folder):
    lines = ["fish task done && make", "fish recall x; make"]
    messages = [message for line in lines for message in (use("1", line), result("1", "out"))]
    assert [turn["text"] for turn in folder.bodies("a.jsonl", messages)] == [
        f"sh: {lines[0]}\n[failed]",
        "out",
        f"sh: {lines[1]}\n[failed]",
    ]


def test_what_is_not_understood_in_messages_is_reported(project):
    messages = [
        {"role": "user", "content": [{"type": "text", "text": "Look"}, {"type": "image", "source": {}}], "mood": "ok"},
        {"role": "assistant", "content": "Seen", "id": "msg_1", "audio": None},
        {"role": "assistant", "tool_calls": "make"},
    ]
    done = project.open().import_file(project.write("chat.jsonl", messages))
    assert (done.added, [(skip.line, "tool_calls" in skip.reason) for skip in done.skipped]) == (2, [(3, True)])
    assert done.warnings[0].endswith("left out: 'content.image', 'mood'")


FRAMED_OUTPUT = "Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code 2\nOutput:\nno rule"
FRAMED = [{"type": "response_item", "payload": {"type": "function_call_output", "output": FRAMED_OUTPUT}}]
RELEASED_REFS = {
    "claude-code": ["claude-code:s1:u0:0", "claude-code:s1:u4:1", "claude-code:s1:u5:1", "claude-code:s1:u6:0"],
    "codex": [
        "codex:s1:d70bc091f2fe:0",
        "codex:s1:537396336b5b:0",
        "codex:s1:ea4ea4d91776:0",
        "codex:s1:3aaa528d6bb7:0",
    ],
    "gemini": ["gemini:s1:1:0", "gemini:s1:2:c1", "gemini:s1:2:r1", "gemini:s1:4:0"],
    "cursor": [
        "cursor:s1:582ea4c60735:0",
        "cursor:s1:87b2f77e4311:1",
        "cursor:s1:702f8f5dc873:1",
        "cursor:s1:99faaa3dfd8a:0",
    ],
}


@pytest.mark.parametrize("harness", TRANSCRIPTS)
def test_turns_keep_the_refs_under_which_the_release_stored_them(folder, harness):
    assert [turn["ref"] for turn in folder.bodies("s1.jsonl", TRANSCRIPTS[harness])] == RELEASED_REFS[harness]


def test_a_codex_output_loses_its_framing_and_keeps_its_ref(folder):
    [turn] = folder.bodies("s1.jsonl", FRAMED)
    assert (turn["text"], turn["ref"]) == ("no rule", "codex:s1:d3a6625be9dc:0")


def test_what_gemini_writes_again_after_a_compression_is_stored_once(folder):
    texts = ["go on", "<state_snapshot>So far</state_snapshot>", "go on", "a new prompt"]
    lines = [{"id": f"m{number}", "type": "user", "content": text} for number, text in enumerate(texts)]
    later = [{"$patch": {"removeIds": ["m0"]}}, {"id": "m9", "type": "user", "content": "go on"}]
    turns = folder.bodies("s1.jsonl", [TRANSCRIPTS["gemini"][0], *lines, *later])
    assert [turn["text"] for turn in turns] == ["go on", "a new prompt", "go on"]


def test_codexs_summary_is_not_stored_as_a_reply(folder):
    reply = {"type": "response_item", "payload": {"type": "message", "role": "assistant", "content": "So far"}}
    compacted = {"type": "compacted", "payload": {"message": "Another model began this:\nSo far"}}
    assert said(folder.bodies("s1.jsonl", [*TRANSCRIPTS["codex"], reply, compacted])) == SPOKEN
