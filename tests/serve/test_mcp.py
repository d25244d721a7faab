import asyncio
import os

import pytest
from mcp import Client, StdioServerParameters

from tests.project import found


@pytest.mark.parametrize("mode", ["auto", "legacy"])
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
            assert called == {tool.name for tool in tools}
            assert len(tools) <= 8
            assert all(30 < len(tool.description) < 2000 for tool in tools)

    asyncio.run(converse())
