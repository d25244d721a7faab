import asyncio
import json
import os

import pytest
from mcp import Client, StdioServerParameters

from tests.agents.hooks.hooked import Harness
from tests.project import found


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["auto", "legacy", "2026-07-28"])
def test_the_official_client_lists_and_calls_every_tool(project, mode):
    server = StdioServerParameters(
        command="goldenfish", args=["mcp"], cwd=project.path, env={"PATH": os.environ["PATH"]}
    )

    async def converse():
        async with Client(server, mode=mode) as client:
            tools, called = (await client.list_tools()).tools, set()

            async def call(name, **arguments):
                called.add(name)
                result = await client.call_tool(name, arguments)
                return result.content[0].text if result.is_error else result.structured_content

            id = (await call("learn", kind="fix", title="Walrus jam", error="KeyError: 'tusk'", solution="Oil"))["id"]
            assert found(project.open(), "walrus") == [id]
            assert (await call("feedback", id=id, outcome="worked"))["created"]
            assert [(hit["id"], hit["worked"]) for hit in (await call("recall", error="KeyError: 'tusk'"))["hits"]] == [
                (id, 1)
            ]
            weak = await call("recall", query="is the tusk in Storybook?")
            assert (weak["sure"], weak["unknown"]) == (False, ["Storybook"])
            assert [(hit["passage"], hit["origin"]["type"]) for hit in weak["hits"]] == [("Oil", "store")]
            assert (await call("show", id=id[:6]))["records"][0]["solution"] == "Oil"
            await call("task", action="add", title="Clear the walrus jam")
            assert (await call("task", action="next", take=True))["task"]["status"] == "active"
            await call("session", next="Buy oil")
            assert "Buy oil" in (await call("context"))["text"]
            assert (await call("task", action="done", lesson="Oil early"))["learned"]
            assert (await call("forget", id=id))["id"] == id
            assert "no record has the id" in await call("show", id="nope")
            assert "does not take solution" in await call("learn", kind="fact", text="x", solution="lost")
            assert "title: is empty" in await call("task", action="add")
            assert "there is no argument pin" in await call("learn", kind="fact", text="Lost", pin=True)
            assert "limit: Input should be" in await call("recall", query="walrus", limit=0)
            assert (await call("learn", kind="fact", text="Tagged", tags='["a", "b"]'))["created"]
            rule = await call("learn", kind="rule", text="Lint first", before=["git commit"], files=["src/**"])
            (shown,) = (await call("show", id=rule["id"]))["records"]
            assert (shown["pinned"], shown["before"], shown["files"]) == (True, ["git commit"], ["src/**"])
            assert sorted(fact.tags for fact in project.open().list(kind="fact").records) == [[], ["a", "b"]]
            project.write("src/app.py", "")
            assert [hit["id"] for hit in (await call("why", path="src/app.py"))["hits"]] == [rule["id"]]
            assert "Lint first" in json.dumps(await call("log"))
            assert called == {tool.name for tool in tools}
            assert len(tools) <= 10
            assert all(30 < len(tool.description) < 2000 for tool in tools)

    asyncio.run(converse())


def converse_by_hand(project, *messages, env=None):
    lines = (message if isinstance(message, str) else json.dumps(message) for message in messages)
    done = project.run("mcp", feed="\n".join(lines), env=env)
    return [json.loads(line) for line in done.out.splitlines()], done.err


def test_a_bad_message_gets_an_error_and_the_server_goes_on(project):
    answers, _ = converse_by_hand(
        project,
        "{not json",
        "7",
        {"method": "notifications/initialized"},
        {"id": 1, "method": "resources/list"},
        {"id": 2, "method": "tools/call", "params": {"name": "erase"}},
        {"id": 3, "method": "tools/call", "params": {"name": "recall", "arguments": [1]}},
        {"id": 4, "method": "ping"},
    )
    assert [answer["error"]["code"] for answer in answers[:4]] == [-32700, -32600, -32601, -32602]
    assert [answer["result"].get("isError") for answer in answers[4:]] == [True, None]


def test_the_server_starts_without_the_sdk(project):
    _, imports = converse_by_hand(project, {"id": 1, "method": "tools/list"}, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert ("pydantic" in imports, "mcp.server" in imports, "starlette" in imports) == (True, False, False)


def test_a_call_that_names_its_session_uses_that_sessions_bubble(project):
    for session in ("one", "two"):
        Harness(project, "codex", session).send("SessionStart")
    call = {"name": "task", "arguments": {"action": "add", "title": "Mine"}, "_meta": {"turn": {"session_id": "two"}}}
    [answer], _ = converse_by_hand(project, {"id": 1, "method": "tools/call", "params": call})
    assert answer["result"]["structuredContent"]["path"] == "bubble/session-2.json"


@pytest.mark.parametrize(
    ("version", "capabilities", "code"),
    [("2031-05-05", {}, -32022), ("2026-07-28", None, -32602), (7, {}, -32602), ("2026-07-28", {}, None)],
)
def test_a_request_that_names_its_version_must_name_ours(project, version, capabilities, code):
    given = {"protocolVersion": version, "clientCapabilities": capabilities}
    meta = {f"io.modelcontextprotocol/{name}": value for name, value in given.items() if value is not None}
    [answer], _ = converse_by_hand(project, {"id": 1, "method": "ping", "params": {"_meta": meta}})
    assert answer.get("error", {}).get("code") == code
    assert code != -32022 or answer["error"]["data"] == {"supported": ["2026-07-28"], "requested": version}


def test_half_a_surrogate_pair_is_answered_and_only_forget_calls_itself_destructive(project):
    call = {"name": "learn", "arguments": {"kind": "fact", "text": "Cut short \ud83d"}}
    requests = {"id": 1, "method": "tools/call", "params": call}, {"id": 2, "method": "tools/list"}
    (learned, listed), _ = converse_by_hand(project, *requests)
    assert (learned["id"], learned["result"]["isError"]) == (1, False)
    assert [tool["name"] for tool in listed["result"]["tools"] if tool["annotations"]["destructiveHint"]] == ["forget"]


def test_a_call_follows_its_session_into_a_worktree(repo):
    Harness(repo, "claude-code").send("SessionStart")
    linked = repo.worktree("topic")
    Harness(linked, "claude-code").use("EnterWorktree", {})
    call = {"id": 1, "method": "tools/call", "params": {"name": "learn", "arguments": {"kind": "fact", "text": "New"}}}
    converse_by_hand(repo, call, env={"CLAUDE_CODE_SESSION_ID": "s1"})
    assert [bool(each.git("status", "--porcelain")) for each in (repo, linked)] == [False, True]


@pytest.mark.parametrize(
    ("tool", "arguments", "saying"),
    [
        ("session", {"action": "resume", "done": "x", "unsure": "y"}, "resume does not take done, unsure"),
        ("task", {"action": "backlog", "id": "x"}, "backlog does not take id. It takes: nothing."),
        ("task", {"action": "start", "id": "x", "title": "y"}, "start does not take title. It takes: id."),
        ("learn", {"kind": "rule", "text": "x", "title": "y"}, "rule does not take title"),
    ],
)
def test_an_argument_that_the_action_does_not_use_is_an_error_that_names_it(project, tool, arguments, saying):
    call = {"id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    [answer], _ = converse_by_hand(project, call)
    assert (answer["result"]["isError"], saying in answer["result"]["content"][0]["text"]) == (True, True)
