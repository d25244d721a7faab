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
            assert [fact.tags for fact in project.open().list(kind="fact").records] == [["a", "b"]]
            assert called == {tool.name for tool in tools}
            assert len(tools) <= 8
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
    assert [answer["error"]["code"] for answer in answers[:3]] == [-32700, -32600, -32601]
    assert [answer["result"].get("isError") for answer in answers[3:]] == [True, True, None]


def test_the_server_starts_without_the_sdk(project):
    _, imports = converse_by_hand(project, {"id": 1, "method": "tools/list"}, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert ("pydantic" in imports, "mcp.server" in imports, "starlette" in imports) == (True, False, False)


def test_a_call_that_names_its_session_uses_that_sessions_bubble(project):
    for session in ("one", "two"):
        Harness(project, "codex", session).send("SessionStart")
    call = {"name": "task", "arguments": {"action": "add", "title": "Mine"}, "_meta": {"turn": {"session_id": "two"}}}
    [answer], _ = converse_by_hand(project, {"id": 1, "method": "tools/call", "params": call})
    assert answer["result"]["structuredContent"]["path"] == "bubble/session-2.json"
