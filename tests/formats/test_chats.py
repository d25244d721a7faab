import json

import pytest

TIME = "2026-02-01T10:00:00Z"


def spoken(bodies):
    return [(body["role"], body["text"]) for body in bodies]


def claude_chat(*messages, key="chat_messages"):
    numbered = [{"uuid": f"m{n}", "created_at": TIME, **message} for n, message in enumerate(messages)]
    return {"uuid": "c1", "name": "Oven timer", "account": {"uuid": "a"}, key: numbered}


QUESTION, ANSWER = {"sender": "human", "text": "Why does it drift?"}, {"sender": "assistant", "text": "It counts."}
EXCHANGE = [("user", "Why does it drift?"), ("assistant", "It counts.")]


@pytest.mark.parametrize(
    "export",
    [
        [claude_chat(QUESTION, ANSWER)],
        [claude_chat(), claude_chat(QUESTION, ANSWER, key="messages")],
        claude_chat(QUESTION, ANSWER),
        {"account": {"uuid": "a"}, "conversations": [claude_chat(QUESTION, ANSWER)]},
    ],
)
@pytest.mark.parametrize("indent", [None, 2])
def test_a_claude_export_becomes_dated_turns(folder, export, indent):
    bodies = folder.bodies("conversations.json", json.dumps(export, indent=indent))
    assert (spoken(bodies), folder.caller.warnings) == (EXCHANGE, [])
    assert (bodies[0]["session"], bodies[0]["created_at"], bodies[0]["tags"]) == ("c1", TIME, ["Oven timer"])


def test_claudes_blocks_keep_their_order_without_the_thoughts(folder):
    pasted = {"sender": "human", "text": "", "attachments": [{"file_name": "paste.txt", "extracted_content": "tick"}]}
    blocks = [
        {"type": "thinking", "thinking": "Hmm", "summaries": []},
        {"type": "tool_use", "name": "repl", "input": {"code": "1+1"}, "start_timestamp": TIME},
        {"type": "tool_result", "name": "repl", "content": [{"type": "text", "text": "2"}], "is_error": False},
        {"type": "text", "text": "Two."},
        {"type": "hologram"},
    ]
    chat = claude_chat(pasted, {"sender": "assistant", "text": "Hmm\nTwo.", "content": blocks})
    assert spoken(folder.bodies("a.json", json.dumps([chat]))) == [
        ("user", "paste.txt\n\ntick"),
        ("tool", "repl"),
        ("assistant", "Two."),
    ]
    assert "'chat_messages.content.type=hologram'" in folder.caller.warnings[0]


def test_a_conversation_that_cannot_be_read_spoils_no_other(folder):
    export = [claude_chat({"sender": "oracle", "text": "Hm"}), claude_chat(QUESTION, ANSWER)]
    bodies, [skip] = folder.read(folder.save("a.json", json.dumps(export)))
    assert (spoken(bodies), skip.reason) == (EXCHANGE, "chat_messages.sender: must be human or assistant, not 'oracle'")


def test_a_later_export_adds_only_the_new_turns(project, memory):
    memory.import_file(project.write("a.json", json.dumps([claude_chat(QUESTION)])))
    result = memory.import_file(project.write("b.json", json.dumps([claude_chat(QUESTION, ANSWER)])))
    assert (result.added, result.unchanged) == (1, 1)
    assert "drift" in memory.recall("oven timer").hits[0].text


def node(parent, role, *parts, time=1769940000.5, content=None, **fields):
    content = content or {"content_type": "text", "parts": list(parts)}
    return {"parent": parent, "message": {"author": {"role": role}, "create_time": time, "content": content, **fields}}


def chatgpt_chat(current, **nodes):
    mapping = {"root": {"message": None, "parent": None}, **nodes}
    return json.dumps([{"id": "c1", "title": "Oven timer", "mapping": mapping, "current_node": current}])


@pytest.mark.parametrize("current", ["kept", None])
def test_chatgpt_gives_the_branch_that_was_last_shown(folder, current):
    export = chatgpt_chat(
        current,
        kept=node("asked", "assistant", "It counts.\ue200cite\ue202turn0search1\ue201", time=1769940009),
        redone=node("asked", "assistant", "No idea."),
        asked=node("hidden", "user", {"content_type": "image_asset_pointer"}, "Why does it drift?"),
        hidden=node("root", "user", "Be brief", metadata={"is_visually_hidden_from_conversation": True}),
    )
    bodies = folder.bodies("conversations.json", export)
    assert (spoken(bodies), folder.caller.warnings) == (EXCHANGE, [])
    assert bodies[0]["created_at"] == "2026-02-01T10:00:00.500Z"


def test_chatgpts_tools_are_kept_and_its_thoughts_are_not(folder):
    export = chatgpt_chat(
        "d",
        a=node("root", "assistant", content={"content_type": "thoughts", "thoughts": [{"content": "Hmm"}]}),
        b=node("a", "assistant", content={"content_type": "code", "text": "1+1"}, recipient="python"),
        c=node("b", "tool", content={"content_type": "execution_output", "text": "2"}),
        d=node("c", "assistant", content={"content_type": "hologram", "beams": 3}),
    )
    assert spoken(folder.bodies("a.json", export)) == [("tool", "python")]
    assert "'message.content.beams'" in folder.caller.warnings[0]


def test_chatgpt_nodes_that_name_each_other_end(folder):
    export = chatgpt_chat("b", a=node("b", "user", "Why does it drift?"), b=node("a", "assistant", "It counts."))
    assert spoken(folder.bodies("a.json", export)) == EXCHANGE


MESSAGES = [{"role": role, "content": text} for role, text in EXCHANGE]
ENTRIES = [{"type": message["role"], "timestamp": TIME, "message": message} for message in MESSAGES]
CONTENTS = [
    {"role": "user", "parts": [{"text": "This is the Gemini CLI. We are setting up the context for our chat."}]},
    {"role": "user", "parts": [{"text": "Why does it drift?"}]},
    {"role": "model", "parts": [{"text": "Hmm", "thought": True}, {"text": "It counts."}]},
]
SESSION = {
    "sessionId": "s",
    "projectHash": "p",
    "messages": [
        {"id": "1", "type": "user", "content": "Why does it drift?"},
        {"id": "2", "type": "gemini", "content": "It counts."},
    ],
}


@pytest.mark.parametrize(
    ("wrapped", "format"),
    [
        ({"loglines": ENTRIES}, "claude-code"),
        ({"messages": [{**entry, "uuid": entry["type"], "sessionId": "s"} for entry in ENTRIES]}, "claude-code"),
        ({"data": {"id": "s", "transcript": MESSAGES}}, "messages"),
        ({"conversations": [{"messages": MESSAGES}]}, "messages"),
        ({"history": CONTENTS}, "gemini"),
        (CONTENTS, "gemini"),
        (SESSION, "gemini"),
    ],
)
@pytest.mark.parametrize("indent", [None, 2])
def test_a_transcript_is_found_in_the_object_that_wraps_it(folder, wrapped, format, indent):
    bodies = folder.bodies("a.json", json.dumps(wrapped, indent=indent))
    assert (spoken(bodies), len({body["ref"] for body in bodies})) == (EXCHANGE, 2)
    assert folder.read("a.json", format) == (bodies, [])


def test_geminis_log_of_prompts_keeps_its_sessions(folder):
    log = [{"sessionId": name, "messageId": 0, "type": "user", "message": "Hi", "timestamp": TIME} for name in "ab"]
    bodies = folder.bodies("logs.json", json.dumps(log, indent=2))
    assert [(body["session"], body["text"]) for body in bodies] == [("a", "Hi"), ("b", "Hi")]


def test_a_blank_part_keeps_its_place_in_the_refs_of_later_parts(folder):
    [body] = folder.bodies("a.json", [{"role": "user", "parts": ["", " ", None, "Why does it drift?"]}])
    assert body["ref"].endswith(":0:2")


@pytest.mark.parametrize(
    "chat",
    [
        {"role": "model", "parts": [{"functionCall": {"name": "run", "arguments": {"command": "make"}}}]},
        claude_chat({**ANSWER, "content": [{"type": "tool_use", "name": "run", "arguments": {"command": "make"}}]}),
    ],
)
def test_a_field_that_only_another_service_has_is_reported(folder, chat):
    folder.bodies("a.json", [chat])
    [warning] = folder.caller.warnings
    assert warning.endswith(".arguments'")


def test_a_transcript_read_in_the_wrong_format_says_so(folder):
    bodies, [skip] = folder.read(folder.save("a.jsonl", ENTRIES), "gemini")
    assert (bodies, skip.reason) == ([], "no dialogue in the format of gemini")


def file_session(tool, output, is_error=False):
    call = {"type": "tool_use", "id": "t", "name": tool, "input": {"file_path": "oven.py"}}
    result = {"type": "tool_result", "tool_use_id": "t", "content": output, "is_error": is_error}
    blocks = ("assistant", call), ("user", result)
    return [{"type": role, "uuid": role, "sessionId": "s", "message": {"content": [block]}} for role, block in blocks]


def test_calls_and_output_that_were_stored_at_greater_length_stay(project, memory):
    call = {"kind": "turn", "role": "assistant", "text": 'Edit: {"new_string":"tock"}', "session": "s"}
    output = {**call, "role": "tool", "text": "Not found\nString: tick", "ref": "claude-code:s:user:1"}
    memory.import_file(project.write("earlier.jsonl", [{**call, "ref": "claude-code:s:assistant:1"}, output]))
    result = memory.import_file(project.write("a.jsonl", file_session("Edit", output["text"], is_error=True)))
    assert (result.added, result.updated, result.unchanged) == (0, 0, 2)
