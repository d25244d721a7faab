"""Our entry in a harness's list of MCP servers."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from goldenfish.errors import GoldenfishError
from goldenfish.harnesses.harness import Harness
from goldenfish.harnesses.setup import json_edits
from goldenfish.harnesses.setup.draft import Draft, append_paragraph, cut_paragraph, with_line_ends_of
from goldenfish.harnesses.setup.settings_files import bad_settings, parse_settings
from goldenfish.records.values import Json

_NAME = "goldenfish"


def has_server(draft: Draft, harness: Harness) -> bool:
    text = draft.read(harness.mcp_file)
    return _NAME in text and _NAME in _servers(text, harness)


def add_server(draft: Draft, harness: Harness) -> None:
    """Add the server. An entry that is there already is left as it is, since someone may have changed it."""
    path, text = harness.mcp_file, draft.read(harness.mcp_file)
    is_toml = path.endswith(".toml")
    if _NAME not in _servers(text, harness):
        server = harness.mcp_server
        text = _toml_with_table(text, harness) if is_toml else json_edits.add(text, (harness.mcp_key, _NAME), server)
    draft.write(path, _toml_with_settings(text, harness) if is_toml else text)


def remove_server(draft: Draft, harness: Harness) -> None:
    path, text = harness.mcp_file, draft.read(harness.mcp_file)
    if path.endswith(".toml"):
        draft.write_settings(path, _toml_without_server(text, harness))
    else:
        draft.write_settings(path, json_edits.delete(text, (harness.mcp_key, _NAME)))


def _servers(text: str, harness: Harness) -> Json:
    settings = parse_settings(text, harness.mcp_file, allows_comments=harness.allows_comments)
    servers = settings.get(harness.mcp_key, {})
    if not isinstance(servers, dict):
        raise bad_settings(harness.mcp_file, f"has a `{harness.mcp_key}` that is not a table of servers")
    return servers


def _toml_with_settings(text: str, harness: Harness) -> str:
    settings = parse_settings(text, harness.mcp_file)
    for name, value in harness.mcp_settings.items():
        if name not in settings:  # a top-level key has to come before every table
            text = _toml_setting(text, name, value) + text
    return text


def _toml_with_table(text: str, harness: Harness) -> str:
    appended = append_paragraph(text, _toml_table("", harness))
    try:
        parse_settings(appended, harness.mcp_file)
    except GoldenfishError:  # the servers are an inline table, which no later header may extend
        import tomlkit

        document = tomlkit.parse(text)
        document[harness.mcp_key][_NAME] = tomlkit.value(f"{{{', '.join(_toml_lines(harness.mcp_server))}}}")
        return document.as_string()
    return appended


def _toml_without_server(text: str, harness: Harness) -> str:
    import tomlkit

    for name, value in harness.mcp_settings.items():
        text = text.replace(_toml_setting(text, name, value), "")
    if _servers(text, harness)[_NAME] == harness.mcp_server:
        table = _toml_table(text, harness)
        if (start := text.find(table)) >= 0:
            return cut_paragraph(text, start, start + len(table))
    document = tomlkit.parse(text)
    del document[harness.mcp_key][_NAME]
    return document.as_string()


def _toml_setting(text: str, name: str, value: int) -> str:
    return with_line_ends_of(text, f"{name} = {value}  # wait for the goldenfish server\n")


def _toml_table(text: str, harness: Harness) -> str:
    """Write our server's table, with the line ends of the text that it is for."""
    return with_line_ends_of(text, "\n".join((f"[{harness.mcp_key}.{_NAME}]", *_toml_lines(harness.mcp_server))))


def _toml_lines(table: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _toml_lines(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name} = {json.dumps(value)}"
