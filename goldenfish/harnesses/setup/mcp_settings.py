"""Our entry in a harness's list of MCP servers."""

from goldenfish.errors import GoldenfishError
from goldenfish.harnesses.setup import json_edits
from goldenfish.harnesses.setup.draft import Draft, append_paragraph, cut_paragraph, with_line_ends_of
from goldenfish.harnesses.setup.harness_files import HARNESS_FILES, Harness, bad_settings, parse_settings

_NAME = "goldenfish"
_SERVER = {"command": "goldenfish", "args": ["mcp"]}
_TOML_TABLE = '[mcp_servers.goldenfish]\ncommand = "goldenfish"\nargs = ["mcp"]'


def draft_server(draft: Draft, harness: Harness, *, remove: bool) -> None:
    files = HARNESS_FILES[harness]
    text = draft.read(files.mcp)
    if remove and _NAME not in text:
        return
    is_toml = files.mcp.endswith(".toml")
    key = "mcp_servers" if is_toml else "mcpServers"
    servers = parse_settings(text, files.mcp, allows_comments=files.allows_comments).get(key, {})
    if not isinstance(servers, dict):
        raise bad_settings(files.mcp, f"has a `{key}` that is not a table of servers")
    if remove and _NAME in servers:
        text = _toml_without_server(text) if is_toml else json_edits.delete(text, (key, _NAME))
        draft.write(files.mcp, None if "".join(text.split()) in ("", "{}") else text)
    elif not remove:
        if _NAME not in servers:
            server = _SERVER if harness == "gemini" else {"type": "stdio", **_SERVER}
            text = _toml_with_server(text, files.mcp) if is_toml else json_edits.add(text, (key, _NAME), server)
        draft.write(files.mcp, text)


def _toml_with_server(text: str, path: str) -> str:
    appended = append_paragraph(text, _TOML_TABLE)
    try:
        parse_settings(appended, path)
    except GoldenfishError:  # `mcp_servers` is an inline table, which no later header may extend
        import tomlkit

        document = tomlkit.parse(text)
        server = tomlkit.inline_table()
        server.update(_SERVER)
        document["mcp_servers"][_NAME] = server
        return document.as_string()
    return appended


def _toml_without_server(text: str) -> str:
    import tomlkit

    document = tomlkit.parse(text)
    table = with_line_ends_of(text, _TOML_TABLE)
    if document["mcp_servers"][_NAME] == _SERVER and (start := text.find(table)) >= 0:
        return cut_paragraph(text, start, start + len(table))
    del document["mcp_servers"][_NAME]
    return document.as_string()
